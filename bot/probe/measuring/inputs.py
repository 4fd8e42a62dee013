"""Describes the arrays that a test holds. They say how much error rounding, or sampling, can explain."""

from __future__ import annotations

import math
import sys
from types import FrameType
from typing import Any, Iterable, Iterator

from .to_numbers import is_tensor

_MAX_ELEMENTS_FOR_SIZE = 1000  # of an array: enough to show how large its values are
_MAX_ELEMENTS_FOR_PRECISION = 16


def held_values(stack: list[FrameType]) -> Iterator[Any]:
    """Yields the variables of these frames, and the attributes of `self`."""
    for frame in stack:
        variables = frame.f_locals
        yield from variables.values()
        yield from getattr(variables.get("self"), "__dict__", {}).values()


def describe_inputs(values: Iterable[Any], total: int) -> dict[str, Any]:
    """Returns a reading's `input_length` and `input_scale`. `total` is the number of elements in the result."""
    most_terms = 0
    largest = 0.0
    for value in values:
        shape, first_elements = _shape_and_first_elements(value)
        if not first_elements:
            continue
        # A sum runs along one axis, or over all the elements that go into one of the result's. So a
        # product of a 4x100 and a 100x4 matrix sums 100 terms, and the mean of either sums 400.
        elements_for_each_result = math.prod(shape) // max(total, 1)
        most_terms = max(most_terms, *shape, elements_for_each_result)
        sizes = [abs(number) for number in first_elements if abs(number) < math.inf]
        if any(size % 1 for size in sizes):  # whole numbers, such as positions, were never rounded
            largest = max(largest, *sizes)
    return {"input_length": most_terms, "input_scale": float(largest)}


def describe_other_inputs(values: Iterable[Any], compared: list[Any]) -> dict[str, Any]:
    """Returns a reading's `sample_size`, `sample_spread` and `input_bits`, from the arrays that are not compared."""
    sample_size = 0
    spread = 0.0
    precisions = []
    for value in values:
        shape, first_elements = _shape_and_first_elements(value)
        numbers = [number.real for number in first_elements if abs(number) < math.inf]
        if not any(numbers):
            continue
        if any(value is side for side in compared):
            continue
        precisions.append(max(_bits_used(number) for number in numbers[:_MAX_ELEMENTS_FOR_PRECISION]))
        if math.prod(shape) > sample_size:
            sample_size = math.prod(shape)
            spread = _standard_deviation(numbers)
    return {"sample_size": sample_size, "sample_spread": spread, "input_bits": min(precisions, default=0)}


def _standard_deviation(numbers: list[float]) -> float:
    mean = sum(numbers) / len(numbers)
    squares = sum((number - mean) * (number - mean) for number in numbers)  # `** 2` would raise on overflow
    return math.sqrt(squares / len(numbers))


def _bits_used(number: float) -> int:
    """Counts the bits from the highest that is set to the lowest."""
    mantissa, _ = math.frexp(number)
    numerator, _ = mantissa.as_integer_ratio()
    return numerator.bit_length()


def _shape_and_first_elements(value: Any) -> tuple[tuple[int, ...], list[Any]]:
    """Returns both empty for anything but an array, a tensor or a list of floating-point numbers."""
    np = sys.modules.get("numpy")
    if np and type(value) is np.ndarray and value.dtype.kind in "fc":
        return value.shape, value.flat[:_MAX_ELEMENTS_FOR_SIZE].tolist()
    if is_tensor(value) and value.is_floating_point() and value.layout == sys.modules["torch"].strided:
        return tuple(value.shape), value.detach().flatten()[:_MAX_ELEMENTS_FOR_SIZE].tolist()
    if type(value) in (list, tuple):
        first_elements = list(value[:_MAX_ELEMENTS_FOR_SIZE])
        if all(isinstance(item, float) for item in first_elements):
            return (len(value),), first_elements
    return (), []
