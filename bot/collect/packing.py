"""Packs parsed files for their way from a worker process to the one process that stores them.

That process limits the speed of `ingest`, and nearly all of a file is the names of its passes. As one text they pickle
three times as fast. And where a job passes just what the worker's last one did, as most do, they are not sent at all.
"""

import os
from dataclasses import dataclass, replace

from collectors.records import ParsedFile

_SEPARATOR = "\0"


@dataclass(frozen=True)
class PackedFile:
    file: ParsedFile
    worker: int
    passes: str | None = None  # None if they are still in `file`, or are repeated
    repeats_passes: bool = False


class Packer:
    """A worker's end. What it packs must be unpacked in the same order."""

    def __init__(self) -> None:
        self._last_passes: tuple[str, ...] | None = None

    def pack(self, file: ParsedFile) -> PackedFile:
        worker = os.getpid()
        if file.passed == self._last_passes:
            return PackedFile(replace(file, passed=()), worker, repeats_passes=True)
        self._last_passes = file.passed
        passes = _SEPARATOR.join(file.passed)
        if passes.count(_SEPARATOR) != len(file.passed) - 1:  # there are none, or a name holds the separator
            return PackedFile(file, worker)
        return PackedFile(replace(file, passed=()), worker, passes)


class Unpacker:
    """The storing process's end."""

    def __init__(self) -> None:
        self._last_passes: dict[int, tuple[str, ...]] = {}  # by worker

    def unpack(self, packed: PackedFile) -> ParsedFile:
        if packed.repeats_passes:
            return replace(packed.file, passed=self._last_passes[packed.worker])
        passed = packed.file.passed
        if packed.passes is not None:
            passed = tuple(packed.passes.split(_SEPARATOR))
        # An equal tuple that is in use already has its hashes, and the history knows it at a glance.
        passed = next((known for known in self._last_passes.values() if known == passed), passed)
        self._last_passes[packed.worker] = passed
        return replace(packed.file, passed=passed)
