"""Saying so when a test may have failed for want of an environment variable that it was not given."""

from collections.abc import Collection
from dataclasses import replace

from bot.support.environment import is_own_secret
from bot.trials.model import TrialEffect, TrialOutcome, UnreliableRuns


def account_for_withheld(outcome: TrialOutcome, withheld: Collection[str]) -> TrialOutcome:
    """A test that asked for one and never passed is set aside: its own runner would have given it the variable."""
    doubts = {}
    # Native code and other processes read the environment unseen, so any of these may be to blame.
    possible = [name for name in withheld if not is_own_secret(name)]
    suspects = set(possible if outcome.errors or outcome.skipped_files else ())
    for test, runs in outcome.by_test().items():
        if any(run.passed for run in runs):
            continue
        asked = {name for run in runs for name in run.withheld}
        if not any(run.failed for run in runs):
            suspects.update(asked)  # it may have been skipped for want of one
        elif asked:
            reason = f"It never passed, and it asked for a variable that it was not given. {withheld_note(asked)}"
            doubts[test] = UnreliableRuns(TrialEffect.WITHHELD, reason, tuple(runs))
        else:
            suspects.update(possible)
    if suspects:
        outcome = replace(outcome, notes=(*outcome.notes, withheld_note(suspects)))
    return outcome.with_doubts(doubts, {})


def withheld_note(names: Collection[str]) -> str:
    own = sorted(name for name in names if is_own_secret(name))
    others = sorted(name for name in names if not is_own_secret(name))
    sentences = []
    if others:
        sentences.append(f"Withheld from the tests as possible secrets: {', '.join(others)}.")
        sentences.append("List those that they need under [trials] keep_env in flakewarden.toml.")
    if own:
        sentences.append(f"Never given to tests, even with keep_env: {', '.join(own)}.")
    return " ".join(sentences)
