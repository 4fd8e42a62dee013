"""Reads one file of test results, a log or JUnit XML, in one pass and in bounded memory."""

import hashlib
import io
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain
from typing import BinaryIO

from collectors.logs import framing
from collectors.logs.clock import Clock
from collectors.logs.commit import Checkouts
from collectors.logs.decoding import decode
from collectors.logs.environment import Environment
from collectors.logs.prefixes import given_prefix
from collectors.logs.unread import UnreadFailures
from collectors.masking.text import mask
from collectors.records import Flaw, ParsedFile, Problem
from collectors.runners.core.merge_runs import MergedRuns
from collectors.runners.core.reader import GATE
from collectors.runners.core.scanner import LogScanner
from collectors.runners.core.session import MemoryBudget, RunnerSession
from collectors.streams import stream_of

BLOCK = 256 * 1024  # bytes that are read at a time
_XML = re.compile(r"\s*<(?:\?xml|!--|!DOCTYPE test|test(?:suite|case|run|s\b))", re.I)
_GATE_LINE = re.compile(rf"\n{GATE}(?:PASSED (?P<passed>.*\S))?")
_NOT_TEXT = Problem(
    Flaw.NO_TESTS, "it is a binary file, not a log; if it is UTF-16 with no byte-order mark, save it as UTF-8"
)
_TOO_MANY_PREFIXES = Problem(
    Flaw.UNKNOWN_RUN, "it has too many different prefixes before its runs. Give each stage's log, or JUnit files"
)


def read_report(stream: BinaryIO, name: str = "") -> ParsedFile:
    """Reads a log or a JUnit file.

    Bad content gives a result with problems, never an exception. Errors of `stream.read` pass through.
    """
    source = _HashedBlocks(stream)
    later_blocks = iter(source)
    first_block = next(later_blocks, b"")
    blocks = chain([first_block], later_blocks)
    if _is_xml(first_block):
        parsed = _read_xml(blocks)
    else:
        parsed = _LogReader().read(blocks)
        if b"\0" in first_block and not parsed.runners:
            parsed = replace(parsed, problems=(_NOT_TEXT,))
    return replace(parsed, name=name, digest=source.digest.hexdigest())


def read_text(text: str) -> ParsedFile:
    """Reads a log or JUnit XML that is already in memory."""
    return read_report(io.BytesIO(text.encode(errors="replace")))


def _is_xml(first_block: bytes) -> bool:
    start = next(decode([first_block[:1024]]), "")
    return _XML.match(start) is not None


def _read_xml(blocks: Iterator[bytes]) -> ParsedFile:
    from collectors.runners.junit.reader import read_junit  # lxml is slow to import

    parsed = read_junit(stream_of(blocks))
    for _ in blocks:  # the parser may have stopped early, and the digest is of the whole file
        pass
    return parsed


class _LogReader:
    """Passes one log to the scanner, and gathers what its runs and the lines between them say."""

    def __init__(self) -> None:
        self._budget = MemoryBudget()
        self._runs = MergedRuns(self._budget)
        self._checkouts = Checkouts()
        self._environment = Environment()
        self._unread = UnreadFailures()
        self._gated = False

    def read(self, blocks: Iterable[bytes]) -> ParsedFile:
        clock = Clock()
        scanner = LogScanner(self._budget, self._add_run, self._read_outside_runs)
        prefix = given_prefix()
        for block in framing.whole_lines(decode(blocks)):
            block = framing.without_escapes(block)
            clock.watch(block)
            scanner.feed(prefix.strip(block) if prefix else block)
        scanner.close()

        parsed = self._runs.parsed_file()
        afterwords = [*self._runs.afterwords, scanner.afterword]
        return replace(
            parsed,
            problems=self._with_unread_runs(parsed),
            time=clock.first,
            seconds=clock.seconds or parsed.seconds,
            commit=self._checkouts.commit,
            afterwords=tuple(mask(line) for line in afterwords if line),
            gated=self._gated,
            job_failed=self._unread.job_failed,
            environment=self._environment.entries,
        )

    def _with_unread_runs(self, parsed: ParsedFile) -> tuple[Problem, ...]:
        unread = self._unread.problem(failures_read=len(parsed.results) + parsed.unnamed_failed)
        if unread is None and self._budget.has_too_many_prefixes:
            unread = _TOO_MANY_PREFIXES
        if unread is None:
            return parsed.problems
        return (unread, *parsed.problems)

    def _add_run(self, run: RunnerSession) -> None:
        self._environment.watch(run.header)
        self._runs.add(run)

    def _read_outside_runs(self, text: str) -> None:
        """Reads text that belongs to no run. What a test prints is never taken for the checkout's or the gate's."""
        self._environment.watch(text)
        self._unread.watch(text)
        if not self._runs.runners:
            self._checkouts.watch(text)
        for line in _GATE_LINE.finditer(text):
            self._gated = True
            if line["passed"]:
                self._runs.add_pass_named_by_gate(line["passed"])


class _HashedBlocks:
    """A stream's bytes in full blocks, so that how a pipe or a socket hands them over changes nothing."""

    def __init__(self, stream: BinaryIO) -> None:
        self._stream = stream
        self.digest = hashlib.sha256()

    def __iter__(self) -> Iterator[bytes]:
        while block := self._read_block():
            self.digest.update(block)
            yield block

    def _read_block(self) -> bytes:
        parts = []
        missing = BLOCK
        while missing > 0:
            part = self._stream.read(missing)
            if not part:
                break
            parts.append(part)
            missing -= len(part)
        return b"".join(parts)
