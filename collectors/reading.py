"""Reads one file of test results, a log or JUnit XML, in one pass and in bounded memory."""

import hashlib
import io
import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain
from typing import BinaryIO

from collectors.logs.decoding import decode
from collectors.records import Flaw, ParsedFile, Problem
from collectors.streams import stream_of

BLOCK = 256 * 1024  # bytes that are read at a time
_XML = re.compile(r"\s*<(?:\?xml|!--|!DOCTYPE test|test(?:suite|case|run|s\b))", re.I)
_NOT_TEXT = Problem(
    Flaw.NO_TESTS, "it is a binary file, not a log; if it is UTF-16 with no byte-order mark, save it as UTF-8"
)


def read_report(stream: BinaryIO, name: str = "") -> ParsedFile:
    """Reads a log or a JUnit file.

    Bad content gives a result with problems, never an exception. Errors of `stream.read` pass through.
    """
    source = _HashedBlocks(stream)
    later_blocks = iter(source)
    first_block = next(later_blocks, b"")
    blocks = chain([first_block], later_blocks)
    parsed = _read_xml(blocks) if _is_xml(first_block) else _read_log(blocks)
    if b"\0" in first_block and not parsed.runners:
        parsed = replace(parsed, problems=(_NOT_TEXT,))
    return replace(parsed, name=name, digest=source.digest.hexdigest())


def read_text(text: str) -> ParsedFile:
    """Reads a log or JUnit XML that is already in memory."""
    return read_report(io.BytesIO(text.encode(errors="replace")))


def _is_xml(first_block: bytes) -> bool:
    start = next(decode([first_block[:1024]]), "")
    return _XML.match(start) is not None


def _read_log(blocks: Iterator[bytes]) -> ParsedFile:
    from collectors.runners.core.log_reader import LogReader  # it brings in every runner's reader

    return LogReader().read(blocks)


def _read_xml(blocks: Iterator[bytes]) -> ParsedFile:
    from collectors.runners.junit.reader import read_junit  # lxml is slow to import

    parsed = read_junit(stream_of(blocks))
    for _ in blocks:  # the parser may have stopped early, and the digest is of the whole file
        pass
    return parsed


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
