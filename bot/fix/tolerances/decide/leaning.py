"""Rounding errs up as often as down, and a bug mostly errs one way. This finds errors that lean. Pure.

Errors lean if their mean is more than a few steady roundings, and large beside their scatter.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from bot.fix.tolerances.decide.error_table import ErrorTable
from bot.fix.tolerances.decide.precision import STEADY_ROUNDINGS, Numbers

# The mean error may be this many times the scatter around it.
LEAN = 1.25
LEAN_OF_FIXED_INPUTS = 2.5  # the expected value has a rounding error of its own, and it is the same in each run
LEAN_OF_A_STATISTIC = 0.4

_LONG_SUM = 0.2  # times the square of the scatter: both grow with the number of terms
_BANDS = 12  # of values, from the lowest to the highest
_MIN_ERRORS = 20  # errors whose mean says anything
_MIN_ELEMENTS = 4  # whose mean in one run says anything
_CHANCE = 4.5  # standard errors that a mean may be off by
_MIN_WORST_RUNS = 14  # runs: that so many have one sign is chance once in 8,000 times
_AGREEMENT = 0.9  # of the worst runs' errors, by size, point one way

Selection = NDArray[np.bool_]


@dataclass(frozen=True)
class Lean:
    which: str  # the errors that lean, in words
    mean: float  # the size of their mean, in the values' own units


def find_lean(table: ErrorTable) -> Lean | None:
    if table.is_sampling:
        return _lean_of_statistic(table)
    for errors in _directions(table):
        lean = _lean_of_a_group(table, errors) or _lean_within_runs(table, errors) or _lean_of_worst_runs(table, errors)
        if lean:
            return lean
    return _lean_of_an_element(table)


def _directions(table: ErrorTable) -> Iterator[Numbers]:
    """The errors as they are, which shows a stray term, and as seen from zero, which shows a wrong factor or phase."""
    yield table.errors
    outward = np.divide(table.desired, table.sizes, out=np.zeros_like(table.desired), where=table.sizes > 0)
    yield table.errors * outward.conj()


def _groups(table: ErrorTable) -> Iterator[tuple[str, Selection]]:
    """Sets of errors that a bug may be confined to."""
    columns = np.arange(table.errors.shape[1])
    sampled = table.present & (columns > 0)
    yield "The errors", sampled
    if not table.follows_inputs:
        return  # each element then has a steady error of its own, even in a correct result
    yield "The largest errors", table.present & (columns == 0)
    values = table.desired.real
    edges = np.quantile(values[sampled], np.linspace(0, 1, _BANDS + 1))
    for low, high in pairwise(edges):
        yield f"The errors of values from {low:.3g} to {high:.3g}", sampled & (low <= values) & (values <= high)


def _lean_of_a_group(table: ErrorTable, errors: Numbers) -> Lean | None:
    for which, chosen in _groups(table):
        runs = np.count_nonzero(chosen.any(axis=1))
        if runs < min(_MIN_ERRORS, len(table.samples)):
            continue
        if _is_beyond_scatter(table, errors[chosen]):
            mean = (errors * table.roundings)[chosen].mean()
            return Lean(which, float(abs(mean)))
    return None


def _is_beyond_scatter(table: ErrorTable, errors: Numbers) -> bool:
    """Whether the mean of some errors, in roundings, is more than noise could make it."""
    scatter = float(errors.std())
    times = LEAN
    if not table.follows_inputs:
        times = max(LEAN, LEAN_OF_FIXED_INPUTS / math.sqrt(table.total))
    allowed = max(STEADY_ROUNDINGS, times * scatter)
    if _may_be_a_long_sum(table):
        allowed = max(allowed, _LONG_SUM * scatter**2)
    return bool(abs(errors.mean()) > allowed)


def _lean_within_runs(table: ErrorTable, errors: Numbers) -> Lean | None:
    """Finds an error that all elements of a run share, though it may go either way from run to run.

    Elements that are each divided by one sum do share its error. That is a few roundings, or more if the sum is long.
    """
    of_whole_runs = errors[table.present.all(axis=1), 1:]
    if table.total < _MIN_ELEMENTS or not of_whole_runs.size:
        return None
    shared = float(np.median(np.abs(of_whole_runs.mean(axis=1))))
    own = float(np.median(of_whole_runs.std(axis=1)))
    if shared > max(STEADY_ROUNDINGS, table.growth / 2, LEAN * own):
        means = (errors * table.roundings)[:, 1:].mean(axis=1)
        return Lean("The errors within a run", float(np.abs(means).mean()))
    return None


def _lean_of_worst_runs(table: ErrorTable, errors: Numbers) -> Lean | None:
    """Finds worst runs whose errors all point one way. A bug that only some runs meet hardly moves the mean."""
    if not table.follows_inputs:
        return None
    # Whatever lean is common to all errors has been found harmless.
    peaks = errors[:, 0] - table.mean_of(errors)
    is_largest_of_several = table.total > 1 or table.in_a_loop
    if is_largest_of_several and _may_be_a_long_sum(table) and _LONG_SUM * peaks.std() > LEAN:
        return None  # the largest of several errors that lean is nearly always on that side

    worst_first = np.argsort(-np.abs(peaks))
    count = _MIN_WORST_RUNS
    while count <= len(peaks):
        worst_runs = worst_first[:count]
        worst = peaks[worst_runs]
        if np.median(np.abs(worst)) <= STEADY_ROUNDINGS:
            break
        if abs(worst.sum()) > _AGREEMENT * np.abs(worst).sum():
            mean = (errors * table.roundings)[worst_runs, 0].mean()
            return Lean(f"The errors of the {count:,} worst runs", float(abs(mean)))
        count *= 2
    return None


def _lean_of_an_element(table: ErrorTable) -> Lean | None:
    """Holds each element to its own rounding, or the noise of large ones would cover the bias of a small one."""
    if not table.follows_inputs:
        return None
    for column in range(1, table.differences.shape[1]):
        rows = table.present[:, column]
        desired = table.desired[rows, column]
        if desired.size < _MIN_ERRORS or (desired == desired[0]).all():
            continue
        differences = table.differences[rows, column]
        rounding = table.rounding_of(np.median(np.abs(desired)))
        for errors in (differences, differences * np.sign(desired.real)):
            if _is_beyond_scatter(table, errors / rounding):
                return Lean("The errors of one element", float(abs(errors.mean())))
    return None


def _may_be_a_long_sum(table: ErrorTable) -> bool:
    """Whether the results have one sign and come out too near zero, as when a running total rounds small terms away."""
    desired = table.desired[table.present]
    differences = table.differences[table.present]
    if np.iscomplexobj(differences):
        return False
    if desired.min() > 0:
        return bool(differences.mean() < 0)
    if desired.max() < 0:
        return bool(differences.mean() > 0)
    return False


def _lean_of_statistic(table: ErrorTable) -> Lean | None:
    # An absolute tolerance is set by the element that scatters most. The lean of a far steadier one, such as the
    # smallest of some sorted draws, neither fails the test nor was ever caught by it.
    widest = float(table.differences[:, 1:].std(axis=0).max()) if table.tolerance == "atol" else 0.0
    for column in range(1, table.differences.shape[1]):
        errors = table.differences[table.present[:, column], column]
        if errors.size < _MIN_ERRORS:
            continue
        times = max(LEAN_OF_A_STATISTIC, _CHANCE / math.sqrt(errors.size))
        if abs(errors.mean()) > times * max(errors.std(), widest):
            return Lean("The errors", float(abs(errors.mean())))
    return None
