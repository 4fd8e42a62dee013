import pytest

from collectors.reading import read_text
from tests.support.logs import flaws, passes, tries

HEAD = "=== test session starts ===\ncollecting ... collected 2 items\n\n"
DOTS = "=== test session starts ===\ncollected 2 items\n\n"
NAMED = "t/a.py::TestK::test_draw[x y] PASSED [ 50%]\nt/b.py::test_other PASSED [100%]\n"
OF_FLAKY = """===Flaky Test Report===

test_other passed 1 out of the required 1 times. Success!
test_draw[x y] failed (2 runs remaining out of 3).
\t<class 'AssertionError'>
\t
Not equal to tolerance rtol=1e-06, atol=0

Mismatched elements: 1 / 4 (25%)
\t[<TracebackEntry /env/_pytest/runner.py:361>, <TracebackEntry /src/t/a.py:12>]
test_draw[x y] failed (1 runs remaining out of 3).
\t<class 'KeyError'>
\t'x'
\t[<TracebackEntry /src/t/a.py:9>]
test_draw[x y] passed 1 out of the required 1 times. Success!

===End Flaky Test Report===
=== 2 passed in 1.00s ==="""
OF_RETRY = """
=== the following tests were retried ===
\ttest_draw[x y] failed on attempt 1! Retrying!
\tTraceback (most recent call last):
\t  File "/env/_pytest/runner.py", line 361, in from_call
\t    result = func()
\tAssertionError: 
\tNot equal to tolerance rtol=1e-06, atol=0

\ttest_draw[x y] failed on attempt 2! Retrying!
\tTraceback (most recent call last):
\t  File "/src/t/a.py", line 9, in test_draw
\t    table["x"]
\tKeyError: 'x'

\ttest_draw[x y] passed on attempt 3!

=== end of test retry report ===

=== 2 passed, 1 retried in 1.00s ==="""  # noqa: W291
RETRY = "t/a.py::TestK::test_draw[x y] RETRY [ 50%]\n"


@pytest.mark.parametrize(
    ("log", "test"),
    [
        (HEAD + NAMED + OF_FLAKY, "t/a.py::TestK::test_draw[x y]"),
        (HEAD + RETRY + NAMED + OF_RETRY, "t/a.py::TestK::test_draw[x y]"),
        (DOTS + "t/a.py .. [100%]\n" + OF_FLAKY, "test_draw[x y]"),
        (DOTS + "t/a.py R.. [100%]\n" + OF_RETRY, "test_draw[x y]"),
    ],
)
def test_a_plugin_s_report_gives_each_failed_try(log, test):
    report = read_text(log)
    assert (tries(report), passes(report), report.problems) == ({test: ("passed", 2, 1)}, 1, ())
    first, second = (failure.signature for failure in report.results[0].failures)
    assert (first.kind, first.rtol, second.exception, second.line) == ("tolerance", 1e-6, "KeyError", 9)


def test_the_traceback_tells_two_tests_of_one_name_apart():
    named = NAMED.replace("test_other", "test_draw[x y]")
    assert list(tries(read_text(HEAD + named + OF_FLAKY))) == ["t/a.py::TestK::test_draw[x y]"]


def test_a_retry_is_laid_at_no_test_that_may_not_have_had_it():
    report = read_text(HEAD + NAMED.replace("t/b.py::test_other", "t/a.py::test_draw[x y]") + OF_FLAKY)
    assert (tries(report), flaws(report)) == ({}, {"unnamed_retries"})


def test_retries_that_are_only_counted_are_no_clean_run():
    report = read_text(DOTS + "t/a.py RR.. [100%]\n=== 2 passed, 2 rerun in 1.00s ===")
    assert (flaws(report), report.covered) == ({"unnamed_retries"}, ())


def test_the_retries_of_a_test_that_never_passed_hide_nothing():
    summary = "=== short test summary info ===\nFAILED t/a.py::test_a\n=== 1 failed, 1 passed, 2 rerun in 1.00s ==="
    assert flaws(read_text(DOTS + "t/a.py RRF. [100%]\n" + summary)) == set()


def test_retries_are_noticed_where_there_is_no_closing_line():
    assert flaws(read_text("R.R..   [100%]")) == {"unnamed_retries"}
