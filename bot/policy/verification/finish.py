"""What a `verify` trial that has ended adds to the ledger: a verdict for the comment, and nothing else."""

from dataclasses import replace

from bot.policy.ledger import Ledger, PendingTrial
from bot.policy.verification.checks import MAX_LOST_TRIALS, lacked_what_is_known, with_outcome
from bot.trials.request import VerifyOutcome


def with_verdict(ledger: Ledger, trial: PendingTrial, outcome: VerifyOutcome, url: str | None) -> Ledger:
    checked = ledger.checked_pulls.get(trial.pr or 0)
    if checked is None or trial.pr is None:
        return ledger  # the pull request was closed meanwhile
    commit = trial.request.commit
    checks = []
    for check in checked.checks:
        has_a_newer_verdict = commit != checked.head and check.judged == checked.head
        is_outdated = has_a_newer_verdict or lacked_what_is_known(outcome, trial.request, check.flake)
        if check.flake.test in trial.request.tests and not is_outdated:
            checks.append(with_outcome(check, outcome, commit, url, by_own_run=False))
        else:
            checks.append(check)
    return ledger.with_checked_pull(trial.pr, replace(checked, checks=tuple(checks)))


def with_no_verdict(ledger: Ledger, trial: PendingTrial, problem: str, *, is_final: bool) -> Ledger:
    """`is_final` means that the trial ran and said why it cannot judge, so that another would say the same."""
    checked = ledger.checked_pulls.get(trial.pr or 0)
    if checked is None or trial.pr is None or checked.head != trial.request.commit:
        return ledger
    checks = []
    for check in checked.checks:
        if check.flake.test in trial.request.tests:
            lost = MAX_LOST_TRIALS if is_final else check.lost + 1
            said = f"The trial gave none: {problem}" if lost >= MAX_LOST_TRIALS else None
            checks.append(replace(check, lost=lost, problem=said))
        else:
            checks.append(check)
    return ledger.with_checked_pull(trial.pr, replace(checked, checks=tuple(checks)))
