"""Reads one file of test results, a log or JUnit XML, in one pass and in bounded memory."""

import hashlib
import io
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain
from typing import TYPE_CHECKING, BinaryIO, cast

from collectors.logs import prefixes
from collectors.logs.commit import Checkouts
from collectors.logs.environment import Environment
from collectors.masking.text import mask
from collectors.records import Flaw, ParsedFile, Problem
from collectors.runners.core.merge_runs import MergedRuns
from collectors.runners.core.reader import GATE
from collectors.runners.core.scanner import LogScanner
from collectors.runners.core.session import MemoryBudget, RunnerSession

if TYPE_CHECKING:
    from _typeshed import WriteableBuffer

BLOCK = 256 * 1024
_XML = re.compile(r"\s*<(?:\?xml|!--|!DOCTYPE test|test(?:suite|case|run|s\b))", re.I)
_GATE_LINE = re.compile(rf"\n{GATE}(?:PASSED (.*\S))?")


def read_report(stream: BinaryIO, name: str = "") -> ParsedFile:
    """Bad content gives a report with problems, never an exception. Errors of `stream.read` pass through."""
    source = _Source(stream)
    chunks = iter(source)
    head = next(chunks, b"")
    if _XML.match(next(prefixes.decode([head[:1024]]), "")):
        from collectors.runners.junit.reader import read_junit  # lxml is slow to import

        report = read_junit(cast(BinaryIO, io.BufferedReader(_Replay(chain([head], chunks)))))
        for _ in chunks:  # the digest is of the whole file
            pass
    else:
        report = _read_log(prefixes.decode(chain([head], chunks)))
        if b"\0" in head and not report.runners:
            report = replace(report, problems=(Problem(Flaw.NO_TESTS, "it is a binary file, not a log"),))
    return replace(report, name=name, digest=source.digest.hexdigest())


def read_text(text: str) -> ParsedFile:
    return read_report(io.BytesIO(text.encode(errors="replace")))


def _read_log(pieces: Iterable[str]) -> ParsedFile:
    budget, clock, checkouts = MemoryBudget(), prefixes.Clock(), Checkouts()
    tally, environment = MergedRuns(budget), Environment()
    gated = False

    def outside_runs(text: str) -> None:
        """What a test prints is never taken for the checkout's or the gate's word."""
        nonlocal gated
        environment.watch(text)
        if not tally.runners:
            checkouts.watch(text)
        for line in _GATE_LINE.finditer(text):
            gated = True
            if line[1]:
                tally.vouch(line[1])

    def take_run(run: RunnerSession) -> None:
        environment.watch(run.header)
        tally.add(run)

    scanner = LogScanner(budget, take_run, outside_runs)
    for block in prefixes.whole_lines(pieces):
        block = prefixes.without_escapes(block)
        clock.watch(block)
        scanner.feed(prefixes.without_stamps(block))
    scanner.close()
    report = tally.report()
    return replace(
        report,
        time=clock.first,
        seconds=clock.seconds or report.seconds,
        commit=checkouts.commit,
        afterwords=tuple(map(mask, filter(None, [*tally.afterwords, scanner.afterword]))),
        gated=gated,
        environment=environment.entries,
    )


class _Source:
    """A stream's bytes in full blocks, so that how a pipe or a socket hands them over changes nothing."""

    def __init__(self, stream: BinaryIO) -> None:
        self._stream = stream
        self.digest = hashlib.sha256()

    def __iter__(self) -> Iterator[bytes]:
        while block := self._block():
            self.digest.update(block)
            yield block

    def _block(self) -> bytes:
        parts, size = [], 0
        while size < BLOCK and (part := self._stream.read(BLOCK - size)):
            parts.append(part)
            size += len(part)
        return b"".join(parts)


class _Replay(io.RawIOBase):
    def __init__(self, chunks: Iterator[bytes]) -> None:
        self._chunks = chunks
        self._current = io.BytesIO()

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: "WriteableBuffer") -> int:
        if size := self._current.readinto(buffer):
            return size
        self._current = io.BytesIO(next(self._chunks, b""))
        return self._current.readinto(buffer)
