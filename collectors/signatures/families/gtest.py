"""GoogleTest's failures, from its console output or its XML."""

import re
from dataclasses import replace

from collectors.records import Kind, Signature
from collectors.signatures import values
from collectors.signatures.exception import RaisedError, TracebackFrame
from collectors.signatures.families import bounds, gmock
from collectors.signatures.patterns import compiled, match, number, search, split_at
from collectors.signatures.places import tidy_path

CUES = (": Failure", ".c", ".h", ".m", ".i", "unknown file")

_EXTENSION = r"(?:[ch](?:c|h|pp|xx|\+\+|u|uh)?|mm?|hip|inl|inc|ipp|\w{1,5}(?=:\d++: Failure))"
_FILE = rf"((?:[A-Za-z]:)?[^\s:][^:\n]{{0,500}}?\.{_EXTENSION})"
# GCC's and Clang's form, the bare place that starts a failure in XML, and MSVC's form.
_PLACE = rf"^(?:{_FILE}(?::<count>(?:: Failure\b| *+$)|\(<count>\): error ?: )|unknown file(?:: Failure\b|: error: |$))"
_VALUE = r"[ \t]*+([^\n]{1,2000}+)(?:\s++Which is: ([^\n]{1,2000}+))?"
# The groups of each are the left expression, its value if that is shown apart, and the same for the right.
_EQUALITIES = (
    rf"Expected equality of these values:\s++{_VALUE}\s++{_VALUE}",
    rf"Expected:{_VALUE}\s++To be equal to:{_VALUE}",  # 1.8.0
    rf"Value of: ([^\n]{{1,2000}}+)\s++(?:Actual: ([^\n]{{1,2000}}+)\s++)?Expected:{_VALUE}",  # up to 1.7; EXPECT_TRUE
)
_ORDER = r"Expected: (\([^\n]{1,2000}?\))(?:, actual:|\s++Actual:) ([^\n]{1,500}?) vs ([^\n]{1,500}+)"


def failures(text: str) -> list[RaisedError]:
    """Finds each check that failed. A test goes on after a failed EXPECT, so it can have many."""
    found = []
    for place, body in split_at(_PLACE, text):
        path, line, msvc_line = place.groups()
        frames = (TracebackFrame(tidy_path(path), int(line or msvc_line)),) if path else ()
        message = body.partition("\n[  FAILED  ]")[0].strip()
        found.append(RaisedError(message, frames=frames))
    return found


def read(raised: RaisedError) -> Signature | None:
    message = raised.message.replace("(ind)", "")  # MSVC's NaN is `-nan(ind)`
    return _near(message) or gmock.read(message) or _equality(message) or _order(message)


def _near(message: str) -> Signature | None:
    if not message.startswith("The difference between "):
        return None
    difference = number(r" is <number>,\s++(?:which exceeds|where)", message)
    operands = compiled(r"^(?:The abs_error parameter )?([^\n]{1,2000}?) evaluates to <number>").findall(message)
    if len(operands) < 3:  # flattened onto a line, or cut off
        atol = number(r", and\s[^\n]{1,200}? evaluates to <number>", message)
        if atol is None:
            atol = number(r"which exceeds <number>,", message)
        kind = values.kind_by_size(difference)
        return Signature(kind, "gtest.EXPECT_NEAR", atol=atol, max_abs=values.known(difference))
    (actual_text, actual), (desired_text, desired), (limit_text, limit) = operands[:3]
    signature = values.of_pair(Kind.TOLERANCE, "gtest.EXPECT_NEAR", actual, desired)
    return values.with_details(
        replace(signature, atol=float(limit), max_abs=values.known(difference)),
        actual_expression=actual_text,
        desired_expression=desired_text,
        tolerance_expression=limit_text,
        source=f"{actual_text}, {desired_text}, {limit_text}",
    )


def _equality(message: str) -> Signature | None:
    for pattern in _EQUALITIES:
        if found := match(pattern, message):
            return _of_equality(found)
    return None


def _of_equality(found: re.Match[str]) -> Signature:
    left, left_value, right, right_value = found.groups()
    actual = left_value or left  # a literal is its own value
    desired = right_value or right
    source = f"{left}, {right}"
    summary = " ".join(found[0].split())
    if values.scalar(actual) is None or values.scalar(desired) is None:
        return Signature(Kind.OTHER, "gtest.EXPECT", message=summary, details={"source": source})
    # EXPECT_FLOAT_EQ prints as EXPECT_EQ does, so floating-point operands count as approximate.
    if any(values.is_floating(text) for text in (left, right, actual, desired)):
        signature = values.of_pair(Kind.TOLERANCE, "gtest.EXPECT_FLOAT_EQ", actual, desired)
        signature = values.with_details(signature, relative=True)  # four ULPs
    else:
        signature = values.of_pair(Kind.EXACT, "gtest.EXPECT_EQ", actual, desired)
    signature = replace(signature, message=summary)
    return values.with_details(signature, actual_expression=left, desired_expression=right, source=source)


def _order(message: str) -> Signature | None:
    """Reads EXPECT_LT and its kin, and EXPECT_NE, which prints as they do."""
    found = match(_ORDER, message)
    if not found:
        return None
    source, printed_left, printed_right = found.groups()
    left = values.scalar(printed_left)
    right = values.scalar(printed_right)
    signature = Signature(Kind.OTHER, "gtest.EXPECT", details={"source": source})
    if left is None or right is None or not search(r"\) [<>]=? \(", source):
        return signature
    limits_an_error = search(r"\) <=? \(", source) and search(values.ERROR_WORDS, source)
    if limits_an_error and values.is_floating(printed_left):
        return values.with_details(values.past_limit("gtest.EXPECT_LT", left, right), source=source)
    return bounds.of_sides(signature, left, right, source)
