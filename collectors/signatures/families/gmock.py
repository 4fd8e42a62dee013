"""gMock's matchers: DoubleNear, FloatEq and the like, alone or over a container."""

from dataclasses import replace

from collectors.records import Kind, Signature
from collectors.signatures import values
from collectors.signatures.patterns import compiled, match, number, search, text_of

_FAMILY = "gtest.EXPECT_THAT"
_MESSAGE = r"Value of: ([^\n]{1,2000}+)\s++Expected: ((?s:.{1,20000}?))\sActual: ([^\n]{1,20000}+)"
_NOT_FINITE = r"\b(?:nan|inf)\b"


def read(message: str) -> Signature | None:
    """Reads a failed EXPECT_THAT, for the `gtest` family."""
    found = match(_MESSAGE, message)
    if not found:
        return None
    subject, expected, actual = found.groups()
    if search(_NOT_FINITE, actual) and not search(_NOT_FINITE, expected):
        signature = Signature(Kind.NAN, _FAMILY)
    elif not search("approximately|almost-equal", expected):
        return None
    elif search(r"^\{\}|\}, which (?:contains|has) \d++ (?:value|element)", actual):
        signature = values.wrong_shape(_FAMILY)
    else:
        signature = replace(_compared(expected, actual), atol=number(r"absolute error <= <number>", expected))
    return values.with_details(signature, source=subject)


def _compared(expected: str, actual: str) -> Signature:
    """Reads the values. gMock explains only the first mismatch, so the error is known only if all are shown."""
    signature = Signature(Kind.TOLERANCE, _FAMILY)
    shown = actual.partition(", wh")[0].partition(" (of type")[0]
    if "..." in shown or "permutation" in expected:
        return signature
    actual_values = values.elements(shown)
    desired_values = _desired_values(expected, len(actual_values))
    if len(actual_values) != len(desired_values):
        return signature
    differing = [pair for pair in zip(actual_values, desired_values, strict=True) if values.gap(*pair)]
    sizes = [values.gap(*pair) for pair in differing]
    stated = values.known(number(r"which is <number> from", actual))  # the values are rounded, and this is not
    if stated is not None:
        if len(actual_values) == 1:
            sizes.clear()
        sizes.append(abs(stated))
    signature = values.with_failing_pairs(signature, *values.unzip(differing))
    return replace(signature, max_abs=max(sizes, default=None))


def _desired_values(expected: str, size: int) -> list[float]:
    desired = values.elements(text_of(r"corresponding value in (\{[^}]*+\})", expected) or "")  # Pointwise
    if not desired:
        desired = [float(value) for value in compiled("is approximately <number>").findall(expected)]
    if expected.startswith("only contains elements"):  # Each
        desired *= size
    return desired
