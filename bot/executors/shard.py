"""Doing one shard of a trial in a checkout: the same on this machine, on Actions and on Jenkins."""

import random
import time
from pathlib import Path
from typing import Any

from bot.settings.load import Settings, load_settings
from bot.skips.release import seeds_for_release
from bot.stress.store import report_of
from bot.support.git import git
from bot.trials.local import run_trial
from bot.trials.model import MAX_SEED, Trial
from bot.trials.project import open_project
from bot.trials.request import FixOutcome, SkipOutcome, TrialKind, TrialRequest, TrialResult
from bot.trials.spread import BLOCK, count_processes
from collectors.errors import UserError
from collectors.masking.text import mask
from collectors.test_ids import is_native


def perform(request: TrialRequest, shard: int, folder: Path, python: str | None) -> TrialResult:
    """What keeps the tests from running makes the result void, so that the bot learns why."""
    started = time.monotonic()
    try:
        if (head := git(folder, "rev-parse", "HEAD")) != request.commit:
            raise UserError(f"the checkout is at {head[:10]}, not at {request.commit[:10]}")
        work = {TrialKind.CONFIRM: _confirm, TrialKind.FIX: _fix, TrialKind.SKIPS: _try_skips}[request.kind]
        found = work(request, shard, folder, python, load_settings(folder))
    except UserError as problem:
        found = {"void": mask(str(problem))[:2000]}
    seconds = round(time.monotonic() - started, 1)
    return TrialResult(nonce=request.nonce, commit=request.commit, shard=shard, seconds=seconds, **found)


def seeds_of(request: TrialRequest, shard: int, settings: Settings) -> list[int]:
    """Those that once failed come first. The rest are new in each trial and shard, or clean runs would not add up."""
    first_block = random.Random(f"{request.nonce} {shard}").randrange(MAX_SEED // BLOCK)
    count = len(range(shard - 1, request.runs, request.shards))
    replayed = [seed for seed in request.seeds if seed <= MAX_SEED] if shard == 1 else []
    return list(dict.fromkeys([*replayed, *seeds_for_release(count, first_block, settings)]))


def _program(request: TrialRequest, settings: Settings) -> list[str]:
    """It comes from the checkout's own settings, never from the request."""
    return settings.skips.command if all(map(is_native, request.tests)) else []


def _confirm(request: TrialRequest, shard: int, folder: Path, python: str | None, settings: Settings) -> dict[str, Any]:
    trial = Trial(
        request.tests,
        seeds=seeds_of(request, shard, settings),
        command=_program(request, settings),
        budget=request.seconds,
    )
    outcome = run_trial(trial, open_project(folder, python, settings))
    if not outcome.tests:
        unimported = "".join(f"; {file} cannot be imported" for file in outcome.errors)
        raise UserError(f"none of its tests was found{unimported}")
    results, runs = report_of(outcome).results, outcome.by_test()
    return {
        "results": results,
        "processes": {
            result.test: count_processes(run for run in runs[result.test] if run.passed or run.failed)
            for result in results
        },
        "unsettled": outcome.unsettled,
    }


def _fix(request: TrialRequest, shard: int, folder: Path, python: str | None, settings: Settings) -> dict[str, Any]:
    from bot.tolerances.fixing import FixRequest, fix_test

    asked = FixRequest(
        folder,
        request.tests[0],
        python,
        runs=request.runs,
        platform=request.platform,
        logged=request.logged,
        seeds=request.seeds,
        command=_program(request, settings) or None,
        budget=request.seconds,
    )
    proposal = fix_test(asked, settings)
    outcome = FixOutcome(
        decision=proposal.decision.value,
        reason=mask(f"{proposal.reason} {proposal.next_step}".strip()),
        evidence=tuple(map(mask, proposal.evidence[:20])),
        changes=tuple(change.model_dump(mode="json") for change in proposal.changes),
        verified=proposal.verified,
        bug=proposal.bug,
    )
    return {"fix": outcome}


def _try_skips(
    request: TrialRequest, shard: int, folder: Path, python: str | None, settings: Settings
) -> dict[str, Any]:
    from bot.skips.listing import find_skips
    from bot.skips.model import EVERYWHERE
    from bot.skips.trial.progress import SkipEvidence
    from bot.skips.trial.run import try_skips
    from bot.skips.vocabulary import Vocabulary

    # Skips of one file stay in one shard, where it can be seen if together they hold back more than each alone.
    files = sorted({place.file for place in request.skips})[shard - 1 :: request.shards]
    places = {(place.file, place.line): place for place in request.skips if place.file in files}
    files = [file for file in files if (folder / file).is_file()]
    here = (Vocabulary(settings).family(request.platform), EVERYWHERE)
    listed = find_skips(folder, settings, paths=files).skips if files else ()
    skips = [one for one in listed if one.platform in here and (one.file, one.line) in places]
    earlier = {
        one.key: SkipEvidence(key=one.key, file=one.file, line=one.line, passes=passes, seeds=request.seeds)
        for one in skips
        if (passes := places[one.file, one.line].passes) or request.seeds
    }
    found = try_skips(folder, skips, settings, python, request.seconds, earlier, request.runs) if skips else []
    outcomes = []
    for place in places.values():
        # One table entry can hold several skips, which then stand or fall together.
        if at := [one for one in found if (one.file, one.line) == (place.file, place.line)]:
            outcome = SkipOutcome(
                file=place.file,
                line=place.line,
                tests=tuple(dict.fromkeys(test for one in at for test in one.tests)),
                passes=min(0 if one.problem else one.passes for one in at),
                processes=min(one.processes for one in at),
                failure=next((one.failure for one in at if one.failure), None),
                seeds=tuple(seed for one in at for seed in one.seeds if one.unsteady),
                unsteady=any(one.unsteady for one in at),
                problem=next((one.problem for one in at if one.problem), None),
            )
            outcomes.append(outcome)
    return {"skips": tuple(outcomes)}
