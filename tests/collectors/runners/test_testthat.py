"""R's testthat, from logs in its format."""

import textwrap

import pytest

from collectors.records import Flaw
from tests.support.logs import failed, flaws, passes, read, skips, tries

BODY = "`area` not equal to 2.\n1/1 mismatches\n[1] 2.5 - 2 == 0.5\n"
START = '> test_check("mesh")\n'
COUNTS = "[ FAIL 1 | WARN 1 | SKIP 2 | PASS 30 ]\n"
GREEN = COUNTS.replace("FAIL 1", "FAIL 0")
HALTED = "Error: Test failures\nExecution halted\n"
SCRIPT_FAILED = "Running the tests in 'tests/testthat.R' failed.\nLast 13 lines of output:\n"
HEADING = "Failure ('test-area.R:12:3'): area: adds up"
WARNING = "── Warning ('test-io.R:4:3'): reads ────\nslow\n\n"
CHECK = f"{START}{COUNTS}\n══ Warnings ════\n{WARNING}══ Failed tests ════\n── {HEADING} ────\n{BODY}\n{COUNTS}{HALTED}"
RULE = "─" * 40 + "\n"
OLD_NAME = "1. Failure: area: adds up (@test-area.R#12) "

LOGS = {
    "check": CHECK,
    "ASCII": CHECK.replace("─", "-").replace("═", "="),
    "no quotes": CHECK.replace("'", ""),
    "R CMD check": SCRIPT_FAILED + textwrap.indent(CHECK, "  ") + "* DONE\n",
    "a tail, and then the whole": SCRIPT_FAILED + textwrap.indent(COUNTS + HALTED, "  ") + CHECK + CHECK,
    "progress": (
        f"✔ | F W  S  OK | Context\n{RULE}{HEADING}\n{BODY}{RULE}"
        f"══ Results ════\n── Failed tests ────\n{HEADING}\n{BODY}{COUNTS}"
    ),
    "running counts": f"[ FAIL 0 | WARN 0 | SKIP 0 | PASS 7 ]\n── {HEADING} ──\n{BODY}{COUNTS}",
    "version 2": (
        f"── {OLD_NAME} ────\n{BODY}\n══ testthat results  ════\n"
        f"[ OK: 30 | SKIPPED: 2 | WARNINGS: 1 | FAILED: 1 ]\n{OLD_NAME}\n\nError: testthat unit tests failed\n"
    ),
    "version 2, progress": (
        f"✔ |  OK F W S | Context\n{RULE}test-area.R:12: failure: area: adds up\n{BODY}{RULE}"
        "══ Results ════\nOK:       30\nFailed:   1\nWarnings: 1\nSkipped:  2\n"
    ),
}


@pytest.mark.parametrize("log", LOGS.values(), ids=LOGS)
def test_a_failure_is_read_once(log):
    report = read(log)
    assert tries(report) == {"test-area.R::area: adds up": ("failed", 1, 0)}
    assert [(signature.max_abs, signature.line) for signature in failed(report).values()] == [(0.5, 12)]
    assert (passes(report), skips(report), report.problems, report.covered) == (30, 2, (), ("*",))


def test_an_expectation_in_a_loop_counts_each_time():
    report = read(f"{START}{HEADING}\n{BODY}{HEADING}\n{BODY}{COUNTS.replace('FAIL 1', 'FAIL 2')}")
    assert ([found.details["times_failed"] for found in failed(report).values()], report.problems) == ([2], ())


def test_two_packages_add_up():
    report = read(START + GREEN + GREEN + START + GREEN.replace("30", "45"))
    assert (passes(report), report.problems) == (75, ())


def test_another_runner_may_follow():
    report = read(f"{GREEN}running 1 test\ntest edges ... FAILED\n")
    assert list(failed(report)) == ["edges"]


@pytest.mark.parametrize(
    ("log", "flaw"),
    [
        (GREEN + START, Flaw.CUT_SHORT),
        (f"{HEADING}\n{BODY}", Flaw.CUT_SHORT),
        (f"{GREEN}{SCRIPT_FAILED}  *** caught segfault ***\n", Flaw.CUT_SHORT),
        (SCRIPT_FAILED + textwrap.indent(COUNTS, "  "), Flaw.COUNTS_DISAGREE),
        (CHECK.replace("area: adds up", "(code run outside of `test_that()`)"), Flaw.COLLECTION_ERROR),
        (f"{HEADING}\n{BODY}══ Terminated early ════\n{COUNTS}", Flaw.STOPPED_EARLY),
    ],
)
def test_never_clean(log, flaw):
    assert flaw in flaws(read(log))
