import pytest

from collectors.records import Flaw
from tests.support.logs import failed, flaws, passes, read

USAGE = "(00:00:1.25, 64 MB)"
TRACEBACK = 'Traceback (most recent call last):\n  File "t/test_a.py", line 8, in test_b\n    f()\nKeyError: 3\n\n'


def closing(passed, *listed):
    failures = "".join(f"{name}\n" for name in listed)
    heading = f"The following tests failed:\n{failures}" if listed else "OK"
    counts = f"Passed:  {passed}\nFailed:  {len(listed)}\nSkipped: 0"
    return f"\n\n{heading}\n\n{counts}\n\n\nRan 9 tests using 2 processes\nWall clock time:   00:00:3.50\n"


@pytest.mark.parametrize(
    ("start", "file"),
    [
        ("t/", "t/test_a.py"),
        ("..S./src/t/", "/src/t/test_a.py"),
        (".X(mpi 4) t/", "t/test_a.py"),
        ("(isolated) t/", "t/test_a.py"),
        (".Solver/t/", "t/test_a.py"),
        ("    about to run test_a.py:A.test_b t/", "t/test_a.py"),
    ],
)
def test_a_failure_is_named_without_what_stands_before_it(start, file):
    report = read(
        f"$ testflo\n{start}test_a.py:A.test_b  ... FAIL {USAGE}\n{TRACEBACK}.." + closing(4, "test_a.py:A.test_b")
    )
    assert failed(report)[f"{file}::A::test_b"].message == "3"
    assert (passes(report), report.problems) == (4, ())


def test_subtests_are_one_failure():
    lines = [f"t/test_a.py:A.test_b (n={n}) ... FAIL {USAGE}\n{TRACEBACK}" for n in (1, 2)]
    report = read("".join(lines) + closing(0, "test_a.py:A.test_b"))
    assert (failed(report).keys(), report.problems) == ({"t/test_a.py::A::test_b"}, ())


def test_the_closing_list_says_which_tests_failed():
    expected = read(f"t/test_a.py:A.test_b ... FAIL {USAGE}\n{TRACEBACK}" + closing(1))
    assert (failed(expected), expected.skipped) == ({}, ("t/test_a.py::A::test_b",))
    unexpected = read(f"t/test_a.py:A.test_b ... OK {USAGE}\n" + closing(0, "test_a.py:A.test_b"))
    assert (failed(unexpected).keys(), unexpected.passed) == ({"t/test_a.py::A::test_b"}, ())


def test_a_file_that_cannot_be_imported_is_no_test():
    report = read(f"t/test_a.py  ... FAIL {USAGE}\n{TRACEBACK}" + closing(2, "test_a.py:"))
    assert (failed(report), report.unnamed_failed, flaws(report)) == ({}, 1, {Flaw.COLLECTION_ERROR})


def test_a_run_with_no_counts_is_cut_short():
    assert flaws(read(f"t/test_a.py:A.test_b ... OK {USAGE}\n")) == {Flaw.CUT_SHORT}
