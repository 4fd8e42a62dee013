"""A test ends in a trial as it does under pytest, in a process's later rounds too."""

import pytest

from bot.trials.model import RunStatus
from tests.support.trial_project import Sample, by_name

pytestmark = pytest.mark.slow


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
