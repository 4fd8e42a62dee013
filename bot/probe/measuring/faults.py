"""Plants bugs in copies of a result, and sees whether the assertion catches them, as any useful tolerance does."""

from __future__ import annotations

import math
import sys
from contextlib import nullcontext
from typing import Any, Callable, Iterator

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
            sizes = [size for size in _sizes(actual, np) if 0 < size < math.inf]
            if not sizes:
                return {}
            size_to_zero = min(sizes, key=lambda size: abs(size - typical))
            return {
                "scale_1": _changed(actual, lambda values: values * 1.01),
                "scale_10": _changed(actual, lambda values: values * 1.1),
                # Multiplying by a mask works alike on a number, an array and a tensor.
                "zero": _changed(actual, lambda values: values * (abs(values) != size_to_zero)),
            }
    except (TypeError, ValueError, RuntimeError):
        return {}


def _sizes(value: Any, np: Any) -> Iterator[float]:
    """Yields the absolute value of every number, however they are nested."""
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, (list, tuple)):
        for item in value:
            yield from _sizes(item, np)
        return
    # `abs` comes first, so that a size is exactly what it gives in the value's own precision.
    sizes = abs(value)
    if np:
        yield from as_array(sizes, np).numbers.ravel().tolist()
    else:
        yield from as_list(sizes).numbers


def _changed(value: Any, change: Callable[[Any], Any]) -> Any:
    """Returns a copy in which each number, array or tensor has been changed."""
    if isinstance(value, dict):
        return {key: _changed(item, change) for key, item in value.items()}
    if isinstance(value, list):
        return [_changed(item, change) for item in value]
    if isinstance(value, tuple):
        return tuple(_changed(item, change) for item in value)
    changed = change(value)
    if not hasattr(value, "dtype") or changed.dtype == value.dtype:
        return changed
    # A change of dtype must not be what gets the fault caught.
    if hasattr(changed, "astype"):
        return changed.astype(value.dtype)
    return changed.to(value.dtype)
