"""Packs a parsed file for its way from a worker process to the one process that stores it.

That process limits the speed of `ingest`, and nearly all of a file is the names of its passes. As one text they pickle
three times as fast. And where a job passes just what the one before did, as most do, the same strings are used again
with their hashes, so receiving them and looking them up takes under half the time.
"""

from dataclasses import dataclass, replace
from functools import lru_cache

from collectors.records import ParsedFile

_SEPARATOR = "\0"


@dataclass(frozen=True)
class PackedFile:
    file: ParsedFile
    passes: str | None  # None if they are still in `file`


def pack(file: ParsedFile) -> PackedFile:
    passes = _SEPARATOR.join(file.passed)
    if passes.count(_SEPARATOR) != len(file.passed) - 1:  # there are none, or a name holds the separator
        return PackedFile(file, None)
    return PackedFile(replace(file, passed=()), passes)


def unpack(packed: PackedFile) -> ParsedFile:
    if packed.passes is None:
        return packed.file
    return replace(packed.file, passed=_split(packed.passes))


@lru_cache(maxsize=2)
def _split(passes: str) -> tuple[str, ...]:
    return tuple(passes.split(_SEPARATOR))
