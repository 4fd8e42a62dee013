import pytest

from bot.trials.request import TrialProgress
from collectors.records import Failure, Kind, Outcome, Result, Signature
from tests.support.bot import SOURCE
from tests.support.timeline import NOISE, TEST

pytestmark = pytest.mark.slow


def clean(runs, test=TEST):
    return (Result(test, Outcome.PASSED, passes=runs),)


@pytest.fixture(autouse=True)
def no_digest(world):
    world.policy(digest=False)


@pytest.mark.parametrize("spoilt", [None, {"nonce": "anothertrial"}, {"commit": "f" * 40}, {"void": "no GPU"}])
def test_a_lost_or_misdirected_trial_is_no_evidence(world, executor, spoilt):
    world.play("...F")
    world.act()
    executor.answer(results=clean(1000), **spoilt or {})
    if not spoilt:
        executor.progress[executor.started[0].nonce] = TrialProgress(over=True, problem="it was cancelled")
    assert world.act() == ["finish_trial"]
    assert "no evidence" in world.outcome.actions[0].entry.reason
    world.wait(hours=2)
    assert world.act() == ["start_trial"]


def test_reenabling_trials_add_up_replay_seeds_and_double_after_a_failure(world, executor):
    world.policy(tolerance_prs=False)
    world.play(".R.R.R.R")
    world.act()
    world.merge("quarantine")
    assert "start_trial" not in world.act()
    world.wait(days=4)
    assert world.act() == ["start_trial"]
    needed = executor.started[0].runs
    executor.answer(results=(Result(TEST, Outcome.FAILED, (Failure(NOISE, seed=5),), 3),))
    assert "start_trial" not in world.act()
    world.wait(days=8)
    world.act()
    assert (executor.started[1].runs, executor.started[1].seeds) == (2 * needed, (5,))
    executor.answer(results=clean(2 * needed - 10), processes={TEST: 20})
    assert "open_pr" not in world.act()
    world.lose_database()
    assert executor.started[2].runs == 10
    executor.answer(results=clean(10))  # one of these replayed seed 5, which has been counted
    assert "open_pr" not in world.act()
    executor.answer(results=clean(4))
    assert "open_pr" in world.act()


def test_a_reenabling_needs_several_processes_and_nothing_set_aside(world, executor):
    world.policy(tolerance_prs=False)
    world.play(".R.R.R.R")
    world.act()
    world.merge("quarantine")
    world.act()
    world.wait(days=4)
    world.act()
    executor.answer(results=clean(1000))  # as an older release answers: all with one hash seed
    assert "open_pr" not in world.act()
    executor.answer(results=clean(3), processes={TEST: 3}, unsettled={TEST: "It fails beside its copy."})
    assert "open_pr" not in world.act()
    world.wait(days=1)
    world.act()
    executor.answer(results=clean(3), processes={TEST: 3})
    assert "open_pr" in world.act()


def test_the_bots_own_skip_is_tried_and_taken_out_again(world, github, executor):
    world.play(".R.R.R.R", signature=Signature(Kind.CRASH, message="Segmentation fault"))
    world.act()
    executor.answer(void="the device was lost")
    world.merge("quarantine")
    world.act()
    world.wait(days=4)
    assert world.act() == ["start_trial"]
    (request,) = executor.pending()
    (place,) = request.skips
    assert "flakewarden" in github.read(place.file).split("\n")[place.line - 1]
    executor.answer(
        skips=[{"file": place.file, "line": place.line, "tests": [TEST], "passes": request.runs, "processes": 20}]
    )
    assert "open_pr" in world.act()
    assert world.proposed("reenable", place.file) == SOURCE
    world.merge("reenable")
    assert world.act() == ["close_issue"]
