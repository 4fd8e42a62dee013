from collectors.records import Flaw
from tests.support.logs import failed, flaws, passes, read

RULE = "=" * 79
INTRO = '[doctest] doctest version is "2.4.12"\n[doctest] run with "--help" for options\n'
CHECK = "grid.cpp:9: ERROR: CHECK( n == 4 ) is NOT correct!\n  values: CHECK( 3 == 4 )\n"


def block(header, body=CHECK, place="grid.cpp:7:"):
    return f"{RULE}\n{place}\n{header}\n\n{body}\n"


def closing(passed, failures):
    counts = f"{passed + failures} | {passed} passed | {failures} failed | 0 skipped"
    return f"{RULE}\n[doctest] test cases: {counts}\n[doctest] assertions: 9 | 8 passed | 1 failed |\n"


def test_subcases_count_as_their_case():
    header = "DESCRIPTION: words\nTEST SUITE: grid\nTEST CASE:  refines"
    blocks = block(f"{header}\n  once") + block(f"{header}\n  twice") + block("  Scenario: grows\n     Given: a cell")
    report = read(INTRO + blocks + closing(3, 2) + "[doctest] Status: FAILURE!\n")
    assert failed(report).keys() == {"grid::refines", "Scenario: grows"}
    assert (passes(report), report.problems, report.afterwords) == (3, (), ())


def test_a_warning_and_an_allowed_failure_fail_nothing():
    warns = block("TEST CASE:  warns", CHECK.replace("ERROR", "WARNING"))
    allowed = block("TEST CASE:  may", CHECK + "\nAllowed to fail so marking it as not failed")
    report = read(warns + allowed + closing(2, 0))
    assert (failed(report), report.passed, report.skipped, passes(report)) == ({}, ("warns",), ("may",), 1)


def test_a_case_can_fail_with_no_failed_check():
    slow = block("TEST CASE:  slow", "Test case exceeded time limit of 0.500000!")
    crash = block("TEST CASE:  dies", "grid.cpp:7: FATAL ERROR: test case CRASHED: SIGSEGV - Segmentation violation")
    report = read(INTRO + slow + crash + closing(1, 2))
    assert {test: said.kind for test, said in failed(report).items()} == {"slow": "timeout", "dies": "crash"}
    assert flaws(report) == {Flaw.STOPPED_EARLY}


def test_one_name_in_two_files_is_two_failures():
    report = read(INTRO + block("TEST CASE:  sums") + block("TEST CASE:  sums", place="cell.cpp:3:") + closing(0, 2))
    assert (len(report.results[0].failures), report.problems) == (2, ())


def test_a_run_that_is_not_whole_is_flagged():
    assert flaws(read(INTRO + block("TEST CASE:  sums"))) == {Flaw.CUT_SHORT}
    report = read(closing(4, 2))
    assert (report.unnamed_failed, flaws(report)) == (2, {Flaw.COUNTS_DISAGREE})
