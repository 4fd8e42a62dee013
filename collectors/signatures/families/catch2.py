"""Catch2's failures, from its console output or its JUnit XML."""

from dataclasses import replace

from collectors.records import Kind, Signature
from collectors.signatures import values
from collectors.signatures.exception import RaisedError, TracebackFrame
from collectors.signatures.families import operands
from collectors.signatures.patterns import compiled, match, number, search, split_at
from collectors.signatures.places import tidy_path

CUES = ("FAILED:",)

# `<count>` and `<number>` are placeholders, which `patterns.py` expands.
_FILE = r"((?:[A-Za-z]:)?[^\s:][^:\n]{0,500}?)[:(]<count>\)?"
_HEADING = rf"^(?:{_FILE}:\s{{1,40}}+)?FAILED:(?: *+$| (?=explicitly|due to))"
_FLOAT = r"<number>f?"
# The macro, and then its expansion. Catch2 wraps long lines, at a width that differs between its reporters.
_CHECK = r"((?:CHECK|REQUIRE)\w{0,20}\([^\n]*+(?:\n ++[^\n]*+)*+)\s*+(?:with expansion:\n((?: [^\n]*+\n?)++))?"


def failures(text: str) -> list[RaisedError]:
    """Finds each assertion that failed."""
    found = []
    for heading, body in split_at(_HEADING, text):
        up_to_rule = compiled(r"\n(?:={70}|-{70})").split(body, maxsplit=1)[0].strip()
        message = compiled(r"\Aexplicitly with messages?:\s*+|\n(?=\n)").sub("", up_to_rule)
        place = heading if heading[1] else search(rf"^at {_FILE}$", message)  # the XML has it last
        frames = (TracebackFrame(tidy_path(place[1]), int(place[2])),) if place else ()
        found.append(RaisedError(message, frames=frames))
    return found


def read(raised: RaisedError) -> Signature | None:
    check = match(_CHECK, raised.message)
    if check is None:
        return None
    rest = raised.message[check.end() :]
    if not check[2] and not match(r"at |with message|\Z", rest):
        return None  # an exception or a signal ended it
    source = " ".join(check[1].split())
    expansion = " ".join((check[2] or "").split())
    expansion = expansion.replace("nanf", "nan").replace("inff", "inf")
    signature = _approximate(source, expansion) or _plain(source, expansion)
    summary = f"{source} with expansion: {expansion}" if expansion else source
    return values.with_details(replace(signature, message=summary), source=source)


def _approximate(source: str, expansion: str) -> Signature | None:
    if found := match(rf"{_FLOAT} [=<>]= Approx\( {_FLOAT} \)", expansion):
        return values.of_pair(Kind.TOLERANCE, "catch2.Approx", found[1], found[2])
    if found := match(rf"Approx\( {_FLOAT} \) [=<>]= {_FLOAT}", expansion):
        return values.of_pair(Kind.TOLERANCE, "catch2.Approx", found[2], found[1])
    if found := match(rf"{_FLOAT} is within {_FLOAT} of {_FLOAT}", expansion):
        return replace(values.of_pair(Kind.TOLERANCE, "catch2.WithinAbs", found[1], found[3]), atol=float(found[2]))
    if found := match(rf"{_FLOAT} is within <count> ULPs of {_FLOAT}", expansion):
        signature = values.of_pair(Kind.TOLERANCE, "catch2.WithinULP", found[1], found[3])
        return values.with_details(signature, ulp=float(found[2]))
    if found := match(rf"{_FLOAT} and {_FLOAT} are within ", expansion):
        percent = number(r"are within <number>%", expansion)
        signature = values.of_pair(Kind.TOLERANCE, "catch2.WithinRel", found[1], found[2])
        return replace(signature, rtol=None if percent is None else percent / 100)
    if " is approx: " in expansion:
        return _vectors(expansion)
    if search(r"== (?:Catch::)?Approx|Within(?:Abs|Rel|ULP)", source):
        return Signature(Kind.TOLERANCE, "catch2.Approx")
    return None


def _vectors(expansion: str) -> Signature:
    without_suffixes = compiled(r"(?<=\d)f").sub("", expansion)
    left, _, right = without_suffixes.partition(" is approx: ")
    actual = values.elements(left)
    desired = values.elements(right)
    if len(actual) != len(desired):
        return values.wrong_shape("catch2.Approx", f"({len(actual)},)", f"({len(desired)},)")
    largest_gap = max(map(values.gap, actual, desired), default=None)
    return values.with_samples(Signature(values.kind_by_size(largest_gap), "catch2.Approx"), actual, desired)


def _plain(source: str, expansion: str) -> Signature:
    """Reads a check that compares with an operator."""
    family = "catch2.CHECK"
    sides = match(rf"{_FLOAT} (==|[<>]=?) {_FLOAT}\Z", expansion)
    if sides is None:
        return Signature(family=family)
    return operands.of_plain_operator(family, sides[1], sides[2], sides[3], source)
