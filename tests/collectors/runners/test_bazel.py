from collectors.records import Flaw
from tests.support.logs import failed, flaws, passes, read, tries

FAILING = f"""Running tests under Python 3.11.7: python
[ RUN      ] T.test_a
[  FAILED  ] T.test_a
{"=" * 70}
FAIL: test_a (__main__.T)
{"-" * 70}
KeyError: 1
{"-" * 70}
Ran 1 test in 0.1s

FAILED (failures=1)"""


def shown(target, output):
    return f"{'=' * 20} Test output for {target}:\n{output}\n{'=' * 80}\n"


def test_a_target_stands_for_its_tests_only_where_they_are_not_shown():
    report = read(
        shown("//a:inner", FAILING)
        + shown("//a:hung", "[ RUN      ] T.test_b\n-- Test timed out at 2026-03-04 10:00:00 UTC --")
        + shown("//a:script", "OSError: no disk")
        + "//a:old (cached) PASSED in 0.1s\n//a:new   PASSED in 0.1s\n//a:inner   FAILED in 1.0s\n"
        + "//a:hung   TIMEOUT in 60.0s\n//a:script   FAILED in 1.0s\n\n"
        + "Executed 4 out of 5 tests: 2 tests pass and 3 fail locally.\n"
    )
    assert failed(report).keys() == {"T::test_a", "T::test_b", "//a:script"}
    assert failed(report)["T::test_b"].kind == "timeout"
    assert (report.passed, passes(report), Flaw.COUNTS_DISAGREE in flaws(report)) == (("//a:new",), 2, False)


def test_flaky_targets_passed_in_the_end():
    report = read(
        shown("//a:inner", FAILING) * 2
        + "//a:inner   FLAKY, failed in 2 out of 3 in 1.0s\n//a:silent   FLAKY, failed in 1 out of 2 in 1.0s\n"
        + "Executed 2 out of 2 tests: 2 tests pass.\n"
    )
    assert (tries(report), report.problems) == ({"T::test_a": ("passed", 2, 1), "//a:silent": ("passed", 1, 1)}, ())


def test_a_target_that_does_not_build_is_not_a_test_failure():
    report = read(
        "//a:b   FAILED TO BUILD\n//a:c   NO STATUS\nExecuted 0 out of 2 tests: 1 fails to build and 1 was skipped."
    )
    assert (failed(report), report.unnamed_failed) == ({}, 1)
    assert flaws(report) == {Flaw.COLLECTION_ERROR, Flaw.STOPPED_EARLY}
