"""A test ends in a trial as it does under its own runner, in a process's later rounds too."""

import sys
import time

import pytest

from bot.stress.store import report_of
from bot.trials.local import require_tests
from bot.trials.model import RunStatus
from bot.trials.worker import WorkerProcess
from collectors.errors import UserError
from tests.support.trial_project import Sample, by_name, said


@pytest.fixture
def sample(tmp_path):
    return Sample(tmp_path)


def failures_in(outcome):
    return {run.test: run.failure.excerpt for run in outcome.runs if run.failed}


def test_output_input_folders_and_warnings_are_as_under_pytest(sample):
    source = r"""
        import os, subprocess, sys, warnings
        import pytest

        def test_bytes():
            sys.stdout.buffer.write(b"\xff\xfe\0")
            os.write(2, b"\xff")
            assert sys.stdout.fileno() > 0

        def test_capfd(capfd):
            subprocess.run(["echo", "child"])
            assert capfd.readouterr().out == "child\n"

        def test_capsys(capsysbinary):
            sys.stdout.buffer.write(b"\xff")
            assert capsysbinary.readouterr().out == b"\xff"

        def test_stdin():
            with pytest.raises(OSError):
                input()

        def test_cache(cache):
            assert cache.get("seen", None) is None
            cache.set("seen", True)

        def test_named_folder(tmp_path_factory):
            tmp_path_factory.mktemp("data", numbered=False)

        def test_project_warning_filter():
            with pytest.raises(UserWarning):
                warnings.warn("old")

        def test_leaves_the_folder(tmp_path):
            '''
            >>> os.sep
            '/'
            '''
            assert os.path.exists("test_a.py")
            os.chdir(tmp_path)
    """
    sample.write({"test_a.py": source, "pytest.ini": "[pytest]\naddopts = --doctest-modules\nfilterwarnings = error"})
    outcome = sample.run("test_a.py", runs=3, probe=True, vetted=False)
    assert (len(outcome.runs), failures_in(outcome)) == (27, {})


def test_a_strict_project_may_turn_plugins_off(sample):
    options = "[pytest]\naddopts = --strict-config -p no:cacheprovider -p no:tmpdir -s\nfilterwarnings = error"
    outcome = sample.write({"test_a.py": "def test_a(): pass", "pytest.ini": options}).run(runs=2)
    assert [run.passed for run in outcome.runs] == [True, True]


def test_the_last_words_of_native_code_survive_capturing(sample):
    sample.write({"test_a.py": "import os\ndef test_a():\n    os.write(2, b'kernel 7 faulted\\n')\n    os.abort()"})
    (run,) = sample.run().runs
    assert run.status is RunStatus.CRASHED and "kernel 7 faulted" in run.failure.excerpt


CLASSES = """
    import random, unittest

    EVENTS = []

    def setUpModule(): EVENTS.append("module")
    def tearDownModule(): EVENTS.clear()

    class A(unittest.TestCase):
        @classmethod
        def setUpClass(cls):
            cls.steps, cls.data = [], random.random()

        def test_1_fit(self):
            self.assertFalse(hasattr(self, "used") or self.steps)
            self.used = True
            self.steps.append("fit")

        def test_2_predict(self): self.assertEqual(self.steps, ["fit"])
        def test_3_draws(self): raise ValueError(self.data, random.random())

    class B(unittest.TestCase):
        @classmethod
        def setUpClass(cls): raise unittest.SkipTest("no GPU")
        def test_4(self): pass
        def test_5(self): pass

    class C(unittest.TestCase):
        @classmethod
        def tearDownClass(cls): raise OSError("stuck")
        def test_6(self): self.assertEqual(EVENTS, ["module"])
        def test_7(self): pass
"""


@pytest.mark.parametrize("runner", ["pytest", "unittest"])
def test_a_class_is_set_up_once_in_each_round_and_a_seed_alone_repeats_a_run(sample, runner):
    options = {"settings": {"runner": runner}, "vetted": False}
    runs = by_name(sample.write({"test_a.py": CLASSES}).run("test_a.py", runs=3, **options))
    statuses = [{run.status for run in its} for its in runs.values()]
    assert statuses == [{"passed"}, {"passed"}, {"failed"}, {"skipped"}, {"skipped"}, {"passed"}, {"failed"}]
    assert len(set(said(runs["test_3_draws"]))) == 3
    alone = sample.run("test_a.py::A::test_3_draws", seeds=[3], **options)
    assert said(alone.runs) == said(runs["test_3_draws"])[2:]


def test_unittest_runs_what_load_tests_adds(sample):
    source = """
        import doctest, unittest

        def double(x):
            '''
            >>> double(2)
            4
            '''
            return 2 * x

        class Case(unittest.TestCase):
            def test_size(self): self.assertEqual(self.size, 1)

        def load_tests(loader, tests, pattern):
            cases = [Case("test_size"), Case("test_size")]
            cases[0].size, cases[1].size = 1, 2
            return unittest.TestSuite([*cases, doctest.DocTestSuite(__name__)])
    """
    runs = by_name(sample.write({"test_a.py": source}).run(runs=2, settings={"runner": "unittest"}))
    passed = {name: [run.passed for run in its] for name, its in runs.items()}
    assert passed == {"test_size": [True] * 2, "test_size[2]": [False] * 2, "test_a.double": [True] * 2}


def test_a_costly_fixture_is_kept_between_rounds_and_torn_down_at_the_end(sample):
    source = """
        import time, pytest

        @pytest.fixture(scope="module")
        def model():
            time.sleep(0.15)
            print("up", file=open("events", "a"), flush=True)
            yield
            print("down", file=open("events", "a"), flush=True)

        def test_a(model): pass
        def test_b(model): pass
    """
    assert len(sample.write({"test_a.py": source}).run(runs=3).runs) == 6
    assert (sample.folder / "events").read_text().split() == ["up", "down"]


def test_a_costly_fixture_that_cannot_be_torn_down_fails_every_run(sample):
    source = """
        import time, pytest

        @pytest.fixture(scope="session")
        def server():
            time.sleep(0.15)
            yield
            raise OSError("stuck")

        def test_a(server): pass
    """
    assert said(sample.write({"test_a.py": source}).run(runs=2, vetted=False).runs) == ["OSError: stuck"] * 2


def test_hypothesis_draws_from_the_seed_and_remembers_no_example(sample):
    source = """
        from hypothesis import Phase, given, settings, strategies
        from hypothesis.database import DirectoryBasedExampleDatabase

        phases = [Phase.reuse, Phase.generate]

        @settings(max_examples=4, derandomize=False, database=DirectoryBasedExampleDatabase("kept"), phases=phases)
        @given(strategies.integers(0, 10**6))
        def test_a(number):
            assert number % 5 != 3
    """
    before = sample.write({"test_a.py": source}).contents()
    runs = sample.run(runs=30, vetted=False).runs
    failing = [run.seed for run in runs if run.failed]
    assert failing and any(run.passed for run in runs[failing[0] :])
    assert [run.seed for run in sample.run(seeds=range(30, 0, -1), vetted=False).runs if run.failed] == failing[::-1]
    assert sample.contents() == before


def test_a_withheld_variable_is_named_and_its_failures_are_no_evidence(sample, monkeypatch):
    for name in ("MAX_TOKEN_COUNT", "GITHUB_TOKEN", "OTHER_SECRET"):
        monkeypatch.setenv(name, "planted")
    source = """
        import os

        def test_needs_it(): assert os.getenv("MAX_TOKEN_COUNT")
        def test_needs_ours(): os.environ["GITHUB_TOKEN"]
        def test_does_without(): os.getenv("OTHER_SECRET")
        def test_broken(): assert False
    """
    outcome = sample.write({"test_a.py": source, "test_b.py": "import os; os.environ['OTHER_SECRET']"}).run("test_a.py")
    needs_it, needs_ours = outcome.unsettled.values()
    assert "MAX_TOKEN_COUNT. List those that they need under [trials] keep_env" in needs_it
    assert "even with keep_env: GITHUB_TOKEN" in needs_ours and "planted" not in needs_it + needs_ours
    report = report_of(outcome)
    assert [result.test for result in report.results] == ["test_a.py::test_does_without", "test_a.py::test_broken"]
    assert not report.skipped
    with pytest.raises(UserError, match=r"OTHER_SECRET.*keep_env"):
        require_tests(sample.run("test_b.py"))


HOLDING = """
    import os, pathlib, time, unittest

    class Case(unittest.TestCase):
        @classmethod
        def setUpClass(cls): pathlib.Path("held-by-class").touch()
        @classmethod
        def tearDownClass(cls): os.remove("held-by-class")
        def setUp(self): pathlib.Path("held-by-test").touch()
        def tearDown(self): os.remove("held-by-test")

        def test_slow(self):
            pathlib.Path("begun").touch()
            time.sleep(600)
"""


@pytest.mark.parametrize("runner", ["pytest", "unittest"])
@pytest.mark.parametrize("limit", ["budget", "timeout"])
def test_fixtures_are_torn_down_when_time_runs_out(sample, monkeypatch, runner, limit):
    sample.write({"test_a.py": HOLDING})
    real_clock, receive, jump = time.monotonic, WorkerProcess._receive, [0]

    def receive_and_let_time_pass(worker):
        """Only once the start of the run has been read, or its deadline would be set after the jump."""
        has_begun = (sample.folder / "begun").exists()
        has_news = receive(worker)
        if has_begun and not has_news:
            jump[0] = 1000
        return has_news

    monkeypatch.setattr(WorkerProcess, "_receive", receive_and_let_time_pass)
    monkeypatch.setattr(time, "monotonic", lambda: real_clock() + jump[0])
    monkeypatch.setattr("bot.trials.worker._ANSWER_SECONDS", 600)  # for a busy machine
    outcome = sample.run(settings={"runner": runner, "timeout": 5000}, **{limit: 500})
    assert [run.status for run in outcome.runs] == ([] if limit == "budget" else [RunStatus.HUNG])
    assert not list(sample.folder.glob("held-*"))


def test_a_program_gets_to_clean_up_when_time_runs_out(sample, monkeypatch):
    source = """
        import pathlib, signal, sys, time

        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda *_: sys.exit(pathlib.Path("cleaned").touch()))
        pathlib.Path("begun").touch()
        time.sleep(600)
    """
    sample.write({"program.py": source})
    real_clock, begun = time.monotonic, sample.folder / "begun"
    monkeypatch.setattr(time, "monotonic", lambda: real_clock() + 1000 * begun.exists())
    assert not sample.run(command=[sys.executable, "program.py"], budget=500).runs
    assert (sample.folder / "cleaned").exists()
