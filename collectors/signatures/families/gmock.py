"""gMock's matchers: DoubleNear, FloatEq and the like, alone or over a container."""

from dataclasses import replace

from collectors.records import Kind, Signature
from collectors.signatures import values
from collectors.signatures.patterns import compiled, match, number, search, text_of

_FAMILY = "gtest.EXPECT_THAT"
_NOT_FINITE = r"\b(?:nan|inf)\b"


def read(message: str) -> Signature | None:
    found = match(r"Value of: ([^\n]{1,2000}+)\s++Expected: ((?s:.{1,20000}?))\sActual: ([^\n]{1,20000}+)", message)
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
    """It explains only a container's first mismatch. So the error's size is known only where all values are shown."""
    shown = actual.partition(", wh")[0].partition(" (of type")[0]
    got = values.elements(shown)
    wanted = values.elements(text_of(r"corresponding value in (\{[^}]*+\})", expected) or "")
    wanted = wanted or [float(each) for each in compiled("is approximately <number>").findall(expected)]
    if expected.startswith("only contains elements"):
        wanted *= len(got)
    signature = Signature(Kind.TOLERANCE, _FAMILY)
    if "..." in shown or "permutation" in expected or len(got) != len(wanted):
        return signature
    differing = [pair for pair in zip(got, wanted, strict=True) if values.gap(*pair)]
    sizes = [values.gap(*pair) for pair in differing]
    if (stated := values.known(number(r"which is <number> from", actual))) is not None:
        sizes = [abs(stated)] if len(got) == 1 else [abs(stated), *sizes]  # the values are rounded, and this is not
    signature = values.with_failing_pairs(signature, [pair[0] for pair in differing], [pair[1] for pair in differing])
    return replace(signature, max_abs=max(sizes, default=None))
