"""Turns a log's bytes into text."""

import codecs
from collections.abc import Iterable, Iterator
from itertools import chain

UTF_8 = "utf-8-sig"  # with or without a byte-order mark


def encoding_of(start: bytes) -> str:
    """The encoding that a file's byte-order mark declares. Nothing is guessed: a file with no mark is UTF-8."""
    if start.startswith((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE)):  # first, since one begins as UTF-16's does
        return "utf-32"
    if start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):  # what `>` writes in Windows PowerShell
        return "utf-16"
    return UTF_8


def decode(blocks: Iterable[bytes]) -> Iterator[str]:
    """Decodes the blocks of one file. Bytes that are not valid in its encoding become U+FFFD."""
    blocks = iter(blocks)
    first = next(blocks, b"")
    return codecs.iterdecode(chain([first], blocks), encoding_of(first), errors="replace")
