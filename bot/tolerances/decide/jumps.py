"""Telling a rare jump in an assertion's errors from noise, and from a tail that only thins out slowly. Pure."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

from bot.tolerances.measure.samples import AssertionSeries, error_of, series_of
from bot.tolerances.model import Knob
from bot.trials.model import TrialRun
from collectors.signatures import as_a_jump

SPREAD_LIMIT = 30  # of the largest error over the median: rounding noise stays under about 20
JUMP = 10  # between neighbours among the sorted errors
BULK = 3  # times the median: where the largest of an array's many rounding errors nearly always lies
RARE = 0.1  # of the runs
ENOUGH_RUNS = 100
_FEW = 3


def is_spread_out(series: AssertionSeries, knob: Knob) -> bool:
    return not max(series.errors(knob)) <= SPREAD_LIMIT * series.usual(knob)


def jumps(series: AssertionSeries, knob: Knob) -> bool:
    usual = series.usual(knob)
    if not usual:
        return max(series.errors(knob)) > 0
    sizes = sorted(max(error / usual, 1) for error in series.errors(knob))
    steps = [high / low for low, high in pairwise(sizes)]
    # The top few of a heavy tail lie far apart too, but not with all the rest ordinary.
    alone = any(step > JUMP * JUMP and low <= SPREAD_LIMIT for step, low in zip(steps, sizes, strict=False))
    return alone or any(step > JUMP for step in steps[:-4]) or stands_apart(series, knob)


def stands_apart(series: AssertionSeries, knob: Knob) -> bool:
    """A few runs are far above a tight bulk. Any tail, however heavy, has more runs near the bulk than far from it."""
    usual, errors = series.usual(knob), series.errors(knob)
    far = sum(error > JUMP * usual for error in errors)
    near = sum(error > BULK * usual for error in errors) - far
    # Only a failing one would set the tolerance: a large element may pass by rtol.
    fails = any(error_of(sample.reading, knob) > JUMP * usual for sample in series.failures)
    return fails and _FEW <= far <= RARE * len(errors) and far > near


def with_jumps_marked(runs: Sequence[TrialRun]) -> Sequence[TrialRun]:
    """One test's runs. Only the passing ones show that a failure is a jump, and the history keeps none of those."""
    if len(runs) < ENOUGH_RUNS or not any(run.ended_by for run in runs):
        return runs
    times: dict[int, float] = {}
    for series in series_of(runs):
        # Where the values vary in scale, so do the absolute errors, but not the relative ones.
        if series.failures and jumps(series, "atol") and _is_wide(series, "rtol") and (usual := series.usual("atol")):
            sizes = {sample.seed: sample.reading.max_abs / usual for sample in series.failures}
            times |= {seed: size for seed, size in sizes.items() if size > JUMP}
    return [
        replace(run, failure=replace(run.failure, signature=as_a_jump(run.failure.signature, times[run.seed])))
        if run.failure and run.seed in times
        else run
        for run in runs
    ]


def _is_wide(series: AssertionSeries, knob: Knob) -> bool:
    return max(series.errors(knob)) > JUMP * series.usual(knob)
