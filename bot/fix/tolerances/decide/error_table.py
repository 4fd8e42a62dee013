"""The elements that the probe sampled at one assertion, as arrays with a row for each run. Pure.

Errors are counted in roundings. Some harmless tests have errors of many roundings, and the table allows for them:

- A result that was cast up, or is a Python float, has the roundings of the format that all its values fit.
- A difference of larger numbers has the roundings of those, as the grid of its values or the test's variables show.
- A sum of n terms, which the test holds in a variable, may be off by the root of n in roundings.
- A Monte Carlo check has errors of any size, since they are the scatter of a statistic. See `is_sampling`.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from bot.fix.measure.samples import AssertionSeries, Sample
from bot.fix.tolerances.decide.precision import (
    FEW_ROUNDINGS,
    HALF,
    MAX_DOUBLE_ROUNDINGS,
    MAX_ROUNDINGS,
    SINGLE,
    Numbers,
    Sizes,
    grid_step,
    narrow_format,
)
from bot.fix.tolerances.model import ToleranceName
from bot.probe.measuring.elements import unpack
from bot.trials.readings import AssertionSample

_FOLLOWS = 10  # times the error's scatter: a side that varies less from run to run does not follow the inputs
_FOLLOWS_CLOSELY = 100
_COARSEST_ROUNDING = 2.0**-7  # that of bfloat16
_MAX_CANCELLED = 1024  # roundings in a step of the grid: a coarser one is what a narrower format leaves behind
_EXACT = 8  # times the errors: a side that lies on a coarser grid, as whole numbers do, was never rounded
_MIN_SAMPLE = 30  # values
_STEADY = 0.15  # of the scatter of a sample's mean
_SHARED = 0.6  # of one side's scatter; that of the difference of two independent sides is larger than either's
_IN_PROPORTION = 0.9  # the cosine of the angle between the errors and the values
_BY_CHANCE = 4  # standard errors of a correlation
_SMALLEST = float(np.finfo(float).tiny)


@dataclass(frozen=True, kw_only=True)
class ErrorTable:
    """The two sides of one assertion.

    Column 0 is the peak: the element with the run's largest error. Each other column is one position in the result.
    """

    samples: tuple[Sample, ...]
    actual: Numbers
    desired: Numbers
    present: NDArray[np.bool_]  # False where a run's result had fewer elements
    tolerance: ToleranceName  # whether errors are absolute or relative
    total: int  # elements in a usual result
    dtype: str  # that the values were rounded to, which is narrower than their own if they were cast up
    eps: float

    @cached_property
    def differences(self) -> Numbers:
        return self.actual - self.desired

    @cached_property
    def sizes(self) -> Sizes:
        """The size of each expected value."""
        return np.abs(self.desired)

    @cached_property
    def errors(self) -> Numbers:
        """The differences in roundings, with their signs."""
        return self.differences / self.roundings

    @cached_property
    def peaks(self) -> Sizes:
        """The size of each run's largest error, in roundings."""
        return np.abs(self.errors[:, 0])

    @cached_property
    def centred(self) -> Numbers:
        """The errors, less the lean that is common to them all."""
        errors = self.differences if self.is_sampling else self.errors
        centred: Numbers = errors - self.mean_of(errors)
        return centred

    def mean_of(self, errors: Numbers) -> complex:
        """The mean of all errors but the peaks, which are no fair sample."""
        mean: complex = errors[:, 1:][self.present[:, 1:]].mean()
        return mean

    @cached_property
    def typical(self) -> float:
        """The size of a usual expected value. Where they are all 0, that of the inputs, and at least 1."""
        for sizes in (self.sizes[:, 1:], self.sizes):
            if sizes.any():
                return float(np.median(sizes[sizes > 0]))
        return max(self.input_scale, 1.0)

    @cached_property
    def input_scale(self) -> float:
        """The size of the largest numbers that the test's variables hold."""
        return max(sample.reading.input_scale for sample in self.samples)

    @cached_property
    def column_sizes(self) -> Sizes:
        """The usual size of each column's expected value."""
        sizes: Sizes = np.median(self.sizes, axis=0)
        return sizes

    @cached_property
    def roundings(self) -> Sizes:
        """The size of one rounding of each element."""
        if self.tolerance == "rtol":
            magnitudes = np.where(self.sizes > 0, self.sizes, self.typical)
        else:
            # A value near zero is mostly a difference of ordinary ones, and has their rounding.
            of_run = np.median(self.sizes[:, 1:], axis=1, keepdims=True)
            of_column = np.maximum(self.column_sizes, self.typical)
            magnitudes = np.maximum(np.maximum(self.sizes, of_run), of_column)
        return self.rounding_of(magnitudes)

    def rounding_of(self, magnitudes: Sizes) -> Sizes:
        return np.maximum(self.eps * magnitudes, max(self._cancellation, _SMALLEST))

    @cached_property
    def input_length(self) -> int:
        """The length of the longest array that the test's variables hold."""
        return max(sample.reading.input_length for sample in self.samples)

    @cached_property
    def growth(self) -> float:
        """The roundings that a long sum of the test's inputs, or a small difference of them, could come to."""
        return max(math.sqrt(self.input_length), 4 * self.input_scale / self.typical)

    @cached_property
    def explained(self) -> float:
        """The most roundings that a usual run's largest error may have."""
        if self.eps < SINGLE:
            return MAX_DOUBLE_ROUNDINGS
        return min(max(FEW_ROUNDINGS, self.growth), MAX_ROUNDINGS)

    @cached_property
    def passing_by_size(self) -> tuple[Sizes, Sizes]:
        """The sizes and absolute errors of the inexact elements of the runs that passed, from the smallest value up."""
        passed = np.array([[not sample.failed] for sample in self.samples])
        chosen = passed & (self.differences != 0)
        order = np.argsort(self.sizes[chosen])
        return self.sizes[chosen][order], np.abs(self.differences[chosen])[order]

    @cached_property
    def in_a_loop(self) -> bool:
        return any(sample.reading.calls > 1 for sample in self.samples)

    @cached_property
    def is_against_zero(self) -> bool:
        return not self.sizes.any()

    @cached_property
    def follows_inputs(self) -> bool:
        """Whether the two sides move together from run to run, by much more than they differ."""
        movement = min(_movement(self.actual).mean(), _movement(self.desired).mean())
        scatter = _movement(self.differences).mean()
        times: float = _FOLLOWS
        is_coarse = scatter > _COARSEST_ROUNDING * self.typical and self.eps <= SINGLE
        if is_coarse:
            # The mean of n samples follows a parameter that is drawn anew in each run, up to the root of n.
            times = min(max(_FOLLOWS, 3 * math.sqrt(self.input_length)), _FOLLOWS_CLOSELY)
        return bool(movement > times * scatter)

    @cached_property
    def is_sampling(self) -> bool:
        """Whether the errors are a statistic's scatter: too large for rounding, and all that the values vary by."""
        if self._is_a_score:
            return True
        if self.follows_inputs or not self._is_too_large_for_rounding:
            return False
        return not self._sides_share_their_data and not self._is_too_steady_for_a_statistic

    @property
    def _is_a_score(self) -> bool:
        """Whether it is a norm or a mean of errors that no format's rounding comes near, such as a model's loss."""
        if not self.samples[0].reading.is_summary or not self._is_too_large_for_rounding:
            return False
        if _movement(self.differences).mean() <= _COARSEST_ROUNDING * self.typical:
            return False
        # Errors that are in proportion to the values are those of a wrong factor.
        errors, values = self.differences[:, 1:], self.desired[:, 1:]
        return bool(abs(np.vdot(errors, values)) <= _IN_PROPORTION * np.linalg.norm(errors) * np.linalg.norm(values))

    @cached_property
    def _scatter(self) -> float:
        """How much the errors vary from run to run, in the column where they vary most."""
        return float(_movement(self.differences).max())

    @cached_property
    def _usual_largest_size(self) -> float:
        return float(np.median(self.sizes.max(axis=1)))

    @cached_property
    def _with_largest_sample(self) -> AssertionSample:
        """The reading of the run whose variables held the largest sample."""
        return max((sample.reading for sample in self.samples), key=lambda reading: reading.sample_size)

    @property
    def _is_too_large_for_rounding(self) -> bool:
        """Whether the errors scatter by more than a step through a narrower format would cause."""
        least = HALF / 2 if self.eps == SINGLE else MAX_ROUNDINGS * max(self.eps, SINGLE)
        scale = self._usual_largest_size or self.typical
        return self._scatter / scale > least

    @property
    def _expected_moves_with_sample(self) -> bool:
        """Whether the test holds its sample, and the expected value comes from the same draw as the result."""
        holds_sample = self._with_largest_sample.sample_size > 0
        return bool(holds_sample and self._scatter < _SHARED * _movement(self.desired).max())

    @property
    def _sides_share_their_data(self) -> bool:
        """Whether both sides are worked out from one sample. They should then agree exactly, however random it is."""
        # Sides that move by much more than they differ may follow a parameter that the sample was drawn with. Then
        # they still differ by about the scatter of that sample's mean.
        if self._expected_moves_with_sample:
            reading = self._with_largest_sample
            if self._scatter < _SHARED * reading.sample_spread / math.sqrt(reading.sample_size):
                return True

        # Sides that differ by about as much as they move are independent samples, unless they move together.
        actual = _movement(self.actual).mean()
        desired = _movement(self.desired).mean()
        difference = _movement(self.differences).mean()
        if not actual or not desired or difference < _SHARED * desired:
            return False
        correlation = (actual**2 + desired**2 - difference**2) / (2 * actual * desired)
        return bool(correlation > _BY_CHANCE / math.sqrt(len(self.samples)))

    @property
    def _is_too_steady_for_a_statistic(self) -> bool:
        """Whether the errors scatter far less than 1 / root n. An exact law with one term wrong is off by 1 / n."""
        reading = self._with_largest_sample
        if reading.sample_size < _MIN_SAMPLE:
            return False  # the test does not hold its sample
        if self._expected_moves_with_sample:
            return False  # `_sides_share_their_data` holds it to a stricter limit
        # The statistic may have the sample's unit, or another.
        unit = min(reading.sample_spread, self._usual_largest_size or 1.0)
        return self._scatter < _STEADY * unit / math.sqrt(reading.sample_size)

    @cached_property
    def _cancellation(self) -> float:
        """One rounding of the larger numbers that the values are the difference of, or 0."""
        if self.is_against_zero:
            share = 0.3  # a residual is nothing but a few steps of several grids
            max_step = math.inf
        else:
            share = 0.9
            # A formula that loses more digits than a long sum does is unstable, which is a bug.
            max_roundings = _MAX_CANCELLED if self.eps < SINGLE else MAX_ROUNDINGS
            max_step = max_roundings * self.eps * self.typical
        usual_error = float(np.median(np.abs(self.differences[:, 0])))
        max_step = min(max_step, _EXACT * usual_error)

        differing = self.differences != 0
        steps = [grid_step(side[differing], share) for side in (self.actual, self.desired)]
        return max((step for step in steps if step <= max_step), default=0.0)


def table_of(
    series: AssertionSeries, tolerance: ToleranceName, worst_call_by: ToleranceName | None = None
) -> ErrorTable | None:
    """The table of a series' fair samples, or None if they have no elements.

    Of a loop's calls it takes the one with the largest error, of the kind of `worst_call_by` or else `tolerance`.
    """
    samples = tuple(sample for sample in series.fair_samples if sample.reading.elements)
    if not samples:
        return None

    # The probe puts the largest absolute error before the largest relative one, among calls and among elements.
    call = 0 if (worst_call_by or tolerance) == "atol" else -1
    rows = [unpack(sample.reading.elements[call]) for sample in samples]
    peak = 0 if tolerance == "atol" else 1
    actual = _padded([[row.actual[peak], *row.actual[2:]] for row in rows])
    desired = _padded([[row.desired[peak], *row.desired[2:]] for row in rows])
    widths = np.array([[len(row.actual) - 1] for row in rows])
    present = np.arange(actual.shape[1]) < widths

    if not _movement(actual).any() and _movement(desired).any():
        actual, desired = desired, actual  # as in `assertAlmostEqual(0, residual)`
    if series.varying:
        actual, desired = _at_one_scale(actual, desired)
    dtype, eps = _coarsest_format(series, actual, desired)
    return ErrorTable(
        samples=samples,
        actual=actual,
        desired=desired,
        present=present,
        tolerance=tolerance,
        total=int(np.median([row.total for row in rows])),
        dtype=dtype,
        eps=eps,
    )


def _coarsest_format(series: AssertionSeries, actual: Numbers, desired: Numbers) -> tuple[str, float]:
    """The name and epsilon of the narrowest format that either side was rounded to."""
    dtype = series.first.dtype
    eps = series.first.eps
    largest_error = np.abs(actual - desired).max()
    input_bits = max(sample.reading.input_bits for sample in series.samples)
    for side in (actual, desired):
        narrow = narrow_format(side)
        if not narrow or narrow.eps <= eps:
            continue
        if grid_step(side) > _EXACT * largest_error:
            continue  # these values are exact, and only happen to fit
        if narrow.eps >= HALF and input_bits > narrow.bits:
            continue  # nobody gave it half precision to work on, so it has lost the rest on the way
        dtype = narrow.name
        eps = narrow.eps
    return dtype, eps


def _movement(values: Numbers) -> Sizes:
    """The standard deviation of each column over the runs, which is exactly 0 for one that never changes."""
    deviations: Sizes = (values[:, 1:] - values[0, 1:]).std(axis=0)
    return deviations


def _at_one_scale(actual: Numbers, desired: Numbers) -> tuple[Numbers, Numbers]:
    """Each run's values times a power of two, which changes none of their digits."""
    _, exponents = np.frexp(np.abs(desired).max(axis=1, keepdims=True))
    factors = np.ldexp(1.0, int(np.median(exponents)) - exponents)
    return actual * factors, desired * factors


def _padded(rows: list[list[complex]]) -> Numbers:
    width = max(map(len, rows))
    return np.array([row + [0.0] * (width - len(row)) for row in rows])
