"""Telling a rare jump in an assertion's errors from noise, and from a tail that only thins out slowly. Pure."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

from bot.fix.measure.samples import AssertionSeries, error_of, series_of
from bot.fix.tolerances.model import ToleranceName
from bot.trials.model import TrialRun
from collectors.signatures import as_a_jump

MAX_SPREAD = 30  # of the largest error over the median: rounding noise stays under about 20
JUMP = 10  # between neighbours among the sorted errors
BULK = 3  # times the median: where the largest of an array's many rounding errors nearly always lies
MIN_RUNS_FOR_JUMPS = 100
_MIN_FAR_RUNS = 3
_MAX_FAR_SHARE = 0.1  # of the runs
_TOP_OF_A_TAIL = 4  # runs


def is_spread_out(series: AssertionSeries, tolerance: ToleranceName) -> bool:
    is_bounded = max(series.errors(tolerance)) <= MAX_SPREAD * series.usual(tolerance)
    return not is_bounded  # so a NaN counts as spread out


def has_jump(series: AssertionSeries, tolerance: ToleranceName) -> bool:
    """Whether some errors lie far above the rest, with little or nothing between."""
    usual = series.usual(tolerance)
    if not usual:
        return max(series.errors(tolerance)) > 0
    sizes = sorted(max(error / usual, 1) for error in series.errors(tolerance))
    neighbours = list(pairwise(sizes))
    # The top few of a heavy tail lie far apart too, but not with all the rest ordinary.
    if any(high / low > JUMP * JUMP and low <= MAX_SPREAD for low, high in neighbours):
        return True
    if any(high / low > JUMP for low, high in neighbours[:-_TOP_OF_A_TAIL]):
        return True
    return stands_apart(series, tolerance)


def stands_apart(series: AssertionSeries, tolerance: ToleranceName) -> bool:
    """Whether a few runs are far above a tight bulk. Any tail, however heavy, has more runs near the bulk than far."""
    usual = series.usual(tolerance)
    # Only a failing run would set the tolerance: a large element may pass by rtol.
    if not any(error_of(sample.reading, tolerance) > JUMP * usual for sample in series.failures):
        return False
    errors = series.errors(tolerance)
    far = sum(error > JUMP * usual for error in errors)
    near = sum(error > BULK * usual for error in errors) - far
    return _MIN_FAR_RUNS <= far <= _MAX_FAR_SHARE * len(errors) and far > near


def with_jumps_marked(runs: Sequence[TrialRun]) -> Sequence[TrialRun]:
    """One test's runs, with each failure that is a jump saying so in its signature.

    Only the passing runs show that a failure is a jump, and the history keeps none of their errors.
    """
    if len(runs) < MIN_RUNS_FOR_JUMPS or not any(run.ended_by for run in runs):
        return runs
    sizes: dict[int, float] = {}
    for series in series_of(runs):
        sizes |= _jump_sizes(series)

    marked = []
    for run in runs:
        if run.failure and run.seed in sizes:
            signature = as_a_jump(run.failure.signature, sizes[run.seed])
            run = replace(run, failure=replace(run.failure, signature=signature))
        marked.append(run)
    return marked


def _jump_sizes(series: AssertionSeries) -> dict[int, float]:
    """For the seed of each failure that is a jump, how many times the usual error it had."""
    if not series.failures or not has_jump(series, "atol"):
        return {}
    # Where the values vary in scale, so do the absolute errors, but not the relative ones.
    is_relative_too = max(series.errors("rtol")) > JUMP * series.usual("rtol")
    usual = series.usual("atol")
    if not is_relative_too or not usual:
        return {}
    sizes = {sample.seed: sample.reading.max_abs / usual for sample in series.failures}
    return {seed: size for seed, size in sizes.items() if size > JUMP}
