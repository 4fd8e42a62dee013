"""Finds a test whose outcome PYTHONHASHSEED decides, as it does the order of a set of strings."""

from collections import defaultdict
from collections.abc import Sequence

from bot.fix.causes.replays import Replayer
from bot.fix.model import Refusal, RefusalKind
from bot.trials.model import TrialRun
from bot.verdicts.statistics import chance_of_so_many

_REPEATS = 8  # under each of the two hash seeds: a race does not keep that up by chance
_DOUBT = 1e-4  # strict, because the best and the worst of many hash seeds are compared


def refuse_hash_order(replayer: Replayer) -> Refusal | None:
    suspects = suspect_runs(replayer.measurement.runs)
    if not suspects:
        return None
    failed, passed = suspects
    seeds = [failed.seed] * _REPEATS
    with_other = replayer.replay(failed, seeds=seeds, hash_seed=passed.hash_seed)
    if not with_other or any(run.failed for run in with_other):
        return None
    with_own = replayer.replay(failed, seeds=seeds)
    if not with_own or any(run.passed for run in with_own):
        return None

    reason = (
        f"With the same inputs, it fails with PYTHONHASHSEED={failed.hash_seed} "
        f"and passes with PYTHONHASHSEED={passed.hash_seed}."
    )
    step = "Look for a result that follows the order of a set, or `hash()` of a text. Sort the set, or keep a list."
    return Refusal(RefusalKind.HASH_ORDER, reason, step, failed.seed)


def suspect_runs(runs: Sequence[TrialRun]) -> tuple[TrialRun, TrialRun] | None:
    """A run that failed and one that passed, if their hash seeds differ in how often the test fails."""
    by_hash_seed = defaultdict(list)
    for run in runs:
        by_hash_seed[run.hash_seed].append(run)
    if len(by_hash_seed) < 2:
        return None
    best = min(by_hash_seed.values(), key=lambda group: (_count_failures(group) / len(group), -len(group)))
    worst = max(by_hash_seed.values(), key=lambda group: (_count_failures(group) / len(group), len(group)))

    is_clear_cut = _count_failures(worst) == len(worst) and not _count_failures(best)
    chance = chance_of_so_many(_count_failures(worst), len(worst), _count_failures(best), len(best))
    if not is_clear_cut and chance >= _DOUBT:
        return None
    return next(run for run in worst if run.failed), next(run for run in best if run.passed)


def _count_failures(runs: Sequence[TrialRun]) -> int:
    return sum(run.failed for run in runs)
