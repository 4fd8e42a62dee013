"""Turns the two sides of an asserted ordering into a reading of a bound, and merges the readings of one site.

The keys of such a reading are fields of `bot.trials.readings.BoundSample`, which says what each means.
"""

from __future__ import annotations

import math
import numbers
import sys
from typing import Any

from .measure import Reading, merge_locals
from .orderings import Ordering
from .to_numbers import as_array, as_list, is_tensor

_PLAIN_NUMBERS = (float, int)


def is_numeric(side: Any) -> bool:
    """Says whether `<` compares it by size. Lists, tuples, sets and texts have other orders."""
    side_type = type(side)  # a mock has every attribute, but its type has not
    if side_type in _PLAIN_NUMBERS or issubclass(side_type, numbers.Real) or is_tensor(side):
        return True
    return hasattr(side_type, "__array__") and hasattr(side_type, "shape")


def measure_bound(ordering: Ordering, value: Any, limit: Any) -> Reading | None:
    """Returns None if no elements were compared. Raises if they are not real numbers."""
    np = sys.modules.get("numpy")
    if np is None or (type(value) in _PLAIN_NUMBERS and type(limit) in _PLAIN_NUMBERS):
        reading = _nearest_in_lists(value, limit, ordering.is_upper)
    else:
        with np.errstate(all="ignore"):
            reading = _nearest_in_arrays(value, limit, ordering.is_upper, np)
    if reading:
        reading.update(is_upper=ordering.is_upper, is_strict=ordering.is_strict, calls=1, failures=0)
    return reading


def _nearest_in_lists(value: Any, limit: Any, is_upper: bool) -> Reading | None:
    values = as_list(value)
    limits = as_list(limit).numbers
    if not values.numbers or not limits:
        return None
    total = max(len(values.numbers), len(limits))
    pairs = zip(values.numbers * (total // len(values.numbers)), limits * (total // len(limits)))
    nearest_value, its_limit = min(pairs, key=lambda pair: _margin(pair[0], pair[1], is_upper))
    return {
        "value": float(nearest_value),
        "limit": float(its_limit),
        "dtype": values.dtype,
        "eps": values.eps,
        "total": total,
        "non_finite": not all(map(math.isfinite, values.numbers)),
        "limit_varies": len(set(limits)) > 1,
    }


def _nearest_in_arrays(value: Any, limit: Any, is_upper: bool, np: Any) -> Reading | None:
    value_side = as_array(value, np)
    limit_side = as_array(limit, np)
    values, limits = np.broadcast_arrays(value_side.numbers, limit_side.numbers)
    if "c" in (values.dtype.kind, limits.dtype.kind):
        raise TypeError("complex numbers have no order")
    for mask in (value_side.mask, limit_side.mask):
        if mask is not None:
            compared = ~np.broadcast_to(mask, values.shape)
            values = values[compared]
            limits = limits[compared]
    if not values.size:
        return None
    margins = limits - values if is_upper else values - limits
    nearest = int(margins.argmin())  # which is the first NaN, if there is one
    return {
        "value": float(values.flat[nearest]),
        "limit": float(limits.flat[nearest]),
        "dtype": value_side.dtype,
        "eps": value_side.eps,
        "total": values.size,
        "non_finite": not np.isfinite(values).all(),
        "limit_varies": bool(limit_side.numbers.size > 1 and limits.min() != limits.max()),
    }


def _margin(value: float, limit: float, is_upper: bool) -> float:
    """Returns how far the value is on the right side of its limit. A NaN is as far on the wrong side as can be."""
    margin = limit - value if is_upper else value - limit
    return -math.inf if math.isnan(margin) else margin


def adds_nothing(earlier: Reading, value: Any, limit: Any) -> bool:
    """Says quickly whether a call that passed would change nothing in the reading but its count of calls."""
    if not isinstance(value, _PLAIN_NUMBERS) or not isinstance(limit, _PLAIN_NUMBERS) or not math.isfinite(value):
        return False
    if limit != earlier["limit"] and not earlier["limit_varies"]:
        return False
    is_upper = earlier["is_upper"]
    return _margin(float(value), float(limit), is_upper) >= _margin(earlier["value"], earlier["limit"], is_upper)


def merge_bounds(earlier: Reading, later: Reading) -> Reading:
    """Returns one reading for two calls at one site. What has no rule of its own comes from the nearer call."""
    merged = dict(min(earlier, later, key=lambda call: _margin(call["value"], call["limit"], call["is_upper"])))
    for key in ("calls", "failures"):
        merged[key] = earlier[key] + later[key]
    merged["total"] = max(earlier["total"], later["total"])
    merged["non_finite"] = earlier["non_finite"] or later["non_finite"]
    merged["limit_varies"] = earlier["limit_varies"] or later["limit_varies"] or earlier["limit"] != later["limit"]
    merged.update(merge_locals(earlier, later))
    return merged
