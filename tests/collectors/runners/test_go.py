"""`go test`, from logs in its format."""

import pytest

from collectors.records import Flaw
from tests.support.logs import failed, flaws, passes, read, tries
from tests.support.runner_logs import RED_LOGS

RED = "FAIL\nFAIL\tgeo/mesh\t0.250s\n"
DIED = "FAIL\tgeo/mesh\t0.250s\n"
GREEN = "=== RUN   TestArea\n--- PASS: TestArea (0.00s)\nPASS\nok  \tgeo/io\t0.010s\n"
STACK = (
    "\ngoroutine 7 [running]:\npanic({0x1, 0x2})\n"
    "\t/go/src/runtime/panic.go:8 +0x1\ngeo/mesh.Cut(0x0)\n\t/ci/cut.go:31 +0x9\n"
)


def messages(report):
    return {test: signature.message for test, signature in failed(report).items()}


def test_parallel_subtests_and_a_namesake_in_another_package():
    report = read(RED_LOGS["go"])
    assert messages(report) == {"geo/mesh::TestArea/bent": "too small"}
    assert report.passed == ("geo/mesh::TestArea/flat", "geo/io::TestArea")
    assert (report.skipped, report.problems) == (("geo/mesh::TestHuge",), ())


def test_without_v_messages_belong_to_the_verdict_that_they_are_indented_under():
    log = """\
--- FAIL: TestArea (0.50s)
    --- FAIL: TestArea/bent (0.25s)
        mesh_test.go:22: too small
            --- FAIL: TestOfAChildProcess (0.00s)
    mesh_test.go:30: no cells are left
a later test prints this
--- FAIL: TestEdges (0.00s)
"""
    report = read(log + RED)
    assert messages(report) == {
        "geo/mesh::TestArea/bent": "too small",
        "geo/mesh::TestArea": "no cells are left",
        "geo/mesh::TestEdges": "",
    }


def test_a_verdict_behind_output_with_no_line_end():
    report = read(
        f"working--- FAIL: TestArea (0.00s)\nstill--- FAIL: TestCut (0.00s)\n--- FAIL: TestEdges (0.00s)\n{RED}"
    )
    assert list(failed(report)) == ["geo/mesh::TestArea", "geo/mesh::TestCut", "geo/mesh::TestEdges"]


def test_packages_that_name_no_passes():
    report = read("ok  \tgeo/io\t0.010s\tcoverage: 5.0% of statements\nok  \tgeo/a\t0.010s [no tests to run]\n")
    assert (report.unnamed_passed, report.covered, report.problems) == (1, ("*",), ())


def test_cached_passes_are_not_named():
    report = read(GREEN.replace("0.010s", "(cached)"))
    assert (report.passed, passes(report)) == ((), 1)


def test_with_count_every_failure_stands():
    runs = "".join(f"=== RUN   TestArea\n--- {word}: TestArea (0.00s)\n" for word in ("PASS", "FAIL", "PASS"))
    assert tries(read(runs + RED)) == {"geo/mesh::TestArea": ("failed", 1, 2)}


def test_a_panic_is_the_failure_of_the_innermost_test():
    log = f"--- FAIL: TestArea (0.00s)\n    --- FAIL: TestArea/bent (0.00s)\npanic: no cell [recovered]\n{STACK}{DIED}"
    report = read(log)
    assert (messages(report), flaws(report)) == ({"geo/mesh::TestArea/bent": "no cell"}, {Flaw.CUT_SHORT})


@pytest.mark.parametrize(
    ("log", "blamed"),
    [
        (
            "panic: test timed out after 1s\n\trunning tests:\n\t\tTestA (1s)\n\t\tTestA/b (1s)\n",
            {"TestA/b": "timeout"},
        ),
        (f"=== RUN   TestA\npanic: test timed out after 1s\n{STACK}", {"TestA": "timeout"}),
        ("=== RUN   TestA\n=== PAUSE TestA\n=== RUN   TestB\nexit status 3\n", {"TestB": "crash"}),
        (f"=== RUN   TestA\n=== PAUSE TestA\n=== RUN   TestB\n=== CONT  TestA\npanic: no cell\n{STACK}", {}),
        (f"panic: test timed out after 1s\n{STACK}", {}),
    ],
)
def test_a_binary_that_dies(log, blamed):
    report = read(log + DIED)
    assert {test.removeprefix("geo/mesh::"): signature.kind for test, signature in failed(report).items()} == blamed
    assert (report.unnamed_failed, flaws(report)) == (0 if blamed else 1, {Flaw.CUT_SHORT})


def test_a_panic_that_a_test_only_prints():
    report = read(GREEN.replace("--- PASS", "panic: caught\n--- PASS"))
    assert (report.passed, report.results, report.problems) == (("geo/io::TestArea",), (), ())


def test_another_runner_may_follow_a_binary_that_was_run_by_hand():
    report = read("--- PASS: TestArea (0.00s)\nPASS\nrunning 1 test\ntest edges ... FAILED\n")
    assert (report.passed, list(failed(report))) == (("TestArea",), ["edges"])


@pytest.mark.parametrize(
    ("log", "flaw"),
    [
        ("=== RUN   TestArea\n--- PASS: TestArea (0.00s)\n", Flaw.CUT_SHORT),
        (f"{GREEN}=== RUN   TestArea\nPASS\n", Flaw.CUT_SHORT),
        (f"{GREEN}FAIL\tgeo/mesh [build failed]\n", Flaw.COLLECTION_ERROR),
        (f"--- PASS: TestArea (0.00s)\nPASS\nfound a leak\n{DIED}", Flaw.COUNTS_DISAGREE),
        (GREEN.replace("--- PASS", "--- FAIL"), Flaw.COUNTS_DISAGREE),
    ],
)
def test_never_clean(log, flaw):
    assert flaw in flaws(read(log))
