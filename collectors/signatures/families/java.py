"""The JVM's stack traces, and the assertions of JUnit, TestNG, AssertJ and Hamcrest."""

from dataclasses import replace
from typing import NamedTuple

from collectors.records import Kind, Signature
from collectors.signatures import values
from collectors.signatures.exception import RaisedError, TracebackFrame
from collectors.signatures.patterns import compiled, match, search
from collectors.signatures.tracebacks import MAX_CAUSES

CUES = ("but was", "but found", "but: ", "be close to", "lengths differ", "same size", "NaN", "Infinity")

# Its groups are those of `_Call`.
_FRAME = r"^[ \t]*+at (?:[\w.@-]{0,100}+/){0,2}([\w.$]{1,500})\.([^.(\n]{1,300})\(([\w$]{1,200}\.\w{1,6}):<count>\)"
_THROWN = r"^[ \t]*+((?:[a-z]\w{0,60}\.){1,15}[A-Z][\w$]{0,200}+)(?::[ \n]?|[ \t]*+$)"
# Gradle's short format has no message and no trace, but one line for each exception, with its place in the test.
_SHORT = r"\A\s*+((?:[a-z]\w{0,60}\.){1,15}[A-Z][\w$]{0,200}+) at ([\w$ -]{1,200}\.\w{1,6}):(-?\d{1,9})$"
_LIBRARY = (
    r"(?:javax?|jdk|sun|com\.sun|junit|kotlin|scala|groovy|reactor|org\.(?:junit|opentest4j|testng|assertj|hamcrest"
    r"|mockito|awaitility|scalatest|gradle|apache\.maven\.surefire)|com\.google\.common\.truth)\."
)
_NUMBER = r"[<\[]?<number>[fFL]?[>\]]?"
_TEST_CLASS = r"(?:Tests?|IT|Spec|Suite|TestCase)(?:\$|$)|\.Test"


class _Call(NamedTuple):
    class_name: str  # with its package
    method: str
    file: str
    line: str

    @property
    def package(self) -> list[str]:
        return self.class_name.split(".")[:-1]


def has_trace(text: str) -> bool:
    if "at " not in text:
        return False
    return bool(search(_FRAME, text) or match(_SHORT, text))


def read_trace(text: str) -> RaisedError:
    """Reads the exception that the test threw, with those that caused it."""
    cause = None
    for piece in reversed(text.split("\nCaused by: ", MAX_CAUSES)):
        cause = replace(_read_one(piece), cause=cause)
    return cause or RaisedError(text)


def _read_one(text: str) -> RaisedError:
    if short := match(_SHORT, text):
        exception, file, line = short.groups()
        return RaisedError("", exception, (TracebackFrame(file, int(line) if line.isdigit() else None),))
    frame = _own_frame(text)
    frames = (frame,) if frame else ()
    head = compiled(r"^[ \t]*+at [\w.$/@-]++[.(]").split(text, maxsplit=1)[0]
    thrown = search(_THROWN, head)
    if thrown is None:
        return RaisedError(head.strip(), frames=frames)
    return RaisedError(head[thrown.end() :].strip(), thrown[1], frames)


def _own_frame(text: str) -> TracebackFrame | None:
    """Finds the innermost call in the project's code."""
    calls = [_Call(*groups) for groups in compiled(_FRAME).findall(text)]
    calls = [call for call in calls if not match(_LIBRARY, call.class_name)]
    if not calls:
        return None
    # The start of the test's own package tells the project's code from its dependencies'.
    project = next((call.package[:2] for call in calls if search(_TEST_CLASS, call.class_name)), [])
    own = next((call for call in calls if call.package[:2] == project), calls[0])
    # `lambda$parses$3` is renumbered when another lambda is added.
    method = compiled(r"^lambda\$|\$\d++$").sub("", own.method)
    return TracebackFrame("/".join([*own.package, own.file]), int(own.line), method)


def read(raised: RaisedError) -> Signature | None:
    message = raised.message
    is_assertion = match(r"(?:java|org|junit)\.[\w.]*(?:Assertion|Comparison)", raised.exception or "")
    sizes_differ = is_assertion and search(r"(?:don't|do not) have the same size", message)
    if sizes_differ or "array lengths differ" in message:
        return values.wrong_shape("junit.assertArrayEquals")
    if signature := _close(message) or _equal(message):
        return signature
    if is_assertion and search(r"\b(?:NaN|Infinity)[fF]?\b", message):
        return Signature(Kind.NAN, "junit.assertThat")  # to a fingerprint, it would be a number like any other
    return None


def _close(message: str) -> Signature | None:
    if found := search(r"numeric value within <<number>> of <<number>>\s++but: <<number>>", message):
        limit, desired, actual = found.groups()
        return replace(values.of_pair(Kind.TOLERANCE, "hamcrest.closeTo", actual, desired), atol=float(limit))
    close = rf"{_NUMBER}\s++to be close to:\s++{_NUMBER}\s++by less than {_NUMBER}(%?) but difference was {_NUMBER}"
    if found := search(close, message):
        actual, desired, limit, percent_sign, difference = found.groups()
        signature = values.of_pair(Kind.TOLERANCE, "assertj.isCloseTo", actual, desired)
        if percent_sign:
            return replace(signature, rtol=float(limit) / 100)
        return replace(signature, atol=float(limit), max_abs=values.known(float(difference)))
    return None


def _equal(message: str) -> Signature | None:
    expected_first = rf"[Ee]xpected:? ?(?:is )?{_NUMBER}\s++but:? (?:was|found):? ?{_NUMBER}(?:(?<=[>\]])|$)"
    if found := search(expected_first, message):
        desired, actual = found.groups()
    elif found := search(rf"Expecting:\s++{_NUMBER}\s++to be equal to:\s++{_NUMBER}\s++but was not", message):
        actual, desired = found.groups()
    else:
        return None
    # The message is the same with and without a delta, so floating-point operands count as approximate.
    kind = Kind.TOLERANCE if values.is_floating(actual) or values.is_floating(desired) else Kind.EXACT
    return values.of_pair(kind, "junit.assertEquals", actual, desired)
