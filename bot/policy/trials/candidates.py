"""Finds the trials that are worth running, the most useful first."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import timedelta
from typing import NamedTuple

from bot.policy.holds import HeldTest, ReenablingProgress, find_held_tests, progress_of
from bot.policy.issues.causes import ActionableCause, has_gone_quiet, in_ci_after, is_established, trusted_failures
from bot.policy.issues.tracking import record_of
from bot.policy.keys import Target, key_of
from bot.policy.ledger import CommandVerb, CommentCommand, OpenFlake, PullState, Remedy, TrackedTest, TrialPurpose
from bot.policy.pulls.quarantine import has_new_evidence
from bot.policy.pulls.reenable import command_for
from bot.policy.pulls.tolerance import objection_to_patch
from bot.policy.situation import Situation
from bot.policy.trials.budget import has_room_to_spare
from bot.policy.verification.checks import needs_a_trial
from bot.skips.model import Skip
from bot.support.formatting import counted
from bot.trials.request import can_request, is_commit
from bot.verdicts.identity.accidents import changes_each_run
from bot.verdicts.incidents.repeat_command import is_python
from bot.verdicts.jobs.ordering import on_default
from bot.verdicts.model import Occurrence, State, Verdict
from collectors.masking.text import is_masked
from collectors.records import Kind, Origin, Signature
from collectors.signatures import error_size

MAX_TESTS = 10  # in one trial
MAX_SKIPS = 50
MAX_LOGGED_ERRORS = 5  # of each kind
MAX_DIAGNOSED_TESTS = 3  # of those that fail in one way
MAX_SUSPECT_AGE = timedelta(days=14)  # an older suspect is left to CI's own runs
MIN_QUIET_TIME = timedelta(days=3)  # with no failure, before an unchanged test is tried for re-enabling
MIN_MEASURING_INTERVAL = timedelta(days=7)
_NUMERICAL_KINDS = (Kind.TOLERANCE, Kind.BOUND)


@dataclass(frozen=True, slots=True, kw_only=True)
class TrialCandidate:
    purpose: TrialPurpose
    platform: str
    commit: str
    tracked: Sequence[tuple[str, TrackedTest]]  # each test or skip, with its key
    reason: str
    skips: Sequence[Skip] = ()  # one for each of those, in a trial of skips
    runs: int | None = None  # None: as the settings say
    logged: Sequence[Signature] = ()  # CI's failures, which a patch has to account for
    comment_id: int | None = None  # of the command that asked for it
    pr: int | None = None  # whose head it runs
    flake: OpenFlake | None = None  # to verify, in the place of `tracked`
    base: str | None = None  # to verify it against


def all_candidates(situation: Situation) -> Iterator[TrialCandidate]:
    yield from asked_for(situation)
    yield from _to_confirm(situation)
    yield from _to_verify(situation)
    yield from _to_measure(situation)
    yield from _to_reenable(situation)
    yield from _to_diagnose(situation)


def _commit_to_run(situation: Situation, platform: str, wanted: str | None = None) -> str | None:
    """Gives the commit that a trial would run there, by default the tip. None means that no trial can run."""
    if not can_request(platform):
        return None
    if not is_commit(wanted):
        wanted = situation.repository.base
    commit = situation.machines.commit_for(platform, wanted)
    return commit if is_commit(commit) else None


def _may_be_tried(situation: Situation, key: str, tracked: TrackedTest, name: str, *, asked: bool = False) -> bool:
    """Whether a test or a skip can have a trial now. `name` is what the request would call it."""
    if changes_each_run(name) or is_masked(name):
        return False  # no runner knows a test by such an id
    if not can_request(name) or tracked.is_resting(situation.now):
        return False
    if situation.is_ignored(tracked.name) and not asked:
        return False
    return not any(key in trial.about for trial in situation.ledger.trials.values())


# 1. What people asked for


def asked_for(situation: Situation) -> Iterator[TrialCandidate]:
    for comment_id, command in sorted(situation.ledger.orders.items()):
        waiting = [target for target in command.targets if target.key in command.waiting]
        for platform in dict.fromkeys(target.platform for target in waiting):
            commit = _commit_to_run(situation, platform, command.commit)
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
        logged = _logged_failures(verdict, trusted_failures(verdict))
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


# 2. Suspects, and tests that have flaked in only one pull request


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
        commit = _commit_to_run(situation, verdict.platform, wanted)
        key = key_of(verdict)
        if commit and _may_be_tried(situation, key, tracked, verdict.test):
            batches[verdict.platform, commit].append((key, tracked))

    for (platform, commit), batch in batches.items():
        yield TrialCandidate(
            purpose=TrialPurpose.CONFIRM,
            platform=platform,
            commit=commit,
            tracked=batch[:MAX_TESTS],
            reason="Its failures so far cannot tell a flake from a breakage.",
        )


# 3. Pull requests that touch a test with an open issue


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


# 4. Flaky tests, of which `fix` finds the cause


def _to_measure(situation: Situation) -> Iterator[TrialCandidate]:
    """Gives the flaky tolerances and bounds, which are the likeliest to get a patch."""
    for cause in situation.causes.values():
        if cause.failures[-1].signature.kind in _NUMERICAL_KINDS:
            yield from _to_fix(situation, cause, cause.due, "A tolerance or a bound may be too tight.")


def _to_diagnose(situation: Situation) -> Iterator[TrialCandidate]:
    """Gives all other flakes. They must not hold up tomorrow's suspect, whose quarantine waits for its trial."""
    if not has_room_to_spare(situation.ledger, situation.policy, situation.now):
        return
    for cause in situation.causes.values():
        signature = cause.failures[-1].signature
        if signature.kind in _NUMERICAL_KINDS:
            continue
        verdicts = [verdict for verdict in cause.due if _can_be_diagnosed(situation, verdict, signature)]
        yield from _to_fix(situation, cause, verdicts[:MAX_DIAGNOSED_TESTS], "The cause of the flake is to be found.")


def _can_be_diagnosed(situation: Situation, verdict: Verdict, signature: Signature) -> bool:
    if not is_python(verdict.test, signature.file):
        return False  # in other languages, `fix` knows only tolerances
    return verdict.platform in situation.machines.platforms and not has_gone_quiet(verdict, situation.assessment.as_of)


def _to_fix(
    situation: Situation, cause: ActionableCause, verdicts: Sequence[Verdict], reason: str
) -> Iterator[TrialCandidate]:
    if not verdicts or not situation.policy.tolerance_prs:
        return
    if _was_closed(situation, cause) or _is_being_fixed(situation, cause):
        return
    for verdict in verdicts:
        commit = _commit_to_run(situation, verdict.platform)
        if commit and _needs_measuring(situation, cause, verdict):
            yield TrialCandidate(
                purpose=TrialPurpose.FIX,
                platform=verdict.platform,
                commit=commit,
                tracked=[(key_of(verdict), situation.tracked(verdict.test, verdict.platform))],
                reason=f"{reason} {verdict.reason}",
                logged=_logged_failures(verdict, cause.failures_of(verdict)),
            )


def _was_closed(situation: Situation, cause: ActionableCause) -> bool:
    """Whether the issues of all its tests were closed after its last failure."""
    records = (record_of(situation, verdict) for verdict in cause.due)
    return all(record and record.settled and cause.last_failure <= record.settled for record in records)


def _is_being_fixed(situation: Situation, cause: ActionableCause) -> bool:
    """A cause's tests fail at one assertion, so their patches would collide: it gets one at a time."""
    keys = tuple(key_of(verdict) for verdict in cause.due)
    for trial in situation.ledger.trials.values():
        if trial.purpose is TrialPurpose.FIX and not set(trial.about).isdisjoint(keys):
            return True
    return any(objection_to_patch(situation, tracked) is None for tracked in situation.ledger.tracked_among(keys))


def _needs_measuring(situation: Situation, cause: ActionableCause, verdict: Verdict) -> bool:
    key = key_of(verdict)
    tracked = situation.tracked(verdict.test, verdict.platform)
    if verdict.state is not State.FLAKY or not _may_be_tried(situation, key, tracked, verdict.test):
        return False
    if tracked.held and situation.repository.skip_of(verdict.test, verdict.platform, tracked.file):
        return False  # it would not run
    failures = cause.failures_of(verdict)
    if tracked.lifted and not tracked.by_hand and not in_ci_after(failures, tracked.lifted):
        return False  # it has earned its way out of quarantine
    if tracked.fixed_at and not tracked.is_patch_outdated:
        still_fails = in_ci_after(failures, tracked.fixed_at + MIN_MEASURING_INTERVAL)
        if not still_fails:
            return False
    reviewed = situation.pulls_about(key, Remedy.TOLERANCE, PullState.MERGED, PullState.DECLINED)
    return has_new_evidence(failures, reviewed)


def _logged_failures(verdict: Verdict | None, to_explain: Sequence[Occurrence]) -> list[Signature]:
    """Gives CI's newest NaN or wrong shape, its worst numbers, and the newest of the failures to explain."""
    in_ci = _signatures_in_ci(trusted_failures(verdict))
    bugs = [signature for signature in in_ci if signature.kind in (Kind.NAN, Kind.SHAPE)]
    errors = [signature for signature in in_ci if signature.kind is Kind.TOLERANCE]
    errors.sort(key=lambda signature: -(error_size(signature) or 0))
    bounds = [signature for signature in in_ci if signature.kind is Kind.BOUND]
    bounds.sort(key=lambda signature: -_distance_past_the_bound(signature))
    logged = bugs[-1:] + errors[:MAX_LOGGED_ERRORS] + bounds[:MAX_LOGGED_ERRORS]
    newest = _signatures_in_ci(to_explain)[-1:]
    return logged + [
        signature for signature in newest if signature.kind not in _NUMERICAL_KINDS and signature not in logged
    ]


def _signatures_in_ci(failures: Sequence[Occurrence]) -> list[Signature]:
    return [failure.signature for failure in failures if failure.job.origin is Origin.CI]


def _distance_past_the_bound(signature: Signature) -> float:
    if signature.value is None or signature.limit is None:
        return 0
    return abs(signature.value - signature.limit)


# 5. Held tests, to re-enable them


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
        if not commit or _commit_to_run(situation, held.platform, commit) != commit:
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
    if not _may_be_tried(situation, held.key, tracked, name, asked=asked):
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
