"""Works out the errors of a comparison, in float64. The keys are fields of `bot.trials.readings.AssertionSample`.

It is written twice: for numpy's arrays, and for lists, where the tests have no numpy or compare plain numbers. A test
holds the two to the same answers. A `rule` is the value of a `bot.trials.readings.ToleranceRule`.
"""

from __future__ import annotations

import cmath
import math
from typing import Any, NamedTuple

from .elements import pick_from_arrays, pick_from_pairs
from .to_numbers import Values


def errors_of_arrays(
    actual_values: Values, desired_values: Values, rtol: Any, atol: Any, rule: str, equal_nan: bool, np: Any
) -> dict[str, Any]:
    """Measures arrays. `rtol` and `atol` are arrays too. It runs for every assertion, so it loops only in numpy."""
    actual = actual_values.numbers
    desired = desired_values.numbers
    if actual.shape != desired.shape or rtol.ndim or atol.ndim:
        actual, desired, rtol, atol = np.broadcast_arrays(actual, desired, rtol, atol)
        rtol = rtol.ravel()
        atol = atol.ravel()
    if not actual.size:
        return {}
    shape = actual.shape
    actual = actual.ravel()
    desired = desired.ravel()

    error = abs(actual - desired)
    ignored = ~np.isfinite(error)
    unmatched = _unmatched_in_arrays(actual, desired, ignored, equal_nan, np)
    for mask in (actual_values.mask, desired_values.mask):
        if mask is not None:
            masked = np.broadcast_to(mask, shape).ravel()
            ignored = ignored | masked
            unmatched = unmatched & ~masked

    size = abs(desired)
    base = np.maximum(abs(actual), size) if rule == "symmetric" else size  # what rtol is a share of
    error[ignored] = size[ignored] = base[ignored] = 0
    share, needed_atol, needed_rtol = _apply_rule_to_arrays(error, base, rtol, atol, rule, np)
    relative_error = np.where(size > 0, error / size, 0)
    any_unmatched = bool(unmatched.any())
    worst = int(unmatched.argmax() if any_unmatched else share.argmax())
    return {
        "max_abs": float(error.max()),
        "max_rel": float(relative_error.max()),
        "scale": float(size.max()),
        "typical": _median_of_array(size[size > 0], np),
        "share": float(share.max()),
        "needed_atol": needed_atol,
        "needed_rtol": needed_rtol,
        "mismatched": int(np.count_nonzero((share > 1) | unmatched)),
        "total": actual.size,
        "non_finite": any_unmatched,
        "worst": _describe_element(worst, shape, actual[worst].item(), desired[worst].item()),
        "elements": [pick_from_arrays(actual, desired, error, relative_error, ignored)],
    }


def _unmatched_in_arrays(actual: Any, desired: Any, non_finite: Any, equal_nan: bool, np: Any) -> Any:
    """Marks each NaN or inf that the other side does not match."""
    if not non_finite.any():  # nearly always, and it saves five passes over the arrays
        return non_finite
    matching_nans = np.isnan(actual) & np.isnan(desired) & equal_nan
    return non_finite & (actual != desired) & ~matching_nans


def _apply_rule_to_arrays(error: Any, base: Any, rtol: Any, atol: Any, rule: str, np: Any) -> tuple[Any, float, float]:
    """Returns each element's share of its allowance, and the smallest atol and rtol that would let all of them pass."""
    relative_allowance = rtol * base
    if rule == "sum":
        allowance = atol + relative_allowance
        left_to_atol = error - relative_allowance
        left_to_rtol = error - atol
    else:
        # The larger of the two counts alone, so either must cover the whole of an error that the other does not.
        allowance = np.maximum(atol, relative_allowance)
        left_to_atol = np.where(error > relative_allowance, error, 0)
        left_to_rtol = np.where(error > atol, error, 0)
    share = np.where(error > 0, error / allowance, 0)
    needed_atol = max(float(left_to_atol.max()), 0.0)
    needed_rtol = float(np.where(left_to_rtol > 0, left_to_rtol / base, 0).max())
    return share, needed_atol, needed_rtol


def _median_of_array(values: Any, np: Any) -> float:
    if not values.size:
        return 0.0
    middle = values.size // 2
    return float(np.partition(values, middle)[middle])


class _PairErrors(NamedTuple):
    """The errors of one element."""

    unmatched: bool = False  # a NaN or inf that the other side does not match
    share: float = 0.0
    error: float = 0.0
    relative_error: float = 0.0
    size: float = 0.0
    needed_atol: float = 0.0
    needed_rtol: float = 0.0


def errors_of_lists(
    actual: Values, desired: Values, rtol: float, atol: float, rule: str, equal_nan: bool
) -> dict[str, Any]:
    """Measures flat lists. The shorter is repeated, as a scalar is against an array."""
    if not actual.numbers or not desired.numbers:
        return {}
    count = max(len(actual.numbers), len(desired.numbers))
    pairs = list(zip(_repeated(actual.numbers, count), _repeated(desired.numbers, count)))
    rows = [_errors_of_pair(*pair, rtol, atol, rule, equal_nan) for pair in pairs]
    largest = _PairErrors._make(map(max, zip(*rows)))  # the maximum of each field, in one pass
    nonzero_sizes = sorted(row.size for row in rows if row.size)
    worst = max(range(count), key=lambda position: (rows[position].unmatched, rows[position].share))
    shape = max(actual.shape, desired.shape, key=len)
    elements = pick_from_pairs(
        [_finite_or_zeros(*pair) for pair in pairs], [row.error for row in rows], [row.relative_error for row in rows]
    )
    return {
        "max_abs": largest.error,
        "max_rel": largest.relative_error,
        "scale": largest.size,
        "typical": nonzero_sizes[len(nonzero_sizes) // 2] if nonzero_sizes else 0.0,
        "share": largest.share,
        "needed_atol": largest.needed_atol,
        "needed_rtol": largest.needed_rtol,
        "mismatched": sum(row.unmatched or row.share > 1 for row in rows),
        "total": count,
        "non_finite": bool(largest.unmatched),
        "worst": _describe_element(worst, shape, *pairs[worst]),
        "elements": [elements],
    }


def _repeated(numbers: list[complex], count: int) -> list[complex]:
    return numbers * (count // len(numbers))


def _finite_or_zeros(actual: complex, desired: complex) -> tuple[complex, complex]:
    if cmath.isfinite(actual - desired):
        return actual, desired
    return type(actual)(0), type(desired)(0)


def _errors_of_pair(
    actual: complex, desired: complex, rtol: float, atol: float, rule: str, equal_nan: bool
) -> _PairErrors:
    if not cmath.isfinite(actual - desired):
        matching_nans = equal_nan and cmath.isnan(actual) and cmath.isnan(desired)
        return _PairErrors(unmatched=actual != desired and not matching_nans)
    error = abs(actual - desired)
    size = abs(desired)
    base = max(abs(actual), size) if rule == "symmetric" else size
    relative_allowance = rtol * base
    if rule == "sum":
        allowance = atol + relative_allowance
        left_to_atol = max(error - relative_allowance, 0.0)
        left_to_rtol = max(error - atol, 0.0)
    else:
        allowance = max(atol, relative_allowance)
        left_to_atol = error if error > relative_allowance else 0.0
        left_to_rtol = error if error > atol else 0.0
    return _PairErrors(
        share=_ratio(error, allowance),
        error=error,
        relative_error=error / size if size else 0.0,
        size=size,
        needed_atol=left_to_atol,
        needed_rtol=_ratio(left_to_rtol, base),
    )


def _ratio(part: float, whole: float) -> float:
    if not part:
        return 0.0
    if not whole:
        return math.inf
    return part / whole


def _describe_element(position: int, shape: tuple[int, ...], actual: complex, desired: complex) -> list[Any]:
    """Returns the fields of a `bot.trials.readings.Element`, for this position of the flattened values."""
    index: list[int] = []
    for length in reversed(shape):
        position, along_axis = divmod(position, length)
        index.insert(0, along_axis)
    difference = actual - desired
    if abs(difference.imag) > abs(difference.real) or math.isnan(difference.imag):
        return [index, actual.imag, desired.imag]
    return [index, actual.real, desired.real]
