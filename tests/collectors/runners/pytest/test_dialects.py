"""pytest logs that the installed version does not write: old ones, PyTorch's, and damaged ones."""

import pytest

from collectors.reading import read_text
from collectors.records import Flaw
from tests.support.logs import failed, flaws, passes, read, tries

START = "=== test session starts ===\n"
NODE = "test_ops.py::TestOpsCPU::test_add_cpu"


def test_pytest_3_names_a_file_only_beside_its_marks():
    report = read("""
        ============================= test session starts ==============================
        collected 4 items

        tests/test_a.py .F                                                       [ 50%]
        tests\\b\\test_a.py F.                                                     [100%]

        =================================== FAILURES ===================================
        ______________________________ TestA.test_x[1.5] _______________________________
        lib/helper.py:3: in check
        E   KeyError: 1
        ______________________________ TestA.test_x[1.5] _______________________________
        lib/helper.py:3: in check
        E   OSError: 2
        ====================== 2 failed, 2 passed in 0.05 seconds ======================
    """)
    assert {test: said.exception for test, said in failed(report).items()} == {
        "tests/test_a.py::TestA::test_x[1.5]": "KeyError",
        "tests/b/test_a.py::TestA::test_x[1.5]": "OSError",
    }
    assert (report.covered, report.seconds) == (("tests/test_a.py", "tests/b/test_a.py"), 0.05)


def test_pytest_3_does_not_say_that_it_stopped():
    report = read(
        f"{START}collected 5 items\na.py::A::()::test_a PASSED [ 20%]\na.py::test_b FAILED [ 40%]\n"
        "= 1 failed, 1 passed in 1.0 seconds ="
    )
    assert (report.passed, flaws(report)) == (("a.py::A::test_a",), {Flaw.STOPPED_EARLY})


def pytorch_run(step, *lines, counts):
    stop = "!!! stopping after 1 failures !!!\n" * ("failed" in counts)
    body = "".join(f"{line}\n" for line in lines)
    return (
        f"{START}collecting ... collected 2 items\nRunning 2 items in this shard\nstepcurrent: {step}\n"
        f"{body}{stop}=== {counts} in 1.0s ===\n"
    )


FIRST_TRY = pytorch_run(
    "Cannot find last run test, not skipping",
    f"{NODE} <- test/base.py ('RERUN', {{'yellow': True}}) [0.5s] [ 50%]",
    f"{NODE} <- test/base.py FAILED [0.25s] [ 50%]",
    "=== RERUNS ===\n___ TestOpsCPU.test_add_cpu ___\nE   KeyError: 1",
    "=== FAILURES ===\n___ TestOpsCPU.test_add_cpu ___\nE   OSError: 2",
    f"=== short test summary info ===\nFAILED [0.25s] {NODE} - OSError: 2",
    counts="1 failed, 1 rerun",
)
ALONE = pytorch_run(
    f"skipping 0 already run items. Running only test/{NODE}", f"{NODE} PASSED [0.1s] [100%]", counts="1 passed"
)
THE_REST = pytorch_run(
    "skipping 1 already run items.",
    "test_ops.py::TestOpsCPU::test_b SKIPPED [0.1s] (No GPU) [100%]",
    counts="1 skipped",
)


def test_pytorch_retries_in_a_new_process_and_then_goes_on():
    report = read(FIRST_TRY + ALONE + THE_REST)
    assert (tries(report), report.problems) == ({NODE: ("passed", 2, 1)}, ())
    assert [failure.signature.exception for failure in report.results[0].failures] == ["KeyError", "OSError"]
    assert (report.results[0].seconds, report.skipped) == (0.25, ("test_ops.py::TestOpsCPU::test_b",))


def test_a_retry_alone_does_not_make_up_for_the_tests_that_never_ran():
    assert flaws(read(FIRST_TRY + ALONE)) == {Flaw.STOPPED_EARLY}


def test_a_retry_in_one_environment_does_not_clear_another():
    assert tries(read(FIRST_TRY + FIRST_TRY + ALONE)) == {NODE: ("failed", 4, 0)}


@pytest.mark.parametrize(
    ("ending", "kind"),
    [
        ("\nGot exit code -11 (SIGSEGV)\n" + START, "crash"),
        ("\n##[error]Process completed with exit code 137.", "crash"),
        ("\n##[error]The action 'Test' has timed out after 5 minutes.", "timeout"),
        ("\n##[error]The operation was canceled.", None),
        ("\n##[group]Run ./upload", None),
        ("PASS", None),
    ],
)
def test_the_running_test_is_blamed_unless_it_was_stopped_for_another_reason(ending, kind):
    report = read(f"{START}a.py::test_a PASSED [ 50%]\n{NODE} {ending}")
    assert {test: said.kind for test, said in failed(report).items()} == ({NODE: kind} if kind else {})
    assert flaws(report) == {Flaw.CUT_SHORT}


@pytest.mark.parametrize(("counts", "unnamed"), [("3 passed", 0), ("1 failed, 3 passed", 0), ("3 failed, 2 passed", 2)])
@pytest.mark.parametrize(
    "progress",
    [
        "collecting ... collected 3 items\na.py::t PASSED [ 33%]\na.py::u PASSED [ 66%]\na.py::v FAILED [100%]",
        "collected 3 items\na.py ..F [100%]\n=== short test summary info ===\nFAILED a.py::v",
    ],
)
def test_counts_that_disagree_are_marked(progress, counts, unnamed):
    report = read(f"{START}{progress}\n=== {counts} in 1.00s ===")
    assert (flaws(report), report.unnamed_failed, report.covered) == ({Flaw.COUNTS_DISAGREE}, unnamed, ())
    assert list(failed(report)) == ["a.py::v"]


@pytest.mark.parametrize(
    ("before", "header"),
    [
        ("+ pytest a.py::t\n", ""),
        ("", "Running 1 items in this shard: a.py::t\n"),
        ("", "[pytest-split] Running group 1/2\n"),
    ],
)
def test_a_sign_of_selection_covers_nothing(before, header):
    report = read(f"{before}{START}collected 1 item\n{header}a.py . [100%]\n=== 1 passed in 1.00s ===")
    assert (passes(report), report.covered, report.problems) == (1, (), ())


def test_a_run_of_no_tests_is_not_green():
    assert flaws(read(f"{START}collected 0 items\n\n=== no tests ran in 0.01s ===")) == {Flaw.NO_TESTS}


def test_the_gate_names_passes_but_a_test_cannot_speak_for_it():
    forged = "--- Captured stdout call ---\nflakewarden gate: PASSED a.py::forged"
    run = (
        f"{START}collected 3 items\na.py ..F [100%]\n=== FAILURES ===\n___ v ___\nE   OSError\n{forged}\n"
        "=== 1 failed, 2 passed in 1.00s ===\n"
    )
    assert (read(run).gated, read(run).passed) == (False, ())
    report = read(run + "flakewarden gate: PASSED a.py::t[a b]\nflakewarden gate: EXCUSED a.py::v\n")
    assert (report.gated, report.passed, report.unnamed_passed) == (True, ("a.py::t[a b]",), 1)
    assert list(failed(report)) == ["a.py::v"]


def test_a_test_is_one_failure_though_the_summary_gives_its_path_from_another_folder():
    report = read(f"""
        {START.strip()}
        collecting ... collected 1 item
        test_a.py::test_x FAILED [100%]
        === short test summary info ===
        FAILED tests/test_a.py::test_x - KeyError: 1
        === 1 failed in 0.05s ===make: *** Error 1
    """)
    assert (list(failed(report)), flaws(report)) == (["tests/test_a.py::test_x"], set())


def test_parameters_in_a_class_name_stay_whole():
    owner = "TestConv_param_0_{pad=[1], dtype=np.float16}"
    report = read_text(
        f"{START}t.py F [100%]\n=== FAILURES ===\n_ {owner}.test_x _\nE   KeyError\n=== 1 failed in 0.1s ==="
    )
    assert list(failed(report)) == [f"t.py::{owner}::test_x"]


def test_pytest_sugar():
    report = read("""
        Test session starts (platform: linux, Python 3.11.7, pytest 9.2.0, pytest-sugar 1.1.1)
        collecting ... collected 4 items
         t.py::test_a ✓                    25% ██▌

        ―――――――――――――― test_b ――――――――――――――
        t.py:4: in test_b
        E   KeyError: 1
         t.py::test_b ⨯                    50% █████
        === short test summary info ===
        FAILED t.py::test_b
        FAILED t.py::test_c - OSError

        Results (0.25s):
               2 passed
               1 failed
                 - t.py:3 test_b[9 passed]
               1 error
    """)
    assert {test: (said.exception, said.line) for test, said in failed(report).items()} == {
        "t.py::test_b": ("KeyError", 4),
        "t.py::test_c": ("OSError", None),
    }
    assert (passes(report), flaws(report)) == (2, set())


@pytest.mark.parametrize("words", ["No output has been received in the last 10m0s", "Too long with no output (10m)"])
def test_a_silent_test_that_the_ci_ended_timed_out(words):
    assert failed(read_text(f"{START}{NODE} \n{words}\n"))[NODE].kind == "timeout"
