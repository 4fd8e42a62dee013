"""Errors that are too large beside the others: those of a few runs, of a few elements, or of one. Pure."""

import math
from statistics import NormalDist

import numpy as np

from bot.fix.tolerances.decide.error_table import ErrorTable
from bot.fix.tolerances.decide.precision import STEADY_ROUNDINGS, Sizes
from bot.probe.measuring.elements import unpack
from bot.trials.readings import AssertionSample

TAIL_SLACK = 1.15  # times what an exponential tail would reach
CONFINED = 2.5  # times the largest error that the other elements would lead one to expect
BEYOND_PEERS = 5  # times the largest error of values of that size

_CHANCE = 3.5  # standard deviations that a count of runs may be off by
_RANGE_WIDTH = 1.5  # the ratio of its two ends
_VALLEY_DEPTH = 1.5  # times as many runs lie in some range on each side of it
_STEPS_MERGE = 3  # roundings: smaller errors are a few distinct values
_MIN_OUTLIER = 2  # roundings
_BELL = 2  # the 90th percentile of errors over their median: 2.4 for a bell curve, and 1.8 for an even spread
_WORST_OF_SEVERAL = 1.25  # the same ratio, where each error is the worst of a loop
_SMALL_RESULT = 8  # elements
_MIN_ERRORS_FOR_A_SHAPE = 200
_PEERS = 200  # values of about the same size


def scores(table: ErrorTable) -> Sizes:
    """Each run's largest error, on a scale that all the runs share."""
    return np.abs(table.centred[:, 0])


def _ordered_scores(table: ErrorTable) -> Sizes:
    """The scores from the lowest up."""
    # A run in which both sides are 0, as behind a ReLU, had nothing to round.
    is_empty = (table.actual[:, 0] == 0) & (table.sizes[:, 0] == 0)
    if table.is_against_zero or table.total > 1 or is_empty.all():
        return np.sort(scores(table))
    return np.sort(scores(table)[~is_empty])


def runs_beyond_tail(table: ErrorTable) -> int:
    """How many of the worst runs are worse than the ordinary ones can account for.

    Rounding errors thin out at least as fast as an exponential distribution. So one is laid through the ordinary runs.
    """
    ordered = _ordered_scores(table)[::-1]
    middle, high = np.quantile(ordered, [0.5, 0.9])
    floor = 0
    if not table.is_sampling:
        # Errors of a rounding or less come in whole steps, so two quantiles can be equal, or both be 0.
        high = max(high, middle + 0.4)
        floor = _MIN_OUTLIER
    slope = (high - middle) / math.log(0.5 / 0.1)

    beyond = 0
    worst_twentieth = len(ordered) // 20
    for count in range(1, worst_twentieth + 1):
        reach = high + slope * math.log(0.1 * len(ordered) / _least_expected(count))
        if ordered[count - 1] > max(TAIL_SLACK * reach, floor):
            beyond = count
    return beyond


def _least_expected(count: int) -> float:
    """The smallest expected number of runs at which chance could still bring `count` of them."""
    # Wilson and Hilferty's form of a Poisson bound. For one run it is too near 0 to be of use.
    return max(count * (1 - 1 / (9 * count) - _CHANCE / (3 * math.sqrt(count))) ** 3, 0.002)


def runs_in_cluster(table: ErrorTable) -> int:
    """How many runs lie above a range of errors that few runs have. They may be too many to count as a tail."""
    ordered = _ordered_scores(table)
    # The lowest errors come in whole steps, with nothing between them.
    floor = np.median(ordered) if table.is_sampling else _STEPS_MERGE

    # Each distinct score starts a range.
    starts = np.unique(ordered[ordered > 0])
    ends = np.searchsorted(ordered, starts * _RANGE_WIDTH, side="right")
    # Of the range from each start: the runs in it, and those in it but for the start itself.
    full = ends - np.searchsorted(ordered, starts, side="left")
    inside = ends - np.searchsorted(ordered, starts, side="right")
    fullest_below = np.maximum.accumulate(full)
    fullest_above = np.maximum.accumulate(full[::-1])[::-1]

    for index, start in enumerate(starts[:-1]):
        crowd = min(fullest_below[index], fullest_above[index + 1])
        is_valley = crowd > _VALLEY_DEPTH * inside[index] + _CHANCE * math.sqrt(crowd + inside[index])
        next_above = ordered[min(ends[index], len(ordered) - 1)]
        if is_valley and next_above > floor:
            return int(np.count_nonzero(ordered > start))
    return 0


def is_confined(table: ErrorTable) -> bool:
    """Whether the largest error, in run after run, is more than the errors of the usual element could reach."""
    if table.total < 2:
        return False
    squares = np.abs(table.errors[:, 1:]) ** 2
    levels = np.sqrt(squares.sum(axis=0) / table.present[:, 1:].sum(axis=0))
    # An element that is always exact, as in the empty half of a triangular matrix, says nothing of the noise.
    inexact = levels[levels > 0]
    if inexact.size >= 2:
        usual = float(np.quantile(inexact, 0.4, method="lower"))
    elif table.total > levels.size:
        return False  # a sparse result: too few of its other elements were seen
    else:
        usual = 0.0
    # The median of the largest of so many errors from a bell curve.
    expected = usual * NormalDist().inv_cdf((1 + 0.5 ** (1 / table.total)) / 2)
    return bool(np.median(table.peaks) > max(CONFINED * expected, STEADY_ROUNDINGS))


def is_flat(table: ErrorTable) -> bool:
    """Whether large errors are all of much the same size. Many roundings add up to a bell curve."""
    present = table.present[:, 1:]
    if table.is_sampling or present.sum() < _MIN_ERRORS_FOR_A_SHAPE:
        return False
    if np.median(np.abs(table.centred[:, 1:][present])) <= STEADY_ROUNDINGS:
        return False
    # Of a loop only the worst call is kept, and the worst of several scalars is seldom near 0.
    is_worst_of_several = table.in_a_loop and table.total < _SMALL_RESULT
    min_ratio = _WORST_OF_SEVERAL if is_worst_of_several else _BELL
    for errors in (table.errors[:, 1:].real, table.differences[:, 1:].real):
        deviations = np.abs(errors - errors.mean(axis=0))[present]
        middle, high = np.quantile(deviations, [0.5, 0.9])
        if high < min_ratio * middle:
            return True
    return False


def allowed_at_size(table: ErrorTable, size: float) -> float:
    """The largest absolute error that a value of this size may have, going by the passing runs.

    Where values span decades, a small one can be badly wrong and still be less off than a large one's rounding.
    """
    sizes, errors = table.passing_by_size
    if sizes.size < _PEERS or not size:
        return math.inf
    # Half of the peers are larger, or more where there are few smaller ones.
    first = max(int(np.searchsorted(sizes, size)) - _PEERS // 2, 0)
    peers = slice(first, first + _PEERS)
    largest_error = float(errors[peers].max())
    largest_peer = float(sizes[peers].max())
    if 0 < largest_peer < size:
        largest_error *= size / largest_peer  # it is larger than all its peers, and its error may be so too
    return BEYOND_PEERS * max(largest_error, table.eps * size)


def is_beyond_peers(table: ErrorTable, reading: AssertionSample) -> bool:
    """Whether the element that failed is much further off than other values of its size."""
    if not reading.worst or table.is_sampling:
        return False
    if np.iscomplexobj(table.desired):
        # `worst` has only one part of a complex number, so the element with the largest relative error stands in.
        elements = unpack(reading.elements[-1])
        actual, desired = elements.actual[1], elements.desired[1]
    else:
        actual, desired = reading.worst.actual, reading.worst.desired
    return abs(actual - desired) > allowed_at_size(table, abs(desired))
