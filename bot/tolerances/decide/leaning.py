"""Rounding errs up as often as down, and a bug mostly errs one way. This finds errors that lean. Pure."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from bot.tolerances.decide.error_table import ErrorTable
from bot.tolerances.decide.precision import STEADY_ROUNDINGS, Numbers

# The mean error may be this many times the scatter around it.
LEAN = 1.25
LEAN_OF_FIXED_INPUTS = 2.5  # the expected value has a rounding error of its own, and it is the same in each run
LEAN_OF_A_STATISTIC = 0.4

_LONG_SUM = 0.2  # times the square of the scatter: both grow with the number of terms
_BANDS = 12  # of values, from the lowest to the highest
_FEWEST = 20  # errors whose mean says anything
_FEWEST_ELEMENTS = 4  # whose mean in one run says anything
_CHANCE = 4.5  # standard errors that a mean may be off by
_FEWEST_LARGEST = 14  # runs: that so many have one sign is chance once in 8,000 times
_AGREEMENT = 0.9

Selection = NDArray[np.bool_]


@dataclass(frozen=True)
class Lean:
    which: str  # the errors that lean, in words
    mean: float  # the size of their mean, in the values' own units


def find_lean(table: ErrorTable) -> Lean | None:
    if table.is_sampling:
        return _lean_of_statistic(table)
    for errors in _directions(table):
        for which, chosen in _groups(table):
            if _leans(table, errors, chosen):
                return Lean(which, float(abs((errors * table.roundings)[chosen].mean())))
        if _leans_in_each_run(table, errors):
            means = (errors * table.roundings)[:, 1:].mean(axis=1)
            return Lean("The errors within a run", float(np.abs(means).mean()))
        if table.follows_inputs and (chosen_runs := _one_sided_tail(table, errors)) is not None:
            mean = abs((errors * table.roundings)[chosen_runs, 0].mean())
            return Lean(f"The errors of the {len(chosen_runs):,} worst runs", float(mean))
    return _lean_of_a_place(table) if table.follows_inputs else None


def _directions(table: ErrorTable) -> Iterator[Numbers]:
    """A stray term moves all values the same way. A wrong factor moves each away from zero, or around it."""
    yield table.errors
    outward = np.divide(table.desired, table.sizes, out=np.zeros_like(table.desired), where=table.sizes > 0)
    yield table.errors * outward.conj()


def _groups(table: ErrorTable) -> Iterator[tuple[str, Selection]]:
    """Sets of errors that a bug may be confined to."""
    columns = np.arange(table.errors.shape[1])
    spread = table.present & (columns > 0)
    yield "The errors", spread
    if not table.follows_inputs:
        return  # each place then has a steady error of its own, even in a correct result
    yield "The largest errors", table.present & (columns == 0)
    values = table.desired.real
    edges = np.quantile(values[spread], np.linspace(0, 1, _BANDS + 1))
    for low, high in pairwise(edges):
        yield f"The errors of values from {low:.3g} to {high:.3g}", spread & (low <= values) & (values <= high)


def _leans(table: ErrorTable, errors: Numbers, chosen: Selection) -> bool:
    runs = np.count_nonzero(chosen.any(axis=1))
    if runs < min(_FEWEST, len(table.samples)):
        return False
    return _is_beyond_scatter(table, errors[chosen])


def _is_beyond_scatter(table: ErrorTable, errors: Numbers) -> bool:
    mean, scatter = errors.mean(), float(errors.std())
    times = LEAN
    if not table.follows_inputs:
        times = max(LEAN, LEAN_OF_FIXED_INPUTS / math.sqrt(table.total))
    allowed = max(STEADY_ROUNDINGS, times * scatter)
    if _may_be_a_long_sum(table):
        allowed = max(allowed, _LONG_SUM * scatter**2)
    return bool(abs(mean) > allowed)


def _leans_in_each_run(table: ErrorTable, errors: Numbers) -> bool:
    """Whether all elements of a run share one error, which may go either way from run to run.

    So they do when each is divided by one sum. That sum's error is a few roundings, or more if it is long.
    """
    whole = errors[table.present.all(axis=1), 1:]
    if table.total < _FEWEST_ELEMENTS or not whole.size:
        return False
    shared, own = np.abs(whole.mean(axis=1)), whole.std(axis=1)
    allowed = max(STEADY_ROUNDINGS, table.growth / 2)
    return bool(np.median(shared) > max(allowed, LEAN * float(np.median(own))))


def _lean_of_a_place(table: ErrorTable) -> Lean | None:
    """Each place is held to its own rounding, or the noise of large ones would cover the bias of a small one."""
    for column in range(1, table.differences.shape[1]):
        rows = table.present[:, column]
        desired, differences = table.desired[rows, column], table.differences[rows, column]
        if desired.size < _FEWEST or (desired == desired[0]).all():
            continue
        rounding = table.rounding_of(np.median(np.abs(desired)))
        for errors in (differences, differences * np.sign(desired.real)):
            if _is_beyond_scatter(table, errors / rounding):
                return Lean("The errors of one element", float(abs(errors.mean())))
    return None


def _may_be_a_long_sum(table: ErrorTable) -> bool:
    """A running total of terms of one sign rounds the smallest of them away, and so comes out too near zero."""
    desired, differences = table.desired[table.present], table.differences[table.present]
    if np.iscomplexobj(differences):
        return False
    return bool((desired.min() > 0 and differences.mean() < 0) or (desired.max() < 0 and differences.mean() > 0))


def _one_sided_tail(table: ErrorTable, errors: Numbers) -> NDArray[np.intp] | None:
    """The worst runs, if their errors all point one way. A bug that only some runs meet hardly moves the mean."""
    # Whatever lean is common to all errors has been found harmless.
    peaks = errors[:, 0] - errors[:, 1:][table.present[:, 1:]].mean()
    is_largest_of_several = table.total > 1 or table.in_a_loop
    if is_largest_of_several and _may_be_a_long_sum(table) and _LONG_SUM * peaks.std() > LEAN:
        return None  # the largest of several errors that lean is nearly always on that side
    worst_first = np.argsort(-np.abs(peaks))
    count = _FEWEST_LARGEST
    while count <= len(peaks):
        worst = peaks[worst_first[:count]]
        if np.median(np.abs(worst)) <= STEADY_ROUNDINGS:
            break
        if abs(worst.sum()) > _AGREEMENT * np.abs(worst).sum():
            return worst_first[:count]
        count *= 2
    return None


def _lean_of_statistic(table: ErrorTable) -> Lean | None:
    for column in range(1, table.differences.shape[1]):
        errors = table.differences[table.present[:, column], column]
        allowed = max(LEAN_OF_A_STATISTIC, _CHANCE / math.sqrt(errors.size)) * errors.std()
        if errors.size >= _FEWEST and abs(errors.mean()) > allowed:
            return Lean("The errors", float(abs(errors.mean())))
    return None
