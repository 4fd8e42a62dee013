"""The run was whole, and the known failures alone made it red: with real runs of pytest and unittest."""

import os
import random
import sys
from pathlib import Path

import pytest

from tests.support.logs import output_of, write

pytestmark = pytest.mark.slow


PYTHON = sys.executable
KNOWN = """
import os, pytest
FAULT = os.environ["FAULT"]

def test_known():
    assert 1.00002 == pytest.approx(1.0, rel=1e-5)
"""
UNITTEST = """
import os, unittest
FAULT = os.environ["FAULT"]

class T(unittest.TestCase):
    def test_a_known(self):
        self.assertAlmostEqual(float(FAULT) if FAULT[:1].isdigit() else 1.000001, 1.0)
    def test_b(self):
        if FAULT == "exit":
            os._exit(1)
        with self.subTest():
            self.assertNotEqual(FAULT, "subtest")
    @unittest.expectedFailure
    def test_c(self):
        self.assertEqual(FAULT, "passes")
    @classmethod
    def tearDownClass(cls):
        assert FAULT != "class"
"""
# Each makes a run red by itself, and is the body of a test.
FAULTS_IN_A_TEST = [
    "assert False",
    "os._exit(1)",
    "pytest.exit('gone', returncode=1)",
    "raise KeyboardInterrupt",
    "request.addfinalizer(lambda: 1 / 0)",
    "request.session.addfinalizer(lambda: 1 / 0)",
    "request.config.add_cleanup(lambda: 1 / 0)",
    "request.session.testsfailed += 1",
    "request.session.shouldfail = 'enough'",
    "import atexit; atexit.register(os._exit, 1)",
    "request.applymarker(pytest.mark.xfail(strict=True))",
]
FAULTS_IN_A_HOOK = [
    "def pytest_sessionfinish(session): session.exitstatus = 1",
    "def pytest_sessionfinish(): pytest.exit('leak', returncode=1)",
    "def pytest_sessionfinish(session, exitstatus):\n    if exitstatus == 0: session.exitstatus = 1",
    "@pytest.fixture(scope='session', autouse=True)\ndef leaks(request):\n    yield\n"
    "    if not request.session.testsfailed: raise MemoryError",
    "def pytest_terminal_summary(): raise ValueError",
    "def pytest_unconfigure(): raise SystemExit(1)",
    "@pytest.hookimpl(wrapper=True)\ndef pytest_runtestloop(session):\n    yield\n    raise session.Failed('leak')",
]
FAULTS = [*FAULTS_IN_A_TEST, *FAULTS_IN_A_HOOK]


@pytest.fixture(scope="module")
def known_log(tmp_path_factory):
    folder = write(tmp_path_factory.mktemp("known"), {"test_known.py": KNOWN})
    return output_of(folder, PYTHON, "-m", "pytest", FAULT="")


@pytest.fixture
def known(project, known_log):
    return project.write({"test_known.py": KNOWN}).quarantine_from(known_log)


@pytest.mark.parametrize("seed", range(len(FAULTS)))
def test_a_second_fault_at_a_random_place_keeps_the_run_red(known, seed):
    draw, fault = random.Random(seed), FAULTS[seed]
    tests = [f"def test_fine_{number}(): pass\n" for number in range(draw.randrange(4))]
    in_a_test, in_a_hook = (fault, "") if fault in FAULTS_IN_A_TEST else ("pass", fault)
    tests.insert(draw.randint(0, len(tests)), f"def test_new(request):\n    if FAULT: {in_a_test}\n")
    file = draw.choice(["test_a.py", "test_known.py", "test_z.py", "deep/test_n.py"])
    start = KNOWN if file == "test_known.py" else KNOWN.partition("def ")[0]
    known.write({"zz/test_last.py": "def test_last(): pass\n", file: start + "".join(tests)})
    command = (*known.pytest, *draw.choice([[], ["-q"], ["-qq", "--tb=no"], ["-v"], ["-s"], ["--no-summary"]]))
    assert known.is_green(*command)
    assert known.write({"conftest.py": f"import pytest\n{in_a_hook}\n"}).why_red(*command, fault="second")


@pytest.mark.parametrize(
    "command",
    [
        (PYTHON, "-m", "pytest", "-qq", "--tb=no"),
        (str(Path(PYTHON).with_name("pytest")), "--tb=native", "--junitxml=out.xml"),
        (PYTHON, "-m", "pytest", "-p", "xdist", "-n2", "-p", "pytest_rerunfailures", "--reruns=1"),
        (PYTHON, "-m", "pytest", "-p", "pytest_cov", "--cov=.", "--cov-fail-under=10"),
        (PYTHON, "-m", "coverage", "run", "-m", "pytest"),
        ("timeout", "600", "env", "A=1", PYTHON, "-m", "pytest"),
        ("sh", "-ec", f"cd . && A=1 {PYTHON} -m pytest 2>&1"),
    ],
    ids=["quiet", "native", "xdist", "pytest-cov", "coverage", "launchers", "shell"],
)
def test_the_known_failure_is_excused_however_pytest_is_run(known, command):
    assert known.is_green(*command)


def test_what_plugins_and_options_check_at_the_end_is_not_lost(known):
    known.write({"test_warns.py": "import warnings\ndef test_warns(): warnings.warn('old')\ndef unused():\n    pass\n"})
    assert "coverage" in known.why_red(*known.pytest, "-p", "pytest_cov", "--cov=.", "--cov-fail-under=100")
    put_off = ("-p", "pytest_cov", "--cov=.", "--cov-fail-under=100", "--no-cov-on-fail")
    assert "put off the check of coverage" in known.why_red(*known.pytest, *put_off)
    assert "max_warnings" in known.why_red(*known.pytest, "--max-warnings=0")
    assert "rerunfailures.py can fail" in known.why_red(*known.pytest, "-p", "pytest_rerunfailures", "--fail-on-flaky")
    assert "did not run" in known.why_red(*known.pytest, "-x")


def test_tests_that_are_run_from_another_folder_than_the_rootdir(project, monkeypatch):
    project.write({"pytest.ini": "", "tests/test_known.py": KNOWN.replace("1.00002", "(FAULT == 'cured' or 1.00002)")})
    monkeypatch.chdir("tests")
    assert project.quarantine().is_green()
    assert project.gate(fault="cured").passed == ("test_known.py::test_known",)


@pytest.mark.parametrize("end", ["skip", "xfail"])
def test_a_test_that_is_put_off_by_the_known_failure(known, end):
    known.write({"test_next.py": f"import pytest\ndef test_next(): pytest.{end}('depends on test_known')\n"})
    assert "test_next was not run, because" in known.why_red()


def test_a_hook_that_only_forgives_is_no_objection(known):
    hook = "def pytest_sessionfinish(session, exitstatus):\n    if exitstatus == 5:\n        session.exitstatus = 0\n"
    assert known.write({"conftest.py": hook}).is_green()


def test_a_file_that_cannot_be_collected_and_a_worker_that_dies(known):
    known.write({"test_dies.py": "import os\ndef test_dies(): os._exit(1)\n"})
    assert "went down" in known.why_red(*known.pytest, "-p", "xdist", "-n1")
    known.write({"test_dies.py": "import nowhere\n"})
    assert "could not be collected" in known.why_red(*known.pytest, "--continue-on-collection-errors")


def test_a_script_is_excused_only_if_nothing_can_follow_the_tests(known):
    pytest_line = " ".join(known.pytest)
    assert "several commands" in known.why_red("sh", "-c", f"false; {pytest_line}")
    assert "may run more" in known.why_red(known.script("ci", f"set -e\n{pytest_line}\nfalse"))
    assert "may run more" in known.why_red(known.script("ci", f"set -e\n{pytest_line}\nexit $(grep -c LEAK log)"))
    assert "may run more" in known.why_red("timeout", "600", "xargs", "-a", os.devnull, *known.pytest)
    assert known.is_green(known.script("ci", f"set -e\necho starting\nexec {pytest_line}"))
    known.write({"ci.py": f"import subprocess, sys\nsys.exit(subprocess.call({known.pytest}) or 1)\n"})
    assert "ci.py starts other programs" in known.why_red(PYTHON, "ci.py")
    known.write({"ci.py": "import pytest, sys\nstatus = pytest.main([])\nsys.exit(status or 1)\n"})
    assert "goes on after pytest" in known.why_red(PYTHON, "ci.py")
    assert known.write({"ci.py": "import pytest, sys\nsys.exit(pytest.main([]))\n"}).is_green(PYTHON, "ci.py")


def test_pytest_that_cannot_be_watched_is_not_excused_by_its_output(known):
    assert "could not be watched" in known.why_red("env", "PYTHONPATH=src", *known.pytest)


def test_the_tests_and_their_children_see_nothing_of_the_witness(known, monkeypatch):
    check = """
        import os, subprocess, sys
        def test_alone():
            assert (os.environ["PYTHONPATH"], sys.own_site) == ("site", True)
            assert not {"GITHUB_TOKEN", "FLAKEWARDEN_WITNESS"} & set(os.environ)
            assert subprocess.call([sys.executable, "-m", "pytest", "test_known.py"]) == 1
    """
    known.write({"test_alone.py": check, "site/sitecustomize.py": "import sys\nsys.own_site = True\n"})
    monkeypatch.setenv("PYTHONPATH", "site")
    monkeypatch.setenv("GITHUB_TOKEN", "made-up")
    assert known.is_green()


def test_only_a_real_pass_is_vouched_for(known):
    suite = """
        import pytest
        @pytest.mark.parametrize("end", [print, pytest.skip, pytest.xfail])
        def test_known(subtests, end):
            with subtests.test():
                pass
            end("no GPU")
    """
    known.entries = [known.entries[0].model_copy(update={"test": f"test_known[{end}]"}) for end in ("print", "skip")]
    assert known.write({"test_known.py": suite}).gate(*known.pytest, "-q").passed == (
        "test_known.py::test_known[print]",
    )


def test_unittest(project):
    command = (PYTHON, "-m", "unittest", "test_a")
    project.write({"test_a.py": UNITTEST}).quarantine(*command)
    assert project.is_green(*command)
    assert project.is_green(*project.pytest)
    assert project.gate(*command, fault="1.0").passed == ("test_a::T::test_a_known",)
    assert "above the entry's limit" in project.why_red(*command, fault="1.5")
    assert "usual end" in project.why_red(*command, fault="exit")
    assert "test_b: it is not quarantined" in project.why_red(*command, fault="subtest")
    assert "expected to fail passed" in project.why_red(*command, fault="passes")
    assert "tearDownClass" in project.why_red(*command, fault="class")
    assert "told to stop" in project.why_red(*command, "-f")


@pytest.mark.parametrize(
    ("ending", "objection"),
    [
        ("unittest.main()", None),
        ("from absl.testing import absltest\nabsltest.main()", None),
        ("unittest.main(exit=False)\nraise SystemExit(1)", "exit=False"),
        ("try:\n    unittest.main()\nfinally:\n    raise SystemExit('a leak')", "inside a `try`"),
        ("with open(__file__) as file:\n    file.close = lambda: 1 / 0\n    unittest.main()", "was raised after"),
    ],
)
def test_a_file_of_unittest_that_runs_itself(project, ending, objection):
    project.write({"test_a.py": f"{UNITTEST}\n{ending}\n"}).quarantine(PYTHON, "test_a.py")
    assert objection in project.why_red(PYTHON, "test_a.py") if objection else project.is_green(PYTHON, "test_a.py")
