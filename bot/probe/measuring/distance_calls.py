"""Presents a distance that is held to a limit as a call of an approximate assertion, whose atol is that limit.

The reading keeps the elements of both arrays, which tell rounding from a bug. Its sizes are in the limit's own unit:
for `norm(a - b) / norm(b) < limit`, `max_abs` is that ratio, and `scale` is 1. So all that is decided about an atol
holds for the limit.
"""

from __future__ import annotations

import functools
import math
import numbers
import sys
from contextlib import nullcontext
from typing import Any, Callable, NamedTuple

from .bounds import is_numeric
from .calls import AssertionCall, Span
from .families import DISTANCE
from .faults import changed_copy, with_one_zeroed
from .measure import Reading
from .to_numbers import as_array, as_list

_SMALL_SCALING = 0.01


class WatchedDistance(NamedTuple):
    """What instrumented source says of one distance."""

    span: Span  # of the whole comparison
    is_largest_error: bool
    formula: Callable[..., Any]  # takes the operands by name


def distance_call(
    distance: WatchedDistance, operands: dict[str, Any], value: Any, limit: Any, is_strict: bool
) -> AssertionCall | None:
    """Returns None if the two sides have no errors to look at. The comparison is then only a bound."""
    sides = [_first_item(operands.get(name)) for name in ("actual", "desired")]
    if not all(is_numeric(side) or isinstance(side, complex) for side in sides):
        return None
    if not distance.is_largest_error and all(map(_is_integer, sides)):
        return None  # a statistic of counts or of labels

    def check(actual: Any, **_: Any) -> Any:
        other_value = distance.formula(**{**operands, "actual": actual})
        return other_value < limit if is_strict else other_value <= limit

    keywords = {"actual": operands["actual"], "desired": operands["desired"], "limit": limit}
    if distance.is_largest_error:
        return AssertionCall(DISTANCE, check, (), keywords, distance.span)
    keywords["limit"] = _allowance_like(operands, value)
    restate = functools.partial(_restate, distance, operands, value, limit)
    return AssertionCall(DISTANCE, check, (), keywords, distance.span, restate)


def _first_item(side: Any) -> Any:
    while type(side) in (list, tuple) and side:
        side = side[0]
    return side


def _is_integer(side: Any) -> bool:
    return isinstance(side, numbers.Integral) or "int" in str(getattr(side, "dtype", ""))


def _allowance_like(operands: dict[str, Any], value: Any) -> Any:
    """Returns an allowance under which the worst element is the one that the distance itself finds worst."""
    shape = getattr(value, "shape", None)
    if shape and shape == getattr(operands["actual"], "shape", None) and "scale2" in operands:
        return abs(operands["scale2"])
    return 1.0


def _restate(
    distance: WatchedDistance, operands: dict[str, Any], value: Any, limit: Any, reading: Reading, passed: bool
) -> None:
    """Puts the sizes of a reading into the limit's unit."""
    np = sys.modules.get("numpy")
    with np.errstate(all="ignore") if np else nullcontext():
        size = _largest(value)
        atol = _largest(limit)
        if not math.isfinite(size):  # as after a division by 0
            reading["non_finite"] = not passed
            size = 0.0
        share = _share(value, limit, size, atol)
        reading.update(atol=atol, max_abs=size, needed_atol=size, share=share, mismatched=int(not passed))
        reading["is_summary"] = reading["total"] > 1 and not getattr(value, "shape", None)
        reading.update(_sizes_of_faults(distance, operands, reading["typical"]))


def _share(value: Any, limit: Any, size: float, atol: float) -> float:
    if not size:
        return 0.0
    if not atol:
        return math.inf
    return _largest(value / limit) if getattr(limit, "shape", None) else size / atol


def _sizes_of_faults(distance: WatchedDistance, operands: dict[str, Any], typical: float) -> Reading:
    """Returns `scale` and `typical`: the distance of a result that is all too large, and of one with a zero in it."""
    if not typical:
        return {}  # all is expected to be 0

    def distance_of(wrong_result: Any) -> float:
        size = _largest(distance.formula(**{**operands, "actual": wrong_result}))
        return size if math.isfinite(size) else 0.0

    actual = operands["actual"]
    exact = operands["desired"]
    if hasattr(actual, "shape"):
        exact = exact + 0 * actual  # a number may stand for a whole array
    scaled = changed_copy(exact, lambda values: values * (1 + _SMALL_SCALING))
    return {"scale": distance_of(scaled) / _SMALL_SCALING, "typical": distance_of(with_one_zeroed(actual, typical))}


def _largest(value: Any) -> float:
    np = sys.modules.get("numpy")
    if np:
        return float(as_array(value, np).numbers.max())
    return float(max(as_list(value).numbers))
