"""GoogleTest's failures, from its console output or its XML."""

from dataclasses import replace

from collectors.records import Kind, Signature
from collectors.signatures import values
from collectors.signatures.exception import RaisedError, TracebackFrame
from collectors.signatures.families import bounds, gmock
from collectors.signatures.patterns import compiled, match, number, search
from collectors.signatures.places import tidy_path

_EXTENSION = r"(?:[ch](?:c|h|pp|xx|\+\+|u|uh)?|mm?|hip|inl|inc|ipp|\w{1,5}(?=:\d++: Failure))"
_FILE = rf"((?:[A-Za-z]:)?[^\s:][^:\n]{{0,500}}?\.{_EXTENSION})"
# GCC's and Clang's form, the bare place that starts a failure in XML, and MSVC's form.
_PLACE = rf"^(?:{_FILE}(?::<count>(?:: Failure\b| *+$)|\(<count>\): error ?: )|unknown file(?:: Failure\b|: error: |$))"
_VALUE = r"[ \t]*+([^\n]{1,2000}+)(?:\s++Which is: ([^\n]{1,2000}+))?"
_EQUALITIES = (
    rf"Expected equality of these values:\s++{_VALUE}\s++{_VALUE}",
    rf"Expected:{_VALUE}\s++To be equal to:{_VALUE}",  # 1.8.0
    rf"Value of: ([^\n]{{1,2000}}+)\s++(?:Actual: ([^\n]{{1,2000}}+)\s++)?Expected:{_VALUE}",  # up to 1.7; EXPECT_TRUE
)


def failures(text: str) -> list[RaisedError]:
    """A test goes on after a failed EXPECT, so it can have many."""
    places = list(compiled(_PLACE).finditer(text))
    ends = [place.start() for place in places[1:]]
    return [
        RaisedError(
            text[place.end() : end].partition("\n[  FAILED  ]")[0].strip(),
            frames=(TracebackFrame(tidy_path(place[1]), int(place[2] or place[3])),) if place[1] else (),
        )
        for place, end in zip(places, [*ends, len(text)], strict=False)
    ]


def read(raised: RaisedError) -> Signature | None:
    message = raised.message.replace("(ind)", "")  # MSVC's NaN is `-nan(ind)`
    return _near(message) or gmock.read(message) or _equality(message) or _order(message)


def _near(message: str) -> Signature | None:
    if not message.startswith("The difference between "):
        return None
    difference = number(r" is <number>,\s++(?:which exceeds|where)", message)
    operands = compiled(r"^(?:The abs_error parameter )?([^\n]{1,2000}?) evaluates to <number>").findall(message)
    if len(operands) < 3:  # flattened onto a line, or cut off
        kind = Kind.TOLERANCE if values.finite(difference) else Kind.NAN
        atol = number(r", and\s[^\n]{1,200}? evaluates to <number>", message)
        atol = number(r"which exceeds <number>,", message) if atol is None else atol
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
    """EXPECT_FLOAT_EQ prints as EXPECT_EQ does, so floating-point operands count as approximate."""
    found = next(filter(None, (match(pattern, message) for pattern in _EQUALITIES)), None)
    if not found:
        return None
    left, left_value, right, right_value = found.groups()
    actual, desired = left_value or left, right_value or right
    source, summary = f"{left}, {right}", " ".join(found[0].split())
    if values.scalar(actual) is None or values.scalar(desired) is None:
        return Signature(Kind.OTHER, "gtest.EXPECT", message=summary, details={"source": source})
    is_floating = any(map(values.is_floating, (left, right, actual, desired)))
    kind, macro = (Kind.TOLERANCE, "EXPECT_FLOAT_EQ") if is_floating else (Kind.EXACT, "EXPECT_EQ")
    signature = replace(values.of_pair(kind, f"gtest.{macro}", actual, desired), message=summary)
    signature = values.with_details(signature, relative=is_floating or None)  # four ULPs
    return values.with_details(signature, actual_expression=left, desired_expression=right, source=source)


def _order(message: str) -> Signature | None:
    found = match(
        r"Expected: (\([^\n]{1,2000}?\))(?:, actual:|\s++Actual:) ([^\n]{1,500}?) vs ([^\n]{1,500}+)", message
    )
    if not found:
        return None
    error, limit = values.scalar(found[2]), values.scalar(found[3])
    signature = Signature(Kind.OTHER, "gtest.EXPECT", details={"source": found[1]})
    is_error = search(r"\) <=? \(", found[1]) and search(values.ERROR_WORDS, found[1])
    if error is None or limit is None or not search(r"\) [<>]=? \(", found[1]):
        return signature
    if not (is_error and values.is_floating(found[2])):
        return bounds.of_sides(signature, error, limit, found[1])
    return values.with_details(values.past_limit("gtest.EXPECT_LT", error, limit), source=found[1])
