"""How near a comparison came to failing. The keys of a reading are the fields of `bot.trials.model.AssertionSample`."""

from __future__ import annotations

import cmath
import math
import sys
from typing import Any

from .elements import pick_from_arrays, pick_from_pairs
from .families import Comparison
from .to_numbers import Values, as_array, as_list

_PLAIN = (float, int, complex)
_LARGEST = ("max_abs", "max_rel", "scale", "typical", "share", "needed_atol", "needed_rtol", "mismatched", "total")
_SEVERAL = 4  # elements
_EITHER = ("shape_mismatch", "non_finite", "unexplained")


def measure(comparison: Comparison, rule: str, passed: bool) -> dict[str, Any] | None:
    """None for what is not numbers."""
    np = sys.modules.get("numpy")
    try:
        if np is None or all(type(part) in _PLAIN for part in comparison[:4]):
            return _measure(comparison, rule, passed, None)
        with np.errstate(all="ignore"):
            return _measure(comparison, rule, passed, np)
    except (TypeError, ValueError, RuntimeError, OverflowError):
        return None


def _measure(comparison: Comparison, rule: str, passed: bool, np: Any) -> dict[str, Any]:
    actual, desired, rtol, atol = (as_array(part, np) if np else as_list(part) for part in comparison[:4])
    coarser = actual if actual.eps >= desired.eps else desired
    reading: dict[str, Any] = {
        "dtype": coarser.dtype,
        "rtol": float(rtol.numbers.max() if np else max(rtol.numbers)),
        "atol": float(atol.numbers.max() if np else max(atol.numbers)),
        "eps": coarser.eps,
        "integers": not coarser.eps,
        "calls": 1,
        "failures": 0,
        "worst": None,
        "elements": [],
        **dict.fromkeys(_LARGEST, 0),
        **dict.fromkeys(_EITHER, False),
    }
    if not _shapes_fit(actual.shape, desired.shape, comparison.broadcasts or passed):
        reading["shape_mismatch"] = not passed
    elif np:
        reading.update(_of_arrays(actual, desired, rtol.numbers, atol.numbers, rule, comparison.equal_nan, np))
    else:
        reading.update(_of_lists(actual, desired, reading["rtol"], reading["atol"], rule, comparison.equal_nan))
    reading["non_finite"] &= not passed
    return reading


def _shapes_fit(one: tuple[int, ...], other: tuple[int, ...], broadcasts: bool) -> bool:
    if one == other or () in (one, other):
        return True
    return broadcasts and all(a == b or 1 in (a, b) for a, b in zip(reversed(one), reversed(other)))


def _of_arrays(
    actual: Values, desired: Values, rtol: Any, atol: Any, rule: str, equal_nan: bool, np: Any
) -> dict[str, Any]:
    a, d = actual.numbers, desired.numbers
    if a.shape != d.shape or rtol.ndim or atol.ndim:
        a, d, rtol, atol = np.broadcast_arrays(a, d, rtol, atol)
        rtol, atol = rtol.ravel(), atol.ravel()
    shape, a, d = a.shape, a.ravel(), d.ravel()
    if not a.size:
        return {}
    error, size = abs(a - d), abs(d)
    ignored = ~np.isfinite(error)
    unmatched = ignored & (a != d) & ~(np.isnan(a) & np.isnan(d) & equal_nan) if ignored.any() else ignored
    for mask in (actual.mask, desired.mask):
        if mask is not None:
            hidden = np.broadcast_to(mask, shape).ravel()
            ignored, unmatched = ignored | hidden, unmatched & ~hidden
    base = np.maximum(abs(a), size) if rule == "symmetric" else size
    error[ignored] = size[ignored] = base[ignored] = 0
    relative = rtol * base
    share = np.where(error > 0, error / (atol + relative if rule == "sum" else np.maximum(atol, relative)), 0)
    if rule == "sum":
        needed_atol, beyond_atol = (error - relative).max(), error - atol
    else:
        needed_atol, beyond_atol = np.where(error > relative, error, 0).max(), np.where(error > atol, error, 0)
    nonzero = size[size > 0]
    relative_error = np.where(size > 0, error / size, 0)
    worst = int(unmatched.argmax() if unmatched.any() else share.argmax())
    return {
        "max_abs": float(error.max()),
        "max_rel": float(relative_error.max()),
        "scale": float(size.max()),
        "typical": float(np.partition(nonzero, nonzero.size // 2)[nonzero.size // 2]) if nonzero.size else 0.0,
        "share": float(share.max()),
        "needed_atol": max(float(needed_atol), 0.0),
        "needed_rtol": float(np.where(beyond_atol > 0, beyond_atol / base, 0).max()),
        "mismatched": int(np.count_nonzero((share > 1) | unmatched)),
        "total": a.size,
        "non_finite": bool(unmatched.any()),
        "worst": _element(worst, shape, a[worst].item(), d[worst].item()),
        "elements": [pick_from_arrays(a, d, error, relative_error, ignored)],
    }


def _of_lists(actual: Values, desired: Values, rtol: float, atol: float, rule: str, equal_nan: bool) -> dict[str, Any]:
    count = max(len(actual.numbers), len(desired.numbers))
    if not actual.numbers or not desired.numbers:
        return {}
    pairs = list(zip(*(side.numbers * (count // len(side.numbers)) for side in (actual, desired))))
    rows = [_of_pair(a, d, rtol, atol, rule, equal_nan) for a, d in pairs]
    unmatched, share, error, relative, size, needed_atol, needed_rtol = map(max, zip(*rows))
    nonzero = sorted(row[4] for row in rows if row[4])
    worst = max(range(count), key=lambda index: rows[index][:2])
    finite = [(a, d) if cmath.isfinite(a - d) else (type(a)(0), type(d)(0)) for a, d in pairs]
    return {
        "max_abs": error,
        "max_rel": relative,
        "scale": size,
        "typical": nonzero[len(nonzero) // 2] if nonzero else 0.0,
        "share": share,
        "needed_atol": needed_atol,
        "needed_rtol": needed_rtol,
        "mismatched": sum(row[0] or row[1] > 1 for row in rows),
        "total": count,
        "non_finite": bool(unmatched),
        "worst": _element(worst, max(actual.shape, desired.shape, key=len), *pairs[worst]),
        "elements": [pick_from_pairs(finite, [row[2] for row in rows], [row[3] for row in rows])],
    }


def _of_pair(a: complex, d: complex, rtol: float, atol: float, rule: str, equal_nan: bool) -> tuple[float, ...]:
    if not cmath.isfinite(a - d):
        return (a != d and not (equal_nan and cmath.isnan(a) and cmath.isnan(d)), *[0.0] * 6)
    error, size = abs(a - d), abs(d)
    base = max(abs(a), size) if rule == "symmetric" else size
    relative = rtol * base
    if rule == "sum":
        allowance, needed_atol, beyond_atol = atol + relative, max(error - relative, 0.0), max(error - atol, 0.0)
    else:
        allowance, needed_atol, beyond_atol = max(atol, relative), error * (error > relative), error * (error > atol)
    share, needed_rtol = _ratio(error, allowance), _ratio(beyond_atol, base)
    return False, share, error, error / size if size else 0.0, size, needed_atol, needed_rtol


def _ratio(part: float, whole: float) -> float:
    return 0.0 if not part else part / whole if whole else math.inf


def _element(position: int, shape: tuple[int, ...], actual: complex, desired: complex) -> list[Any]:
    index: list[int] = []
    for length in reversed(shape):
        position, rest = divmod(position, length)
        index.insert(0, rest)
    difference = actual - desired
    if abs(difference.imag) > abs(difference.real) or math.isnan(difference.imag):
        return [index, actual.imag, desired.imag]
    return [index, actual.real, desired.real]


def merge(earlier: dict[str, Any], later: dict[str, Any]) -> dict[str, Any]:
    """Two calls at one site, as one reading."""
    merged = dict(max(earlier, later, key=lambda reading: (reading["non_finite"], reading["share"])))
    merged.update({key: max(earlier[key], later[key]) for key in _LARGEST})
    merged.update({key: earlier[key] or later[key] for key in _EITHER})
    merged.update({key: earlier[key] + later[key] for key in ("calls", "failures")})
    merged["least_scale"] = min(filter(None, map(_least_scale, (earlier, later))), default=0.0)
    merged["elements"] = _elements_of_worst_calls(earlier, later)
    if "missed" in earlier or "missed" in later:
        missed = {*earlier.get("missed", ()), *later.get("missed", ())}
        caught = {*earlier.get("caught", ()), *later.get("caught", ())} - missed
        merged.update(caught=sorted(caught), missed=sorted(missed))
    if "locals" in earlier:
        pairs = zip(earlier["locals"], later.get("locals", earlier["locals"]))
        merged["locals"] = [dict(one.items() & other.items()) for one, other in pairs]
    return merged


def _least_scale(reading: dict[str, Any]) -> float:
    # A handful of values can all be near zero by chance.
    own = reading["scale"] if reading["total"] >= _SEVERAL else 0.0
    return float(reading.get("least_scale", own))


def _elements_of_worst_calls(earlier: dict[str, Any], later: dict[str, Any]) -> list[str]:
    """Those of the call with the largest absolute error, and then of the one with the largest relative error."""
    measured = [reading for reading in (earlier, later) if reading["elements"]]
    if not measured:
        return []
    absolute = max(measured, key=lambda reading: reading["max_abs"])["elements"][0]
    relative = max(measured, key=lambda reading: reading["max_rel"])["elements"][-1]
    return [absolute] if absolute == relative else [absolute, relative]
