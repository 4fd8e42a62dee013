"""Finds the trials that are worth running, the most useful first."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import timedelta
from typing import NamedTuple

from bot.policy.holds import HeldTest, ReenablingProgress, find_held_tests, progress_of
from bot.policy.issues.causes import is_established, trusted_failures
from bot.policy.keys import Target, key_of
from bot.policy.ledger import CommandVerb, CommentCommand, TrackedTest, TrialPurpose
from bot.policy.pulls.reenable import command_for
from bot.policy.situation import Situation
from bot.policy.trials.candidate import TrialCandidate, commit_to_run, may_be_tried
from bot.policy.trials.to_fix import logged_failures, to_diagnose, to_measure
from bot.policy.verification.checks import needs_a_trial
from bot.support.formatting import counted
from bot.trials.request import is_commit
from bot.verdicts.jobs.ordering import on_default
from bot.verdicts.model import State, Verdict
from collectors.records import Origin

MAX_TESTS = 10  # in one trial
MAX_SKIPS = 50
MAX_SUSPECT_AGE = timedelta(days=14)  # an older suspect is left to CI's own runs
MIN_QUIET_TIME = timedelta(days=3)  # with no failure, before an unchanged test is tried for re-enabling


def all_candidates(situation: Situation) -> Iterator[TrialCandidate]:
    yield from asked_for(situation)
    yield from _to_confirm(situation)
    yield from _to_verify(situation)
    yield from to_measure(situation)
    yield from _to_reenable(situation)
    yield from to_diagnose(situation)


# What people asked for


def asked_for(situation: Situation) -> Iterator[TrialCandidate]:
    for comment_id, command in sorted(situation.ledger.orders.items()):
        waiting = [target for target in command.targets if target.key in command.waiting]
        for platform in dict.fromkeys(target.platform for target in waiting):
            commit = commit_to_run(situation, platform, command.commit)
            if commit is None:
                continue
            if command.commit and command.commit != commit:
                continue  # only the checkout can run there
            targets = [target for target in waiting if target.platform == platform]
            yield _candidate_for(situation, comment_id, command, targets, commit)


def _candidate_for(
    situation: Situation, comment_id: int, command: CommentCommand, targets: list[Target], commit: str
) -> TrialCandidate:
    first = targets[0]
    purpose = TrialPurpose.STRESS
    logged = []
    if command.verb is CommandVerb.FIX:
        purpose = TrialPurpose.FIX
        targets = [first]  # `fix` measures one test at a time
        verdict = situation.assessment.verdict(first.name, first.platform)
        logged = logged_failures(verdict, trusted_failures(verdict))
    return TrialCandidate(
        purpose=purpose,
        platform=first.platform,
        commit=commit,
        tracked=[(target.key, situation.tracked(target.name, target.platform)) for target in targets],
        reason=f"{command.by} asked.",
        logged=logged,
        comment_id=comment_id,
        pr=command.thread if command.commit else None,
    )


# Suspects, and tests that have flaked in only one pull request


def unsettled_tests(situation: Situation) -> list[Verdict]:
    """Gives the verdicts that a trial could settle, the most often failed first."""
    unsettled = [verdict for verdict in situation.assessment.verdicts if _is_unsettled(situation, verdict)]
    unsettled.sort(key=lambda verdict: (verdict.failures, trusted_failures(verdict)[-1].job.time), reverse=True)
    return unsettled


def _is_unsettled(situation: Situation, verdict: Verdict) -> bool:
    failures = trusted_failures(verdict)
    if not failures or failures[-1].job.time < situation.assessment.as_of - MAX_SUSPECT_AGE:
        return False
    if situation.is_ignored(verdict.test):
        return False
    if verdict.state is State.SUSPECT:
        return not verdict.old_rate_floor
    if verdict.state is State.FLAKY and verdict.clean_runs:
        # It is not known whether the default branch has the flake too.
        return not is_established(failures, situation.assessment.default_branch)
    return False


def _to_confirm(situation: Situation) -> Iterator[TrialCandidate]:
    batches: dict[tuple[str, str], list[tuple[str, TrackedTest]]] = defaultdict(list)
    for verdict in unsettled_tests(situation):
        failures = [failure for failure in trusted_failures(verdict) if failure.job.origin is not Origin.TRIAL]
        if not failures:
            continue
        job = failures[-1].job
        tracked = situation.tracked(verdict.test, verdict.platform)
        if tracked.confirmed and tracked.confirmed >= job.time:
            continue  # that failure has had its trial
        # Passing where it failed proves a flake. Any other branch's code is not ours to run.
        wanted = job.commit if on_default(job, situation.assessment.default_branch) else None
        commit = commit_to_run(situation, verdict.platform, wanted)
        key = key_of(verdict)
        if commit and may_be_tried(situation, key, tracked, verdict.test):
            batches[verdict.platform, commit].append((key, tracked))

    for (platform, commit), batch in batches.items():
        yield TrialCandidate(
            purpose=TrialPurpose.CONFIRM,
            platform=platform,
            commit=commit,
            tracked=batch[:MAX_TESTS],
            reason="Its failures so far cannot tell a flake from a breakage.",
        )


# Pull requests that touch a test with an open issue


def _to_verify(situation: Situation) -> Iterator[TrialCandidate]:
    if not situation.policy.verify_prs or not situation.policy.comments:
        return
    running = [trial for trial in situation.ledger.trials.values() if trial.purpose is TrialPurpose.VERIFY]
    for number, checked in situation.ledger.checked_pulls.items():
        pull = situation.forge.pulls.get(number)
        if pull is None or pull.closed or pull.head != checked.head or not is_commit(checked.base):
            continue
        requests = [trial.request for trial in running if trial.pr == number]
        if any(request.commit != pull.head for request in requests):
            continue  # so that a run of pushes does not fill every place
        for check in checked.checks:
            is_running = any(check.flake.test in request.tests for request in requests)
            if not is_running and needs_a_trial(situation, pull, check):
                yield TrialCandidate(
                    purpose=TrialPurpose.VERIFY,
                    platform=check.flake.platform,
                    commit=pull.head,
                    tracked=(),
                    reason=f"Pull request {number} may fix a test that has an open issue.",
                    pr=number,
                    flake=check.flake,
                    base=checked.base,
                )


# Held tests, to re-enable them


class _Batch(NamedTuple):
    """What the held tests of one trial have in common."""

    asked: bool
    platform: str
    commit: str
    runs_per_skip: int  # 0 for quarantine entries


def _to_reenable(situation: Situation) -> Iterator[TrialCandidate]:
    commands = situation.asked_to(CommandVerb.UNSKIP)
    batches: dict[_Batch, dict[str, ReenablingProgress]] = defaultdict(dict)
    for held in find_held_tests(situation):
        asked = command_for(held, commands) is not None
        # A skip's line is known only in the checkout, unless it is one of ours, read from the tip.
        commit = situation.machines.checkout if held.persons_skip else situation.repository.base
        if not commit or commit_to_run(situation, held.platform, commit) != commit:
            continue
        if not _is_ready(situation, held, asked=asked):
            continue
        progress = progress_of(situation, held)
        if not progress.earned:
            runs_per_skip = progress.needed if held.skip else 0
            batches[_Batch(asked, held.platform, commit, runs_per_skip)][held.key] = progress

    # What was asked for comes first. Then entries, which someone is waiting for. Then the skips that cost least.
    for batch in sorted(batches, key=lambda batch: (not batch.asked, batch.runs_per_skip)):
        most = MAX_SKIPS if batch.runs_per_skip else MAX_TESTS
        furthest = sorted(batches[batch].values(), key=lambda progress: -progress.runs)[:most]
        missing_runs = max(progress.needed - progress.runs for progress in furthest)
        runs = max(missing_runs, situation.settings.release.steady_processes)
        yield TrialCandidate(
            purpose=TrialPurpose.REENABLE,
            platform=batch.platform,
            commit=batch.commit,
            tracked=[(progress.hold.key, progress.watch) for progress in furthest],
            reason=f"Up to {counted(runs, 'more clean run')} would switch them on again.",
            skips=[progress.hold.skip for progress in furthest if progress.hold.skip],
            runs=runs,
        )


def _is_ready(situation: Situation, held: HeldTest, *, asked: bool) -> bool:
    """Whether it is time to try a held test."""
    tracked = situation.ledger.watches.get(held.key)
    if tracked is None or tracked.offered:
        return False
    name = held.skip.file if held.skip else tracked.name
    if not may_be_tried(situation, held.key, tracked, name, asked=asked):
        return False
    if asked:
        return True
    if not situation.policy.reenable_prs:
        return False

    now = situation.now
    if skip := held.persons_skip:
        min_age = timedelta(days=situation.policy.skip_age_days)
        added = skip.since or tracked.noticed or now  # a shallow clone has no dates
        return not min_age or added + min_age <= now
    if tracked.changed:
        return True
    # What fails only under CI's load passes every trial, so a test that has not changed must first go quiet in CI.
    quiet_since = tracked.since or tracked.noticed or now
    return quiet_since + MIN_QUIET_TIME <= now
