"""Measures a failed assertion afterwards, from the arguments that its frames still hold."""

from __future__ import annotations

import numbers
import re
import traceback
from collections.abc import Mapping
from itertools import zip_longest
from types import FrameType
from typing import Any, Dict, Iterable, Iterator

from ..measuring.families import APPROX, WRAPPED, Comparison, MeasuredFamily
from ..measuring.measure import measure
from ..measuring.to_numbers import is_masked_array

WRONG_ANSWER = 0.1  # an error above this share of a value is no noise, unless the check itself allows as much

_COMPARES = re.compile(r"assert.*(?:close|equal|near)", re.IGNORECASE)
_ACTUAL = {"actual", "first", "left", "a", "x"}
_DESIRED = {"desired", "expected", "second", "right", "b", "y"}
_OPTIONS = ("rtol", "atol", "decimal", "equal_nan")
_KEPT = ("atol", "typical", "integers", "needed_atol", "needed_rtol", "total", "non_finite", "shape_mismatch")

_Reading = Dict[str, Any]
_DIFFERS: _Reading = {"differs_otherwise": True}


def readings_of(
    error: BaseException, known_tolerances: dict[str, float], compared: tuple[Any, Any] | None = None
) -> list[_Reading]:
    """One reading for each pair of values that an assertion on the way to this error compared.

    `compared` is the two sides of a failed `==`, which pytest hands over: `pytest.approx` leaves no frame behind.
    If an assertion that we know cannot be measured there are no readings, since the rest would vouch for too little.
    """
    try:
        readings = [reading for frame in _frames_of(error) for reading in _readings_in(frame, known_tolerances)]
        return readings + (_readings_of_approx(*compared) if compared else [])
    except Exception:  # whatever was compared, our trouble with it must not become the test's
        return []


def _readings_of_approx(left: Any, right: Any) -> list[_Reading]:
    for approx, actual in ((right, left), (left, right)):
        if type(approx).__name__.startswith("Approx") and hasattr(approx, "expected"):
            (whole,) = APPROX.read(approx, actual)
            parts = [whole]
            if isinstance(approx.expected, Mapping):  # each key is a quantity with a scale of its own
                parts = [whole._replace(actual=left, desired=right) for left, right in zip(whole.actual, whole.desired)]
            return _all_read(parts, APPROX.rule)
    return []


def _frames_of(error: BaseException | None) -> Iterator[FrameType]:
    """Also those of the errors that it was raised from, since some frameworks wrap a failed comparison."""
    seen = set()
    while error is not None and id(error) not in seen:
        seen.add(id(error))
        for frame, _ in traceback.walk_tb(error.__traceback__):
            yield frame
        error = error.__cause__


def _readings_in(frame: FrameType, known_tolerances: dict[str, float]) -> list[_Reading]:
    code = frame.f_code
    if not _COMPARES.search(code.co_name):
        return []
    variables = frame.f_locals
    parameters = code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]
    names = [name for name in parameters if name != "self" and name in variables]
    if len(names) < 2 or names[0] not in _ACTUAL or names[1] not in _DESIRED:
        return []
    actual, desired = variables[names[0]], variables[names[1]]
    options = {name: variables[name] for name in _OPTIONS if isinstance(variables.get(name), numbers.Real)}
    family = WRAPPED.get((frame.f_globals.get("__name__", ""), code.co_name))
    if family and code.co_name == "assert_frame_equal":
        return _readings_of_table(family, actual, desired, options, bool(variables.get("check_dtype")))
    if code.co_name == "assert_series_equal" and variables.get("check_names") and actual.name != desired.name:
        return [_DIFFERS]  # pandas compares the names after the values
    if family and not family.delegates:
        return _all_read(family.read(actual, desired, **options), family.rule)
    given = {**known_tolerances, **options}  # an assertion that works out its own printed them in the known failure
    readings = []
    for left, right in _pairs(actual, desired):
        reading = _read(Comparison(left, right, given["rtol"], given["atol"], bool(options.get("equal_nan"))), "sum")
        if reading:
            readings.append(reading)
        elif left is not actual and _are_unequal(left, right):  # the arguments themselves may be anything
            readings.append(_DIFFERS)
    return readings


def _are_unequal(left: Any, right: Any) -> bool:
    return type(left) is not type(right) or (left != right) is True


def _readings_of_table(
    family: MeasuredFamily, actual: Any, desired: Any, options: dict[str, Any], checks_dtype: bool
) -> list[_Reading]:
    """pandas stops at the first column that differs. Each has a scale of its own, and not all hold numbers."""
    readings = []
    for at in range(len(desired.columns)):
        left, right = actual.iloc[:, at], desired.iloc[:, at]
        if checks_dtype and left.dtype != right.dtype:
            readings.append(_DIFFERS)
        elif right.dtype.kind in "iufc":
            readings += _all_read(family.read(left, right, **options), family.rule)
        elif not left.equals(right):
            readings.append(_DIFFERS)
    return readings


def _all_read(comparisons: Iterable[Comparison], rule: str) -> list[_Reading]:
    readings = [_read(comparison, rule) for comparison in comparisons]
    if not all(readings):
        raise TypeError("not numbers")
    return readings


def _pairs(actual: Any, desired: Any) -> Iterator[tuple[Any, Any]]:
    """An assertion of nested values names only the first pair that differs, so each is measured."""
    if isinstance(actual, Mapping) and isinstance(desired, Mapping):
        for key in actual.keys() | desired.keys():
            yield from _pairs(actual.get(key), desired.get(key))
    elif _holds_collections(actual) and _holds_collections(desired):
        for left, right in zip_longest(actual, desired):
            yield from _pairs(left, right)
    else:
        yield actual, desired


def _holds_collections(value: Any) -> bool:
    return isinstance(value, (list, tuple)) and not all(isinstance(item, numbers.Number) for item in value)


def _read(comparison: Comparison, rule: str) -> _Reading:
    """Empty for what is not numbers."""
    reading = measure(comparison, rule, False)
    if not reading:
        return {}
    if _masked_count(comparison.actual) > _masked_count(comparison.desired):
        return _DIFFERS  # what is masked is not compared, so it could be anything
    lenient = measure(comparison._replace(rtol=max(WRONG_ANSWER, 2 * reading["rtol"])), "sum", False) or reading
    return {"beyond_a_tenth": lenient["needed_atol"], **{key: reading[key] for key in _KEPT}}


def _masked_count(value: Any) -> int:
    return int(value.mask.sum()) if is_masked_array(value) else 0
