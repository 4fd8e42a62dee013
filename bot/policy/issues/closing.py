"""Says when an issue is over, as far as one of its tests goes. That takes evidence, never the lack of it."""

from datetime import datetime, timedelta

from bot.policy.issues.causes import MIN_QUIET_RUNS, comes_and_goes, passes_in_ci, shows_a_bug, trusted_failures
from bot.policy.ledger import IssueRecord
from bot.policy.situation import Situation
from bot.verdicts.model import Basis, State, Verdict, cause_key
from bot.verdicts.statistics import runs_to_rule_out

MIN_LONG_QUIET_RUNS = 60


def is_over(situation: Situation, record: IssueRecord, verdict: Verdict) -> bool:
    if verdict.state is State.BROKEN:
        return is_on_a_retired_platform(situation, verdict)
    if _is_fixed_beside_a_flake(situation, record, verdict):
        return True
    if situation.tracked(verdict.test, verdict.platform).held:
        return False
    return (
        is_on_a_retired_platform(situation, verdict)
        or is_fixed(verdict)
        or _has_earned_reenabling(situation, verdict)
        or has_long_been_quiet(situation, verdict)
    )


def is_fixed(verdict: Verdict) -> bool:
    if verdict.basis is Basis.LAPSED:
        return False  # a history that is being rebuilt may hold only one of a flake's failures
    return verdict.state in (State.FIXED, State.STABLE)


def has_long_been_quiet(situation: Situation, verdict: Verdict) -> bool:
    """Whether to give up on a very rare flake, which would take years to rule out. A likely bug gets those years."""
    last_failure = trusted_failures(verdict)[-1].job.time
    has_passed = verdict.clean_runs >= MIN_LONG_QUIET_RUNS and last_failure < _long_ago(situation)
    has_lapsed = verdict.basis is Basis.LAPSED and has_ci_moved_on(situation, last_failure)
    return (has_passed or has_lapsed) and not shows_a_bug(verdict.telling_failures())


def is_on_a_retired_platform(situation: Situation, verdict: Verdict) -> bool:
    return has_ci_moved_on(situation, situation.assessment.newest_time_on(verdict.platform))


def has_ci_moved_on(situation: Situation, since: datetime) -> bool:
    """Whether weeks have gone by since then, in which the default branch was tested often."""
    if since >= _long_ago(situation):
        return False
    tested = (summary.job for summary in situation.assessment.jobs if summary.on_default_branch and summary.passed)
    runs = {job.run for job in tested if job.time > since}
    return len(runs) >= MIN_QUIET_RUNS


def _long_ago(situation: Situation) -> datetime:
    return situation.assessment.as_of - timedelta(days=situation.settings.verdicts.fixed_days)


def _has_earned_reenabling(situation: Situation, verdict: Verdict) -> bool:
    """Whether a test was re-enabled on enough clean runs. Only the ledger adds up those of its trials."""
    tracked = situation.tracked(verdict.test, verdict.platform)
    if not (tracked.lifted and tracked.since and verdict.old_rate_floor):
        return False
    if tracked.since < trusted_failures(verdict)[-1].job.time:
        return False  # it has failed again
    runs = verdict.real_clean_runs
    if not tracked.by_hand:
        runs += tracked.clean_runs
    return runs >= runs_to_rule_out(verdict.old_rate_floor)


def _is_fixed_beside_a_flake(situation: Situation, record: IssueRecord, verdict: Verdict) -> bool:
    """Whether the issue is about a flaky test's breakage, which has been fixed. The flake has an issue of its own."""
    if verdict.state is not State.FLAKY or record.verdict is State.FLAKY:
        return False
    failures = trusted_failures(verdict)
    breakage = [failure for failure in failures if cause_key(failure) in record.causes]
    if not breakage:  # the issue has more causes than are kept
        breakage = [failure for failure in failures if not (failure.flip or failure.brief)]
    if not breakage or comes_and_goes(breakage) or breakage[-1] in verdict.telling_failures():
        return False
    since = breakage[-1].job.time
    passes = passes_in_ci(situation.assessment, verdict.test, verdict.platform, since, implied_too=True)
    return passes >= situation.settings.verdicts.broken_after
