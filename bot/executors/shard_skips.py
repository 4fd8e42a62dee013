"""The work of a `skips` trial: runs the tests behind some skips, with those skips taken out."""

from pathlib import Path

from bot.settings.load import Settings
from bot.skips.listing import find_skips
from bot.skips.model import EVERYWHERE, Skip
from bot.skips.trial.progress import SkipEvidence
from bot.skips.trial.run import try_skips
from bot.skips.vocabulary import Vocabulary
from bot.trials.request import SkipOutcome, SkipPlace, TrialRequest

_Places = dict[tuple[str, int], SkipPlace]  # by file and line


def try_requested_skips(
    request: TrialRequest, shard: int, folder: Path, python: str | None, settings: Settings
) -> tuple[SkipOutcome, ...]:
    """Tries this shard's share of the request's skips. One that is no longer in the checkout gets no outcome."""
    places = _share_of(request, shard)
    skips = _skips_at(places, request.platform, folder, settings)
    if not skips:
        return ()
    earlier = _earlier_evidence(skips, places, request.seeds)
    found = try_skips(folder, skips, settings, python, request.seconds, earlier, request.runs)

    outcomes = []
    for file, line in places:
        if at_place := [evidence for evidence in found if (evidence.file, evidence.line) == (file, line)]:
            outcomes.append(_joint_outcome(file, line, at_place))
    return tuple(outcomes)


def _share_of(request: TrialRequest, shard: int) -> _Places:
    # Skips of one file stay in one shard, where it can be seen if together they hold back more than each alone.
    all_files = sorted({place.file for place in request.skips})
    own_files = all_files[shard - 1 :: request.shards]
    return {(place.file, place.line): place for place in request.skips if place.file in own_files}


def _skips_at(places: _Places, platform: str, folder: Path, settings: Settings) -> list[Skip]:
    """Finds the skips at these places that apply to the platform."""
    files = sorted({file for file, _ in places if (folder / file).is_file()})
    if not files:
        return []
    platforms = (Vocabulary(settings).family(platform), EVERYWHERE)
    listed = find_skips(folder, settings, paths=files).skips
    return [skip for skip in listed if skip.platform in platforms and (skip.file, skip.line) in places]


def _earlier_evidence(skips: list[Skip], places: _Places, seeds: tuple[int, ...]) -> dict[str, SkipEvidence]:
    """Gives what the request says of earlier trials, by each skip's key."""
    earlier = {}
    for skip in skips:
        passes = places[skip.file, skip.line].passes
        if passes or seeds:
            earlier[skip.key] = SkipEvidence(key=skip.key, file=skip.file, line=skip.line, passes=passes, seeds=seeds)
    return earlier


def _joint_outcome(file: str, line: int, at_place: list[SkipEvidence]) -> SkipOutcome:
    """One table entry can hold several skips, which then stand or fall together."""
    failures = [evidence.failure for evidence in at_place if evidence.failure]
    problems = [evidence.problem for evidence in at_place if evidence.problem]
    unsteady = [evidence for evidence in at_place if evidence.unsteady]
    return SkipOutcome(
        file=file,
        line=line,
        tests=tuple(dict.fromkeys(test for evidence in at_place for test in evidence.tests)),
        passes=0 if problems else min(evidence.passes for evidence in at_place),
        processes=min(evidence.processes for evidence in at_place),
        failure=failures[0] if failures else None,
        seeds=tuple(seed for evidence in unsteady for seed in evidence.seeds),
        unsteady=bool(unsteady),
        problem=problems[0] if problems else None,
    )
