"""CppUnit's failed assertions, as its text outputter and its compiler outputter print them."""

from dataclasses import replace

from collectors.records import Kind, Signature
from collectors.signatures import values
from collectors.signatures.exception import RaisedError, TracebackFrame
from collectors.signatures.families import bounds, infrastructure
from collectors.signatures.patterns import compiled, number, split_at, text_of
from collectors.signatures.places import tidy_path

CUES = (") test: ", "Test name: ")

_TEXT_HEADING = r"^\d{1,9}\) test: (?P<test>.{0,2000}?) \([FE]\) ?(?:line: (?P<line>\d{1,9}) (?P<file>.{1,500}))?$"
_COMPILER_HEADING = (
    r"^(?:(?P<file>\S.{0,500}?)[:(](?P<line>\d{1,9})\)?(?: : error )?:|##Failure Location unknown## :)"
    r" ?(?:Assertion|Error)\nTest name: (?P<test>.{0,2000})$"
)


def failures(text: str) -> list[RaisedError]:
    """Finds each failure. Most show no source, so the test's method stands in the place to tell them apart."""
    found = []
    for heading, body in split_at(_TEXT_HEADING, text) or split_at(_COMPILER_HEADING, text):
        frames: tuple[TracebackFrame, ...] = ()
        if heading["file"]:
            method = heading["test"].rpartition("::")[2]
            function = method if compiled(r"\w{1,200}").fullmatch(method) else None
            frames = (TracebackFrame(tidy_path(heading["file"]), int(heading["line"]), function),)
        found.append(RaisedError(body.strip().partition("\n\n")[0], frames=frames))
    return found


def read(raised: RaisedError) -> Signature | None:
    message = raised.message.replace("(ind)", "")  # MSVC's NaN is `-nan(ind)`
    signature = _of_assertion(message) or infrastructure.read(raised) or Signature()
    return replace(signature, message=" ".join(message.split()))  # the first line alone says next to nothing


def _of_assertion(message: str) -> Signature | None:
    title = message.partition("\n")[0]
    if not title.endswith("assertion failed"):
        return None
    if expression := text_of(r"^- Expression: (.+)", message):
        return values.with_details(Signature(family="cppunit.ASSERT"), source=expression)
    desired = text_of(r"^- Expected[a-z ]{0,30}: (.+)", message) or ""
    actual = text_of(r"^- Actual +: (.+)", message) or ""
    if title.startswith("double equality"):
        signature = values.of_pair(Kind.TOLERANCE, "cppunit.DOUBLES_EQUAL", actual, desired)
        return replace(signature, atol=number(r"^- Delta +: <number>", message))
    actual_value = values.scalar(actual)
    desired_value = values.scalar(desired)
    if actual_value is None or desired_value is None:
        return Signature(family="cppunit.ASSERT")
    if title.startswith("equality"):
        return values.of_pair(Kind.EXACT, "cppunit.ASSERT_EQUAL", actual, desired)
    return bounds.of_sides(Signature(family="cppunit.ASSERT"), actual_value, desired_value, source="")
