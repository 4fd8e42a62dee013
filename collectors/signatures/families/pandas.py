"""`pandas.testing`."""

import math
from dataclasses import replace

from collectors.records import Kind, Signature
from collectors.signatures import values
from collectors.signatures.exception import RaisedError
from collectors.signatures.patterns import number, search, text_of

CUES = (" are different", " but got ")

_FAMILY = "pandas.assert_equal"


def read(raised: RaisedError) -> Signature | None:
    message = raised.message
    scalars = r"expected <number> but got <number>, with (?:rtol=<number>, atol=<number>|decimal <count>)"
    if found := search(scalars, message):
        desired, actual, rtol, atol, _ = found.groups()
        signature = values.of_pair(Kind.TOLERANCE, "pandas.assert_almost_equal", actual, desired)
        return replace(signature, rtol=float(rtol), atol=float(atol)) if rtol else signature
    if " are different" not in message:
        return None
    if "[left]:" not in message and not raised.passed_through("pandas"):
        return _heading_alone(message)
    both_sides = message.partition("[left]:")[2]
    left, _, right = both_sides.partition("[right]:")
    right = right.strip().partition("\nAt positional")[0].partition(" At positional")[0]
    if search(r"shape mismatch|(?:length|shapes|levels) are different", message):
        return values.wrong_shape(_FAMILY, _size(left), _size(right))
    if "values are different" not in message:
        return Signature(Kind.OTHER, _FAMILY)
    return _values(left.strip(), right, message)


def _size(side: str) -> str | None:
    return text_of(r"\A\s*+(\([\d, ]{0,80}\)|\d{1,18})", side)


def _heading_alone(message: str) -> Signature | None:
    """Reads the first line, which is all that the short summary has, and which does not say what differs."""
    is_heading = search(r"\A(?:DataFrame|Series|Index|numpy array)\b[^\n]{0,200} are different", message)
    return Signature(Kind.OTHER, _FAMILY) if is_heading else None


def _values(left: str, right: str, message: str) -> Signature:
    actual = values.elements(left)
    desired = values.elements(right)
    # The message is the same whether or not the check was exact, so floating-point values count as approximate.
    is_floating = bool(actual and desired and search(r"\d\.|\de[-+]\d", left + right))
    signature = values.with_details(
        Signature(Kind.TOLERANCE if is_floating else Kind.EXACT, _FAMILY, dtype=values.dtype_of(left)),
        mismatch_percent=number(r"values are different \(<number> ?%", message),
    )
    if len(actual) != len(desired):  # a missing value, such as <NA>, on one side
        return signature
    signature = values.with_samples(signature, actual, desired)
    gaps = list(map(values.gap, actual, desired))
    if first := search(r"first diff: <number> != <number>\s*+$", message):  # which may be out of sight
        gaps.append(values.gap(float(first[1]), float(first[2])))
    if math.inf in gaps:
        return replace(signature, kind=Kind.NAN)
    return values.with_details(signature, largest_seen=max(gaps, default=0.0) or None)
