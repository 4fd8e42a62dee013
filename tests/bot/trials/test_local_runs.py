import os
import subprocess
import sys
import sysconfig
import time

import pytest

from bot.trials.local import list_tests, require_tests, run_trial
from bot.trials.model import RunStatus, Trial
from collectors.errors import UserError
from collectors.records import Kind
from tests.support.trial_project import Sample, by_name, said

VERDICTS = """
    import os, unittest
    import pytest

    LOG = []

    @pytest.fixture
    def basket():
        yield []
        LOG.append("emptied")

    @pytest.fixture(scope="module")
    def shared():
        LOG.append("built")
        yield
        LOG.remove("built")

    @pytest.fixture
    def bad_teardown():
        yield
        raise OSError("stuck")

    def test_fixtures(basket, shared, tmp_path):
        assert not basket and not list(tmp_path.iterdir()) and LOG.count("built") == 1
        basket.append(1)
        (tmp_path / "made").touch()

    class TestInstance:
        def test_new_instance(self):
            assert not vars(self)
            self.used = True

    @pytest.mark.parametrize("text", ["a::b", "c [d]"])
    def test_cases(text):
        assert text == "a::b"

    def test_folder(tmp_path):
        assert os.getcwd()
        os.chdir(tmp_path)

    def test_teardown(bad_teardown): pass

    @pytest.mark.skip(reason="no GPU")
    def test_skip(): pass

    @pytest.mark.xfail(reason="known")
    def test_xfail(): assert False

    @pytest.mark.xfail
    def test_xpass(): pass

    @pytest.mark.xfail(strict=True)
    def test_strict(): pass

    @pytest.mark.filterwarnings("error")
    def test_warning():
        import warnings
        warnings.warn("old")

    class Case(unittest.TestCase):
        def test_subtest(self):
            for number in range(3):
                with self.subTest(number):
                    self.assertNotEqual(number, 1)
"""


@pytest.fixture
def sample(tmp_path):
    return Sample(tmp_path)


def test_every_run_gets_the_verdict_that_pytest_would_give(sample):
    outcome = sample.write({"test_a.py": VERDICTS}).run("test_a.py", runs=3, vetted=False)
    seen = {test[11:]: {(run.status, run.failed) for run in runs} for test, runs in outcome.by_test().items()}
    assert seen == {
        "test_fixtures": {(RunStatus.PASSED, False)},
        "TestInstance::test_new_instance": {(RunStatus.PASSED, False)},
        "test_cases[a::b]": {(RunStatus.PASSED, False)},
        "test_cases[c [d]]": {(RunStatus.FAILED, True)},
        "test_folder": {(RunStatus.PASSED, False)},
        "test_teardown": {(RunStatus.FAILED, True)},
        "test_skip": {(RunStatus.SKIPPED, False)},
        "test_xfail": {(RunStatus.XFAILED, False)},
        "test_xpass": {(RunStatus.XPASSED, False)},
        "test_strict": {(RunStatus.XPASSED, True)},
        "test_warning": {(RunStatus.FAILED, True)},
        "Case::test_subtest": {(RunStatus.FAILED, True)},
    }
    assert all([run.seed for run in runs] == [1, 2, 3] for runs in outcome.by_test().values())
    assert by_name(outcome)["test_skip"][0].reason == "no GPU"


def test_plugins_neither_retry_a_failure_nor_write_in_the_project(sample):
    sample.write(
        {
            "pytest.ini": "[pytest]\naddopts = -n 2 -x --reruns 3 --junitxml=out.xml\nlog_file = out.log",
            "test_a.py": """
                import itertools
                from hypothesis import given, strategies

                TRIES = itertools.count()

                def test_second_try_passes(cache):
                    cache.set("a", 1)
                    assert next(TRIES)

                @given(strategies.integers(0, 3))
                def test_keeps_examples(number):
                    assert number < 2

                class TestGiven:
                    @given(strategies.booleans())
                    def test_method(self, flag): pass
            """,
        }
    )
    before = sample.contents()
    runs = by_name(sample.run(runs=2, vetted=False, settings={"pytest_args": []}))
    assert [run.failed for run in runs["test_second_try_passes"]] == [True, False]
    assert [run.passed for run in runs["test_method"]] == [True, True]
    assert sample.contents() == before


def test_crashes_and_hangs_cost_only_their_own_run(sample):
    sample.write(
        {
            "test_a.py": """
                import ctypes, os, time

                def test_dies():
                    seed = int(os.environ["FLAKEWARDEN_SEED"])
                    if seed == 2:
                        ctypes.string_at(0)
                    if seed == 3:
                        os._exit(0)
                    if seed == 4:
                        time.sleep(600)
            """,
            "test_b.py": "import os; os.abort()",
            "test_c.py": "import no_such_module",
            "test_d.py": "import pytest; pytest.skip('no ROCm', allow_module_level=True)",
        }
    )
    outcome = sample.run(".", runs=5, timeout=6, vetted=False)
    runs = by_name(outcome)["test_dies"]
    assert [run.status for run in runs] == ["passed", "crashed", "crashed", "hung", "passed"]
    assert [run.failure.signature.kind for run in runs[1:4]] == [Kind.CRASH, Kind.CRASH, Kind.TIMEOUT]
    assert "line 6 in test_dies" in runs[1].failure.excerpt
    assert "line 10 in test_dies" in runs[3].failure.excerpt
    assert outcome.errors["test_b.py"].signature.kind is Kind.CRASH
    assert outcome.errors["test_c.py"].signature.exception == "ModuleNotFoundError"
    assert outcome.skipped_files == {"test_d.py": "no ROCm"}


def test_runs_are_spread_over_processes_and_can_stop_at_a_failure(sample):
    sample.write({"test_a.py": "def test_good(): pass\ndef test_bad(): assert False"})
    steps = []
    trial = Trial(["test_a.py"], runs=20, stop_at_failure=True)
    runs = by_name(run_trial(trial, sample.project(hash_seeds=3), lambda done, total: steps.append((done, total))))
    assert (len(runs["test_good"]), len({run.process for run in runs["test_good"]})) == (20, 3)
    assert len(runs["test_bad"]) == 1
    assert steps[-1] == (21, 40)


def test_fresh_gives_each_run_a_process_even_when_ids_differ_between_them(sample):
    source = """
        import os, pytest

        @pytest.mark.parametrize("pid", [os.getpid()])
        def test_a(pid):
            raise ValueError(pid)
    """
    (runs,) = sample.write({"test_a.py": source}).run("test_a.py::test_a", runs=2, fresh=True).by_test().values()
    assert len(set(said(runs))) == 2


def test_the_budget_ends_a_run_without_counting_it(sample):
    sample.write({"test_a.py": "import time\ndef test_slow(): time.sleep(600)"})
    started = time.monotonic()
    outcome = sample.run("test_a.py", runs=5, budget=1)
    assert outcome.out_of_time and not outcome.runs
    assert time.monotonic() - started < 120


def test_edits_are_loaded_under_their_real_paths(sample):
    sample.write(
        {
            "ops.py": "def one(): return 0",
            "unused.py": "",
            "test_a.py": "def test_old(): pass",
        }
    )
    # Cached bytecode of the old text must not win.
    subprocess.run(
        [sys.executable, "-m", "pytest", "--disable-plugin-autoload"], cwd=sample.folder, capture_output=True
    )
    before = sample.contents()
    edits = {
        "ops.py": b"\xef\xbb\xbfdef one():\r\n    return 1\r\n",
        "test_a.py": "import ops\n\ndef test_new():\n    assert ops.one() == 2\n",
    }
    outcome = sample.run("test_a.py", edits=edits)
    (run,) = outcome.runs
    assert not outcome.void
    assert 'File "test_a.py", line 4, in test_new\n    assert ops.one() == 2' in run.failure.excerpt
    assert "assert 1 == 2" in run.failure.excerpt
    listed = list_tests(["test_a.py"], sample.project(), edits | {"unused.py": "x = 1"})
    assert (listed.tests, listed.runs, listed.unloaded) == (("test_a.py::test_new",), (), ("unused.py",))
    assert sample.contents() == before


def test_an_editable_install_with_an_ignored_built_module_and_tests_inside(tmp_path, commit_all):
    sample = Sample(tmp_path / "project").write(
        {
            ".gitignore": "_built.py",
            "src/bot/__init__.py": "from ._built import SCALE\nfrom .ops import scaled",
            "src/bot/_built.py": "SCALE = 2",
            "src/bot/ops.py": "def scaled(x): return 0",
            "src/bot/tests/__init__.py": "",
            "src/bot/tests/test_ops.py": "import bot\ndef test_scaled(): assert bot.scaled(bot.SCALE) == 4",
        }
    )
    commit_all(sample.folder)
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / "env"], check=True)
    (site,) = (tmp_path / "env/lib").glob("*/site-packages")
    (site / "project.pth").write_text(f"{sample.folder / 'src'}\n{sysconfig.get_path('purelib')}\n")
    sample.python = str(tmp_path / "env/bin/python")
    sample.write({"src/bot/ops.py": "def scaled(x): return 2 * x"})  # not committed
    before = sample.contents()
    options = {"settings": {"pytest_args": ["--disable-plugin-autoload"]}, "probe": True}
    assert [run.passed for run in sample.run("src/bot/tests", **options).runs] == [True]
    edited = sample.run("src/bot/tests", edits={"src/bot/ops.py": "def scaled(x): return 3"}, **options)
    assert [run.failed for run in edited.runs] == [True] and not edited.void
    assert sample.contents() == before


def test_unittest_and_absl_need_no_pytest(sample):
    sample.write(
        {
            "checks/__init__.py": "",
            "checks/math_test.py": """
                import random, sys, unittest
                from absl.testing import absltest, parameterized

                class MathTest(parameterized.TestCase):
                    @parameterized.named_parameters(("small", 0), ("large", 1))
                    def test_draw(self, limit):
                        self.create_tempdir()
                        self.assertLess(random.random(), limit)

                    def test_near(self):
                        self.assertNotIn("pytest", sys.modules)
                        self.assertAlmostEqual(1.0, 1.001, delta=0.004)

                    @unittest.skip("later")
                    def test_skipped(self): pass

                if __name__ == "__main__":
                    absltest.main()
            """,
        }
    )
    runs = by_name(sample.run("checks.math_test.MathTest", runs=2, probe=True, settings={"runner": "unittest"}))
    assert {name: {run.status for run in its} for name, its in runs.items()} == {
        "test_draw_small": {"failed"},
        "test_draw_large": {"passed"},
        "test_near": {"passed"},
        "test_skipped": {"skipped"},
    }
    assert runs["test_near"][0].readings[0].share == pytest.approx(0.25)
    (run,) = sample.run("checks/math_test.py::MathTest::test_draw_small").runs
    assert said([run]) == said(runs["test_draw_small"][:1])


def test_tokens_never_reach_the_tests(sample, monkeypatch):
    secret = ("GITHUB_TOKEN", "JENKINS_TOKEN", "FLAKEWARDEN_DB", "GITHUB_APP_PRIVATE_KEY", "AWS_SECRET_ACCESS_KEY")
    for name in (*secret, "HF_TOKEN", "TOKENIZERS_PARALLELISM"):
        monkeypatch.setenv(name, "planted")
    for name in [name for name in os.environ if name.endswith("_THREADS")]:
        monkeypatch.delenv(name)
    source = """
        import os

        def test_a():
            seen = {name for name in os.environ if os.environ[name] == "planted"}
            assert seen == {"HF_TOKEN", "TOKENIZERS_PARALLELISM"}
            assert "OPENBLAS_NUM_THREADS" not in os.environ
    """
    (run,) = sample.write({"test_a.py": source}).run(settings={"keep_env": ["HF_TOKEN", "GITHUB_TOKEN"]}).runs
    assert run.passed, run.failure


def test_what_cannot_be_run_is_named(sample):
    sample.write({"test_a.py": "def test_a(): pass"})
    with pytest.raises(UserError, match=r"no test matches test_a\.py::test_b, gone\.py"):
        require_tests(sample.run("test_a.py::test_a", "test_a.py::test_b", "gone.py"))
    sample.write({"conftest.py": "import no_such_module"})
    with pytest.raises(UserError, match=r"(?s)did not start.*no_such_module.*--python"):
        sample.run("test_a.py")
    with pytest.raises(UserError, match="seeds go from 0"):
        sample.run("test_a.py", runs=2, first_seed=2**32 - 1)
