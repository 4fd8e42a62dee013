"""The messages of Go's `testing` package, its panics, and the assertions of testify.

Go prints `t.Log` and `t.Error` alike, so every message of a failed test counts. None shows its statement, so the
test's name stands for the function.
"""

import re
from dataclasses import replace

from collectors.records import Kind, Signature
from collectors.signatures import values
from collectors.signatures.exception import RaisedError, TracebackFrame
from collectors.signatures.families import infrastructure, operands
from collectors.signatures.fingerprints import steady_words
from collectors.signatures.patterns import compiled, match, search, split_at, text_of
from collectors.signatures.places import tidy_path

CUES = ("--- FAIL: ", "_test.go:")

_HEADING = r"^ *+--- FAIL: ((?:Test|Example|Benchmark|Fuzz)\w{0,300})"
# A message goes on in lines that are indented further. Old versions of testify start their lines anew, with a tab.
_MESSAGE = (
    r"^([ \t]*+)([\w./-]{1,500}\.go):<count>:(?: |$)"
    r"(.*+(?:\n(?:\1[ \t].*+|\t(?![\w.-]++:\d++: ).*+|[ \t]*+$))*+)"
)
_FIELD = r"^[ \t]*+(Error Trace|Error|Test|Messages):[ \t]++"
_CALL = r"^(\S{1,500})\(.*+\n\s++(\S{1,500}\.go):<count>"
_TESTIFY = "Error Trace: "  # marks its messages for `read`
_ORDERS = {"greater than": ">", "greater than or equal to": ">=", "less than": "<", "less than or equal to": "<="}


def failures(text: str) -> list[RaisedError]:
    """Finds the messages, the likeliest to be the failure first: a panic, testify's, and then the latest."""
    test = text_of(_HEADING, text)
    messages, *panic = compiled(r"^(?:panic|fatal error): ").split(text, maxsplit=1)
    if test is None and not search(r"^[ \t]*+\w{1,200}_test\.go:\d++: ", messages):
        return []
    found = [_message(message, test) for message in compiled(_MESSAGE).finditer(messages)]
    of_testify = [message for message in found if message.message.startswith(_TESTIFY)]
    plain = [message for message in reversed(found) if not message.message.startswith(_TESTIFY)]
    checks = [*map(_panic, panic), *of_testify, *plain]
    if checks or test is None:
        return checks
    if search(r"^got:$", text):
        return [RaisedError(f"{test} printed other output than it should")]
    last_line = text.strip().rpartition("\n")[2]
    return [RaisedError(f"{test}: {last_line}")]


def _message(found: re.Match[str], test: str | None) -> RaisedError:
    frames = (TracebackFrame(tidy_path(found[2]), int(found[3]), test),)
    fields = {field[1]: " ".join(value.split()) for field, value in split_at(_FIELD, found[4])}
    if "Error Trace" not in fields or "Error" not in fields:
        return RaisedError(found[4].strip(), frames=frames)
    caller = search(r"([\w.-]{1,200}_test\.go):<count>", fields["Error Trace"][:2000])
    if caller and not found[2].endswith("_test.go"):  # the line of a helper, or of testify itself
        frames = (TracebackFrame(caller[1], int(caller[2]), test),)
    return RaisedError(f"{_TESTIFY}{fields['Error']}\n{fields.get('Messages', '')}", frames=frames)


def _panic(text: str) -> RaisedError:
    message = text.partition("\n")[0].partition(" [recovered")[0]
    if message.startswith("test timed out"):
        return RaisedError(message)  # its stacks are of every goroutine
    for call in compiled(_CALL).finditer(text):
        if not match(r"(?:testing|runtime|internal)[./]|panic$", call[1]):
            function = call[1].rpartition("/")[2]
            return RaisedError(message, "panic", (TracebackFrame(tidy_path(call[2]), int(call[3]), function),))
    return RaisedError(message, "panic")


def read(raised: RaisedError) -> Signature | None:
    if not raised.message.startswith(_TESTIFY):
        return operands.of_own_words("go.testing", raised.message)
    error, _, words = raised.message.removeprefix(_TESTIFY).partition("\n")
    signature = _closeness(error) or _equality(error) or _order(error, words)
    if signature is None:
        return _other(error, words)
    source = f"{signature.family} {steady_words(words)}".strip()
    return values.with_details(replace(signature, message=error), source=source)


def _other(error: str, words: str) -> Signature:
    """Reads an assertion that compares no numbers. An unexpected error may be one of the machine's."""
    unexpected = text_of(r"\AReceived unexpected error: (.*)", error)
    signature = infrastructure.read(RaisedError(unexpected or "")) or Signature()
    return values.with_details(replace(signature, message=unexpected or error), source=steady_words(words) or None)


def _closeness(error: str) -> Signature | None:
    if found := match(r"Max difference between <number> and <number> allowed is <number>, but ", error):
        signature = values.of_pair(Kind.TOLERANCE, "testify.InDelta", found[2], found[1])
        return replace(signature, atol=float(found[3]))
    if found := match(r"Relative error is too high: <number> \(expected\) < <number>", error):
        kind = values.kind_by_size(float(found[2]))
        return Signature(kind, "testify.InEpsilon", rtol=float(found[1]), max_rel=values.known(float(found[2])))
    if found := match(r"Expected \S++ with delta <number>, but was NaN", error):
        return Signature(Kind.NAN, "testify.InDelta", atol=float(found[1]))
    if match(r"(?:Expected|expected value|actual value) must not be NaN", error):
        return Signature(Kind.NAN, "testify.InEpsilon")
    return None


def _equality(error: str) -> Signature | None:
    family = "testify.Equal"
    found = match(r"Not equal: expected: (.{1,20000}?) actual ?: (.{1,20000}?)(?: Diff: |$)", error)
    if not found:
        return None
    desired, actual = (compiled(r"\A(?:\[\])++\w++\{(.*)\}\Z").sub(r"[\1]", side) for side in found.groups())
    return operands.of_equality(Kind.EXACT, family, actual, desired) or Signature(family=family)


def _order(error: str, words: str) -> Signature | None:
    found = match(r'"<number>" is not ((?:greater|less) than(?: or equal to)?) "<number>"', error)
    if not found:
        return None
    return operands.of_order("testify.compare", found[1], _ORDERS[found[2]], found[3], words)
