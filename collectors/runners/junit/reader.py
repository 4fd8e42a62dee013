"""JUnit XML, whoever wrote it."""

import math
import re
from collections.abc import Iterator, Mapping
from datetime import UTC, datetime
from itertools import chain
from typing import Any, BinaryIO

from lxml import etree

from collectors.masking.text import mask
from collectors.records import YEARS, Flaw, ParsedFile, Problem
from collectors.runners.core.session import MAX_FAILURES, MemoryBudget
from collectors.runners.junit.cases import JunitCase, JunitSuite, JunitTotals, failure_text
from collectors.runners.junit.names import full_name, join_name
from collectors.signatures import MAX_TEXT, read_failure

__all__ = ["join_name", "read_junit"]

BLOCK = 256 * 1024
MAX_DEPTH = 100
MAX_NAME = 10_000
MAX_CASES = 2_000_000
MAX_MARKUP = 64 * 2**20  # the parser holds a tag, a comment or a CDATA section whole

_FAILED = ("failure", "error")
_TRIED_BEFORE = ("flakyFailure", "flakyError", "rerun")  # Surefire and nextest; PyTorch
_TRIED_AFTER = ("rerunFailure", "rerunError")
_NOT_RUN = frozenset(("notrun", "disabled", "skipped", "skip", "suppressed", "ignored", "pending", "untested"))
_STATUS_FAILED = frozenset(("fail", "failed", "failure", "error"))
# XML forbids these, and test output that runners copy in has them all the same.
_CONTROLS = bytes(set(range(32)) - set(b"\t\n\r"))
_COLOUR = re.compile(rb"\x1b\[[\d;]{0,20}m")
_SURROGATE = re.compile(rb"&#(?:x[dD][89a-fA-F]\w\w|5(?:5[3-9]|6\d|7[0-3])\d\d);")  # Java writes an emoji as two
_HARMLESS = ("ERR_INVALID_CHAR", "ERR_INVALID_ENCODING", "ERR_RESERVED_XML_NAME")


class _Refused(Exception):
    pass


def read_junit(stream: BinaryIO) -> ParsedFile:
    """Builds no tree, so memory follows the number of tests and not the size of their output."""
    reader = _Reader()
    target: Any = reader
    parser: Any = etree.XMLParser(target=target, resolve_entities=False, no_network=True, huge_tree=True, recover=True)
    try:
        for block in _blocks(stream):
            reader.unparsed += len(block)
            parser.feed(block)
            if reader.unparsed > MAX_MARKUP:
                raise _Refused(f"One tag or CDATA section is larger than {MAX_MARKUP // 2**20} MB.")
    except (_Refused, etree.XMLSyntaxError, UnicodeDecodeError) as error:
        return ParsedFile(("junit",), problems=(Problem(Flaw.UNREADABLE, mask(str(error))[:200]),))
    # The parser is not closed: in recovering it could end a test whose failure was cut off.
    errors = (error for error in parser.feed_error_log.filter_from_fatals() if error.type_name not in _HARMLESS)
    return reader.report(next((f"line {error.line}: {mask(error.message.strip())[:200]}" for error in errors), None))


def _blocks(stream: BinaryIO) -> Iterator[bytes]:
    first = stream.read(BLOCK)
    blocks = chain([first.lstrip()], iter(lambda: stream.read(BLOCK), b""))
    if b"<\0" in first[:4] or b"\0<" in first[:4]:  # UTF-16, in which such bytes are parts of letters
        return blocks
    return (_SURROGATE.sub(b"?", _COLOUR.sub(b"", block)).translate(None, _CONTROLS) for block in blocks)


class _Reader:
    """The parser's target: it calls `doctype`, `start`, `data` and `end`."""

    def __init__(self) -> None:
        self.unparsed = 0  # bytes fed since the parser last gave anything
        self._depth = 0
        self._tally, self._budget, self._cases = JunitTotals(), MemoryBudget(), 0
        self._suites = [JunitSuite()]
        self._problems: list[Problem] = []
        self._seconds: dict[int, float] = {}  # by depth
        self._declares_failures = False
        self._unnamed_failed = self._unnamed_skipped = 0
        # The open `testcase`, and the element inside it whose text is wanted.
        self._attributes: Mapping[str, str] = {}
        self._case_depth = 0
        self._case: JunitCase | None = None
        self._part: tuple[str, Mapping[str, str]] | None = None
        self._text: _Text | None = None

    def doctype(self, *_: object) -> None:
        raise _Refused("It has a DOCTYPE, which JUnit XML never needs and which could define entities. Remove it.")

    def start(self, tag: str, attributes: Mapping[str, str]) -> None:
        self._depth += 1
        self.unparsed = 0
        if self._depth > MAX_DEPTH:
            raise _Refused(f"Its elements are nested more than {MAX_DEPTH} deep.")
        if tag[0] == "{":
            tag = tag.rpartition("}")[2]
        if self._case_depth:
            self._start_in_case(tag, attributes)
        elif tag == "testcase":
            self._attributes, self._case_depth = attributes, self._depth
            if "status" in attributes or "result" in attributes:
                self._read_status()
        elif tag in ("testsuite", "testsuites"):
            self._start_suite(attributes)
        elif tag in _FAILED:
            self._unnamed_failed += 1

    def data(self, text: str) -> None:
        self.unparsed = 0
        if self._text is not None:
            self._text.add(text)

    def end(self, tag: str) -> None:
        if not self._case_depth:
            if tag.rpartition("}")[2] in ("testsuite", "testsuites") and len(self._suites) > 1:
                self._tally.add(self._suites.pop())
        elif self._depth == self._case_depth:
            self._end_case()
        elif self._depth == self._case_depth + 1:
            self._end_part()
        self._depth -= 1

    def close(self) -> None:
        """lxml calls this when a callback raises."""

    def _start_suite(self, attributes: Mapping[str, str]) -> None:
        is_pytest = attributes.get("name") in ("pytest", "pytest tests") or self._suites[-1].is_pytest
        declared = _number(attributes.get("tests"))
        name = "" if is_pytest else attributes.get("name", "")
        self._suites.append(JunitSuite(is_pytest, None if declared is None else int(declared), name))
        self._declares_failures |= any(_number(attributes.get(key)) for key in ("failures", "errors"))
        if time := _time(attributes.get("timestamp", "")):
            self._tally.times.append(time)
        if (seconds := _number(attributes.get("time"))) is not None:
            self._seconds[self._depth] = self._seconds.get(self._depth, 0) + seconds

    def _this_case(self) -> JunitCase:
        self._case = self._case or JunitCase(_number(self._attributes.get("time")))
        return self._case

    def _read_status(self) -> None:
        words = {self._attributes.get(key, "").lower() for key in ("status", "result")}
        if words & _STATUS_FAILED:
            self._this_case().has_failed_status = True
        elif words & _NOT_RUN:
            self._this_case().skipped = True

    def _start_in_case(self, tag: str, attributes: Mapping[str, str]) -> None:
        if self._depth > self._case_depth + 1:
            if tag in ("system-out", "system-err"):  # of one of Surefire's tries
                self._end_part()
        elif tag == "skipped":
            self._this_case().skipped = True
            if attributes.get("message") == "collection skipped":
                self._attributes = {}  # it names a module, not a test
        elif tag in (*_FAILED, *_TRIED_BEFORE, *_TRIED_AFTER) or (tag == "system-out" and self._wants_output()):
            self._part, self._text = (tag, attributes), _Text()

    def _wants_output(self) -> bool:
        return self._case is not None and self._case.wants_output

    def _end_part(self) -> None:
        if self._part is None or self._text is None:
            return
        (tag, attributes), body, case = self._part, self._text.value(), self._this_case()
        self._part = self._text = None
        message = _unescaped(attributes.get("message", ""))[:MAX_TEXT]
        text = failure_text(attributes.get("type", ""), message, body)
        if tag == "system-out":
            case.explain(text)
        else:
            tries = case.earlier if tag in _TRIED_BEFORE else case.later if tag in _TRIED_AFTER else case.checks
            if not self._budget.has_room_for_failures:
                raise _Refused(f"It holds more than {MAX_FAILURES:,} failures.")
            tries.append(self._budget.failure(text))
        if message == "collection failure":
            detail = f"pytest could not collect {self._attributes.get('name', '')[:200]}"
            self._problems.append(Problem(Flaw.COLLECTION_ERROR, f"{detail}: {read_failure(text).signature.message}"))
            self._attributes = {}

    def _end_case(self) -> None:
        attribute, suite, case = self._attributes.get, self._suites[-1], self._case
        self._case_depth, self._case = 0, None
        self._cases += 1
        if self._cases > MAX_CASES:
            raise _Refused(f"It holds more than {MAX_CASES:,} test cases.")
        name = attribute("name")
        if not name:
            suite.unnamed += 1
            self._unnamed_failed += bool(case and case.failed)
            self._unnamed_skipped += bool(case and case.skipped and not case.failed)
            self._tally.passing_cases += case is None
            return
        classname = attribute("classname", "")
        name = full_name(classname, name, attribute("file", ""))
        if not classname and "::" not in name and suite.name and not name.startswith(suite.name):
            name = f"{suite.name}::{name}"
        if case is not None:
            suite.cases[len(suite.names)] = case
        suite.names.append(_unescaped(name)[:MAX_NAME] if "&" in name or len(name) > MAX_NAME else name)

    def report(self, malformed: str | None) -> ParsedFile:
        is_cut = self._depth > 0
        if self._case_depth and self._case_has_failed():
            self._end_part()
            self._end_case()
        while self._suites:
            self._tally.add(self._suites.pop())
        passed, skipped = self._tally.plain()
        results = tuple(self._tally.results.values())
        has_failures = bool(results or self._unnamed_failed)
        unnamed_passed = self._tally.passing_cases - len(passed) - sum(result.passes > 0 for result in results)
        if malformed:
            passed, unnamed_passed = (), 0  # a failure may have been lost with the markup around it
            self._problems.append(Problem(Flaw.UNREADABLE, f"It is not well-formed XML ({malformed})."))
        elif is_cut:
            self._problems.append(Problem(Flaw.CUT_SHORT, "The XML ends before its closing tag."))
        elif self._declares_failures and not has_failures:
            self._problems.append(Problem(Flaw.COUNTS_DISAGREE, "Its suites count failures, but no test case has one."))
        if not (malformed or passed or unnamed_passed or skipped or has_failures or self._unnamed_skipped):
            self._problems.append(Problem(Flaw.NO_TESTS, "The XML holds no test cases."))
        return ParsedFile(
            runners=("junit",),
            passed=passed,
            skipped=skipped,
            results=results,
            unnamed_passed=max(0, unnamed_passed),
            unnamed_failed=self._unnamed_failed,
            unnamed_skipped=self._unnamed_skipped,
            problems=tuple(self._problems[-100:]),
            time=min(self._tally.times, default=None),
            seconds=self._seconds[min(self._seconds)] if self._seconds else None,
        )

    def _case_has_failed(self) -> bool:
        return bool(self._case and self._case.failed) or (self._part is not None and self._part[0] in _FAILED)


class _Text:
    """An element's text, of which only the start and the end are kept if it is long."""

    def __init__(self) -> None:
        self._pieces: list[str] = []
        self._size = 0

    def add(self, text: str) -> None:
        self._pieces.append(text)
        self._size += len(text)
        if self._size > 4 * MAX_TEXT:
            whole = self.value()
            self._pieces, self._size = [whole[:MAX_TEXT], whole[-MAX_TEXT:]], 2 * MAX_TEXT

    def value(self) -> str:
        return "".join(self._pieces)


def _unescaped(attribute: str) -> str:
    """With entities off, libxml2 hands over each `&` of an attribute as `&#38;`."""
    return attribute.replace("&#38;", "&")


def _number(text: str | None) -> float | None:
    try:
        value = float(text.replace(",", "" if "." in text else ".")) if text else None  # Surefire: 1,234.5
    except ValueError:
        return None
    return value if value is not None and math.isfinite(value) and value >= 0 else None


def _time(text: str) -> datetime | None:
    try:
        time = datetime.fromisoformat(text.strip().removesuffix(" UTC"))
        time = time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)
    except (ValueError, OverflowError):
        return None
    return time if time.year in YEARS else None
