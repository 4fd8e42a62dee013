"""Does one shard of a trial in a checkout: the same on this machine, on Actions and on Jenkins."""

import random
import time
from pathlib import Path
from typing import TypedDict

from bot.settings.load import Settings, load_settings
from bot.skips.reenabling import seeds_for_reenabling
from bot.stress.store import report_of
from bot.support.formatting import cut_end, short_commit
from bot.support.git import git
from bot.trials.local import run_trial
from bot.trials.model import MAX_SEED, Trial
from bot.trials.project import open_project
from bot.trials.request import FixOutcome, SkipOutcome, TrialKind, TrialRequest, TrialResult, VerifyOutcome
from bot.trials.spread import BLOCK, count_processes
from collectors.errors import UserError
from collectors.masking.text import mask
from collectors.records import Result
from collectors.test_ids import is_native

MAX_REASON_LENGTH = 2000


class _Findings(TypedDict, total=False):
    """The fields of a `TrialResult` that depend on the kind of trial."""

    void: str
    results: tuple[Result, ...]
    processes: dict[str, int]
    unsettled: dict[str, str]
    fix: FixOutcome
    skips: tuple[SkipOutcome, ...]
    verification: VerifyOutcome


def perform(request: TrialRequest, shard: int, folder: Path, python: str | None) -> TrialResult:
    """Runs a shard. What keeps its tests from running makes the result invalid, so that the bot learns why."""
    started = time.monotonic()
    try:
        findings = _run_shard(request, shard, folder, python)
    except UserError as problem:
        findings = _Findings(void=cut_end(mask(str(problem)), MAX_REASON_LENGTH))
    seconds = round(time.monotonic() - started, 1)
    result = TrialResult(nonce=request.nonce, commit=request.commit, shard=shard, seconds=seconds, **findings)
    has_later_keys = result.later_keys_in_use() or (result.fix and result.fix.later_keys_in_use())
    return result.model_copy(update={"needs_a_newer_bot": bool(has_later_keys)})


def seeds_of(request: TrialRequest, shard: int, settings: Settings) -> list[int]:
    """Gives a shard's seeds. They are new in each trial and shard, or clean runs would not add up.

    The first shard begins with the seeds that once failed.
    """
    first_block = random.Random(f"{request.nonce} {shard}").randrange(MAX_SEED // BLOCK)
    runs = len(range(shard - 1, request.runs, request.shards))  # this shard's share
    seeds = seeds_for_reenabling(runs, first_block, settings)
    if shard == 1:
        replayed = [seed for seed in request.seeds if seed <= MAX_SEED]
        seeds = replayed + seeds
    return list(dict.fromkeys(seeds))


def _run_shard(request: TrialRequest, shard: int, folder: Path, python: str | None) -> _Findings:
    head = git(folder, "rev-parse", "HEAD")
    if head != request.commit:
        raise UserError(f"the checkout is at {short_commit(head)}, not at {short_commit(request.commit)}")
    settings = load_settings(folder)
    # The other kinds bring in large packages, which are slow to import and which the first does not need.
    match request.kind:
        case TrialKind.CONFIRM:
            return _rerun_tests(request, shard, folder, python, settings)
        case TrialKind.FIX:
            from bot.executors.shard_fix import try_fix

            return _Findings(fix=try_fix(request, folder, python, settings, _test_program(request, settings)))
        case TrialKind.VERIFY:
            from bot.executors.shard_verify import try_verify

            return _Findings(
                verification=try_verify(request, folder, python, settings, _test_program(request, settings))
            )
        case TrialKind.SKIPS:
            from bot.executors.shard_skips import try_requested_skips

            return _Findings(skips=try_requested_skips(request, shard, folder, python, settings))


def _rerun_tests(request: TrialRequest, shard: int, folder: Path, python: str | None, settings: Settings) -> _Findings:
    trial = Trial(
        request.tests,
        seeds=seeds_of(request, shard, settings),
        command=_test_program(request, settings),
        budget=request.seconds,
    )
    outcome = run_trial(trial, open_project(folder, python, settings))
    if not outcome.tests:
        import_errors = "".join(f"; {file} cannot be imported" for file in outcome.errors)
        raise UserError(f"none of its tests was found{import_errors}")

    results = report_of(outcome).results
    runs_by_test = outcome.by_test()
    processes = {}
    for result in results:
        counted_runs = [run for run in runs_by_test[result.test] if run.conclusive]
        processes[result.test] = count_processes(counted_runs)
    return _Findings(results=results, processes=processes, unsettled=dict(outcome.unsettled))


def _test_program(request: TrialRequest, settings: Settings) -> list[str]:
    """Gives the command that runs C++ tests. It comes from the checkout's own settings, never from the request."""
    return settings.skips.command if all(map(is_native, request.tests)) else []
