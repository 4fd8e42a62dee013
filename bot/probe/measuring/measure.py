"""Turns a comparison into a reading, which says how near it came to failing, and merges the readings of one site."""

from __future__ import annotations

import sys
from typing import Any, Dict

from .errors import errors_of_arrays, errors_of_lists
from .families import Comparison
from .to_numbers import as_array, as_list

Reading = Dict[str, Any]  # the keys are fields of `bot.trials.readings.AssertionSample`, which says what each means

_PLAIN_NUMBERS = (float, int, complex)
_MIN_ELEMENTS_FOR_LEAST_SCALE = 4  # a handful of values can all be near zero by chance

# The keys of a reading, by how two calls are merged: the larger counts, either counts, or they are added.
_MAXIMA = ("max_abs", "max_rel", "scale", "typical", "share", "needed_atol", "needed_rtol", "mismatched", "total")
_FLAGS = ("shape_mismatch", "non_finite", "unexplained")
_COUNTS = ("calls", "failures")


def measure(comparison: Comparison, rule: str, passed: bool) -> Reading | None:
    """Returns None if what was compared is not numbers. `passed` is the real assertion's verdict."""
    np = sys.modules.get("numpy")
    operands = comparison[:4]  # both sides and both tolerances
    try:
        # Plain numbers are measured faster without numpy.
        if np is None or all(type(operand) in _PLAIN_NUMBERS for operand in operands):
            return _measure(comparison, rule, passed, None)
        with np.errstate(all="ignore"):
            return _measure(comparison, rule, passed, np)
    except (TypeError, ValueError, RuntimeError, OverflowError):
        return None


def _measure(comparison: Comparison, rule: str, passed: bool, np: Any) -> Reading:
    operands = comparison[:4]
    if np:
        actual, desired, rtol, atol = [as_array(operand, np) for operand in operands]
        largest_rtol = float(rtol.numbers.max())
        largest_atol = float(atol.numbers.max())
    else:
        actual, desired, rtol, atol = [as_list(operand) for operand in operands]
        largest_rtol = float(max(rtol.numbers))
        largest_atol = float(max(atol.numbers))
    coarser = actual if actual.eps >= desired.eps else desired
    reading: Reading = {
        "dtype": coarser.dtype,
        "rtol": largest_rtol,
        "atol": largest_atol,
        "eps": coarser.eps,
        "integers": not coarser.eps,
        "calls": 1,
        "failures": 0,
        "worst": None,
        "elements": [],
        **dict.fromkeys(_MAXIMA, 0),
        **dict.fromkeys(_FLAGS, False),
    }
    # An assertion that passed has accepted the shapes, and any NaN or inf, whatever we make of them.
    if not _shapes_fit(actual.shape, desired.shape, broadcasts=comparison.broadcasts or passed):
        reading["shape_mismatch"] = not passed
    elif np:
        reading.update(errors_of_arrays(actual, desired, rtol.numbers, atol.numbers, rule, comparison.equal_nan, np))
    else:
        reading.update(errors_of_lists(actual, desired, largest_rtol, largest_atol, rule, comparison.equal_nan))
    if passed:
        reading["non_finite"] = False
    return reading


def _shapes_fit(first: tuple[int, ...], second: tuple[int, ...], broadcasts: bool) -> bool:
    if first == second:
        return True
    if not first or not second:  # a scalar fits anything
        return True
    if not broadcasts:
        return False
    axes = zip(reversed(first), reversed(second))
    return all(length == other or 1 in (length, other) for length, other in axes)


def merge(earlier: Reading, later: Reading) -> Reading:
    """Returns one reading for two calls at one site. What has no rule of its own comes from the worse call."""
    merged = dict(max(earlier, later, key=_badness))
    for key in _MAXIMA:
        merged[key] = max(earlier[key], later[key])
    for key in _FLAGS:
        merged[key] = earlier[key] or later[key]
    for key in _COUNTS:
        merged[key] = earlier[key] + later[key]
    least_scales = [_least_scale(earlier), _least_scale(later)]
    merged["least_scale"] = min((scale for scale in least_scales if scale), default=0.0)
    merged["elements"] = _elements_of_worst_calls(earlier, later)
    if "missed" in earlier or "missed" in later:
        # A fault counts as caught only if every call caught it.
        missed = {*earlier.get("missed", ()), *later.get("missed", ())}
        caught = {*earlier.get("caught", ()), *later.get("caught", ())} - missed
        merged.update(caught=sorted(caught), missed=sorted(missed))
    merged.update(merge_locals(earlier, later))
    return merged


def merge_locals(earlier: Reading, later: Reading) -> Reading:
    """Returns the key `locals`, if there is one: of each frame, the variables that were the same in both calls."""
    if "locals" not in earlier:
        return {}
    if "locals" not in later:
        return {"locals": earlier["locals"]}
    frames = zip(earlier["locals"], later["locals"])
    return {"locals": [dict(before.items() & after.items()) for before, after in frames]}


def _badness(reading: Reading) -> tuple[bool, float]:
    return reading["non_finite"], reading["share"]


def _least_scale(reading: Reading) -> float:
    """Returns 0 where the reading has no say in it."""
    if "least_scale" in reading:  # it is of several calls already
        return float(reading["least_scale"])
    if reading["total"] < _MIN_ELEMENTS_FOR_LEAST_SCALE:
        return 0.0
    return float(reading["scale"])


def _elements_of_worst_calls(earlier: Reading, later: Reading) -> list[str]:
    """Returns the elements of the call with the largest absolute error, and of that with the largest relative error."""
    measured = [reading for reading in (earlier, later) if reading["elements"]]
    if not measured:
        return []
    absolute = max(measured, key=lambda reading: reading["max_abs"])["elements"][0]
    relative = max(measured, key=lambda reading: reading["max_rel"])["elements"][-1]
    if absolute == relative:
        return [absolute]
    return [absolute, relative]
