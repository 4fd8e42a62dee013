"""Copies of a result with a bug planted in them, which a tolerance worth having still catches."""

from __future__ import annotations

import math
import sys
from contextlib import nullcontext
from typing import Any, Callable, Iterator

from .to_numbers import as_array, as_list


def faulted(actual: Any, typical: float) -> list[tuple[str, Any]]:
    """Each fault's name with its copy. There are none of a result that is all zeros, or not numbers.

    `typical` is the size of an expected element. The result's own median may be the noise around an expected 0.
    """
    np = sys.modules.get("numpy")
    try:
        with np.errstate(all="ignore") if np else nullcontext():
            sizes = [size for size in _sizes(actual, np) if 0 < size < math.inf]
            if not sizes:
                return []
            zeroed = min(sizes, key=lambda size: abs(size - typical))
            return [
                ("scale_1", _map(actual, lambda leaf: leaf * 1.01)),
                ("scale_10", _map(actual, lambda leaf: leaf * 1.1)),
                ("zero", _map(actual, lambda leaf: leaf * (abs(leaf) != zeroed))),
            ]
    except (TypeError, ValueError, RuntimeError):
        return []


def _sizes(value: Any, np: Any) -> Iterator[float]:
    if isinstance(value, (list, tuple, dict)):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _sizes(item, np)
    else:
        # `abs` comes first, so that a size is exactly what it gives in the value's own precision.
        yield from as_array(abs(value), np).numbers.ravel().tolist() if np else as_list(abs(value)).numbers


def _map(value: Any, change: Callable[[Any], Any]) -> Any:
    if isinstance(value, dict):
        return {key: _map(item, change) for key, item in value.items()}
    if isinstance(value, (list, tuple)):
        items = [_map(item, change) for item in value]
        return items if isinstance(value, list) else tuple(items)
    changed = change(value)
    # A change of dtype must not be what gets the fault caught.
    if hasattr(value, "dtype") and changed.dtype != value.dtype:
        return changed.astype(value.dtype) if hasattr(changed, "astype") else changed.to(value.dtype)
    return changed
