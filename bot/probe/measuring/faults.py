"""Plants bugs in copies of a result, and sees whether the assertion catches them, as any useful tolerance does."""

from __future__ import annotations

import math
import sys
from contextlib import nullcontext
from typing import Any, Callable

from .calls import AssertionCall, holds
from .to_numbers import as_array, as_list


def plant_faults(call: AssertionCall, typical: float) -> tuple[list[str], list[str]]:
    """Returns the faults that the real assertion catches, and those that it misses.

    `typical` is the size of an expected element. The result's own median may be the noise around an expected 0.
    """
    caught = []
    missed = []
    for fault, wrong_result in _faulty_copies(call.actual(), typical).items():
        try:
            passes = _passes(call.with_actual(wrong_result))
        except Exception:  # it balked at the copy, which says nothing of its tolerance
            continue
        if passes:
            missed.append(fault)
        else:
            caught.append(fault)
    return caught, missed


def _passes(call: AssertionCall) -> bool:
    try:
        result = call.real(*call.args, **call.keywords)
    except AssertionError:
        return False
    if call.family.predicate:
        return bool(holds(result))
    return True


def _faulty_copies(actual: Any, typical: float) -> dict[str, Any]:
    """Returns a copy for each `bot.trials.readings.PlantedFault`, or none if the result is all zeros or not numbers."""
    np = sys.modules.get("numpy")
    no_warnings = np.errstate(all="ignore") if np else nullcontext()
    try:
        with no_warnings:
            if _nearest_size(actual, typical) is None:
                return {}
            return {
                "scale_1": changed_copy(actual, lambda values: values * 1.01),
                "scale_10": changed_copy(actual, lambda values: values * 1.1),
                "zero": with_one_zeroed(actual, typical),
            }
    except (TypeError, ValueError, RuntimeError):
        return {}


def with_one_zeroed(actual: Any, typical: float) -> Any:
    """Returns a copy in which the element that is nearest to this size is 0."""
    size_to_zero = _nearest_size(actual, typical) or 0
    # Multiplying by a mask works alike on a number, an array and a tensor.
    return changed_copy(actual, lambda values: values * (abs(values) != size_to_zero))


def _nearest_size(value: Any, typical: float) -> float | None:
    """Returns the absolute value that is nearest to `typical`, however the numbers are nested. 0 does not count."""
    np = sys.modules.get("numpy")
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, (list, tuple)):
        sizes = [_nearest_size(item, typical) for item in value]
    elif np:
        # `abs` comes first, so that a size is exactly what it gives in the value's own precision.
        array = as_array(abs(value), np).numbers
        array = array[(array > 0) & (array < math.inf)]
        return float(array[abs(array - typical).argmin()]) if array.size else None
    else:
        sizes = as_list(abs(value)).numbers
    usable = [size for size in sizes if size and size < math.inf]
    return min(usable, key=lambda size: abs(size - typical), default=None)


def changed_copy(value: Any, change: Callable[[Any], Any]) -> Any:
    """Returns a copy in which each number, array or tensor has been changed."""
    if isinstance(value, dict):
        return {key: changed_copy(item, change) for key, item in value.items()}
    if isinstance(value, list):
        return [changed_copy(item, change) for item in value]
    if isinstance(value, tuple):
        return tuple(changed_copy(item, change) for item in value)
    changed = change(value)
    if not hasattr(value, "dtype") or changed.dtype == value.dtype:
        return changed
    # A change of dtype must not be what gets the fault caught.
    if hasattr(changed, "astype"):
        return changed.astype(value.dtype)
    return changed.to(value.dtype)
