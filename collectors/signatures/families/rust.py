"""Rust's panics: `assert!`, `assert_eq!`, and the macros of approx, float-cmp and more-asserts.

A panic shows its place but not its statement. So the test's name stands for the function, and the macro with its
author's words for the statement.
"""

from dataclasses import replace

from collectors.records import Kind, Signature
from collectors.signatures import values
from collectors.signatures.exception import RaisedError, TracebackFrame
from collectors.signatures.families import operands
from collectors.signatures.fingerprints import steady_words
from collectors.signatures.patterns import compiled, last_match, match, number, search, split_at, text_of
from collectors.signatures.places import tidy_path

CUES = (" panicked at ", " stdout ----")

_PANIC = r"^thread '([^'\n]{1,2000})' (?:\(\d++\) )?panicked at "
_PLACE = r"((?:[A-Za-z]:)?[^\s:'][^:\n]{0,500}+):<count>(?::\d++)?"
_AFTER_MESSAGE = r"^(?:note: (?:run with|Run with|panic did not)|stack backtrace:$|test \S++ \.\.\. |failures:$)"
_HARNESS_PANIC = "the test returned a termination value"  # in older versions, for a test that returns an error
_UNWRAP = r"\Acalled `Result::unwrap\(\)` on an `Err` value: "

_APPROX = r"(assert_(?:abs_diff|relative|ulps)_eq)!\((?s:.{1,2000}?)\)(?=\s++left += )"
_OPERANDS = r"assertion `left (\S{1,3}) right` failed(?:: ((?s:.{0,2000}?)))?\n *+left: (.*+)\n *+right: (.*+)"
_OPERANDS_IN_QUOTES = r"assertion failed: `\(left (\S{1,12}) right\)`\s++\(?left: `([^`]*+)`,\s++right: `([^`]*+)`(.*+)"


def failures(text: str) -> list[RaisedError]:
    """Finds each panic, or else what a test that did not panic failed with."""
    panics = [_panic(heading[1], body) for heading, body in split_at(_PANIC, text)]
    found = [panic for panic in panics if panic and _HARNESS_PANIC not in panic.message]
    test = text_of(r"\A\s*+---- (\S.{0,2000}) stdout ----$", text)
    if test is None:
        return found
    if search(r"^note: test did not panic as expected", text):
        return [RaisedError(f"{test} did not panic as expected")]
    if returned := _returned_error(text):
        return [returned, *found]
    if found:
        return found
    if not_compiled := text_of(r"^error(?:\[E\d++\])?: (.++)\n *+--> ", text):
        return [RaisedError(not_compiled, "error")]
    if _HARNESS_PANIC in text:
        return [RaisedError(f"{test} returned an error")]
    last_line = text.strip().rpartition("\n")[2]
    return [RaisedError(f"{test}: {last_line}")]


def _returned_error(text: str) -> RaisedError | None:
    """The error that a test returned, with its causes. A like line before a panic is only the test's output."""
    returned = last_match(r"^Error: ", text)
    if returned is None:
        return None
    if " panicked at " in text[returned.end() :] and _HARNESS_PANIC not in text:
        return None
    printed = compiled(r"\n(?:\n(?!Caused by)|thread '|test \S++ \.\.\. )").split(text[returned.end() :], maxsplit=1)[0]
    return RaisedError(" ".join(printed.split()), "Err")


def _panic(thread: str, body: str) -> RaisedError | None:
    if place := match(rf"{_PLACE}:$", body):
        message = body[place.end() :]
    elif body.startswith("'") and (place := search(rf"', {_PLACE}$", body)):  # before Rust 1.73
        message = body[1 : place.start()]
    else:
        return None
    message = compiled(_AFTER_MESSAGE).split(message, maxsplit=1)[0].strip()
    is_a_test = thread != "main" and match(r"[\w:]{1,300}\Z", thread)
    frame = TracebackFrame(tidy_path(place[1]), int(place[2]), thread if is_a_test else None)
    error, unwrapped = compiled(_UNWRAP).subn("", message)
    return RaisedError(error, "Err" if unwrapped else None, (frame,))


def read(raised: RaisedError) -> Signature | None:
    message = raised.message
    if found := match(_APPROX, message):
        return _approx(found[1], " ".join(found[0].split()), message[found.end() :])
    if found := match(_OPERANDS, message):
        return _comparison(found[1], found[3], found[4], found[2] or "")
    if found := match(_OPERANDS_IN_QUOTES, message):
        return _comparison(found[1], found[2], found[3], found[4].removeprefix(": "))
    if message.startswith("assertion failed: "):
        return _condition(" ".join(message.removeprefix("assertion failed: ").partition("\n\n")[0].split()))
    return operands.of_own_words("rust.panic", message)


def _approx(macro: str, source: str, rest: str) -> Signature:
    family = f"approx.{macro}"
    left = text_of(r"left += (.*)", rest) or ""
    right = text_of(r"right = (.*)", rest) or ""
    signature = operands.of_equality(Kind.TOLERANCE, family, left, right) or Signature(Kind.TOLERANCE, family)
    if search(r"\bNaN\b", rest):  # also in a type whose form is not read
        signature = replace(signature, kind=Kind.NAN)
    return _with_tolerances(signature, source)


def _with_tolerances(signature: Signature, source: str) -> Signature:
    """Adds the statement, and the tolerances that are written in it as plain numbers."""
    literal = r" ?= ?<number>(?:_?f(?:32|64))? ?[,)]"
    signature = replace(
        signature, atol=number(rf"\bepsilon{literal}", source), rtol=number(rf"\bmax_relative{literal}", source)
    )
    return values.with_details(signature, source=source, ulp=number(rf"\b(?:max_)?ulps{literal}", source))


def _comparison(operator: str, left: str, right: str, words: str) -> Signature:
    family = "rust.assert"
    signature = None
    if operator == "==":
        family = "rust.assert_eq"
        signature = operands.of_equality(Kind.EXACT, family, left, right)
    elif operator == "approx_eq":
        family = "float_cmp.assert_approx_eq"
        signature = operands.of_equality(Kind.TOLERANCE, family, left, right)
    elif operator == "!==":  # the assert_approx_eq crate
        family = "rust.assert_approx_eq"
        signature = replace(values.of_pair(Kind.TOLERANCE, family, left, right), atol=number(r"diff: `<number>", words))
    elif operator in ("<", "<=", ">", ">="):
        signature = operands.of_order(family, left, operator, right, words)
    if search(r"\bNaN\b", f"{left} {right}"):  # also in a type whose form is not read
        signature = replace(signature or Signature(family=family), kind=Kind.NAN)
    summary = f"assertion `{left} {operator} {right}` failed {words}"
    signature = replace(signature or Signature(family=family), message=summary)
    return values.with_details(signature, source=f"left {operator} right {steady_words(words)}".strip())


def _condition(source: str) -> Signature:
    """Reads a plain `assert!`, which shows its condition and no values."""
    family = "rust.assert"
    if match(r"(?:\w++::)?(?:abs_diff|relative|ulps|approx)_eq!", source):
        return _with_tolerances(Signature(Kind.TOLERANCE, family), source)
    signature = Signature(family=family)
    if search(r"\.abs\(\) <=? [^&|]++\Z", source):
        signature = Signature(Kind.TOLERANCE, family, atol=number(r" <=? <number>(?:_?f(?:32|64))?\Z", source))
    return values.with_details(signature, source=source)
