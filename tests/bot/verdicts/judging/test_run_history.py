"""Which failures count, and which prove a flake."""

from dataclasses import replace

import pytest

from bot.verdicts.model import Excuse, JobMark
from collectors.records import (
    Kind,
)
from tests.support.timeline import NOISE, TEST, failed


def test_a_breakage_by_the_machine_is_no_flake_though_its_first_commit_had_passed(ci):
    ci.play("..F", commit="a").play("FFF").play("F...", commit="b")
    assert ci.verdict().state == "fixed"


@pytest.mark.parametrize(("signature", "state"), [(NOISE, "flaky"), (replace(NOISE, kind=Kind.NAN), "broken")])
def test_frequent_flakes_do_not_explain_a_row_of_a_new_failure(ci, signature, state):
    ci.play(".F.F.F.F.")
    for _ in range(3):
        ci.add({"results": (failed(signature=signature),)})
    assert ci.verdict().state == state


def test_unknown_commits_are_equal_only_within_one_run(ci):
    assert ci.play("F", commit=None, run="a").play(".", commit=None).verdict().state == "suspect"
    assert ci.play(".", commit=None, run="a", attempt=2).verdict().state == "flaky"


def test_forks_and_a_pull_requests_own_faults_count_against_no_test(ci):
    ci.play("..").play("F.F.F.R", pr=3, fork=True, commit="commit1").play("FFF.", pr=4, branch="topic")
    verdict = ci.verdict()
    assert (verdict.state, verdict.failures) == ("stable", 0)
    assert [failure.excuse for failure in verdict.excused] == [Excuse.FORK] * 4 + [Excuse.PULL_REQUEST] * 3


def test_the_timeline_marks_each_job(ci):
    assessment = ci.play(".F,sR-").assessment()
    assert [run.mark for run in assessment.timeline(TEST, "rocm")] == [
        JobMark.PASSED,
        JobMark.FAILED,
        JobMark.IMPLIED,
        JobMark.SKIPPED,
        JobMark.RETRIED,
    ]
    assert [run.job.run for run in assessment.timeline(TEST, "rocm", limit=2)] == ["4", "5"]
