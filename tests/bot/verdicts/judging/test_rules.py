"""Which verdict each record of runs gets, and why."""

from datetime import timedelta

import pytest

from collectors.records import (
    Origin,
    Outcome,
    Result,
    Signature,
)
from tests.support.timeline import START, TEST, failed

CALM = "." * 20


def trial(failures, passes):
    return {
        "results": (failed(passes=passes, times=failures) if failures else Result(TEST, Outcome.PASSED, (), passes),)
    }


@pytest.mark.slow
@pytest.mark.parametrize(
    ("letters", "state"),
    [
        (CALM, "stable"),
        ("sss", "stable"),
        (CALM + "F", "suspect"),
        (CALM + "FF", "suspect"),
        (CALM + "F" + CALM + "F..", "suspect"),
        (CALM + "FFF", "broken"),
        ("FFF", "broken"),
        (CALM + "FFFsss", "broken"),
        (CALM + "FFF.", "suspect"),
        (CALM + "FFF" + CALM, "fixed"),
        (CALM + "FFF" + "," * 20, "fixed"),
        ((CALM + "FFFFFF") * 3 + CALM, "fixed"),
        ("..R..", "flaky"),
        ("RRRRR", "flaky"),
        ("..F...F....F..", "flaky"),
        (",,F,,,F,,,,F,,", "flaky"),
        ("..F...F....F" + "s" * 200, "flaky"),
        ("..F...F....F" + "." * 200, "fixed"),
        (".F.FF.F..F.FF.F.FFF", "flaky"),
        ("..F...F....F" + CALM + "FFFFF", "broken"),
        ("F??F???F", "suspect"),
        ("FFF???", "suspect"),
        (CALM + "FFF...", "fixed"),
        (CALM + "F" + "." * 29, "suspect"),
        (CALM + "F" + "." * 30, "stable"),
        ("." * 200 + "FFFFF.FFFFFF.FFFFF.FF", "flaky"),
        ("." * 200 + "F.F..F.FF.F..FFF", "flaky"),
        ("F.F.F.F.F." + CALM * 3 + "FFFFFF...", "fixed"),
    ],
)
def test_the_verdict_of_a_branch(ci, letters, state):
    assert ci.play(letters).verdict().state == state


@pytest.mark.parametrize(
    ("letters", "basis"),
    [
        ("...", "no_failure"),
        ("..F", "too_little"),
        ("..FFF", "streak"),
        ("..FFF...", "streak_ended"),
        (".R.", "same_code"),
        ("..F...F....F", "scatter"),
        ("RRRR" + CALM * 2, "rate_ruled_out"),
        ("F" + CALM * 2, "lapsed"),
    ],
)
def test_a_verdict_has_a_basis(ci, letters, basis):
    assert ci.play(letters).verdict().basis == basis


def test_a_reason_gives_the_counts(ci):
    verdict = ci.play("..F,,,F....F..").verdict()
    assert (verdict.runs, verdict.failures, verdict.implied, verdict.clean_runs) == (14, 3, 3, 2)
    assert verdict.interval == pytest.approx((0.0466, 0.5080), abs=1e-4)
    assert verdict.reason.startswith("Failed 3 of 14 runs. It failed 3 separate times on main")
    assert "3 of the 14 runs are implied passes" in verdict.reason


@pytest.mark.slow
def test_three_different_mistakes_are_no_flake(ci):
    for exception in ("ImportError", "TypeError", "NameError"):
        ci.play(CALM).add({"results": (failed(signature=Signature(exception=exception)),)})
    assert ci.play(".").verdict().state == "suspect"


def test_a_rerun_that_passes_proves_a_flake_but_another_platform_does_not(ci):
    ci.play("F", commit="x").play(".", commit="x", platform="cuda")
    assert ci.verdict().state == "suspect"
    assert ci.play(".", commit="x").verdict().state == "flaky"


def test_failures_on_three_peoples_branches_are_not_scatter(ci):
    for branch in "abc":
        ci.play("..").play("F.", branch=branch)
    assert ci.verdict().state == "suspect"


def test_a_trial_proves_a_flake_and_stays_out_of_the_rate(ci):
    ci.play("...F").add(trial(2, 98), commit="commit4", origin=Origin.TRIAL)
    verdict = ci.verdict()
    assert (verdict.state, verdict.runs, verdict.trial_runs, verdict.trial_failures) == ("flaky", 4, 100, 2)


def test_a_trial_that_always_fails_confirms_a_breakage(ci):
    ci.play("...F").add(trial(20, 0), commit="commit4", origin=Origin.TRIAL)
    assert (ci.verdict().state, ci.verdict().first_bad_commit) == ("broken", "commit4")


def test_a_deleted_test_is_forgotten_but_a_skipped_one_is_not(ci):
    later = START + timedelta(days=40)
    ci.play("FFF").play("FFF", platform="cuda").play("-" * 50, time=later).play("s" * 50, platform="cuda", time=later)
    assert (ci.verdict().state, ci.verdict(platform="cuda").state) == ("stable", "broken")
