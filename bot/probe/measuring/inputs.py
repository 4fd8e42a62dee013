"""What the arrays that a test holds are like. They say how much error rounding, or sampling, can explain."""

from __future__ import annotations

import math
import sys
from types import FrameType
from typing import Any, Iterable, Iterator

from .to_numbers import is_tensor

_FIRST = 1000  # elements of an array that are enough to show how large they are
_FEW = 16  # ... and how precise


def held_values(stack: list[FrameType]) -> Iterator[Any]:
    """The variables of these frames, and the attributes of `self`."""
    for frame in stack:
        variables = frame.f_locals
        yield from variables.values()
        yield from getattr(variables.get("self"), "__dict__", {}).values()


def describe_inputs(values: Iterable[Any], total: int) -> dict[str, Any]:
    """The keys are fields of a reading. `total` is the number of elements in the result."""
    terms, largest = 0, 0.0
    for value in values:
        shape, first = _shape_and_first(value)
        if first:
            # A sum runs along one axis, or over all the elements that go into one of the result's.
            terms = max(terms, *shape, math.prod(shape) // max(total, 1))
            sizes = [abs(number) for number in first if abs(number) < math.inf]
            if any(size % 1 for size in sizes):  # whole numbers, such as positions, were never rounded
                largest = max(largest, *sizes)
    return {"input_length": terms, "input_scale": float(largest)}


def describe_other_inputs(values: Iterable[Any], compared: list[Any]) -> dict[str, Any]:
    """Of the arrays that are not themselves compared. The keys are fields of a reading."""
    sample_size, spread, bits = 0, 0.0, []
    for value in values:
        shape, first = _shape_and_first(value)
        numbers = [number.real for number in first if abs(number) < math.inf]
        if not any(numbers) or any(value is side for side in compared):
            continue
        bits.append(max(map(_bits_used, numbers[:_FEW])))
        if math.prod(shape) > sample_size:
            mean = sum(numbers) / len(numbers)
            sample_size = math.prod(shape)
            spread = math.sqrt(sum((number - mean) * (number - mean) for number in numbers) / len(numbers))
    return {"sample_size": sample_size, "sample_spread": spread, "input_bits": min(bits, default=0)}


def _bits_used(number: float) -> int:
    """From its highest set bit to its lowest."""
    return math.frexp(number)[0].as_integer_ratio()[0].bit_length()


def _shape_and_first(value: Any) -> tuple[tuple[int, ...], list[Any]]:
    """Both are empty for anything but an array, tensor or list of floating-point numbers."""
    np = sys.modules.get("numpy")
    if np and type(value) is np.ndarray and value.dtype.kind in "fc":
        return value.shape, value.flat[:_FIRST].tolist()
    if is_tensor(value) and value.is_floating_point() and value.layout == sys.modules["torch"].strided:
        return tuple(value.shape), value.detach().flatten()[:_FIRST].tolist()
    if type(value) in (list, tuple) and all(isinstance(item, float) for item in value[:_FIRST]):
        return (len(value),), list(value[:_FIRST])
    return (), []
