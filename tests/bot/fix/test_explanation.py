"""What `fix` says of the runs that it made."""

from dataclasses import replace

from bot.fix.explanation import with_counts, with_repeat_command
from bot.fix.measure.runs import Measurement
from bot.fix.model import Refusal, RefusalKind, nothing_to_patch, refused
from bot.trials.model import RunStatus, TrialRun
from collectors.records import Failure


def case(name, passes, failures=0):
    failed = [TrialRun(name, seed, RunStatus.FAILED, Failure()) for seed in range(1, failures + 1)]
    passed = [TrialRun(name, 100 + seed, RunStatus.PASSED) for seed in range(passes)]
    return Measurement(name, (*failed, *passed), note="Its seed was varied.")


def test_many_cases_share_their_note_and_only_those_that_failed_are_named():
    clean = [case(f"test_a[{number}]", passes=2) for number in range(15)]
    flaky = case("test_a[x]", passes=1, failures=1)
    assert with_counts(nothing_to_patch("test_a", ""), [*clean, flaky]).evidence == (
        "Its seed was varied.",
        "test_a[x] failed 1 of 2 runs.",
        "15 other cases never failed, in at least 2 runs each.",
    )


def test_the_counts_of_a_polluted_test_say_that_it_ran_alone():
    proposal = refused("test_a", Refusal(RefusalKind.LEAKED_STATE, "", ""))
    assert "Alone, it failed 0 of 9 runs." in with_counts(proposal, [case("test_a", passes=9)]).evidence


def test_only_a_failure_that_time_decides_takes_many_runs_to_repeat():
    measurement = case("test_a", passes=9, failures=1)
    race, jump = (refused("test_a", Refusal(kind, "", "")) for kind in (RefusalKind.RACE, RefusalKind.JUMP))
    assert with_repeat_command(race, measurement).repeat == "flakewarden stress test_a -n 44 --seed 1"
    assert with_repeat_command(jump, measurement).repeat == "flakewarden stress test_a -n 1 --seed 1"


def test_many_failing_cases_are_counted_together_and_their_like_sentences_stand_once():
    flaky = [case(f"test_a[{number}]", passes=8, failures=2) for number in range(7)]
    proposal = replace(nothing_to_patch("test_a", ""), evidence=("The error is small.",) * 7)
    assert with_counts(proposal, flaky).evidence[-3:] == (
        "test_a[3] failed 2 of 10 runs.",
        "3 more cases failed 6 of 30 runs.",
        "The error is small.",
    )
