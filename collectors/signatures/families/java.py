"""The JVM's stack traces, and the assertions of JUnit, TestNG, AssertJ and Hamcrest."""

from dataclasses import replace

from collectors.records import Kind, Signature
from collectors.signatures import values
from collectors.signatures.exception import RaisedError, TracebackFrame
from collectors.signatures.patterns import compiled, match, search

FRAME = r"^[ \t]*+at (?:[\w.@-]{0,100}+/){0,2}([\w.$]{1,500})\.([^.(\n]{1,300})\(([\w$]{1,200}\.\w{1,6}):<count>\)"
_THROWN = r"^[ \t]*+((?:[a-z]\w{0,60}\.){1,15}[A-Z][\w$]{0,200}+)(?::[ \n]?|[ \t]*+$)"
_LIBRARY = (
    r"(?:javax?|jdk|sun|com\.sun|junit|kotlin|scala|groovy|reactor|org\.(?:junit|opentest4j|testng|assertj|hamcrest"
    r"|mockito|awaitility|scalatest|gradle|apache\.maven\.surefire)|com\.google\.common\.truth)\."
)
_NUMBER = r"[<\[]?<number>[fFL]?[>\]]?"
_MAX_CAUSES = 5


def read_trace(text: str) -> RaisedError:
    """The exception that the test threw, with those that caused it."""
    cause = None
    for piece in reversed(text.split("\nCaused by: ", _MAX_CAUSES)):
        cause = replace(_read_one(piece), cause=cause)
    return cause or RaisedError(text)


def _read_one(text: str) -> RaisedError:
    frames = list(compiled(FRAME).finditer(text))
    head = compiled(r"^[ \t]*+at [\w.$/@-]++[.(]").split(text, maxsplit=1)[0]
    thrown = search(_THROWN, head)
    own = [frame for frame in frames if not match(_LIBRARY, frame[1])]
    # The test's own package tells the project's code from its dependencies'.
    test = next(
        (frame[1] for frame in own if search(r"(?:Tests?|IT|Spec|Suite|TestCase)(?:\$|$)|\.Test", frame[1])), ""
    )
    own = [frame for frame in own if frame[1].split(".")[:-1][:2] == test.split(".")[:-1][:2]] or own
    places = tuple(
        TracebackFrame("/".join([*frame[1].split(".")[:-1], frame[3]]), int(frame[4]), _method(frame[2]))
        for frame in own[:1]
    )
    return RaisedError((head[thrown.end() :] if thrown else head).strip(), thrown[1] if thrown else None, places)


def _method(name: str) -> str:
    """`lambda$parses$3` is renumbered when another lambda is added."""
    return compiled(r"^lambda\$|\$\d++$").sub("", name)


def read(raised: RaisedError) -> Signature | None:
    message = raised.message
    is_assertion = match(r"(?:java|org|junit)\.[\w.]*(?:Assertion|Comparison)", raised.exception or "")
    if "array lengths differ" in message or (is_assertion and search(r"(?:don't|do not) have the same size", message)):
        return values.wrong_shape("junit.assertArrayEquals")
    signature = _close(message) or _equal(message)
    if not signature and is_assertion and search(r"\b(?:NaN|Infinity)[fF]?\b", message):
        return Signature(Kind.NAN, "junit.assertThat")  # to a fingerprint, it would be a number like any other
    return signature


def _close(message: str) -> Signature | None:
    if found := search(r"numeric value within <<number>> of <<number>>\s++but: <<number>>", message):
        return replace(values.of_pair(Kind.TOLERANCE, "hamcrest.closeTo", found[3], found[2]), atol=float(found[1]))
    close = rf"{_NUMBER}\s++to be close to:\s++{_NUMBER}\s++by less than {_NUMBER}(%?) but difference was {_NUMBER}"
    if not (found := search(close, message)):
        return None
    signature = values.of_pair(Kind.TOLERANCE, "assertj.isCloseTo", found[1], found[2])
    if found[4]:
        return replace(signature, rtol=float(found[3]) / 100)
    return replace(signature, atol=float(found[3]), max_abs=values.known(float(found[5])))


def _equal(message: str) -> Signature | None:
    if found := search(
        rf"[Ee]xpected:? ?(?:is )?{_NUMBER}\s++but:? (?:was|found):? ?{_NUMBER}(?:(?<=[>\]])|$)", message
    ):
        desired, actual = found.groups()
    elif found := search(rf"Expecting:\s++{_NUMBER}\s++to be equal to:\s++{_NUMBER}\s++but was not", message):
        actual, desired = found.groups()
    else:
        return None
    # The message is the same with and without a delta, so floating-point operands count as approximate.
    kind = Kind.TOLERANCE if values.is_floating(actual) or values.is_floating(desired) else Kind.EXACT
    return values.of_pair(kind, "junit.assertEquals", actual, desired)
