"""What `fix` says of the runs that it made."""

from bot.fix.explanation import with_counts
from bot.fix.measure.runs import Measurement
from bot.fix.model import nothing_to_patch
from bot.trials.model import RunStatus, TrialRun


def case(name, *statuses):
    runs = tuple(TrialRun(name, seed, status) for seed, status in enumerate(statuses))
    return Measurement(name, runs, note="Its seed was varied.")


def test_many_cases_share_their_note_and_only_those_that_failed_are_named():
    clean = [case(f"test_a[{number}]", RunStatus.PASSED, RunStatus.PASSED) for number in range(15)]
    flaky = case("test_a[x]", RunStatus.PASSED, RunStatus.FAILED)
    assert with_counts(nothing_to_patch("test_a", ""), [*clean, flaky]).evidence == (
        "Its seed was varied.",
        "test_a[x] failed 1 of 2 runs.",
        "15 other cases never failed, in at least 2 runs each.",
    )
