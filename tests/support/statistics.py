"""Statistics whose true distribution is known, and the bounds that the probe would record of them."""

import numpy as np

from bot.fix.bounds.series import bound_series_of
from bot.trials.model import RunStatus, TrialRun
from bot.trials.readings import AssertionSite, BoundSample, StackFrame
from collectors.records import Failure

TEST = "test_a.py::test_a"


def bound(value, limit, is_upper, line=7, **facts):
    site = AssertionSite("bound", (StackFrame("test_a.py", line, "test_a", line, 20 * is_upper, 30),))
    failed = not (value < limit if is_upper else value > limit)
    facts = {"eps": 2.0**-52, "non_finite": not np.isfinite(value), "failures": int(failed)} | facts
    return BoundSample(site, value=float(value), limit=limit, is_upper=is_upper, is_strict=True, **facts)


def run_with(seed, *bounds):
    for reading in bounds:
        if reading.failures:
            return TrialRun(TEST, seed, RunStatus.FAILED, Failure(), bounds=bounds, ended_by=reading.site)
    return TrialRun(TEST, seed, RunStatus.PASSED, bounds=bounds)


def series_with(values, *, below=None, above=None, replayed=(), **facts):
    """The series of `assert above < value < below`, or of one half of it. The seeds count from 1."""
    limits = [(limit, is_upper) for limit, is_upper in ((above, False), (below, True)) if limit is not None]
    runs = []
    for seed, value in enumerate(values, 1):
        runs.append(run_with(seed, *(bound(value, limit, is_upper, **facts) for limit, is_upper in limits)))
    return bound_series_of(runs, replayed=frozenset(replayed))
