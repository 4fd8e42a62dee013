"""`xarray.testing`: `assert_allclose`, `assert_equal` and `assert_identical`. They print values, and no figures."""

import math
from dataclasses import replace
from typing import NamedTuple

from collectors.records import Kind, Signature
from collectors.signatures import values
from collectors.signatures.exception import RaisedError
from collectors.signatures.patterns import compiled, match, search

CUES = ("Left and right ",)

_HEADING = r"Left and right \w{1,20} objects are not (close|equal|identical)"
_ARRAYS = r"^Differing values:\nL\n((?: [^\n]*+\n|\n)++)R\n((?:(?: [^\n]*+)?(?:\n|\Z))++)"
# A coordinate or a Dataset's variable: its name, dimensions, dtype, size in bytes in newer versions, and values.
_ROW = r" [ *] (\S{1,200}) ++(?:\([^()\n]{0,400}\) )?(\S{1,40}) (?:\d{1,4}[kMGT]?B )?([^\n]*+)"
_ROWS = rf"^L{_ROW}\n(?: [^\n]*+\n)*+R{_ROW}"
_NOT_ABOUT_VALUES = r" only on the (?:left|right) object:|^ *+Differing (?:variable )?attributes:"

Pair = tuple[float, float]


class _Variable(NamedTuple):
    name: str
    dtype: str | None
    pairs: list[Pair]  # in sight; empty if they are not numbers


def read(raised: RaisedError) -> Signature | None:
    message = raised.message
    heading = match(_HEADING, message)
    if heading is None:
        return None
    family = "xarray.assert_allclose" if heading[1] == "close" else f"xarray.assert_{heading[1]}"
    if shapes := search(r"^Differing dimensions:\n *+(\([^()\n]{0,200}\)) != (\([^()\n]{0,200}\))", message):
        return values.wrong_shape(family, shapes[1], shapes[2])
    variables = [_of_rows(*groups) for groups in compiled(_ROWS).findall(message)]
    if arrays := search(_ARRAYS, message):
        actual = values.elements(arrays[1])
        desired = values.elements(arrays[2])
        if actual and desired and len(actual) != len(desired) and "..." not in arrays[0]:
            return values.wrong_shape(family)  # older versions do not always list the dimensions
        variables.append(_Variable("values", values.dtype_of(arrays[1]), list(zip(actual, desired, strict=False))))

    numeric = [variable for variable in variables if variable.pairs]
    if not numeric:
        return None
    differs_otherwise = len(numeric) < len(variables) or search(_NOT_ABOUT_VALUES, message) is not None
    signature = Signature(Kind.TOLERANCE if heading[1] == "close" else Kind.EXACT, family, dtype=numeric[0].dtype)
    return values.with_details(
        _with_pairs(signature, [pair for variable in numeric for pair in variable.pairs]),
        columns=", ".join(sorted(variable.name for variable in numeric)),
        other_failures=1 if differs_otherwise else None,
    )


def _with_pairs(signature: Signature, pairs: list[Pair]) -> Signature:
    largest = max(values.gap(*pair) for pair in pairs)
    signature = values.with_samples(signature, *values.unzip(pairs))
    if largest == math.inf:
        return replace(signature, kind=Kind.NAN)
    return values.with_details(signature, largest_seen=largest or None)


def _of_rows(name: str, dtype: str, left: str, _name: str, _dtype: str, right: str) -> _Variable:
    # A row is cut in the middle to fit the line, so the two sides may show different numbers of values at each end.
    left_start, _, left_end = left.partition("...")
    right_start, _, right_end = right.partition("...")
    pairs = list(zip(_numbers(left_start), _numbers(right_start), strict=False))
    pairs += zip(reversed(_numbers(left_end)), reversed(_numbers(right_end)), strict=False)
    return _Variable(name, dtype, pairs)


def _numbers(row: str) -> list[float]:
    """Empty for dates, text and lazy arrays."""
    numbers = [values.scalar(word) for word in row.split()]
    if None in numbers:
        return []
    return [number for number in numbers if number is not None]
