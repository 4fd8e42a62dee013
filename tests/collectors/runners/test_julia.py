"""Julia's `Test`, from logs in its format."""

import pytest

from collectors.records import Flaw
from tests.support.logs import failed, flaws, passes, read, skips

START = "Precompiling\n     Testing Running tests...\n"
GREEN = "Test Summary: | Pass  Total  Time\nMesh          |   40     40  0.4s\n"
COUNTED = (
    "ERROR: LoadError: Some tests did not pass: 9 passed, 2 failed, 1 errored, 1 broken.\n"
    "in expression starting at a.jl:3\n"
)
PKG_FAILED = "ERROR: Package Mesh errored during testing"
TABLE = """\
Test Summary: | Pass  Fail  Error  Broken  Total     Time
Mesh          |    9     2      1       1     13  1m02.5s
  flat        |    4     1                     5     0.2s
    area      |    4     1                     5     0.1s
  bent        |          1      1              2     0.2s
    area      |          1                     1     0.1s
  io | files  |    5                    1      6     0.0s
"""
ERROR = "bent: Error During Test at /ci/test/a.jl:9\n  Got exception outside of a @test\n  KeyError: key 3 not found\n"


def failure(line, test_set="area: "):
    return (
        f"{test_set}Test Failed at /ci/test/a.jl:{line}\n  Expression: a ≈ b\n   Evaluated: 1.5 ≈ 2.0\n\nStacktrace:\n"
    )


FAILURES = failure(5) + failure(7) + ERROR
LINES = {"Mesh::flat::area": 5, "Mesh::bent::area": 7, "Mesh::bent": 9}


@pytest.mark.parametrize(
    "log",
    [
        START + FAILURES + TABLE + COUNTED + PKG_FAILED,
        FAILURES + TABLE + COUNTED + PKG_FAILED,
        COUNTED + FAILURES + TABLE,
        FAILURES + TABLE.replace("  bent", COUNTED + "  bent"),
        FAILURES + TABLE + "Error in testset area:\n" + failure(5, "") + COUNTED,
    ],
)
def test_failures_are_placed_in_their_nested_sets(log):
    report = read(log)
    assert {test: signature.line for test, signature in failed(report).items()} == LINES
    assert (report.passed, passes(report), skips(report)) == (("Mesh::io | files",), 9, 1)
    assert (report.problems, report.unnamed_failed, report.covered) == ((), 0, ())


def test_the_table_names_failures_that_the_log_does_not_show():
    report = read(TABLE + COUNTED)
    assert (set(failed(report)), report.problems) == (set(LINES), ())


@pytest.mark.parametrize("log", [GREEN, f"{START}ERROR: LoadError: a child's\n{GREEN}     Testing Mesh tests passed "])
def test_a_green_run_covers_the_sets_that_it_does_not_name(log):
    report = read(log)
    assert (report.passed, passes(report), report.covered, report.problems) == (("Mesh",), 40, ("*",), ())


def test_a_failure_outside_any_set_is_its_files():
    report = read(failure(5, "") + "ERROR: LoadError: There was an error during testing\n")
    assert (list(failed(report)), flaws(report)) == (["a.jl"], {Flaw.STOPPED_EARLY})


def test_another_runner_may_follow():
    report = read(f"{FAILURES}{TABLE}{COUNTED}running 1 test\ntest edges ... FAILED\n")
    assert set(failed(report)) == {*LINES, "edges"}


@pytest.mark.parametrize(
    ("log", "flaw"),
    [
        (START + GREEN, Flaw.CUT_SHORT),
        (failure(5), Flaw.CUT_SHORT),
        (GREEN + "Test Summary: | Pass  Fail  Total\n", Flaw.CUT_SHORT),
        ("Test Summary: | Pass  Fail  Error  Total\nMesh | 3 1 4\n", Flaw.CUT_SHORT),
        (GREEN + "ERROR: LoadError: UndefVarError: `cut` not defined", Flaw.STOPPED_EARLY),
        (f"{START}{GREEN}{PKG_FAILED} (received signal: 11)", Flaw.STOPPED_EARLY),
        (GREEN + COUNTED, Flaw.COUNTS_DISAGREE),
    ],
)
def test_never_clean(log, flaw):
    assert flaw in flaws(read(log))


def test_the_words_of_a_failure_with_no_heading_are_no_test():
    assert read("  Expression: a\n   Evaluated: b\n").runners == ()
