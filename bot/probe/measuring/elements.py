"""A few of the elements that an assertion compared. Maxima cannot show whether errors lean, or where they are.

They travel as one short text, because a trial may hold a million readings.
"""

from __future__ import annotations

import base64
import functools
import struct
from typing import Any, NamedTuple

SPREAD = 24  # elements that are taken from all over the result
_COMPLEX, _REAL = "c", "r"


class Elements(NamedTuple):
    """The first has the largest absolute error, and the second the largest relative one. The rest are spread out.

    An element that is masked or not finite is given as 0 on both sides.
    """

    actual: list[complex]
    desired: list[complex]
    total: int  # of the elements that were compared


def pick_from_arrays(actual: Any, desired: Any, error: Any, relative: Any, ignored: Any) -> str:
    """Each argument is a flat numpy array."""
    positions = [error.argmax(), relative.argmax(), *_spread(actual.size)]
    sides = [actual[positions], desired[positions]]
    left_out = ignored[positions]
    for side in sides:
        side[left_out] = 0
    is_complex = any(side.dtype.kind == "c" for side in sides)
    data = b"".join(side.astype("=c16" if is_complex else "=f8").tobytes() for side in sides)
    return _as_text(data, is_complex, actual.size)


def pick_from_pairs(pairs: list[tuple[complex, complex]], errors: list[float], relative: list[float]) -> str:
    """The same, where the tests have no numpy. The pairs are finite."""
    positions = [errors.index(max(errors)), relative.index(max(relative)), *_spread(len(pairs))]
    numbers = [pairs[position][side] for side in (0, 1) for position in positions]
    is_complex = any(isinstance(number, complex) for number in numbers)
    if is_complex:
        numbers = [part for number in numbers for part in (number.real, number.imag)]
    return _as_text(struct.pack(f"={len(numbers)}d", *numbers), is_complex, len(pairs))


def unpack(text: str) -> Elements:
    kind, total, encoded = text.split(":")
    data = base64.b64decode(encoded)
    numbers = list(struct.unpack(f"={len(data) // 8}d", data))
    if kind == _COMPLEX:
        numbers = [complex(real, imaginary) for real, imaginary in zip(numbers[::2], numbers[1::2])]
    half = len(numbers) // 2
    return Elements(numbers[:half], numbers[half:], int(total))


def _as_text(data: bytes, is_complex: bool, total: int) -> str:
    return f"{_COMPLEX if is_complex else _REAL}:{total}:{base64.b64encode(data).decode()}"


@functools.lru_cache(maxsize=256)
def _spread(total: int) -> tuple[int, ...]:
    if total <= SPREAD:
        return tuple(range(total))
    # Even steps could all land in one column of a matrix. Steps of the golden ratio fit no row length.
    inner = (int(number * 0.6180339887 % 1 * total) for number in range(1, SPREAD - 1))
    return (0, *sorted(inner), total - 1)
