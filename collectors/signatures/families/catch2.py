"""Catch2's failures, from its console output or its JUnit XML."""

from dataclasses import replace

from collectors.records import Kind, Signature
from collectors.signatures import values
from collectors.signatures.exception import RaisedError, TracebackFrame
from collectors.signatures.families import bounds
from collectors.signatures.patterns import compiled, match, number, search
from collectors.signatures.places import tidy_path

_FILE = r"((?:[A-Za-z]:)?[^\s:][^:\n]{0,500}?)[:(]<count>\)?"
_HEADING = rf"^(?:{_FILE}:\s{{1,40}}+)?FAILED:(?: *+$| (?=explicitly|due to))"
_FLOAT = r"<number>f?"


def failures(text: str) -> list[RaisedError]:
    headings = list(compiled(_HEADING).finditer(text))
    found = []
    for heading, end in zip(headings, [*(each.start() for each in headings[1:]), len(text)], strict=False):
        message = compiled(r"\n(?:={70}|-{70})").split(text[heading.end() : end], maxsplit=1)[0].strip()
        message = compiled(r"\Aexplicitly with messages?:\s*+|\n(?=\n)").sub("", message)
        place = heading if heading[1] else search(rf"^at {_FILE}$", message)  # the XML has it last
        found.append(
            RaisedError(message, frames=(TracebackFrame(tidy_path(place[1]), int(place[2])),) if place else ())
        )
    return found


def read(raised: RaisedError) -> Signature | None:
    # Catch2 wraps long lines, at a width that differs between its reporters.
    found = match(
        r"((?:CHECK|REQUIRE)\w{0,20}\([^\n]*+(?:\n ++[^\n]*+)*+)\s*+(?:with expansion:\n((?: [^\n]*+\n?)++))?",
        raised.message,
    )
    if not found or not (found[2] or search(r"\A(?:at |with message|\Z)", raised.message[found.end() :])):
        return None  # an exception or a signal ended it
    source, expansion = " ".join(found[1].split()), " ".join((found[2] or "").split())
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
        actual, desired = (
            values.elements(compiled(r"(?<=\d)f").sub("", side)) for side in expansion.split(" is approx: ", 1)
        )
        if len(actual) != len(desired):
            return values.wrong_shape("catch2.Approx", f"({len(actual)},)", f"({len(desired)},)")
        kind = Kind.TOLERANCE if values.finite(*map(values.gap, actual, desired)) else Kind.NAN
        return values.with_samples(Signature(kind, "catch2.Approx"), actual, desired)
    is_approximate = search(r"== (?:Catch::)?Approx|Within(?:Abs|Rel|ULP)", source)
    return Signature(Kind.TOLERANCE, "catch2.Approx") if is_approximate else None


def _plain(source: str, expansion: str) -> Signature:
    limit = match(rf"{_FLOAT} <=? {_FLOAT}\Z", expansion)
    if limit and values.is_floating(limit[1]) and search(values.ERROR_WORDS, source):
        return values.past_limit("catch2.CHECK", float(limit[1]), float(limit[2]))
    if sides := match(rf"{_FLOAT} [<>]=? {_FLOAT}\Z", expansion):
        return bounds.of_sides(Signature(family="catch2.CHECK"), float(sides[1]), float(sides[2]), source)
    found = match(rf"{_FLOAT} == {_FLOAT}\Z", expansion)
    return values.of_pair(Kind.EXACT, "catch2.CHECK", found[1], found[2]) if found else Signature(family="catch2.CHECK")
