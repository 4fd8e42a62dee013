"""Turns the result files of a remote trial's shards into the trial's outcome."""

from collections.abc import Callable

from bot.trials.request import TrialProgress, TrialRequest, TrialResult
from collectors.errors import UserError

_UPGRADE_TRIALS = "upgrade flakewarden where the trials run"


def result_name(shard: int) -> str:
    """Gives the name of a shard's artifact on Actions. With `.json` it is that of its file on Jenkins."""
    return f"flakewarden-trial-{shard}"


def with_results(
    progress: TrialProgress, request: TrialRequest, read_shard: Callable[[int], bytes | None]
) -> TrialProgress:
    """Ends a trial with the results of all its shards, or with none.

    A shard that left no result may have been killed by the very failure that the others did not see.
    """
    results = []
    for shard in range(1, request.shards + 1):
        content = read_shard(shard)
        if content is None:
            advice = f". If it refused the request, {_UPGRADE_TRIALS}" if request.needs_a_newer_trial else ""
            return as_lost(progress, f"shard {shard} left no result{advice}")
        try:
            result = TrialResult.from_json(content)
        except UserError as error:
            return as_lost(progress, f"shard {shard}'s file is {error}")
        if not result.answers(request) or result.shard != shard:
            return as_lost(progress, f"shard {shard}'s result is for another trial, commit or shard")
        results.append(result)
    return progress.model_copy(update={"over": True, "results": tuple(results)})


def as_lost(progress: TrialProgress, reason: str) -> TrialProgress:
    """Ends a trial with no evidence."""
    return progress.model_copy(update={"over": True, "problem": reason})
