"""Starts the most useful trial that the day's budget of CI minutes allows."""

from dataclasses import replace

from bot.policy.actions import Action, Plan, StartTrial
from bot.policy.ledger import ActionKind, Ledger, PendingTrial, TrialPurpose
from bot.policy.markers import short_hash
from bot.policy.situation import Situation
from bot.policy.trials.budget import minutes_left, spend
from bot.policy.trials.candidate import TrialCandidate
from bot.policy.trials.candidates import all_candidates, asked_for
from bot.support.formatting import counted
from bot.trials.request import SkipPlace, TrialKind, TrialRequest

# The most that a request holds:
MAX_RUNS = 100_000
MAX_REPLAYED_SEEDS = 200
MAX_LOGGED_VALUES = 20  # of each array that a failure printed


def plan_trial(situation: Situation, only_asked: bool = False) -> Plan:
    """Starts at most one, since it may end at once and change what is wanted next."""
    ledger = situation.ledger
    policy = situation.policy
    if not situation.machines.platforms or len(ledger.trials) >= policy.trials_at_once:
        return Plan(ledger)
    candidates = asked_for(situation) if only_asked else all_candidates(situation)
    candidate = next(candidates, None)
    if candidate is None:
        return Plan(ledger)

    shard_minutes = min(policy.trial_minutes, policy.daily_minutes)
    affordable_shards = int(minutes_left(ledger, policy, situation.now) // shard_minutes) if shard_minutes else 0
    if affordable_shards < 1:
        return Plan(ledger, notes=["Trials wait for tomorrow: today's CI minutes (policy.daily_minutes) are spent."])

    shards = min(_useful_shards(situation, candidate), affordable_shards)
    request = _request(situation, candidate, shards, seconds=shard_minutes * 60)
    trial = PendingTrial(
        request=request,
        purpose=candidate.purpose,
        about=tuple(key for key, _ in candidate.tracked),
        started=situation.now,
        minutes=shards * shard_minutes,
        order=candidate.comment_id,
        pr=candidate.pr,
    )
    action = Action(
        kind=ActionKind.START_TRIAL,
        title=title_of(trial),
        reason=candidate.reason,
        writes=(StartTrial(request),),
        tests=request.tests,
        platform=candidate.platform,
    )
    return Plan(_with_trial(ledger, trial, candidate), [action])


def title_of(trial: PendingTrial) -> str:
    request = trial.request
    what = counted(len(request.skips), "skip") if request.skips else counted(len(request.tests), "test")
    return f"Trial {request.nonce} ({trial.purpose}) of {what} on {request.platform}"


def _useful_shards(situation: Situation, candidate: TrialCandidate) -> int:
    is_one_piece = candidate.purpose in (TrialPurpose.FIX, TrialPurpose.VERIFY)
    if is_one_piece or candidate.platform not in situation.machines.remote:
        return 1
    if candidate.skips:  # they are shared out by file
        return min(situation.policy.trial_shards, len({skip.file for skip in candidate.skips}))
    return situation.policy.trial_shards


def _request(situation: Situation, candidate: TrialCandidate, shards: int, seconds: int) -> TrialRequest:
    tracked_tests = [tracked for _, tracked in candidate.tracked]
    flake = candidate.flake
    if flake:
        tests = [flake.test]
        seeds = list(flake.seeds)
    else:
        tests = [tracked.name for tracked in tracked_tests]
        seeds = [seed for tracked in tracked_tests for seed in tracked.seeds if seed >= 0]
    skips = [
        SkipPlace(file=skip.file, line=skip.line, passes=tracked.clean_runs)
        for skip, tracked in zip(candidate.skips, tracked_tests, strict=False)
    ]
    logged = [
        replace(signature, actual=signature.actual[:MAX_LOGGED_VALUES], desired=signature.desired[:MAX_LOGGED_VALUES])
        for signature in candidate.logged
    ]
    return TrialRequest(
        nonce=short_hash(situation.ledger.started, situation.ledger.trial_count, situation.now, candidate.commit),
        kind=_kind_of(candidate),
        commit=candidate.commit,
        platform=candidate.platform,
        tests=() if skips else tuple(tests),
        skips=tuple(skips),
        runs=min(candidate.runs or situation.policy.trial_runs, MAX_RUNS),
        seeds=tuple(dict.fromkeys(seeds))[:MAX_REPLAYED_SEEDS],
        logged=tuple(logged),
        shards=shards,
        seconds=seconds,
        base=candidate.base,
        after=flake.after if flake else (),
        offset_seeds=bool(flake and flake.offset_seeds),
    )


def _kind_of(candidate: TrialCandidate) -> TrialKind:
    if candidate.skips:
        return TrialKind.SKIPS
    if candidate.purpose is TrialPurpose.FIX:
        return TrialKind.FIX
    if candidate.purpose is TrialPurpose.VERIFY:
        return TrialKind.VERIFY
    return TrialKind.CONFIRM


def _with_trial(ledger: Ledger, trial: PendingTrial, candidate: TrialCandidate) -> Ledger:
    ledger = replace(
        spend(ledger, trial.started, trial.minutes),
        trials={**ledger.trials, trial.request.nonce: trial},
        watches={**dict(candidate.tracked), **ledger.watches},
        trial_count=ledger.trial_count + 1,
    )
    if candidate.comment_id is None:
        return ledger
    command = ledger.orders[candidate.comment_id]
    still_waiting = tuple(key for key in command.waiting if key not in trial.about)
    return ledger.with_command(candidate.comment_id, replace(command, waiting=still_waiting))
