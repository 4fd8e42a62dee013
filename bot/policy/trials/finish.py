"""What a trial that has ended adds to the history and the ledger.

One that was cancelled, lost or invalid is no evidence, and is tried again later.
"""

from dataclasses import replace
from datetime import datetime, timedelta
from typing import NamedTuple

from bot.policy.actions import Action, Plan
from bot.policy.holds import find_held_tests
from bot.policy.issues.causes import trusted_failures
from bot.policy.ledger import ActionKind, Ledger, PatchKind, PendingTrial, TrackedTest, TrialPurpose
from bot.policy.markers import short_hash
from bot.policy.situation import Situation
from bot.policy.trials.budget import spend
from bot.policy.trials.plan import title_of
from bot.policy.verification.finish import with_no_verdict, with_verdict
from bot.skips.reenabling import setbacks_among
from bot.support.formatting import counted
from bot.trials.request import (
    MAX_FIX_EVIDENCE,
    MAX_SENTENCE,
    FixOutcome,
    SkipOutcome,
    SkipPlace,
    TrialProgress,
    TrialResult,
)
from bot.trials.spread import in_processes
from collectors.errors import UserError
from collectors.masking.text import mask
from collectors.records import Job, Origin, ParsedFile, Result
from collectors.test_ids import same_test

TO_APPEAR = timedelta(minutes=20)  # the time that CI gets to list a run that it was asked for
TO_END = timedelta(days=2)  # and to end it
REST_AFTER_FAILURE = timedelta(days=7)
MAX_BACK_OFFS = 4  # each trial in a row that is lost makes the next wait four times as long
MAX_FINDINGS = 10  # in the action's reason
MAX_MESSAGE = 300  # characters, of a failure or a problem
MAX_FIX_REASON = 2000


class _Finding(NamedTuple):
    """What a trial showed of one test or skip."""

    tracked: TrackedTest  # with that taken in
    sentence: str


def has_ended(trial: PendingTrial, progress: TrialProgress, now: datetime) -> bool:
    patience = TO_END if progress.found else TO_APPEAR
    return progress.over or now - trial.started > patience


def jobs_of(trial: PendingTrial, progress: TrialProgress) -> list[tuple[Job, ParsedFile]]:
    """Gives the history one job for each shard that ran tests."""
    request = trial.request
    jobs = []
    for shard in _valid_shards(trial, progress):
        if not shard.results:
            continue
        job = Job(
            run=f"trial-{request.nonce}",
            time=trial.started,
            name=f"shard {shard.shard}",
            platform=request.platform,
            commit=request.commit,
            origin=Origin.TRIAL,
            url=progress.url,
            seconds=shard.seconds,
            pr=trial.pr,
            # A pull request's head is edited code: it can neither blame nor clear the default branch's test.
            edit="head" if trial.pr else "",
        )
        file = ParsedFile(results=shard.results, name="trial result", digest=short_hash(request.nonce, shard.shard))
        jobs.append((job, file))
    return jobs


def finish_trial(situation: Situation, trial: PendingTrial, progress: TrialProgress) -> Plan:
    request = trial.request
    if trial.purpose is TrialPurpose.VERIFY:
        ledger, sentences = _take_in_verdict(situation.ledger, trial, progress)
    else:
        ledger, sentences = _take_in_findings(situation, trial, progress)

    ledger = spend(ledger, trial.started, _minutes_used(trial, progress) - trial.minutes)
    still_pending = {nonce: other for nonce, other in ledger.trials.items() if nonce != request.nonce}
    ledger = replace(ledger, trials=still_pending)
    if trial.order is not None and trial.order in ledger.orders:
        command = ledger.orders[trial.order]
        findings = tuple(f"On {request.platform}, {sentence}" for sentence in sentences)
        ledger = ledger.with_command(trial.order, replace(command, findings=command.findings + findings))
    action = Action(
        kind=ActionKind.FINISH_TRIAL,
        title=title_of(trial),
        reason=" ".join(sentences[:MAX_FINDINGS]),
        tests=request.tests,
        platform=request.platform,
    )
    return Plan(ledger, [action])


def _take_in_verdict(ledger: Ledger, trial: PendingTrial, progress: TrialProgress) -> tuple[Ledger, list[str]]:
    shards = _valid_shards(trial, progress)
    subject = f"{trial.request.tests[0]} in pull request {trial.pr}"
    outcome = shards[0].verification if shards else None
    if outcome:
        return with_verdict(ledger, trial, outcome, progress.url), [f"{subject}: {outcome.verdict}. {outcome.reason}"]
    problem = _safe_to_store(_why_nothing_ran(progress, shards))
    ledger = with_no_verdict(ledger, trial, problem, is_final=bool(progress.results))
    return ledger, [f"{subject}: no verdict ({problem})."]


def _take_in_findings(situation: Situation, trial: PendingTrial, progress: TrialProgress) -> tuple[Ledger, list[str]]:
    """Gives the ledger with what the trial showed of each test or skip, and a sentence on each."""
    request = trial.request
    shards = _valid_shards(trial, progress)
    tracked_tests = dict(situation.ledger.watches)
    sentences = []
    for index, key in enumerate(trial.about):
        name = request.tests[index] if request.tests else key
        tracked = tracked_tests.get(key) or TrackedTest(name=name, platform=request.platform)
        if request.skips:
            outcomes = _outcomes_at(request.skips[index], shards)
            finding = _finding_for_skip(situation, trial, key, tracked, outcomes)
            problems = [outcome.problem for outcome in outcomes if outcome.problem]
        else:
            finding = _finding_for_test(situation, trial, tracked, shards)
            problems = _reasons_unsettled(tracked.name, shards)

        if finding is None:
            problem = problems[0] if problems else _why_nothing_ran(progress, shards)
            finding = _no_evidence(situation, tracked, progress, problem)
            tracked_tests[key] = finding.tracked
        elif trial.pr:
            tracked_tests[key] = finding.tracked
        else:
            tracked_tests[key] = replace(finding.tracked, lost=0, tried=trial.started, trial_url=progress.url)
        sentences.append(f"{tracked.name}: {finding.sentence}")
    return replace(situation.ledger, watches=tracked_tests), sentences


def _valid_shards(trial: PendingTrial, progress: TrialProgress) -> list[TrialResult]:
    """Gives one result for each shard that answered this very request, cut down to the tests that it asked about."""
    request = trial.request
    by_number = {shard.shard: shard for shard in progress.results if shard.answers(request) and not shard.void}
    shards = []
    for _, shard in sorted(by_number.items()):
        results = tuple(result for result in shard.results if _is_an_answer(result, request.tests))
        shards.append(shard.model_copy(update={"results": results}))
    return shards


def _is_an_answer(result: Result, tests: tuple[str, ...]) -> bool:
    if result.passes < 0 or not (result.passes or result.failures):
        return False
    return any(same_test(result.test, test) for test in tests)


def _outcomes_at(skip: SkipPlace, shards: list[TrialResult]) -> list[SkipOutcome]:
    outcomes = (outcome for shard in shards for outcome in shard.skips)
    return [outcome for outcome in outcomes if outcome.file == skip.file and outcome.line == skip.line]


def _reasons_unsettled(test: str, shards: list[TrialResult]) -> list[str]:
    """Gives the reasons for which shards set a test's runs aside."""
    return [reason for shard in shards for other, reason in shard.unsettled.items() if same_test(other, test)]


def _why_nothing_ran(progress: TrialProgress, shards: list[TrialResult]) -> str:
    if shards:
        return "it did not run"
    if progress.problem:
        return progress.problem
    for shard in progress.results:
        if shard.void:
            return shard.void
    return "it was lost or cancelled"


def _no_evidence(situation: Situation, tracked: TrackedTest, progress: TrialProgress, problem: str) -> _Finding:
    rest = timedelta(hours=4 ** min(tracked.lost, MAX_BACK_OFFS))
    if not progress.found and not tracked.lost:
        rest = timedelta()  # one that never reached CI is sent again at once, but only once
    tracked = replace(tracked, lost=tracked.lost + 1, rest_until=situation.now + rest)
    return _Finding(tracked, f"no evidence ({_safe_to_store(problem)}).")


def _minutes_used(trial: PendingTrial, progress: TrialProgress) -> float:
    if not progress.found:
        return 0
    if progress.ci_seconds:
        return max(1, progress.ci_seconds / 60)
    # CI does not say. So a silent shard keeps its reservation, and each other gets a minute for its set-up.
    seconds_by_shard = {shard.shard: shard.seconds for shard in progress.results if shard.answers(trial.request)}
    silent_share = 1 - len(seconds_by_shard) / trial.request.shards
    return trial.minutes * silent_share + sum(1 + seconds / 60 for seconds in seconds_by_shard.values())


def _finding_for_test(
    situation: Situation, trial: PendingTrial, tracked: TrackedTest, shards: list[TrialResult]
) -> _Finding | None:
    results = [result for shard in shards for result in shard.results if same_test(result.test, tracked.name)]
    failures = [failure for result in results for failure in result.failures]
    if not failures and _reasons_unsettled(tracked.name, shards):
        return None  # the other shards' passes would hide what that one saw
    runs = len(failures) + sum(result.passes for result in results)
    seeds = [failure.seed for failure in failures if failure.seed is not None]
    processes = _processes_in(shards, tracked.name)
    first_seed = f", first with seed {seeds[0]}" if seeds else ""
    sentence = f"{len(failures):,} of {counted(runs, 'run')} failed{first_seed}. They ran {in_processes(processes)}."
    if trial.pr:  # a pull request's head says nothing of the default branch's test
        return _Finding(tracked, sentence) if runs else None

    tracked = tracked.with_seeds(seeds)
    if trial.purpose is TrialPurpose.FIX:
        fixes = [shard.fix for shard in shards if shard.fix]
        return _finding_for_fix(situation, trial, tracked, fixes[0]) if fixes else None
    if not runs:
        return None
    if trial.purpose is not TrialPurpose.REENABLE:
        return _Finding(_confirmed(situation, trial, tracked), sentence)
    if failures:
        message = failures[0].signature.message or "it failed"
        return _Finding(_after_failure(situation, trial, tracked, message, is_setback=True), sentence)
    stale = _stale_runs(trial, tracked)
    return _Finding(_with_clean_runs(trial, tracked, max(runs - stale, 0), max(processes - stale, 1)), sentence)


def _processes_in(shards: list[TrialResult], test: str) -> int:
    processes = 0
    for shard in shards:
        for result in shard.results:
            if same_test(result.test, test):
                # An older release does not say. It gave all of a shard's processes one hash seed, so they count as one.
                processes += shard.processes.get(result.test, 1)
    return processes


def _stale_runs(trial: PendingTrial, tracked: TrackedTest) -> int:
    """Counts the replayed seeds that are no new samples: another test's, and its own after their first replay."""
    replayed = trial.request.seeds
    if tracked.clean_runs:
        return len(replayed)
    return len(replayed) - len(set(tracked.seeds) & set(replayed))


def _confirmed(situation: Situation, trial: PendingTrial, tracked: TrackedTest) -> TrackedTest:
    """Notes that every failure so far has had its trial."""
    failures = trusted_failures(situation.assessment.verdict(tracked.name, tracked.platform))
    return replace(tracked, confirmed=max([trial.started, *(failure.job.time for failure in failures)]))


def _finding_for_fix(situation: Situation, trial: PendingTrial, tracked: TrackedTest, fix: FixOutcome) -> _Finding:
    """The trial sends only names, numbers and places, and the bot writes the edit."""
    if _must_keep_the_bug(trial, tracked, fix):
        return _Finding(replace(tracked, fixed_at=trial.started), "it did not show the bug that was found before.")
    diff = ""
    reason = fix.reason
    if fix.decision == "patch" and fix.changes:
        try:
            diff = situation.repository.patch_diff(fix.changes, trial.request.commit)
        except UserError as problem:
            reason += f" The patch could not be written: {problem}"
    is_a_bug = fix.bug or fix.cause == "bug"
    evidence = tuple(line[:MAX_SENTENCE] for line in fix.evidence[:MAX_FIX_EVIDENCE])
    kept = fix.model_copy(
        update={"changes": (), "reason": reason[:MAX_FIX_REASON], "evidence": evidence, "bug": is_a_bug}
    )
    tracked = replace(
        tracked,
        fix=kept,
        diff="" if is_a_bug else diff,
        patch_kind=_kind_of_patch(fix),
        fixed_at=trial.started,
        is_patch_outdated=False,
    )
    return _Finding(tracked, f"its cause is `{fix.cause}`. {kept.reason}" if fix.cause else kept.reason)


def _must_keep_the_bug(trial: PendingTrial, tracked: TrackedTest, fix: FixOutcome) -> bool:
    """A rare bug is easily missed, and to forget it would let the test be quarantined. A person may start afresh."""
    was_asked_for = trial.order is not None
    had_a_bug = tracked.fix is not None and tracked.fix.bug
    return had_a_bug and fix.decision == "none" and not was_asked_for


def _kind_of_patch(fix: FixOutcome) -> PatchKind:
    kinds = [change.get("kind") for change in fix.changes]
    if "restore" in kinds:
        return "restore"
    if "bound" in kinds:
        return "bound"
    return "tolerance"


def _finding_for_skip(
    situation: Situation, trial: PendingTrial, key: str, tracked: TrackedTest, outcomes: list[SkipOutcome]
) -> _Finding | None:
    if failures := [outcome.failure for outcome in outcomes if outcome.failure]:
        unsteady = tracked.unsteady or tracked.clean_runs > 0 or any(outcome.unsteady for outcome in outcomes)
        is_setback = _is_a_setback(situation, key, tracked)
        tracked = _after_failure(situation, trial, tracked, failures[0], is_setback=is_setback)
        tracked = tracked.with_seeds([seed for outcome in outcomes for seed in outcome.seeds])
        return _Finding(replace(tracked, unsteady=unsteady), f"it must stay: {tracked.failure}")

    if not outcomes or not all(outcome.passes and outcome.tests for outcome in outcomes):
        return None
    runs = sum(outcome.passes for outcome in outcomes)
    processes = sum(outcome.processes for outcome in outcomes)
    tracked = _with_clean_runs(trial, tracked, runs, processes)
    return _Finding(replace(tracked, woken=len(outcomes[0].tests)), f"{counted(runs, 'clean run')} without it.")


def _is_a_setback(situation: Situation, key: str, tracked: TrackedTest) -> bool:
    """Whether a skip's failed trial adds to its setbacks, which the ledger counts one trial at a time."""
    has_failed_before = tracked.since is not None
    if has_failed_before or tracked.unsteady or tracked.rate_floor:
        return True
    for held in find_held_tests(situation):
        if held.key == key and held.skip:
            return setbacks_among(held.skip, failed_trials=1) > 0
    return False


def _with_clean_runs(trial: PendingTrial, tracked: TrackedTest, runs: int, processes: int) -> TrackedTest:
    if tracked.since and tracked.since > trial.started:
        return tracked  # it failed in CI meanwhile
    return replace(tracked, clean_runs=tracked.clean_runs + runs, processes=tracked.processes + processes, failure=None)


def _after_failure(
    situation: Situation, trial: PendingTrial, tracked: TrackedTest, message: str, *, is_setback: bool
) -> TrackedTest:
    """A held test that fails its trial starts its clean runs over, and rests."""
    since = max(trial.started, tracked.since or trial.started)
    return replace(
        tracked.starting_over(since),
        setbacks=tracked.setbacks + 1 if is_setback else tracked.setbacks,
        failure=_safe_to_store(message),
        rest_until=situation.now + REST_AFTER_FAILURE,
    )


def _safe_to_store(message: str) -> str:
    return mask(message)[:MAX_MESSAGE]
