"""Picks a few of the elements that an assertion compared. Maxima cannot show whether errors lean, or where they are.

They travel as one short text, because a trial may hold a million readings. The text is `KIND:TOTAL:DATA`. The data is
the actual values and then the desired ones, as doubles in base64; a complex value takes two.
"""

from __future__ import annotations

import base64
import functools
import struct
from typing import Any, NamedTuple

SPREAD = 24  # elements that are taken from all over the result
_COMPLEX = "c"
_REAL = "r"
_GOLDEN_RATIO = 0.6180339887


class Elements(NamedTuple):
    """Some of the elements that were compared.

    The first has the largest absolute error, and the second the largest relative one. The rest are spread out.
    An element that is masked or not finite is given as 0 on both sides.
    """

    actual: list[complex]
    desired: list[complex]
    total: int  # of the elements that were compared


def pick_from_arrays(actual: Any, desired: Any, error: Any, relative_error: Any, ignored: Any) -> str:
    """Picks and packs the elements of flat numpy arrays."""
    positions = [error.argmax(), relative_error.argmax(), *_spread_positions(actual.size)]
    sides = [actual[positions], desired[positions]]
    left_out = ignored[positions]
    for side in sides:
        side[left_out] = 0
    is_complex = any(side.dtype.kind == "c" for side in sides)
    dtype = "=c16" if is_complex else "=f8"
    data = b"".join(side.astype(dtype).tobytes() for side in sides)
    return _as_text(data, is_complex, actual.size)


def pick_from_pairs(pairs: list[tuple[complex, complex]], errors: list[float], relative_errors: list[float]) -> str:
    """Picks and packs the elements of finite (actual, desired) pairs, for tests that have no numpy."""
    largest_absolute = errors.index(max(errors))
    largest_relative = relative_errors.index(max(relative_errors))
    picked = [pairs[position] for position in (largest_absolute, largest_relative, *_spread_positions(len(pairs)))]
    numbers = [actual for actual, _ in picked] + [desired for _, desired in picked]
    is_complex = any(isinstance(number, complex) for number in numbers)
    if is_complex:
        numbers = [part for number in numbers for part in (number.real, number.imag)]
    return _as_text(struct.pack(f"={len(numbers)}d", *numbers), is_complex, len(pairs))


def unpack(text: str) -> Elements:
    """Reads what `pick_from_arrays` or `pick_from_pairs` wrote."""
    kind, total, encoded = text.split(":")
    data = base64.b64decode(encoded)
    numbers = list(struct.unpack(f"={len(data) // 8}d", data))
    if kind == _COMPLEX:
        numbers = [complex(real, imaginary) for real, imaginary in zip(numbers[::2], numbers[1::2])]
    half = len(numbers) // 2
    return Elements(actual=numbers[:half], desired=numbers[half:], total=int(total))


def _as_text(data: bytes, is_complex: bool, total: int) -> str:
    kind = _COMPLEX if is_complex else _REAL
    return f"{kind}:{total}:{base64.b64encode(data).decode()}"


@functools.lru_cache(maxsize=256)
def _spread_positions(total: int) -> tuple[int, ...]:
    if total <= SPREAD:
        return tuple(range(total))
    # Even steps could all land in one column of a matrix. Steps of the golden ratio fit no row length.
    inner = [int(step * _GOLDEN_RATIO % 1 * total) for step in range(1, SPREAD - 1)]
    return (0, *sorted(inner), total - 1)
