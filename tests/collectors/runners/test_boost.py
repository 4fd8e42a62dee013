import pytest

from collectors.records import Flaw
from collectors.signatures import fingerprint
from tests.support.logs import failed, flaws, passes, read
from tests.support.runner_logs import RED_LOGS

CLOSE = "difference{0.002} between a{5.01} and b{5} exceeds 0.1%"


def error(test, message=CLOSE, word="error: "):
    return f'orbit.cpp(14): {word}in "{test}": {message}\n'


@pytest.mark.parametrize(
    ("word", "closing"),
    [
        ("error: ", '2 failures are detected in the test module "m"'),
        ("error ", '2 failures detected in test suite "m"'),
    ],
)
def test_cases_are_counted_though_the_closing_line_counts_checks(word, closing):
    report = read(f"Running 4 test cases...\n{error('moon/drift', word=word) * 2}\n*** {closing}\n")
    assert (failed(report)["moon::drift"].kind, passes(report), report.problems) == ("tolerance", 3, ())


def test_a_higher_log_level_names_passes_and_skips():
    report = read(RED_LOGS["boost"])
    assert (report.passed, report.skipped) == (("moon::rise<a/b>",), ("moon::wane",))
    assert (failed(report).keys(), report.problems) == ({"moon::set"}, ())


def test_failures_that_are_only_counted_stay_failures():
    report = read('Running 3 test cases...\n\n*** 2 failures are detected in the test module "m"\n')
    assert (report.unnamed_failed, passes(report), flaws(report)) == (1, 0, {Flaw.COUNTS_DISAGREE})


@pytest.mark.parametrize("place", ["void tilt(int)", "Test setup"])
def test_a_function_or_a_global_fixture_is_no_test(place):
    thrown = error(place, "std::domain_error: too far", "fatal error: ")
    report = read(f'Running 3 test cases...\n{thrown}\n*** 1 failure is detected in the test module "m"\n')
    assert (failed(report), report.unnamed_failed, passes(report)) == ({}, 1, 0)


def test_a_fatal_signal_leaves_the_rest_unrun():
    crash = error("drift", "memory access violation at address: 0x8: no mapping", "fatal error: ")
    report = read(f'Running 9 test cases...\n{crash}\n*** 1 failure is detected in the test module "m"\n')
    assert (failed(report)["drift"].kind, passes(report), flaws(report)) == ("crash", 0, {Flaw.STOPPED_EARLY})


def test_a_run_that_dies_fails_the_running_case():
    report = read('Running 2 test cases...\no.cpp(4): Entering test case "rise"\nSegmentation fault\n')
    assert (failed(report)["rise"].kind, flaws(report)) == ("crash", {Flaw.CUT_SHORT})


def test_expected_failures_are_skips():
    report = read(f"Running 2 test cases...\n{error('drift')}\n*** No errors detected\n")
    assert (failed(report), report.skipped, passes(report)) == ({}, ("drift",), 1)


def test_a_log_may_begin_after_the_run_did():
    report = read(f'make check\n{error("drift")}\n*** 1 failure is detected in the test module "m"\n')
    assert (failed(report).keys(), report.problems) == ({"drift"}, ())


def test_two_cases_of_one_program_that_fail_at_one_check_have_two_fingerprints():
    def under_ctest(case):
        return read(f"""
            Test project /b
            1/1 Test #1: springs ...***Failed    0.05 sec
            Running 2 test cases...
            a.cc(7): error: in "{case}": check holds() has failed

            *** 1 failure is detected in the test module "springs"
            0% tests passed, 1 tests failed out of 1
        """)

    assert len({fingerprint(failed(under_ctest(case))["springs"]) for case in ("short", "long")}) == 2
