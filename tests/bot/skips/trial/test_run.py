"""Trials, with real runs of pytest. The "ROCm machine" is one where ROCM_BOX is set."""

import shutil
import subprocess
import sys

import pytest

from bot.skips.trial.progress import decide
from bot.skips.trial.run import try_skips
from tests.support.skips import Project

pytestmark = pytest.mark.slow


COMMON = """
    import os
    import unittest

    TEST_WITH_ROCM = bool(os.environ.get("ROCM_BOX"))
    IS_LINUX = True


    def skipIfRocm(test):
        return unittest.skipIf(TEST_WITH_ROCM, "does not work on ROCm")(test)
"""


STORY = """
    import os
    import signal
    import unittest

    from common import IS_LINUX, TEST_WITH_ROCM, skipIfRocm

    rows = [
        ("addmv", "", "skipIfRocm:HalfTensor,ByteTensor"),
    ]
    modules = [
        dict(desc="conv", test_cuda=(not TEST_WITH_ROCM)),
    ]


    class TestCuda(unittest.TestCase):
        @skipIfRocm
        def test_cured(self):
            pass

        @skipIfRocm
        def test_wrong(self):
            self.assertEqual(2, 3)

        @skipIfRocm
        def test_crash(self):
            os.kill(os.getpid(), signal.SIGKILL)

        @unittest.skipIf(IS_LINUX or TEST_WITH_ROCM, "fails")
        def test_held_twice(self):
            pass

        @unittest.skipIf(TEST_WITH_ROCM, "requires PTX")
        def test_ptx(self):
            raise SystemExit("a capability is never tried")


    def generate(kind):
        def test(self):
            assert kind != "ByteTensor", "bytes overflow"

        return test


    for name, _, *skip in rows:
        for kind in ("HalfTensor", "ByteTensor", "FloatTensor"):
            test = generate(kind)
            setattr(TestCuda, f"test_{name}_{kind}", skipIfRocm(test) if kind in "".join(skip) else test)
    for module in modules:
        if module.get("test_cuda", True):
            setattr(TestCuda, f"test_{module['desc']}_cuda", generate("FloatTensor"))
"""


QUICK = {"release": {"steady_runs": 3, "steady_processes": 1}, "trials": {"workers": 1}}


@pytest.fixture(autouse=True)
def rocm_machine(monkeypatch):
    monkeypatch.setenv("ROCM_BOX", "1")
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")


def trial(root, files, seconds=300, **settings):
    project = Project(root, {"common.py": COMMON} | files, **QUICK | settings)
    skips = project.skips()
    found = try_skips(root, skips, project.settings, sys.executable, seconds)
    return [(decide(skip, result, project.settings.release), result) for skip, result in zip(skips, found, strict=True)]


def test_the_rocm_story(tmp_path, flakewarden, commit_all):
    project = Project(tmp_path, {"test/common.py": COMMON, "test/test_cuda.py": STORY, ".gitignore": ".flakewarden"})
    project.write("flakewarden.toml", "[release]\nsteady_runs = 5")  # each run takes a process
    commit_all(tmp_path)
    before = project.read("test/test_cuda.py")
    assert len(flakewarden.json("skips", "list", "--platform", "rocm")["skips"]) == 7

    result = flakewarden.json("skips", "trial", "--platform", "rocm", "--python", sys.executable)
    table, flag, cured, wrong, crash, held = result["skips"]
    assert [result["decision"] for result in result["skips"]] == [
        "narrow",
        "remove",
        "remove",
        "keep",
        "keep",
        "no_evidence",
    ]
    assert "bytes overflow" in table["failure"]
    assert flag["tests"] == ["test/test_cuda.py::TestCuda::test_conv_cuda"]
    assert (cured["passes"], cured["processes"]) == (5, 5)
    assert "rules out a failure rate above 45%" in cured["explanation"]
    assert "2 != 3" in wrong["failure"]
    assert crash["failed"] == ["test/test_cuda.py::TestCuda::test_crash"]
    assert "still skipped" in held["problem"]
    assert [result["tests"] for result in result["not_tried"]] == [
        ["TestCuda::test_ptx"],
        [],
    ]  # and the loop's own skip
    assert subprocess.check_output(["git", "status", "--porcelain"], cwd=tmp_path) == b""

    listed = flakewarden.json("skips", "list", "--platform", "rocm")["skips"]
    assert [skip["outlook"] for skip in listed[:3]] == ["can_go", "can_go", "can_narrow"]
    assert listed[2]["remove_command"].endswith("--type HalfTensor --write")

    subprocess.run(["git", "apply"], input=result["diff"].encode(), cwd=tmp_path, check=True)
    assert project.read("test/test_cuda.py") == (
        before.replace("skipIfRocm:HalfTensor,", "skipIfRocm:")
        .replace(", test_cuda=(not TEST_WITH_ROCM)", "")
        .replace("    @skipIfRocm\n    def test_cured", "    def test_cured")
    )
    ran = subprocess.run([sys.executable, "-m", "pytest", "-q"], cwd=tmp_path, capture_output=True, text=True)
    assert "4 passed, 5 skipped" in ran.stdout


def test_runs_add_up_over_calls(tmp_path, flakewarden):
    text = "from common import skipIfRocm\n@skipIfRocm\ndef test_a(): ...\n"
    project = Project(tmp_path, {"common.py": COMMON, "test_a.py": text})
    command = ("skips", "trial", "--python", sys.executable, "-j", "1")
    for runs in (2, 5):
        project.write("flakewarden.toml", f"[release]\nsteady_runs = {runs}\nsteady_processes = 1")
        [found] = flakewarden.json(*command, FLAKEWARDEN_PLATFORM="rocm")["skips"]
        assert (found["passes"], found["decision"]) == (runs, "remove")
    project.write("flakewarden.toml", "[release]\nsteady_runs = 9")
    [found] = flakewarden.json(*command, "--budget", "0.001", FLAKEWARDEN_PLATFORM="rocm")["skips"]
    assert (found["passes"], found["needed"], found["decision"]) == (5, 9, "more_runs")
    project.write("flakewarden.toml", "[release]\nsteady_runs = 5\nsteady_processes = 1")
    [listed] = flakewarden.json("skips", "list")["skips"]
    assert listed["outlook"] == "can_go"
    project.edit("test_a.py", "...", "assert 0")
    voided = flakewarden.json(*command, listed["pinned_key"], "--budget", "0.001", FLAKEWARDEN_PLATFORM="rocm")
    assert (voided["skips"][0]["passes"], voided["skips"][0]["decision"], voided["diff"]) == (0, "more_runs", "")
    assert (
        "this machine is cuda" in flakewarden(*command, "--platform=rocm", FLAKEWARDEN_PLATFORM="cuda", status=2).stderr
    )


def test_another_machine_gives_no_evidence(tmp_path, monkeypatch):
    monkeypatch.delenv("ROCM_BOX")
    [(decision, evidence)] = trial(tmp_path, {"test_a.py": "from common import *\n@skipIfRocm\ndef test_a(): ...\n"})
    assert (decision, evidence.problem) == ("no_evidence", "it holds no test back here: is this a rocm machine?")


def test_a_class_skip_moves_down_to_the_method_that_hangs(tmp_path):
    text = """
        import time
        from common import *
        @skipIfRocm
        class TestA(unittest.TestCase):
            def test_a(self): ...
            def test_a_slowly(self): time.sleep(600)
    """
    [(decision, evidence)] = trial(tmp_path, {"test_a.py": text}, trials={"timeout": 5, "workers": 1})
    assert (decision, evidence.partial.parts) == ("narrow", ("test_a",))


def test_a_helper_in_another_file_an_xfail_and_a_module(tmp_path):
    files = {
        "helpers.py": "from common import *\ndef check():\n    if TEST_WITH_ROCM:\n        raise unittest.SkipTest()",
        "test_a.py": "from helpers import check\ndef test_a(): check()\ndef test_b(): assert 0",
        "test_b.py": """
            import pytest
            from common import *
            @pytest.mark.xfail(TEST_WITH_ROCM, reason="wrong")
            def test_a(): ...
        """,
        "test_c.py": "from common import *\nif TEST_WITH_ROCM:\n    raise unittest.SkipTest()\nimport no_such_kernels",
    }
    helper, xfail, module = trial(tmp_path, files)
    assert (helper[0], helper[1].tests) == ("remove", ("test_a.py::test_a",))
    assert (xfail[0], xfail[1].tests) == ("remove", ("test_b.py::test_a",))
    assert (module[0], "no_such_kernels" in module[1].failure) == ("keep", True)


def test_stacked_skips_are_tried_together(tmp_path):
    text = """
        from common import *
        @skipIfRocm
        def test_a():
            if TEST_WITH_ROCM:
                raise unittest.SkipTest()
            assert False, "still wrong"
    """
    assert ["still wrong" in evidence.failure for _, evidence in trial(tmp_path, {"test_a.py": text})] == [True, True]


def test_two_skips_do_not_both_go_if_between_them_they_hide_a_test(tmp_path):
    text = """
        from common import *
        def first():
            if TEST_WITH_ROCM:
                raise unittest.SkipTest()
        def second():
            if TEST_WITH_ROCM:
                raise unittest.SkipTest()
        def test_a(): first()
        def test_b(): second()
        def test_both(): first(), second(), 1 / 0
    """
    assert [decision for decision, _ in trial(tmp_path, {"test_a.py": text})] == ["remove", "no_evidence"]


def test_a_test_that_fails_now_and_then_is_found_out(tmp_path):
    text = """
        import os
        from common import *
        @skipIfRocm
        def test_a(): assert os.environ["PYTHONHASHSEED"] != "3"
    """
    [(decision, evidence)] = trial(tmp_path, {"test_a.py": text})
    assert (decision, evidence.passes, evidence.unsteady, len(evidence.seeds)) == ("keep", 0, True, 1)


def test_entries_of_lists_are_run_by_name(tmp_path):
    files = {
        "rocm_skips.txt": "test_nn.py::test_a\ntest_nn.py::test_gone",
        "run.py": 'ROCM_BLOCKLIST = ["test_nn"]',
        "test_nn.py": "def test_a(): ...",
        "test_nn_more.py": "def test_a(): assert 0",
    }
    assert [decision for decision, _ in trial(tmp_path, files)] == ["remove", "no_evidence", "keep"]


@pytest.mark.skipif(not shutil.which("g++"), reason="needs g++ and GoogleTest")
def test_googletest(tmp_path, commit_all):
    text = """
        #include <gtest/gtest.h>
        #define DISABLED_ON_GPU_ROCM(name) DISABLED_##name
        TEST(Gemm, DISABLED_ON_GPU_ROCM(Wrong)) { FAIL() << "still wrong"; }
        TEST(Gemm, Cured) {
        #ifdef USE_ROCM
          GTEST_SKIP();
        #endif
        }
    """.replace("TEST(Gemm, DIS", "#define OUR_TEST(a, b) TEST(a, b)\n        OUR_TEST(Gemm, DIS")
    build = "g++ -DUSE_ROCM gemm_test.cc -o gemm -lgtest -lgtest_main -pthread"
    Project(tmp_path, {"gemm_test.cc": text, ".gitignore": "gemm"})
    commit_all(tmp_path)
    if subprocess.run(build, shell=True, cwd=tmp_path, capture_output=True).returncode:
        pytest.skip("needs GoogleTest")
    wrong, cured = trial(tmp_path, {}, trials={"build": build}, skips={"command": ["./gemm"]})
    assert (wrong[0], wrong[1].failed) == ("keep", ("Gemm::DISABLED_Wrong",))
    assert (cured[0], cured[1].tests) == ("remove", ("Gemm::Cured",))


def test_a_file_named_as_a_unittest_is_searched_for_affected_tests(tmp_path):
    files = {
        "helpers.py": "from common import *\ndef check():\n    if TEST_WITH_ROCM:\n        raise unittest.SkipTest()",
        "test_a.py": "from helpers import check\ndef test_a(): check()",
        "b_unittest.py": "from helpers import check\ndef test_b(): check(), 1 / 0",
    }
    [(decision, evidence)] = trial(tmp_path, files)
    assert (decision, evidence.failed) == ("keep", ("b_unittest.py::test_b",))
