"""What a finished trial adds to the history and the ledger."""

from dataclasses import replace
from datetime import datetime, timedelta

from bot.policy.actions import Action, Plan, Verb
from bot.policy.issues.causes import trusted
from bot.policy.ledger import PendingTrial, TrackedTest, TrialPurpose
from bot.policy.markers import short_hash
from bot.policy.reconcile import MAX_SEEDS
from bot.policy.situation import Situation
from bot.policy.trials.plan import spend, title_of
from bot.support.formatting import counted
from bot.trials.request import FixOutcome, SkipOutcome, TrialProgress, TrialResult
from bot.trials.spread import in_processes
from collectors.errors import UserError
from collectors.masking.text import mask
from collectors.records import Job, Origin, ParsedFile, Result
from collectors.test_ids import same_test

TO_APPEAR = timedelta(minutes=20)  # for CI to list a run that it was asked for
TO_END = timedelta(days=2)
REST_AFTER_FAILURE = timedelta(days=7)


def is_over(trial: PendingTrial, progress: TrialProgress, now: datetime) -> bool:
    return progress.over or now - trial.started > (TO_END if progress.found else TO_APPEAR)


def evidence_in(trial: PendingTrial, progress: TrialProgress) -> list[TrialResult]:
    """One result for each shard that answered this very request, cut down to the tests that it asked about."""
    request = trial.request
    valid = {one.shard: one for one in progress.results if one.answers(request) and not one.void}
    return [
        one.model_copy(update={"results": tuple(result for result in one.results if _was_asked(result, request.tests))})
        for _, one in sorted(valid.items())
    ]


def jobs_of(trial: PendingTrial, progress: TrialProgress) -> list[tuple[Job, ParsedFile]]:
    request = trial.request
    job = Job(f"trial-{request.nonce}", trial.started, platform=request.platform, commit=request.commit)
    # A pull request's head is edited code: it can neither blame nor clear the default branch's test.
    job = replace(job, origin=Origin.TRIAL, url=progress.url, pr=trial.pr, edit="head" if trial.pr else "")
    return [
        (
            replace(job, name=f"shard {one.shard}", seconds=one.seconds),
            ParsedFile(results=one.results, name="trial result", digest=short_hash(request.nonce, one.shard)),
        )
        for one in evidence_in(trial, progress)
        if one.results
    ]


def finish_trial(situation: Situation, trial: PendingTrial, progress: TrialProgress) -> Plan:
    ledger, request, results = situation.ledger, trial.request, evidence_in(trial, progress)
    watches, findings = dict(ledger.watches), []
    problem = progress.problem or next((one.void for one in progress.results if one.void), "it was lost or cancelled")
    for index, key in enumerate(trial.about):
        watch = watches.get(key) or TrackedTest(request.tests[index] if request.tests else key, request.platform)
        why = "it did not run" if results else problem
        if request.skips:
            place = request.skips[index]
            outcomes = [
                one for shard in results for one in shard.skips if (one.file, one.line) == (place.file, place.line)
            ]
            learnt = _after_skip(situation, trial, watch, outcomes)
            why = next((one.problem for one in outcomes if one.problem), why)
        else:
            learnt = _after_runs(situation, trial, watch, results)
            doubts = (
                reason for one in results for test, reason in one.unsettled.items() if same_test(test, watch.name)
            )
            why = next(doubts, why)
        if learnt is None:
            # One that never reached CI is sent again at once, but only once.
            rest = timedelta(hours=4 ** min(watch.lost, 4) if progress.found or watch.lost else 0)
            watches[key] = replace(watch, lost=watch.lost + 1, rest_until=situation.now + rest)
            findings.append(f"{watch.name}: no evidence ({mask(why)[:300]}).")
        else:
            watches[key] = (
                learnt[0] if trial.pr else replace(learnt[0], lost=0, tried=trial.started, trial_url=progress.url)
            )
            findings.append(f"{watch.name}: {learnt[1]}")
    ledger = spend(ledger, trial, _minutes_used(trial, progress) - trial.minutes)
    orders = dict(ledger.orders)
    if trial.order is not None and (order := orders.get(trial.order)):
        told = tuple(f"On {request.platform}, {finding}" for finding in findings)
        orders[trial.order] = replace(order, findings=order.findings + told)
    trials = {nonce: one for nonce, one in ledger.trials.items() if nonce != request.nonce}
    action = Action(Verb.FINISH_TRIAL, title_of(trial), " ".join(findings[:10]), (), request.tests, request.platform)
    return Plan(replace(ledger, watches=watches, trials=trials, orders=orders), [action])


def _was_asked(result: Result, tests: tuple[str, ...]) -> bool:
    ran = result.passes >= 0 and bool(result.passes or result.failures)
    return ran and any(same_test(result.test, test) for test in tests)


def _minutes_used(trial: PendingTrial, progress: TrialProgress) -> float:
    """Where CI does not say, a silent shard keeps its reservation, and each other gets a minute for its set-up."""
    if not progress.found:
        return 0
    if progress.ci_seconds:
        return max(1, progress.ci_seconds / 60)
    seconds = {one.shard: one.seconds for one in progress.results if one.answers(trial.request)}
    silent = trial.minutes * (1 - len(seconds) / trial.request.shards)
    return silent + sum(1 + used / 60 for used in seconds.values())


def _after_runs(
    situation: Situation, trial: PendingTrial, watch: TrackedTest, shards: list[TrialResult]
) -> tuple[TrackedTest, str] | None:
    results = [one for shard in shards for one in shard.results if same_test(one.test, watch.name)]
    failures = [failure for one in results for failure in one.failures]
    runs = len(failures) + sum(one.passes for one in results)
    seeds = [failure.seed for failure in failures if failure.seed is not None]
    processes = _processes_in(shards, watch.name)
    finding = f"{len(failures):,} of {counted(runs, 'run')} failed{f', first with seed {seeds[0]}' if seeds else ''}."
    finding += f" They ran {in_processes(processes)}."
    if not failures and any(same_test(test, watch.name) for shard in shards for test in shard.unsettled):
        return None  # the other shards' passes would hide what that one saw
    if trial.pr:
        return (watch, finding) if runs else None
    watch = replace(watch, seeds=tuple(dict.fromkeys([*watch.seeds, *seeds]))[:MAX_SEEDS])
    if trial.purpose is TrialPurpose.FIX:
        fix = next((shard.fix for shard in shards if shard.fix), None)
        return _after_fix(situation, trial, watch, fix) if fix else None
    if not runs:
        return None
    if trial.purpose is not TrialPurpose.RELEASE:
        known = (one.job.time for one in trusted(situation.assessment.verdict(watch.name, watch.platform)))
        return replace(watch, confirmed=max([trial.started, *known])), finding
    if failures:
        return _set_back(situation, trial, watch, failures[0].signature.message or "it failed"), finding
    # Seeds that are replayed in every trial, or that were another test's, are no new samples.
    replayed = len(trial.request.seeds) - (0 if watch.clean_runs else len(set(watch.seeds) & set(trial.request.seeds)))
    return _with_clean_runs(trial, watch, max(runs - replayed, 0), max(processes - replayed, 1)), finding


def _processes_in(shards: list[TrialResult], test: str) -> int:
    """An older release does not say. It gave all of a shard's processes one hash seed, so they count as one."""
    return sum(
        shard.processes.get(result.test, 1)
        for shard in shards
        for result in shard.results
        if same_test(result.test, test)
    )


def _after_fix(
    situation: Situation, trial: PendingTrial, watch: TrackedTest, fix: FixOutcome
) -> tuple[TrackedTest, str]:
    diff, reason = "", fix.reason
    try:
        diff = situation.repository.tolerance_diff(fix.changes, trial.request.commit) if fix.changes else ""
    except UserError as problem:
        reason += f" The patch could not be written: {problem}"
    kept = fix.model_copy(update={"changes": (), "reason": reason[:2000]})
    return replace(watch, fix=kept, diff=diff, fixed_at=trial.started, is_patch_outdated=False), kept.reason


def _after_skip(
    situation: Situation, trial: PendingTrial, watch: TrackedTest, outcomes: list[SkipOutcome]
) -> tuple[TrackedTest, str] | None:
    if failure := next((one.failure for one in outcomes if one.failure), None):
        seeds = tuple(dict.fromkeys([*watch.seeds, *(seed for one in outcomes for seed in one.seeds)]))[:MAX_SEEDS]
        unsteady = watch.unsteady or watch.clean_runs > 0 or any(one.unsteady for one in outcomes)
        watch = replace(_set_back(situation, trial, watch, failure), seeds=seeds, unsteady=unsteady)
        return watch, f"it must stay: {mask(failure)[:300]}"
    if not outcomes or not all(one.passes and one.tests for one in outcomes):
        return None
    runs, processes = sum(one.passes for one in outcomes), sum(one.processes for one in outcomes)
    watch = replace(_with_clean_runs(trial, watch, runs, processes), woken=len(outcomes[0].tests))
    return watch, f"{counted(runs, 'clean run')} without it."


def _with_clean_runs(trial: PendingTrial, watch: TrackedTest, runs: int, processes: int) -> TrackedTest:
    if watch.since and watch.since > trial.started:
        return watch  # it failed in CI meanwhile
    return replace(watch, clean_runs=watch.clean_runs + runs, processes=watch.processes + processes, failure=None)


def _set_back(situation: Situation, trial: PendingTrial, watch: TrackedTest, failure: str) -> TrackedTest:
    """A skip's count is doubled only once it is known to hide a flake, not a steady failure."""
    wavered = not trial.request.skips or watch.unsteady or bool(watch.rate_floor)
    return replace(
        watch.starting_over(max(trial.started, watch.since or trial.started)),
        setbacks=watch.setbacks + wavered,
        failure=mask(failure)[:300],
        rest_until=situation.now + REST_AFTER_FAILURE,
    )
