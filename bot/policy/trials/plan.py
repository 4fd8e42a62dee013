"""Which trials to start, the most useful first, within the day's budget of CI minutes."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, timedelta

from bot.policy.actions import Action, Plan, RerunJob, StartTrial, Verb, can_rerun
from bot.policy.holds import ReleaseProgress, find_holds, standing_of
from bot.policy.issues.causes import ActionableCause, established, in_ci_after, trusted
from bot.policy.issues.tracking import record_of
from bot.policy.ledger import Ledger, PendingTrial, PullState, Remedy, TrackedTest, TrialPurpose
from bot.policy.markers import short_hash, watch_key
from bot.policy.pulls.quarantine import is_new_evidence
from bot.policy.pulls.reenable import order_for
from bot.policy.pulls.tolerance import objection_to_patch
from bot.policy.situation import Situation
from bot.skips.model import Skip
from bot.support.formatting import counted
from bot.trials.request import SkipPlace, TrialKind, TrialRequest, can_request, is_commit
from bot.verdicts.identity.accidents import changes_each_run
from bot.verdicts.jobs.ordering import on_default
from bot.verdicts.model import State, Verdict
from collectors.masking.text import is_masked
from collectors.records import Kind, Origin, Signature
from collectors.signatures import error_size

TESTS_PER_TRIAL = 10
SKIPS_PER_TRIAL = 50
RECENT = timedelta(days=14)  # an older suspect is left to CI's own runs
QUIET = timedelta(days=3)  # with no failure, before an unchanged test is tried for release
REMEASURE = timedelta(days=7)
USUAL_JOB_MINUTES = 10  # for a job whose duration is not known


@dataclass(frozen=True, slots=True)
class TrialCandidate:
    purpose: TrialPurpose
    platform: str
    commit: str
    watches: Sequence[tuple[str, TrackedTest]]
    reason: str
    skips: Sequence[Skip] = ()
    runs: int | None = None
    logged: Sequence[Signature] = ()
    order: int | None = None
    pr: int | None = None


def plan_trial(situation: Situation, only_orders: bool = False) -> Plan:
    """At most one, since it may end at once and change what is wanted next."""
    ledger, policy = situation.ledger, situation.policy
    if not situation.fleet.platforms or len(ledger.trials) >= policy.trials_at_once:
        return Plan(ledger)
    want = next(_ordered(situation) if only_orders else _wants(situation), None)
    if want is None:
        return Plan(ledger)
    minutes = min(policy.trial_minutes, policy.daily_minutes)
    affordable = int(minutes_left(situation) // minutes) if minutes else 0
    if affordable < 1:
        return Plan(ledger, notes=["Trials wait for tomorrow: today's CI minutes (policy.daily_minutes) are spent."])
    sharded = want.platform in situation.fleet.remote and want.purpose is not TrialPurpose.FIX
    shards = (
        min(policy.trial_shards, affordable, len({skip.file for skip in want.skips}) or policy.trial_shards)
        if sharded
        else 1
    )
    request = _request(situation, want, shards, minutes * 60)
    about = tuple(key for key, _ in want.watches)
    pending = PendingTrial(request, want.purpose, about, situation.now, shards * minutes, None, want.order, want.pr)
    ledger = replace(
        spend(ledger, pending, pending.minutes),
        trials={**ledger.trials, request.nonce: pending},
        watches={**dict(want.watches), **ledger.watches},
        trial_count=ledger.trial_count + 1,
    )
    if want.order is not None:
        order = ledger.orders[want.order]
        order = replace(order, waiting=tuple(key for key in order.waiting if key not in about))
        ledger = replace(ledger, orders={**ledger.orders, want.order: order})
    action = Action(
        Verb.START_TRIAL, title_of(pending), want.reason, (StartTrial(request),), request.tests, want.platform
    )
    return Plan(ledger, [action])


def plan_reruns(situation: Situation) -> Plan:
    """Where no trial can run, CI's own job is run again, once."""
    ledger, actions, unheard = situation.ledger, [], 0
    attempts = {one.job.run for one in situation.assessment.jobs if one.job.attempt > 1}
    for verdict in _suspects(situation):
        job = trusted(verdict)[-1].job
        if verdict.platform in situation.fleet.platforms or verdict.state is not State.SUSPECT:
            continue
        unheard += 1
        key, minutes = short_hash(job.run), job.seconds / 60 if job.seconds else USUAL_JOB_MINUTES
        fresh = can_rerun(job) and situation.now - job.time < timedelta(days=2)
        once = key not in ledger.reruns and job.run not in attempts  # GitHub reruns only a newest attempt
        affordable = minutes <= minutes_left(replace(situation, ledger=ledger))
        if situation.policy.rerun_failed_jobs and fresh and once and affordable:
            day = situation.now.astimezone(UTC).date()
            spent = {**ledger.spent, day: ledger.spent.get(day, 0) + minutes}
            ledger = replace(ledger, reruns={**ledger.reruns, key: situation.now}, spent=spent)
            title = f"Rerun {job.name or job.platform} of run {job.run}"
            actions.append(
                Action(Verb.RERUN_JOB, title, verdict.reason, (RerunJob(job),), (verdict.test,), job.platform)
            )
    note = f"No executor can run a trial for {counted(unheard, 'suspect')}, so CI's own runs will have to tell."
    return Plan(ledger, actions, [note] if unheard and not actions else [])


def minutes_left(situation: Situation) -> float:
    return situation.policy.daily_minutes - situation.ledger.spent.get(situation.now.astimezone(UTC).date(), 0)


def spend(ledger: Ledger, trial: PendingTrial, minutes: float) -> Ledger:
    day = trial.started.astimezone(UTC).date()
    return replace(ledger, spent={**ledger.spent, day: round(max(0, ledger.spent.get(day, 0) + minutes), 2)})


def title_of(trial: PendingTrial) -> str:
    request = trial.request
    what = counted(len(request.skips), "skip") if request.skips else counted(len(request.tests), "test")
    return f"Trial {request.nonce} ({trial.purpose}) of {what} on {request.platform}"


def _request(situation: Situation, want: TrialCandidate, shards: int, seconds: int) -> TrialRequest:
    kind = TrialKind.SKIPS if want.skips else TrialKind.FIX if want.purpose is TrialPurpose.FIX else TrialKind.CONFIRM
    return TrialRequest(
        nonce=short_hash(situation.ledger.started, situation.ledger.trial_count, situation.now, want.commit),
        kind=kind,
        commit=want.commit,
        platform=want.platform,
        tests=() if want.skips else tuple(watch.name for _, watch in want.watches),
        skips=tuple(
            SkipPlace(file=skip.file, line=skip.line, passes=watch.clean_runs)
            for skip, (_, watch) in zip(want.skips, want.watches, strict=False)
        ),
        runs=min(want.runs or situation.policy.trial_runs, 100_000),
        seeds=tuple(dict.fromkeys(seed for _, watch in want.watches for seed in watch.seeds if seed >= 0))[:200],
        logged=tuple(replace(one, actual=one.actual[:20], desired=one.desired[:20]) for one in want.logged),
        shards=shards,
        seconds=seconds,
    )


def _wants(situation: Situation) -> Iterator[TrialCandidate]:
    yield from _ordered(situation)
    yield from _confirmations(situation)
    yield from _measurements(situation)
    yield from _releases(situation)


def _commit(situation: Situation, platform: str, wanted: str | None = None) -> str | None:
    commit = situation.fleet.commit_for(platform, wanted if is_commit(wanted) else situation.repository.base)
    return commit if is_commit(commit) and can_request(platform) else None


def _is_free(situation: Situation, key: str, watch: TrackedTest, name: str, asked: bool = False) -> bool:
    resting = watch.rest_until is not None and watch.rest_until > situation.now
    if changes_each_run(name) or is_masked(name):
        return False  # no runner knows a test by such an id
    if resting or (not asked and watch.name in situation.ledger.ignored):
        return False
    return can_request(name) and all(key not in trial.about for trial in situation.ledger.trials.values())


def _ordered(situation: Situation) -> Iterator[TrialCandidate]:
    for comment, order in sorted(situation.ledger.orders.items()):
        targets = [target for target in order.targets if watch_key(*target) in order.waiting]
        for _, platform in targets:
            commit = _commit(situation, platform, order.commit)
            if commit and order.commit in (None, commit):
                purpose = TrialPurpose.FIX if order.verb == "fix" else TrialPurpose.STRESS
                batch = [one for one in targets if one[1] == platform][: 1 if purpose is TrialPurpose.FIX else None]
                watches = [(watch_key(*one), situation.watch(*one)) for one in batch]
                logged = _logged(situation.assessment.verdict(*batch[0])) if purpose is TrialPurpose.FIX else ()
                pr = order.thread if order.commit else None
                yield TrialCandidate(
                    purpose, platform, commit, watches, f"{order.by} asked.", logged=logged, order=comment, pr=pr
                )


def _suspects(situation: Situation) -> list[Verdict]:
    """Those that a trial could settle, the most often failed first."""
    found = []
    for verdict in situation.assessment.verdicts:
        failures = trusted(verdict)
        if not failures or failures[-1].job.time < situation.assessment.as_of - RECENT:
            continue
        undecided = verdict.state is State.SUSPECT and not verdict.old_rate_floor
        unplaced = verdict.state is State.FLAKY and not established(failures, situation.assessment.default_branch)
        if (undecided or (unplaced and verdict.clean_runs)) and verdict.test not in situation.ledger.ignored:
            found.append(verdict)
    return sorted(found, key=lambda verdict: (-verdict.failures, -trusted(verdict)[-1].job.time.timestamp()))


def _confirmations(situation: Situation) -> Iterator[TrialCandidate]:
    batches: dict[tuple[str, str], list[tuple[str, TrackedTest]]] = defaultdict(list)
    for verdict in _suspects(situation):
        key, watch = watch_key(verdict.test, verdict.platform), situation.watch(verdict.test, verdict.platform)
        failures = [one for one in trusted(verdict) if one.job.origin is not Origin.TRIAL]
        if not failures or (watch.confirmed and watch.confirmed >= failures[-1].job.time):
            continue
        # Passing where it failed proves a flake. Any other branch's code is not ours to run.
        job = failures[-1].job
        ours = on_default(job, situation.assessment.default_branch)
        commit = _commit(situation, verdict.platform, job.commit if ours else None)
        if commit and _is_free(situation, key, watch, verdict.test):
            batches[verdict.platform, commit].append((key, watch))
    for (platform, commit), watches in batches.items():
        reason = "Its failures so far cannot tell a flake from a breakage."
        yield TrialCandidate(TrialPurpose.CONFIRM, platform, commit, watches[:TESTS_PER_TRIAL], reason)


def _measurements(situation: Situation) -> Iterator[TrialCandidate]:
    for case in situation.cases.values() if situation.policy.tolerance_prs else ():
        if not case.due or case.sightings[-1].signature.kind is not Kind.TOLERANCE or _is_being_fixed(situation, case):
            continue
        for verdict in case.due:
            key, watch = watch_key(verdict.test, verdict.platform), situation.watch(verdict.test, verdict.platform)
            own, commit = case.of(verdict), _commit(situation, verdict.platform)
            if not commit or verdict.state is not State.FLAKY or not _is_free(situation, key, watch, verdict.test):
                continue
            stale = watch.is_patch_outdated or watch.fixed_at is None or in_ci_after(own, watch.fixed_at + REMEASURE)
            if stale and is_new_evidence(own, situation, key, Remedy.TOLERANCE, PullState.MERGED, PullState.DECLINED):
                reason = f"A tolerance may be too tight. {verdict.reason}"
                yield TrialCandidate(
                    TrialPurpose.FIX, verdict.platform, commit, [(key, watch)], reason, logged=_logged(verdict)
                )


def _is_being_fixed(situation: Situation, case: ActionableCause) -> bool:
    """Its tests fail at one assertion, so their patches would collide. And a person may have closed the matter."""
    records = (record_of(situation, verdict) for verdict in case.due)
    if all(record and record.settled and case.last_failure <= record.settled for record in records):
        return True
    keys = {watch_key(verdict.test, verdict.platform) for verdict in case.due}
    watches = (situation.ledger.watches.get(key) for key in keys)
    pending = any(one.purpose is TrialPurpose.FIX and keys & set(one.about) for one in situation.ledger.trials.values())
    return pending or any(watch and objection_to_patch(situation, watch) is None for watch in watches)


def _logged(verdict: Verdict | None) -> list[Signature]:
    """What a patch has to account for: CI's largest errors, and any NaN or wrong shape."""
    seen = [one.signature for one in trusted(verdict) if one.job.origin is Origin.CI]
    bugs = [one for one in seen if one.kind in (Kind.NAN, Kind.SHAPE)]
    errors = sorted((one for one in seen if one.kind is Kind.TOLERANCE), key=lambda one: -(error_size(one) or 0))
    return bugs[-1:] + errors[:5]


def _releases(situation: Situation) -> Iterator[TrialCandidate]:
    asked = situation.asked("unskip")
    batches: dict[tuple[bool, str, str, int], list[ReleaseProgress]] = defaultdict(list)
    for hold in find_holds(situation):
        by_order, skip = bool(order_for(hold, asked)), hold.cause if isinstance(hold.cause, Skip) else None
        # A skip's line is known only in the checkout, unless it is one of ours, read from the tip.
        wanted = situation.fleet.checkout if skip and not hold.test else situation.repository.base
        if not (by_order or situation.policy.reenable_prs) or not wanted:
            continue
        watch = situation.ledger.watches.get(hold.key)
        if _commit(situation, hold.platform, wanted) != wanted or not watch or watch.offered:
            continue
        free = _is_free(situation, hold.key, watch, skip.file if skip else watch.name, by_order)
        if free and (by_order or _is_ripe(situation, watch, None if hold.test else skip)):
            standing = standing_of(situation, hold)
            if not standing.earned:
                batches[not by_order, hold.platform, wanted, standing.needed if skip else 0].append(standing)
    # Entries first: someone is waiting for those. Then the skips that are cheapest to clear.
    for (_, platform, commit, skips), batch in sorted(batches.items(), key=lambda item: (item[0][0], item[0][3])):
        batch = list({one.hold.key: one for one in batch}.values())
        batch = sorted(batch, key=lambda one: -one.runs)[: SKIPS_PER_TRIAL if skips else TESTS_PER_TRIAL]
        runs = max(situation.settings.release.steady_processes, *(one.needed - one.runs for one in batch))
        yield TrialCandidate(
            TrialPurpose.RELEASE,
            platform,
            commit,
            [(one.hold.key, one.watch) for one in batch],
            f"Up to {counted(runs, 'more clean run')} would switch them on again.",
            skips=[one.hold.cause for one in batch if isinstance(one.hold.cause, Skip)],
            runs=runs,
        )


def _is_ripe(situation: Situation, watch: TrackedTest, skip: Skip | None) -> bool:
    if skip:
        added = skip.since or watch.noticed or situation.now
        return (
            added + timedelta(days=situation.policy.skip_age_days) <= situation.now
            or not situation.policy.skip_age_days
        )
    # What fails only under CI's load passes every trial, so a test that has not changed must first go quiet in CI.
    return watch.changed or (watch.since or watch.noticed or situation.now) + QUIET <= situation.now
