"""Reads JUnit XML as a stream of elements.

If the file ends before its closing tag, the tests before the cut are kept. If its markup is broken in another way,
its failures are kept and its passes are not.
"""

import re
from collections.abc import Iterator, Mapping
from datetime import datetime
from itertools import chain
from typing import Any, BinaryIO

from lxml import etree

from collectors.logs.decoding import UTF_8, encoding_of
from collectors.masking.text import mask
from collectors.records import Failure, Flaw, ParsedFile, Problem
from collectors.runners.core.merge_runs import MAX_PROBLEMS
from collectors.runners.core.session import MAX_FAILURES, MemoryBudget
from collectors.runners.junit.attributes import number_in, time_in, unescaped
from collectors.runners.junit.cases import JunitCase, JunitSuite, JunitTotals, failure_text
from collectors.runners.junit.names import full_name
from collectors.runners.junit.plain_cases import ROW, PlainCases
from collectors.signatures.failures import MAX_TEXT, read_failure

BLOCK = 256 * 1024
MAX_DEPTH = 100
MAX_NAME = 10_000
MAX_CASES = 2_000_000
MAX_MARKUP = 64 * 2**20  # the parser holds a tag, a comment or a CDATA section whole

_SUITES = ("testsuite", "testsuites")
_FAILED = ("failure", "error")
_TRIED_BEFORE = ("flakyFailure", "flakyError", "rerun")  # Surefire and nextest; PyTorch
_TRIED_AFTER = ("rerunFailure", "rerunError")
_NOT_RUN = frozenset(("notrun", "disabled", "skipped", "skip", "suppressed", "ignored", "pending", "untested"))
_STATUS_FAILED = frozenset(("fail", "failed", "failure", "error"))
# XML forbids these, and test output that runners copy in has them all the same.
_FORBIDDEN_BYTES = bytes(set(range(32)) - set(b"\t\n\r"))
_COLOUR = re.compile(rb"\x1b\[[\d;]{0,20}m")
_SURROGATE = re.compile(rb"&#(?:x[dD][89a-fA-F]\w\w|5(?:5[3-9]|6\d|7[0-3])\d\d);")  # Java writes an emoji as two
_HARMLESS = ("ERR_INVALID_CHAR", "ERR_INVALID_ENCODING", "ERR_RESERVED_XML_NAME")


class _Refused(Exception):
    """The file is past a limit. The message is for the user."""


def read_junit(stream: BinaryIO) -> ParsedFile:
    """Reads one file. It builds no tree, so memory follows the number of tests and not the size of their output."""
    plain_cases = PlainCases()
    reader = _ElementReader(plain_cases)
    target: Any = reader  # lxml's stubs ask for methods that it does not need
    parser: Any = etree.XMLParser(target=target, resolve_entities=False, no_network=True, huge_tree=True, recover=True)
    try:
        for block in _blocks(stream, plain_cases):
            reader.unparsed += len(block)
            parser.feed(block)
            reader.count_cases(0)
            if reader.unparsed > MAX_MARKUP:
                raise _Refused(f"One tag or CDATA section is larger than {MAX_MARKUP // 2**20} MB.")
    except (_Refused, etree.XMLSyntaxError, UnicodeDecodeError) as error:
        problem = Problem(Flaw.UNREADABLE, mask(str(error))[:200])
        return ParsedFile(runners=("junit",), problems=(problem,))
    # The parser is not closed: in recovering it could end a test whose failure was cut off.
    return reader.parsed_file(_first_syntax_error(parser))


def _first_syntax_error(parser: Any) -> str | None:
    for error in parser.feed_error_log.filter_from_fatals():
        if error.type_name not in _HARMLESS:
            return f"line {error.line}: {mask(error.message.strip())[:200]}"
    return None


def _blocks(stream: BinaryIO, plain_cases: PlainCases) -> Iterator[bytes]:
    first = stream.read(BLOCK)
    later = iter(lambda: stream.read(BLOCK), b"")
    blocks = chain([first.lstrip()], later)
    if encoding_of(first) != UTF_8:  # in UTF-16, the forbidden bytes are parts of letters
        return blocks
    return (plain_cases.take_from(_without_forbidden_bytes(block)) for block in blocks)


def _without_forbidden_bytes(block: bytes) -> bytes:
    if b"\x1b" in block:
        block = _COLOUR.sub(b"", block)
    if b"#" in block:
        block = _SURROGATE.sub(b"?", block)
    return block.translate(None, _FORBIDDEN_BYTES)


class _TextElement:
    """An element inside a `testcase` whose text is wanted. Of a long text, only the start and the end are kept."""

    def __init__(self, tag: str, attributes: Mapping[str, str]) -> None:
        self.tag = tag
        self.attributes = attributes
        self._pieces: list[str] = []
        self._size = 0

    def add(self, text: str) -> None:
        self._pieces.append(text)
        self._size += len(text)
        if self._size > 4 * MAX_TEXT:
            whole = self.text()
            self._pieces = [whole[:MAX_TEXT], whole[-MAX_TEXT:]]
            self._size = 2 * MAX_TEXT

    def text(self) -> str:
        return "".join(self._pieces)


class _ElementReader:
    """The parser's target: it calls `doctype`, `start`, `data` and `end`.

    These run for every element of a large file, so a case that simply passed gets no object and few calls.
    """

    def __init__(self, plain_cases: PlainCases) -> None:
        self._plain_cases = plain_cases
        self.unparsed = 0  # bytes fed since the parser last gave anything
        self._depth = 0
        self._totals = JunitTotals()
        self._budget = MemoryBudget()
        self._cases_read = 0
        self._suites = [JunitSuite()]  # those that are open; the first is for cases outside any
        self._problems: list[Problem] = []
        self._times: list[datetime] = []
        self._seconds_by_depth: dict[int, float] = {}
        self._declares_failures = False
        self._unnamed_failed = 0
        self._unnamed_skipped = 0
        # The open `testcase`
        self._case_depth = 0  # 0 while there is none
        self._attributes: Mapping[str, str] = {}
        self._case: JunitCase | None = None  # None while it looks like a plain pass
        self._element: _TextElement | None = None

    def doctype(self, *_: object) -> None:
        raise _Refused("It has a DOCTYPE, which JUnit XML never needs and which could define entities. Remove it.")

    def start(self, tag: str, attributes: Mapping[str, str]) -> None:
        self._depth += 1
        self.unparsed = 0
        if self._depth > MAX_DEPTH:
            raise _Refused(f"Its elements are nested more than {MAX_DEPTH} deep.")
        if tag[0] == "{":  # a namespace
            tag = tag.rpartition("}")[2]
        if self._case_depth:
            self._start_in_case(tag, attributes)
        elif tag == "testcase":
            self._attributes, self._case_depth = attributes, self._depth
            if "status" in attributes or "result" in attributes:
                self._read_status()
        elif tag == ROW:
            names = self._plain_cases.names_of(attributes.get("number", ""))
            self.count_cases(len(names))
            self._suites[-1].names += names
        elif tag in _SUITES:
            self._start_suite(attributes)
        elif tag in _FAILED:
            self._unnamed_failed += 1

    def data(self, text: str) -> None:
        self.unparsed = 0
        if self._element is not None:
            self._element.add(text)

    def end(self, tag: str) -> None:
        if self._depth == self._case_depth:
            self._end_case()
        elif not self._case_depth:
            if tag.rpartition("}")[2] in _SUITES and len(self._suites) > 1:
                self._totals.add(self._suites.pop())
        elif self._depth == self._case_depth + 1:
            self._end_element()
        self._depth -= 1

    def close(self) -> None:
        """lxml calls this when a callback raises."""

    def _start_suite(self, attributes: Mapping[str, str]) -> None:
        name = attributes.get("name", "")
        is_pytest = name in ("pytest", "pytest tests") or self._suites[-1].is_pytest
        suite = JunitSuite(is_pytest=is_pytest, name="" if is_pytest else name)
        declared = number_in(attributes.get("tests"))
        if declared is not None:
            suite.declared = int(declared)
        self._suites.append(suite)

        if number_in(attributes.get("failures")) or number_in(attributes.get("errors")):
            self._declares_failures = True
        if time := time_in(attributes.get("timestamp", "")):
            self._times.append(time)
        seconds = number_in(attributes.get("time"))
        if seconds is not None:
            self._seconds_by_depth[self._depth] = self._seconds_by_depth.get(self._depth, 0) + seconds

    def _this_case(self) -> JunitCase:
        if self._case is None:
            self._case = JunitCase(seconds=number_in(self._attributes.get("time")))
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
                self._end_element()
        elif tag == "skipped":
            self._this_case().skipped = True
            if attributes.get("message") == "collection skipped":
                self._attributes = {}  # it names a module, not a test
        elif self._wants_text_of(tag):
            self._element = _TextElement(tag, attributes)

    def _wants_text_of(self, tag: str) -> bool:
        if tag == "system-out":
            return self._case is not None and self._case.wants_output
        return tag in _FAILED or tag in _TRIED_BEFORE or tag in _TRIED_AFTER

    def _end_element(self) -> None:
        element = self._element
        if element is None:
            return
        self._element = None
        case = self._this_case()
        message = unescaped(element.attributes.get("message", ""))[:MAX_TEXT]
        text = failure_text(element.attributes.get("type", ""), message, element.text())
        if element.tag == "system-out":
            case.explain(text)
        elif element.tag in _TRIED_BEFORE:
            case.earlier.append(self._failure(text))
        elif element.tag in _TRIED_AFTER:
            case.later.append(self._failure(text))
        else:
            case.checks.append(self._failure(text))
        if message == "collection failure":
            module = self._attributes.get("name", "")[:200]
            reason = read_failure(text).signature.message
            self._problems.append(Problem(Flaw.COLLECTION_ERROR, f"pytest could not collect {module}: {reason}"))
            self._attributes = {}  # it names a module, not a test

    def _failure(self, text: str) -> Failure:
        if not self._budget.has_room_for_failures:
            raise _Refused(f"It holds more than {MAX_FAILURES:,} failures.")
        return self._budget.failure(text)

    def count_cases(self, more: int) -> None:
        self._cases_read += more
        if self._cases_read + self._plain_cases.waiting > MAX_CASES:
            raise _Refused(f"It holds more than {MAX_CASES:,} test cases.")

    def _end_case(self) -> None:
        attributes = self._attributes
        suite = self._suites[-1]
        case = self._case
        self._case = None
        self._case_depth = 0
        self.count_cases(1)
        name = attributes.get("name")
        if not name:
            suite.unnamed += 1
            self._count_unnamed(case)
            return

        classname = attributes.get("classname", "")
        name = full_name(classname, name, attributes.get("file", ""))
        has_no_class = not classname and "::" not in name
        if has_no_class and not name.startswith(suite.name):
            name = f"{suite.name}::{name}"
        if "&" in name:
            name = unescaped(name)
        if case is not None:
            suite.cases[len(suite.names)] = case
        suite.names.append(name[:MAX_NAME])

    def _count_unnamed(self, case: JunitCase | None) -> None:
        if case is None:
            self._totals.passing_cases += 1
        elif case.failed:
            self._unnamed_failed += 1
        elif case.skipped:
            self._unnamed_skipped += 1

    def parsed_file(self, syntax_error: str | None) -> ParsedFile:
        """Gives the results, once the parser has been fed all that there is."""
        self._end_open_elements()
        passed, skipped = self._totals.passed_and_skipped()
        results = tuple(self._totals.results.values())
        passed_on_retry = sum(result.passes > 0 for result in results)
        unnamed_passed = self._totals.passing_cases - len(passed) - passed_on_retry
        if syntax_error:
            # A failure may have been lost with the markup around it, so no pass is believed.
            passed = ()
            unnamed_passed = 0
            self._problems.append(Problem(Flaw.UNREADABLE, f"It is not well-formed XML ({syntax_error})."))
        else:
            has_failures = bool(results or self._unnamed_failed)
            has_others = any((passed, unnamed_passed, skipped, self._unnamed_skipped))
            self._check_wholeness(has_failures, has_others)

        seconds = None
        if self._seconds_by_depth:
            seconds = self._seconds_by_depth[min(self._seconds_by_depth)]  # an outer suite's time holds the inner ones'
        return ParsedFile(
            runners=("junit",),
            passed=passed,
            skipped=skipped,
            results=results,
            unnamed_passed=max(0, unnamed_passed),
            unnamed_failed=self._unnamed_failed,
            unnamed_skipped=self._unnamed_skipped,
            problems=tuple(self._problems[-MAX_PROBLEMS:]),
            time=min(self._times, default=None),
            seconds=seconds,
        )

    def _end_open_elements(self) -> None:
        """Ends what a cut left open. An open case counts only if it has failed already, since it still could have."""
        if self._case_depth and self._open_case_has_failed():
            self._end_element()
            self._end_case()
        while self._suites:
            self._totals.add(self._suites.pop())

    def _open_case_has_failed(self) -> bool:
        if self._case is not None and self._case.failed:
            return True
        return self._element is not None and self._element.tag in _FAILED

    def _check_wholeness(self, has_failures: bool, has_others: bool) -> None:
        if self._depth > 0:
            self._problems.append(Problem(Flaw.CUT_SHORT, "The XML ends before its closing tag."))
        elif self._declares_failures and not has_failures:
            self._problems.append(Problem(Flaw.COUNTS_DISAGREE, "Its suites count failures, but no test case has one."))
        if not has_failures and not has_others:
            self._problems.append(Problem(Flaw.NO_TESTS, "The XML holds no test cases."))
