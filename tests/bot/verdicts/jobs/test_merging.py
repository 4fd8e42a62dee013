"""A job's files, merged by test."""

from datetime import timedelta

import pytest

from collectors.records import WHOLE_SUITE, Flaw, ParsedFile, Problem
from tests.support.timeline import REPORTS, START, failed

NO_TESTS = Problem(Flaw.NO_TESTS, "no test results were found")
QUIET = {"unnamed_passed": 60, "covered": (WHOLE_SUITE,)}
RED = ["failure", "timed_out", "cancelled", "aborted", "unstable"]


def test_a_log_and_its_junit_file_give_one_result(ci):
    log = ParsedFile(digest="log", passed=("t/m.py::ok",), results=(failed("t/m.py::bad"),))
    ci.history.add(ci.job(), [log, ParsedFile(digest="xml", passed=("m::ok",), results=(failed("m::bad"),))])
    assessment = ci.assessment()
    assert [(v.test, v.runs, v.failures) for v in assessment.all_verdicts()] == [
        ("t/m.py::bad", 1, 1),
        ("t/m.py::ok", 1, 0),
    ]
    assert (assessment.jobs[0].passed, assessment.jobs[0].failed, assessment.test_count) == (1, 1, 2)


@pytest.mark.parametrize("flaw", Flaw)
def test_a_file_with_no_tests_spoils_its_job_only_by_another_flaw(ci, flaw):
    ci.add(QUIET | {"results": (failed(),)})
    stage = ParsedFile(digest="stage", problems=(NO_TESTS, Problem(flaw, "its flaw")))
    ci.history.add(ci.job(), [stage, ParsedFile(digest="tests", **QUIET)])
    flaws = [problem.flaw for _, problem in ci.assessment().jobs[1].problems]
    assert (flaws, ci.verdict().implied) == (([], 1) if flaw is Flaw.NO_TESTS else ([flaw], 0))


def test_a_failure_that_one_file_may_hide_is_not_a_pass_in_another(ci):
    ci.play("F")
    unread = ParsedFile(digest="stage", problems=(Problem(Flaw.UNREADABLE, "its flaw"),))
    ci.history.add(ci.job(), [unread, ParsedFile(digest="tests", **REPORTS[","])])
    assert ci.verdict().implied == 0


class TestAJobThatFailedWithNoFailingTest:
    @pytest.mark.parametrize("conclusion", RED)
    @pytest.mark.parametrize("report", [REPORTS[","], REPORTS["?"], QUIET])
    def test_it_implies_no_pass_and_ends_no_breakage(self, ci, conclusion, report):
        for _ in range(3):
            ci.add(QUIET | {"results": (failed(),)})
        ci.add(report, conclusion=conclusion)
        assert (ci.verdict().state, ci.verdict().runs) == ("broken", 3)
        assert ci.assessment().jobs[-1].problems

    def test_it_does_not_show_that_a_test_is_gone(self, ci):
        ci.play("FFF").play("-" * 10, conclusion="failure", time=START + timedelta(days=40))
        assert ci.verdict().state == "broken"

    def test_a_pass_that_a_whole_run_names_counts_but_clears_nothing(self, ci):
        verdict = ci.play("FFF").play("." * 40, conclusion="failure").verdict()
        assert (verdict.state, verdict.runs, verdict.real_clean_runs) == ("suspect", 43, 0)

    def test_the_failures_around_it_are_not_in_a_row(self, ci):
        for _ in range(4):
            ci.add(QUIET, conclusion="failure")
            ci.add(QUIET | {"results": (failed(),)}, conclusion="failure")
        assert ci.verdict().state == "suspect"

    def test_one_beside_a_run_that_died_does_not(self, ci):
        died = REPORTS["."] | {"problems": (Problem(Flaw.CUT_SHORT, "no closing line"),)}
        ci.add(died, conclusion="timed_out")
        assert list(ci.assessment().all_verdicts()) == []
        ci.play("FFF").add(died, conclusion="timed_out")
        assert (ci.verdict().state, ci.verdict().real_clean_runs) == ("broken", 0)

    def test_another_test_s_failure_explains_it(self, ci):
        ci.play("F").add(REPORTS[","] | {"results": (failed("tests/test_ops.py::other"),)}, conclusion="failure")
        assert ci.verdict().implied == 1


@pytest.mark.parametrize("doubt", [{"problems": (Problem(Flaw.UNNAMED_RETRIES, "1 rerun"),)}, {"unnamed_failed": 1}])
def test_a_named_pass_does_not_count_beside_a_failed_try_that_may_be_its_own(ci, doubt):
    ci.play("FFF")
    for _ in range(5):
        ci.add(REPORTS["."] | doubt)
    assert (ci.verdict().runs, ci.verdict().real_clean_runs) == (3, 0)
