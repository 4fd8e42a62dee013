"""From a victim's name to a patch or a refusal, in real processes."""

import shlex

import pytest

from bot.fix.measure.session import MeasuringSession
from bot.fix.order.leaks import Leak, LeakFinder
from bot.fix.order.remedy import fix_order
from bot.fix.order.verifying import PatchFailed, RestoreVerifier
from bot.settings.load import Settings
from bot.trials.replays import Replays
from tests.support.trial_project import Sample

pytestmark = pytest.mark.slow

VICTIM = "test_a.py::Case::test_victim"
LIBRARY = """
    import os
    LIMIT = 1
    CALLS = []

    def solve():
        os.environ["MODE"] = "hunter2"
"""
TESTS = """
    import os
    import unittest

    import lib


    class Case(unittest.TestCase):
        def test_victim(self):
            self.assertEqual((lib.LIMIT, "MODE" in os.environ), (1, False))
"""
POLLUTERS = """
    import unittest

    import lib


    class Other(unittest.TestCase):
        def test_one(self):
            lib.CALLS.append(1)
            lib.LIMIT = 2

        def test_two(self):
            lib.LIMIT = 3
"""


def write(folder, polluters):
    sample = Sample(folder).write({"lib.py": LIBRARY, "test_a.py": TESTS, "test_b.py": polluters})
    return sample, sample.project(runner="unittest")


def fix(project):
    session = MeasuringSession(project=project, settings=Settings(), runs=10)
    return fix_order(session, VICTIM, VICTIM, fails_alone=False, failed_in_ci=False)


def test_every_polluter_puts_back_only_what_matters_and_the_command_repeats_the_failure(tmp_path, flakewarden):
    sample, project = write(tmp_path, POLLUTERS)
    before = sample.contents()
    proposal = fix(project)
    assert (proposal.decision, proposal.cause, proposal.verified) == ("patch", "order", True)
    assert "fails after test_b.py::Other::test_one, which leaves lib.LIMIT changed" in proposal.reason
    changed_lines = [line for line in proposal.diff.splitlines()[2:] if line.startswith(("+", "-"))]
    assert changed_lines == ['+        self.addCleanup(setattr, lib, "LIMIT", lib.LIMIT)'] * 2
    assert sample.contents() == before

    repeated = flakewarden(*shlex.split(proposal.repeat)[1:], cwd=tmp_path, status=1)
    assert f"{VICTIM}: failed" in repeated.stdout


def test_a_leak_of_the_code_under_test_is_refused_as_a_possible_bug(tmp_path):
    _, project = write(tmp_path, POLLUTERS.replace("lib.LIMIT = 2", "lib.solve()"))
    proposal = fix(project)
    assert (proposal.decision, proposal.ground, proposal.bug) == ("refuse", "leaked_state", True)
    assert proposal.after == ("test_b.py::Other::test_one",)
    assert "the environment variable MODE" in proposal.reason
    assert "solve (lib.py:5)" in proposal.reason
    assert "hunter2" not in repr(proposal)


def test_a_change_at_import_is_told_from_one_in_a_test(tmp_path):
    _, project = write(tmp_path, POLLUTERS.replace("import lib", "import lib; lib.LIMIT = 2"))
    leak = LeakFinder(Replays(project, VICTIM, seconds=300), seed=1).explain(["test_b.py::Other::test_one"])
    assert leak.at_import
    assert [state.name for state in leak.states] == ["lib.LIMIT"]


def test_a_patch_fails_if_it_does_not_cure_or_another_test_relied_on_the_leak(tmp_path):
    _, project = write(tmp_path, POLLUTERS.replace("lib.LIMIT = 3", "assert lib.LIMIT == 2"))
    replays = Replays(project, VICTIM, seconds=300)
    source = (tmp_path / "test_b.py").read_bytes()
    polluter = "test_b.py::Other::test_one"
    with pytest.raises(PatchFailed, match="it still fails after"):
        RestoreVerifier(replays, 1, {"test_b.py": source}).check_cure([Leak(after=(polluter,), polluter=polluter)])
    with pytest.raises(PatchFailed, match="test_two no longer passes"):
        RestoreVerifier(replays, 1, {"test_b.py": source.replace(b"lib.LIMIT = 2", b"pass")}).check_suite()
