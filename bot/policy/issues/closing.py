"""When an issue is over, as far as one of its tests goes. That takes evidence, never the lack of it."""

from datetime import datetime, timedelta

from bot.policy.issues.causes import QUIET_RUNS, comes_and_goes, passes_in_ci, shows_a_bug, trusted
from bot.policy.ledger import IssueRecord
from bot.policy.situation import Situation
from bot.verdicts.model import Basis, JobMark, State, Verdict, cause_key
from bot.verdicts.statistics import runs_to_rule_out

LONG_QUIET_RUNS = 60


def is_over(situation: Situation, record: IssueRecord, verdict: Verdict) -> bool:
    if verdict.state is State.BROKEN:
        return is_on_a_retired_platform(situation, verdict)
    if _is_mended_beside_a_flake(situation, record, verdict):
        return True
    if situation.watch(verdict.test, verdict.platform).held:
        return False
    if is_on_a_retired_platform(situation, verdict):
        return True
    return is_cured(verdict) or _was_released(situation, verdict) or has_long_been_quiet(situation, verdict)


def is_cured(verdict: Verdict) -> bool:
    """A suspect that has lapsed is not: a history that is being rebuilt may hold only one of a flake's failures."""
    return verdict.state in (State.FIXED, State.STABLE) and verdict.basis is not Basis.LAPSED


def has_long_been_quiet(situation: Situation, verdict: Verdict) -> bool:
    """A very rare flake would take years to rule out. One that looks like a bug gets those years."""
    last_failure = trusted(verdict)[-1].job.time
    has_passed = verdict.clean_runs >= LONG_QUIET_RUNS and last_failure < _long_ago(situation)
    has_lapsed = verdict.basis is Basis.LAPSED and has_ci_moved_on(situation, last_failure)
    return (has_passed or has_lapsed) and not shows_a_bug(verdict.telling_failures())


def is_on_a_retired_platform(situation: Situation, verdict: Verdict) -> bool:
    return has_ci_moved_on(situation, situation.assessment.newest_time_on(verdict.platform))


def has_ci_moved_on(situation: Situation, since: datetime) -> bool:
    """Whether weeks have gone by since then, in which the default branch was tested often."""
    if since >= _long_ago(situation):
        return False
    tested = (one for one in situation.assessment.jobs if one.on_default_branch and one.passed)
    return len({one.job.run for one in tested if one.job.time > since}) >= QUIET_RUNS


def _long_ago(situation: Situation) -> datetime:
    return situation.assessment.as_of - timedelta(days=situation.settings.verdicts.fixed_days)


def _was_released(situation: Situation, verdict: Verdict) -> bool:
    """Whether it earned its way out of quarantine, in trials that only the ledger adds up."""
    watch = situation.watch(verdict.test, verdict.platform)
    if not (watch.lifted and watch.since and verdict.old_rate_floor) or watch.since < trusted(verdict)[-1].job.time:
        return False
    runs = verdict.real_clean_runs + (0 if watch.by_hand else watch.clean_runs)
    return runs >= runs_to_rule_out(verdict.old_rate_floor)


def _is_mended_beside_a_flake(situation: Situation, record: IssueRecord, verdict: Verdict) -> bool:
    """A flaky test can break too. That breakage's issue does not wait for the flake, which has its own."""
    if verdict.state is not State.FLAKY or record.verdict == State.FLAKY:
        return False
    own = [one for one in trusted(verdict) if cause_key(one) in record.causes]
    own = own or [one for one in trusted(verdict) if not (one.flip or one.brief)]  # it has more causes than are kept
    if not own or comes_and_goes(own) or own[-1] in verdict.telling_failures():
        return False
    since, any_pass = own[-1].job.time, (JobMark.PASSED, JobMark.IMPLIED)
    passes = passes_in_ci(situation.assessment, verdict.test, verdict.platform, since, any_pass)
    return passes >= situation.settings.verdicts.broken_after
