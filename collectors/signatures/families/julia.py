"""The failures of Julia's `@test`, which show the expression and, for a comparison, what it evaluated to."""

import re
from dataclasses import replace

from collectors.masking.text import mask
from collectors.records import Kind, Signature
from collectors.signatures import values
from collectors.signatures.exception import RaisedError, TracebackFrame
from collectors.signatures.families import operands
from collectors.signatures.fingerprints import steady_words
from collectors.signatures.patterns import compiled, match, number, search, split_at, text_of
from collectors.signatures.places import tidy_path

CUES = ("Expression: ", "outside of a @test")

_HEADING = (
    r"^(?:(?P<set>.{1,1000}?): )??(?P<word>Test Failed|Error During Test)"
    r"(?: at (?P<file>\S.{0,1000}):(?P<line>\d{1,9}))? *+$"
)
_EXPRESSION = (
    r"^ {1,2}Expression: (.*+(?:\n(?: {4}(?!Expected: )(?! {1,3}(?:Value|Thrown|Message|Context): )|end).*+)*+)"
)
_SOURCE_COMMENT = r"#= [^=\n]{1,1000} =# ?"  # the file and line of a macro call
_FAILED = "Test Failed: "


def failures(text: str) -> list[RaisedError]:
    """Finds each check that failed, and each exception."""
    return [_failure(heading, body) for heading, body in split_at(_HEADING, text)]


def _failure(heading: re.Match[str], body: str) -> RaisedError:
    body = compiled(r"^ *+Stacktrace:").split(body, maxsplit=1)[0]
    expression = search(_EXPRESSION, body)
    source = " ".join(compiled(_SOURCE_COMMENT).sub("", expression[1]).split()) if expression else ""
    frames: tuple[TracebackFrame, ...] = ()
    if heading["file"]:
        test_set = steady_words(mask(heading["set"] or ""))  # it stands for the function, and may hold a loop's values
        frames = (TracebackFrame(tidy_path(heading["file"]), int(heading["line"]), test_set or None, source or None),)
    rest = body[expression.end() :] if expression else body.partition("outside of a @test")[2]
    if heading["word"] == "Test Failed":
        outcome = text_of(r"\A\n( ++(?:Evaluated|Expected): .*+(?:\n ++(?:Thrown|Message|No exception).*+)?)", rest)
        return RaisedError(f"{_FAILED}{source}\n{' '.join((outcome or '').split())}", frames=frames)
    if search(r"^ Unexpected Pass$", body):
        return RaisedError(f"Unexpected success of {source}", frames=frames)
    if search(r"^  Expression evaluated to non-Boolean", body):
        return RaisedError(f"{source} is not a Boolean", frames=frames)
    message = compiled(r"\A(?:LoadError: )++").sub("", rest.strip())
    exception = text_of(r"\A([\w.]{1,100}(?:Error|Exception))\b", message)
    return RaisedError(message, exception, frames)


def read(raised: RaisedError) -> Signature | None:
    if not raised.message.startswith(_FAILED):
        return None
    source, _, outcome = raised.message.removeprefix(_FAILED).partition("\n")
    signature = None
    if outcome.startswith("Evaluated: "):
        evaluated = _in_plain_numbers(outcome.removeprefix("Evaluated: "))
        signature = _approximate(evaluated) or _with_operator(evaluated, source)
    elif thrown := text_of(r" Thrown: ([\w.]++)", outcome):
        return values.with_details(Signature(message=f"{source} threw {thrown}"), source=source)
    elif match(r"(?:isapprox|≈)\(|[^&|]{1,2000} ≈ ", source):
        signature = _with_tolerances(Signature(Kind.TOLERANCE, "julia.isapprox"), source)
    signature = signature or Signature(family="julia.test")
    return values.with_details(replace(signature, message=f"{source} {outcome}"), source=source)


def _in_plain_numbers(text: str) -> str:
    """Rewrites the spellings of smaller floats, such as `1.5f-3` and `NaN32`."""
    text = compiled(r"(?<=\d)f(?=-?\d)").sub("e", text)
    return compiled(r"\b(NaN|Inf)(?:16|32)\b").sub(r"\1", text)


def _approximate(evaluated: str) -> Signature | None:
    family = "julia.isapprox"
    if call := match(r"(?:isapprox|≈)\((.*)\)\Z", evaluated):
        sides = _arguments(call[1])[:2]
    elif evaluated.startswith("!"):
        return None  # the values were close, and should not have been
    else:
        without_keywords = compiled(r" \((?:atol|rtol|nans|norm) ?=.*+").sub("", evaluated)
        sides = compiled(" (?:≈|isapprox) ").split(without_keywords)
    if len(sides) != 2:
        return None
    signature = operands.of_equality(Kind.TOLERANCE, family, *sides)
    if signature is None:
        signature = Signature(Kind.NAN if "NaN" in evaluated else Kind.TOLERANCE, family)
    return _with_tolerances(signature, evaluated)


def _with_tolerances(signature: Signature, text: str) -> Signature:
    atol = number(r"\batol ?= ?<number>[,)]", text)
    return replace(signature, atol=atol, rtol=number(r"\brtol ?= ?<number>[,)]", text))


def _arguments(text: str) -> list[str]:
    """Splits at the commas and semicolons that are in no brackets."""
    arguments = []
    start = depth = 0
    for mark in compiled(r"[][(){},;]").finditer(text):
        if mark[0] in "[({":
            depth += 1
        elif mark[0] in "])}":
            depth -= 1
        elif depth == 0:
            arguments.append(text[start : mark.start()].strip())
            start = mark.end()
    return [*arguments, text[start:].strip()]


def _with_operator(evaluated: str, source: str) -> Signature | None:
    parts = compiled(" (===?|[<>]=?|≤|≥) ").split(evaluated)
    if len(parts) == 5:
        parts = _broken_side(parts)
    signature = None
    if len(parts) == 3 and parts[1].startswith("="):
        signature = operands.of_equality(Kind.EXACT, "julia.test", parts[0], parts[2])
    elif len(parts) == 3:
        signature = operands.of_order("julia.test", parts[0], parts[1].replace("≤", "<="), parts[2], source)
    if signature is None and search(r"\bNaN\b", evaluated):
        return Signature(Kind.NAN, "julia.test")
    return signature


def _broken_side(parts: list[str]) -> list[str]:
    """Of `low < x < high`, gives the comparison that failed, with `x` first. Other chains are left as they are."""
    low, first_operator, middle, second_operator, high = parts
    low_value, value = values.scalar(low), values.scalar(middle)
    if low_value is None or value is None or not {first_operator, second_operator} <= {"<", "<=", "≤"}:
        return parts
    is_too_low = value <= low_value if first_operator == "<" else value < low_value
    return [middle, ">", low] if is_too_low else [middle, "<", high]
