"""When a test that has stopped failing is fixed."""

from datetime import timedelta

import pytest

from collectors.records import (
    Origin,
    Outcome,
    Result,
)
from tests.support.timeline import START, TEST, failed

CALM = "." * 20


def trial(failures, passes):
    return {
        "results": (failed(passes=passes, times=failures) if failures else Result(TEST, Outcome.PASSED, (), passes),)
    }


@pytest.mark.slow
def test_a_fixed_breakage_does_not_hasten_a_flakes_fix(ci):
    verdict = ci.play((CALM + "F") * 3 + CALM + "F" * 40 + CALM).verdict()
    assert verdict.state == "flaky"
    assert verdict.reason.startswith("Failed 43 of 143 runs, 40 of them while it was broken.")


def test_a_pull_request_that_passes_does_not_fix_the_default_branch(ci):
    assert ci.play("..FFF").play(CALM, pr=4, branch="fix").verdict().state == "broken"


def test_a_trial_of_a_patch_neither_blames_nor_clears_the_merged_code(ci):
    ci.play("..F...F....F").add(trial(0, 1000), commit="commit12", edit="patch", origin=Origin.TRIAL)
    ci.add(trial(5, 5), commit="commit12", edit="other", origin=Origin.TRIAL)
    assert (ci.verdict().state, ci.verdict().trial_failures) == ("flaky", 0)
    assert ci.verdict().real_clean_runs == 0
    ci.play(".", commit="merged").add(trial(0, 1000), commit="merged", origin=Origin.TRIAL)
    assert ci.verdict().state == "fixed"


@pytest.mark.parametrize(("passes", "before"), [(0, "suspect"), (950, "flaky")])
def test_an_edit_between_two_runs_can_fix_a_test(ci, passes, before):
    ci.add(trial(50, passes), commit="x", origin=Origin.LOCAL)
    assert ci.verdict().state == before
    ci.add(trial(0, 1000), commit="x", edit="fixed", origin=Origin.LOCAL)
    assert ci.verdict().state == "fixed"


def test_a_test_stays_fixed_for_thirty_days(ci):
    ci.play("..FFF" + CALM).play(".", time=START + timedelta(days=29))
    assert ci.verdict().state == "fixed"
    assert ci.play(".", time=START + timedelta(days=32)).verdict().state == "stable"
