"""Replays in real processes: their order, their seeds, and what they leave in the project."""

import pytest

from bot.trials.replays import Replays
from tests.support.trial_project import Sample, said

pytestmark = pytest.mark.slow

SEEDS = """
    import os, random, unittest

    class Case(unittest.TestCase):
        def test_a_reports(self): self.fail(random.random())
        def test_b_seeds(self): random.seed(4)
        def test_c_draws(self): random.random()
        def test_d_crashes(self): os._exit(3)
"""
WRITES = """
    import os, pathlib, shutil, subprocess, tempfile, unittest

    class Case(unittest.TestCase):
        def test_writes(self):
            os.makedirs("new/deep")
            pathlib.Path("new/deep/out").write_text("x")
            pathlib.Path("link").write_text("overwritten through a link")
            os.rename("moved", "elsewhere")
            shutil.rmtree("removed")
            os.remove("link")
            subprocess.run("echo x > from_shell", shell=True)
            subprocess.run("echo a person saves this > $((6*7))", shell=True)
            open(os.path.join(tempfile.gettempdir(), "left"), "x").close()
            os._exit(1)
"""


def case(name):
    return f"test_a.py::Case::test_{name}"


@pytest.mark.parametrize("runner", ["pytest", "unittest"])
def test_a_leaked_seed_stays_in_force_and_draws_alone_change_nothing(tmp_path, runner):
    project = Sample(tmp_path).write({"test_a.py": SEEDS}).project(runner=runner)
    replays = Replays(project, case("a_reports"), seconds=120)
    after_seed, after_draw = said([replays.after([case(name)], seed=1) for name in ("b_seeds", "c_draws")])
    assert after_seed == "AssertionError: 0.23604808973743452"  # the first number of seed 4
    assert after_draw == "AssertionError: 0.13436424411240122"  # and of seed 1


def test_a_bystander_that_crashes_is_left_out(tmp_path):
    project = Sample(tmp_path).write({"test_a.py": SEEDS}).project(runner="unittest")
    replays = Replays(project, case("c_draws"), seconds=120)
    assert replays.after([case("d_crashes")], seed=1).passed
    assert replays.run([case("d_crashes")], [1]).runs == ()


def test_what_the_tests_wrote_is_undone_even_after_a_crash_and_nothing_else_is(tmp_path):
    sample = Sample(tmp_path).write({"test_a.py": WRITES, "mine": "1", "moved/a": "2", "removed/deep/b": "3"})
    (tmp_path / "link").symlink_to("mine")
    before = sample.contents()
    outcome = sample.run(case("writes"), runs=2, in_order=True, settings={"runner": "unittest"})
    assert [run.status for run in outcome.runs] == ["crashed", "crashed"]  # so each got to its last line
    assert sample.contents() == before | {"42": b"a person saves this\n"}
    assert (tmp_path / "link").is_symlink()
