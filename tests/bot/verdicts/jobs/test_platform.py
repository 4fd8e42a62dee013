"""What one platform's jobs say of a test: gaps, outages and implied passes."""

import pytest

from collectors.records import (
    EVERY_PLATFORM,
    WHOLE_SUITE,
    Flaw,
    Problem,
)
from tests.support.timeline import REPORTS, failed


def test_a_run_that_was_never_listed_is_a_gap_on_every_platform(ci):
    assessment = ci.play("..").play("g", platform=EVERY_PLATFORM).play("FFF").assessment()
    assert assessment.platforms == ["rocm"]
    assert "after commit2 and by commit4" in assessment.verdicts[0].reason


def test_an_outage_counts_against_no_test_but_is_shown_while_it_lasts(ci):
    outage = {"results": (failed(), *(failed(f"a.py::test_{n}") for n in range(30)))}
    ci.play("..").add(outage, commit="x")
    assert (ci.assessment().verdicts, len(ci.assessment().ongoing_outages)) == ([], 1)
    ci.add({"passed": tuple(result.test for result in outage["results"])}, commit="x")
    assert (ci.verdict().state, ci.assessment().ongoing_outages) == ("stable", [])


def test_a_failure_in_one_shard_is_no_implied_pass_in_another(ci):
    for run in "abc":
        ci.play("F", run=run, commit=run, name="1/2").play(",", run=run, commit=run, name="2/2")
    assert ci.verdict().state == "broken"


def test_an_implied_pass_counts_once_for_each_attempt_and_is_no_real_pass(ci):
    ci.play("F").play(",", run="a", name="1/2").play(",", run="a", name="2/2").play(".")
    assert (ci.verdict().implied, ci.verdict().real_clean_runs) == (1, 1)


def test_no_pass_is_implied_by_another_file_platform_or_a_log_that_hides_failures(ci):
    ci.play("F").play(",", platform="cuda")
    ci.add({"unnamed_passed": 2, "covered": ("old/test_ops.py",)})
    ci.add(REPORTS[","] | {"problems": (Problem(Flaw.COUNTS_DISAGREE, "1 more failed"),)})
    assert (ci.verdict().runs, ci.verdict(platform="cuda")) == (1, None)


@pytest.mark.parametrize(
    ("passed", "name", "covered", "state"),
    [
        (100, "", (WHOLE_SUITE,), "flaky"),
        (60, "", (WHOLE_SUITE,), "suspect"),
        (100, "lint", (WHOLE_SUITE,), "broken"),
        (100, "", (), "suspect"),
    ],
)
def test_logs_that_name_no_files_imply_passes_only_for_the_same_suite(ci, passed, name, covered, state):
    for _ in range(3):
        ci.add({"results": (failed(),), "unnamed_passed": 99, "covered": (WHOLE_SUITE,)})
        for _ in range(5):
            ci.add({"unnamed_passed": passed, "covered": covered}, name=name)
    assert ci.verdict().state == state
