"""What a remote trial's files add up to."""

from collections.abc import Callable

from bot.trials.request import TrialProgress, TrialRequest, TrialResult
from collectors.errors import UserError


def result_name(shard: int) -> str:
    """Of its artifact on Actions, and with `.json` of its file."""
    return f"flakewarden-trial-{shard}"


def ended(request: TrialRequest, progress: TrialProgress, read: Callable[[int], bytes | None]) -> TrialProgress:
    """All shards or none: a missing one may have been killed by the very failure that the others did not see."""
    results = []
    for shard in range(1, request.shards + 1):
        if (content := read(shard)) is None:
            return lost(progress, f"shard {shard} left no result")
        try:
            result = TrialResult.from_json(content)
        except UserError as error:
            return lost(progress, f"shard {shard}'s file is {error}")
        if not result.answers(request) or result.shard != shard:
            return lost(progress, f"shard {shard}'s result is for another trial, commit or shard")
        results.append(result)
    return progress.model_copy(update={"over": True, "results": tuple(results)})


def lost(progress: TrialProgress, why: str) -> TrialProgress:
    return progress.model_copy(update={"over": True, "problem": why})
