"""The failed checks of doctest, the C++ runner, from its console output or its JUnit XML."""

from dataclasses import replace

from collectors.records import Kind, Signature
from collectors.signatures import values
from collectors.signatures.exception import RaisedError, TracebackFrame
from collectors.signatures.families import operands
from collectors.signatures.patterns import compiled, match, search, split_at, text_of
from collectors.signatures.places import tidy_path

CUES = (" ) is NOT correct!", " THREW exception: ", "test case CRASHED: ", "\nTEST CASE:  ", "\n  Scenario: ")

_PLACE = r"((?:[A-Za-z]:)?[^\s:][^:\n]{0,500}?)[:(]<count>\)?:"
_MACRO = r"(?:FAST_)?(?:CHECK|REQUIRE)\w{0,24}+"
# In the XML the place has a line to itself, and no word follows it.
_HEADING = rf"^{_PLACE}(?: (?P<word>(?:FATAL )?ERROR|WARNING|MESSAGE|SUCCESS): |\n(?={_MACRO}\( ))"
_CHECK = rf"(({_MACRO})\( .{{1,2000}}? \)) is NOT correct!(?:\s++values: \w++\( ((?s:.{{1,4000}}?)) \)$)?"
_OPERATORS = {"EQ": "==", "NE": "!=", "LT": "<", "LE": "<=", "GT": ">", "GE": ">="}
_APPROX = r"Approx\( (\S{1,400}) \)"


def failures(text: str) -> list[RaisedError]:
    """Finds each check that failed, and each exception or signal that ended a test case."""
    found = []
    for heading, body in split_at(_HEADING, text):
        if heading["word"] in ("WARNING", "MESSAGE", "SUCCESS"):
            continue
        message = compiled(r"\n\n|\n={70}").split(body, maxsplit=1)[0].strip()
        found.append(RaisedError(message, frames=(TracebackFrame(tidy_path(heading[1]), int(heading[2])),)))
    return found


def read(raised: RaisedError) -> Signature | None:
    check = match(_CHECK, raised.message)
    if check is None:
        return Signature(Kind.CRASH) if raised.message.startswith("test case CRASHED: ") else None
    source, macro, shown = check.groups(default="")
    shown = " ".join(shown.replace("(ind)", "").split())  # MSVC's NaN is `-nan(ind)`
    summary = f"{source} with values: {shown}" if shown else source
    return values.with_details(replace(_of_values(macro, shown, source), message=summary), source=source)


def _of_values(macro: str, shown: str, source: str) -> Signature:
    if operator := _OPERATORS.get(macro.rpartition("_")[2]):  # `CHECK_EQ( 1, 2 )` is `CHECK( 1 == 2 )`
        shown = shown.replace(", ", f" {operator} ", 1)
    sides = match(r"(.{1,400}?) ([=!<>]=|[<>]) (.{1,400})\Z", shown)
    if sides is None or macro.endswith("_FALSE"):
        return Signature(family="doctest.CHECK")
    left, operator, right = sides.groups()
    if operator == "==" and search(_APPROX, right):
        return values.of_pair(Kind.TOLERANCE, "doctest.Approx", left, _without_approx(right))
    if operator == "==" and search(_APPROX, left):
        return values.of_pair(Kind.TOLERANCE, "doctest.Approx", right, _without_approx(left))
    return operands.of_plain_operator("doctest.CHECK", _without_approx(left), operator, _without_approx(right), source)


def _without_approx(side: str) -> str:
    return text_of(_APPROX, side) or side
