"""Says so when a test may have failed for lack of an environment variable that it was not given."""

from collections.abc import Collection
from dataclasses import replace

from bot.support.environment import is_own_secret
from bot.trials.model import TrialEffect, TrialOutcome, UnreliableRuns


def account_for_withheld(outcome: TrialOutcome, withheld: Collection[str]) -> TrialOutcome:
    """Sets aside each test that asked for a withheld variable and never passed: its own runner would have given it.

    Where a withheld variable is only a possible reason for a failure or a skip, a note names it.
    """
    # Native code and other processes read the environment unseen, so any of these may be to blame.
    possibly_needed = [name for name in withheld if not is_own_secret(name)]
    to_mention: set[str] = set()
    if outcome.errors or outcome.skipped_files:
        to_mention.update(possibly_needed)
    unreliable = {}
    for test, runs in outcome.by_test().items():
        if any(run.passed for run in runs):
            continue
        asked_for = {name for run in runs for name in run.withheld}
        if not any(run.failed for run in runs):
            to_mention.update(asked_for)  # it may have been skipped for lack of one
        elif asked_for:
            reason = f"It never passed, and it asked for a variable that it was not given. {withheld_note(asked_for)}"
            unreliable[test] = UnreliableRuns(TrialEffect.WITHHELD, reason, tuple(runs))
        else:
            to_mention.update(possibly_needed)
    if to_mention:
        outcome = replace(outcome, notes=(*outcome.notes, withheld_note(to_mention)))
    return outcome.with_unreliable_runs(unreliable, redone={})


def withheld_note(names: Collection[str]) -> str:
    """Returns the sentences that name these variables, and say how to give them to the tests."""
    own = sorted(name for name in names if is_own_secret(name))
    others = sorted(name for name in names if not is_own_secret(name))
    sentences = []
    if others:
        sentences.append(f"Withheld from the tests as possible secrets: {', '.join(others)}.")
        sentences.append("List those that they need under [trials] keep_env in flakewarden.toml.")
    if own:
        sentences.append(f"Never given to tests, even with keep_env: {', '.join(own)}.")
    return " ".join(sentences)
