"""Describes a value that a test computed, and makes faulty copies of it. It may be of any type."""

from __future__ import annotations

import math
import sys
import zlib
from typing import Any, NamedTuple

_MAX_SAMPLED = 256  # elements that stand for a large value
_MAX_DEPTH = 3  # of containers in containers
_NUMERIC = ("float", "integer")
_IN_ELEMENTS = ("zero", "move", "nan")
_WILD = 1e15
_WILD_FOR_INTEGERS = 10  # an integer may be a size, and a wild one would take all the memory


class Summary(NamedTuple):
    """What is reported of a value."""

    kind: str  # "float", "integer", "flag" or "other"
    size: int
    mean: float
    digest: int  # equal for equal values
    unordered: int  # equal also if items or characters are in another order; 0 for floats
    has_text: bool


def summarize(value: Any) -> Summary:
    parts = _parts(value, _MAX_DEPTH)
    sample = [item for _, items in parts for item in items]
    numbers = [item.real for item in sample if _is_number(item)]
    kind = "flag" if len(sample) == 1 and isinstance(sample[0], bool) else "other"
    if numbers:
        kind = "float" if any(isinstance(number, float) for number in numbers) else "integer"
    mean = math.fsum(numbers) / len(numbers) if numbers and all(map(math.isfinite, numbers)) else 0.0
    text = ascii(sample).encode()
    unordered = 0 if kind == "float" else zlib.crc32(bytes(sorted(text)))
    has_text = any(isinstance(item, str) for item in sample)
    return Summary(kind, sum(size for size, _ in parts), mean, zlib.crc32(text), unordered, has_text)


def _parts(value: Any, depth: int) -> list[tuple[int, list[Any]]]:
    """Returns the size and the first elements of each array or plain value in it. Other objects show only a type."""
    if _is_array(value):
        flat = value.reshape(-1) if _is_tensor(value) else _as_numpy(value).flat
        items = flat[:_MAX_SAMPLED].tolist()
        return [(len(flat), [item if _is_plain(item) else None for item in items])]
    if _is_plain(value):
        return [(1, [value])]
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, (set, frozenset)):
        value = sorted(filter(_is_plain, value), key=ascii)
    if not isinstance(value, (list, tuple)) or not depth:
        return [(1, [type(value).__name__])]
    parts = [part for item in value[:_MAX_SAMPLED] for part in _parts(item, depth - 1)]
    return [*parts, (max(len(value) - _MAX_SAMPLED, 0), [])]


def with_fault(value: Any, kind: str, amount: float, seed: int) -> Any:
    """Returns a faulty copy, or the value itself if it cannot have such a fault. See `bot.verify.faults.FaultKind`."""
    if kind == "negate":
        return not value
    if kind == "drop":
        return _without_one(value)
    if kind == "add":
        return _with_one_more(value)
    if kind == "alter" and isinstance(value, (set, frozenset)):
        return type(value)(with_fault(list(value), kind, amount, seed))
    if kind == "alter" and isinstance(value, str):
        return value[:-1] + ("!" if value.endswith("?") else "?")
    if isinstance(value, dict):
        items = _each_with_fault(list(value.values()), kind, amount, seed)
        return value if items is None or type(value) is not dict else dict(zip(value, items))
    if isinstance(value, (list, tuple)):
        items = _each_with_fault(list(value), kind, amount, seed)
        return value if items is None else getattr(value, "_make", type(value))(items)
    if kind == "nan" and isinstance(value, float):
        return type(value)(math.nan)
    if kind in _IN_ELEMENTS:
        return _array_with_wrong_element(value, kind, seed) if _is_array(value) else value
    if kind == "alter":
        return value
    if _is_array(value):
        return _changed_array(value, kind, amount)
    if not _is_number(value):
        return value
    if isinstance(value, int):
        changed = round(_changed(value, kind, amount, _WILD_FOR_INTEGERS))
        return value if changed == value else changed
    return _changed(value, kind, amount, _WILD) if value or kind != "scale" else value


def _each_with_fault(items: list[Any], kind: str, amount: float, seed: int) -> list[Any] | None:
    if kind in _IN_ELEMENTS and all(map(_is_number, items)):
        return _with_wrong_element(items, kind, seed)
    changed = [with_fault(item, kind, amount, seed) for item in items]
    return changed if any(new is not old for new, old in zip(changed, items)) else None


def _changed(values: Any, kind: str, amount: float, wild: float) -> Any:
    if kind == "scale":
        return values * (1 + amount)
    if kind == "shift":
        return values + amount
    return values + (abs(values) + 1) * wild * amount


def _kind_of_elements(array: Any) -> str:
    return summarize(array.reshape(-1)[:1] if _is_tensor(array) else _as_numpy(array).flat[:1]).kind


def _changed_array(array: Any, kind: str, amount: float) -> Any:
    element_kind = _kind_of_elements(array)
    if element_kind not in _NUMERIC:
        return array
    wild = _WILD if element_kind == "float" else _WILD_FOR_INTEGERS
    if _is_tensor(array):
        changed = _changed(array, kind, amount, wild).to(array.dtype)
        return array if changed.equal(array) else changed
    with sys.modules["numpy"].errstate(all="ignore"):
        dtype = array.dtypes if hasattr(array, "columns") else array.dtype  # a data frame has one for each column
        changed = _changed(array, kind, amount, wild).astype(dtype)
    return array if (_as_numpy(changed) == _as_numpy(array)).all() else changed


def _array_with_wrong_element(array: Any, kind: str, seed: int) -> Any:
    if _kind_of_elements(array) not in _NUMERIC:
        return array
    items = _with_wrong_element(array.flatten().tolist(), kind, seed)
    if items is None:
        return array
    if _is_tensor(array):
        return array.new_tensor(items).reshape(array.shape)
    return sys.modules["numpy"].array(items, array.dtype).reshape(array.shape)


def _with_wrong_element(numbers: list[Any], kind: str, seed: int) -> list[Any] | None:
    """Sets one of the larger half of the elements to zero. To "move" it is to add it to the next, so the sum stays."""
    if kind == "nan":
        return [math.nan, *numbers[1:]] if numbers and isinstance(numbers[0], float) else None
    sizes = sorted(abs(number) for number in numbers if 0 < abs(number) < math.inf)
    if len(numbers) < 2 or not sizes:
        return None
    positions = [position for position, number in enumerate(numbers) if abs(number) >= sizes[len(sizes) // 2]]
    position = positions[zlib.crc32(f"{kind} {seed}".encode()) % len(positions)]
    wrong = list(numbers)
    if kind == "move":
        wrong[(position + 1) % len(wrong)] += wrong[position]
    wrong[position] *= 0
    return wrong


def _without_one(value: Any) -> Any:
    """Returns a text or a collection that lacks an item."""
    if not isinstance(value, (str, bytes, list, set, frozenset, dict)) or not value:
        return value
    if isinstance(value, (str, bytes, list)):
        return value[:-1]
    if isinstance(value, dict):
        return dict(list(value.items())[:-1])
    return type(value)(list(value)[:-1])


def _with_one_more(value: Any) -> Any:
    """Returns a list or a set of texts or integers with a stray one added."""
    if not isinstance(value, (list, set, frozenset)) or not value:
        return value
    if all(isinstance(item, str) for item in value):
        return type(value)([*value, max(value) + "?"])
    if all(type(item) is int for item in value):
        return type(value)([*value, max(value) + 1])
    return value


def _is_number(value: Any) -> bool:
    return isinstance(value, (int, float, complex)) and not isinstance(value, bool)


def _is_plain(value: Any) -> bool:
    return value is None or isinstance(value, (int, float, complex, str, bytes))


def _is_tensor(value: Any) -> bool:
    return isinstance(value, getattr(sys.modules.get("torch"), "Tensor", ()))


def _is_array(value: Any) -> bool:
    """Says whether it is numpy's, or anything that numpy can read, such as a data frame or a sparse matrix."""
    is_like_array = hasattr(type(value), "__array__") or hasattr(type(value), "toarray")
    return _is_tensor(value) or (is_like_array and "numpy" in sys.modules)


def _as_numpy(array: Any) -> Any:
    if hasattr(array, "toarray"):  # a sparse matrix may be far too large to fill in
        array = array.tocoo().data
    return sys.modules["numpy"].asarray(array)
