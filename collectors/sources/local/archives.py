"""Reads inside zip, tar and compressed files without unpacking them to disk."""

import atexit
import bz2
import gzip
import io
import lzma
import os
import tarfile
import threading
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, BinaryIO, cast

MAX_RATIO = 500  # real logs pack 5 to 50 times
ALWAYS_ALLOWED = 256 * 2**20  # bytes that a file on disk may unpack to, however small it is
MAX_INNER_ZIP = 128 * 2**20  # a zip is read from its end, so one inside another archive is held in memory
MAX_TAR_HEADER = 2**20  # as are a tar member's long name and its extended attributes


class PastLimit(OSError):
    pass


# zipfile raises RuntimeError for an encrypted member, and its subclass NotImplementedError for an unknown method.
READ_ERRORS = (
    OSError,
    EOFError,
    ValueError,
    RuntimeError,
    zlib.error,
    lzma.LZMAError,
    zipfile.BadZipFile,
    tarfile.TarError,
)
DECOMPRESSORS: dict[str, Callable[[BinaryIO], Any]] = {"gz": gzip.open, "bz2": bz2.open, "xz": lzma.open}


@dataclass(frozen=True, slots=True)
class Layer:
    """One layer on the way from a file on disk to a log."""

    format: str  # "zip", "tar", or one of DECOMPRESSORS
    position: int = 0  # a zip member's index, or the offset of a tar member's data
    size: int = 0  # a member's size, or the most that a decompressor may give


Route = tuple[Layer, ...]


@dataclass(frozen=True, slots=True)
class ArchiveMember:
    name: str
    modified: datetime | None
    packed: int
    step: Layer


class _TarHeader(tarfile.TarInfo):
    def _proc_member(self, archive: tarfile.TarFile) -> Any:
        """The hook that tarfile has for subclasses, called with each header before what follows it is read."""
        if self.type in b"KLXgx" and not 0 <= self.size <= MAX_TAR_HEADER:
            raise PastLimit(f"one of its headers is larger than {MAX_TAR_HEADER // 2**20} MB")
        return super()._proc_member(archive)  # type: ignore[misc]


def members(path: Path, route: Route, format: str) -> Iterator[ArchiveMember]:
    """The regular files in the archive that `route` leads to."""
    if format == "zip":
        for index, entry in enumerate(_archive(path, route, format).infolist()):
            if not entry.filename.endswith("/"):
                yield ArchiveMember(
                    entry.filename, _zip_time(entry), entry.compress_size, Layer("zip", index, entry.file_size)
                )
        return
    with open_route(path, route) as stream, tarfile.open(fileobj=stream, mode="r:", tarinfo=_TarHeader) as archive:
        for info in archive:
            if info.isreg() and not info.issparse():
                modified = datetime.fromtimestamp(info.mtime, UTC) if 0 < info.mtime < 2**33 else None
                yield ArchiveMember(info.name, modified, info.size, Layer("tar", info.offset_data, info.size))


def _zip_time(entry: zipfile.ZipInfo) -> datetime | None:
    """A zip has no time zones, and 1980 stands for no date."""
    try:
        return datetime(*entry.date_time, tzinfo=UTC) if entry.date_time[0] > 1980 else None
    except ValueError:
        return None


@contextmanager
def open_route(path: Path, route: Route) -> Iterator[BinaryIO]:
    if not route:
        with path.open("rb") as file:
            yield file
        return
    outer, step = route[:-1], route[-1]
    if step.format in DECOMPRESSORS:
        with open_route(path, outer) as packed, DECOMPRESSORS[step.format](packed) as unpacked:
            yield cast(BinaryIO, io.BufferedReader(_Limited(unpacked, step.size, packed)))
        return
    archive = _archive(path, outer, step.format)
    if step.format == "zip":
        entry = archive.infolist()[step.position]
        if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            # Of the other methods, zipfile unpacks all that a block holds at once, whatever size the index states.
            raise PastLimit("it is not packed with deflate, the usual method of zip")
        member = archive.open(entry)
    else:
        info = tarfile.TarInfo()
        info.offset_data, info.size = step.position, step.size
        member = archive.extractfile(info)
    with member:
        yield member


class _Limited(io.RawIOBase):
    """A decompressed stream that ends in an error once it has given too much."""

    def __init__(self, stream: io.BufferedIOBase, limit: int, packed: BinaryIO) -> None:
        self._stream, self._limit, self._packed = stream, limit, packed

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def tell(self) -> int:
        return self._stream.tell()

    def seek(self, offset: int, whence: int = os.SEEK_SET, /) -> int:
        self._check(offset)
        return self._stream.seek(offset, whence)

    def readinto(self, buffer: Any, /) -> int:
        count = self._stream.readinto(buffer)
        position = self._stream.tell()
        # By what has been read so far, so that a large bomb is stopped as soon as a small one.
        if position > ALWAYS_ALLOWED and position > MAX_RATIO * self._packed.tell():
            raise PastLimit(f"it unpacks to more than {MAX_RATIO} times its size")
        self._check(position)
        return count

    def _check(self, position: int) -> None:
        if position > self._limit:
            raise PastLimit(f"it unpacks to more than {self._limit // 2**20} MB, too much for its size")


class _Recent(threading.local):
    """The archives that this thread last read, outermost first.

    Opening a zip reads its whole index, and reaching a member of a tar.gz decompresses all before it. Done afresh for
    each member, either takes quadratic time.
    """

    def __init__(self) -> None:
        self.open: dict[int, tuple[object, Any, ExitStack]] = {}

    def close_from(self, depth: int) -> None:
        for level in sorted(self.open, reverse=True):
            if level >= depth:
                self.open.pop(level)[2].close()


_recent = _Recent()
atexit.register(_recent.close_from, 0)


def _archive(path: Path, route: Route, format: str) -> Any:
    status = path.stat()
    # A forked worker shares its parent's file offsets, so it opens its own.
    key = (os.getpid(), status.st_dev, status.st_ino, status.st_mtime_ns, status.st_size, route)
    depth = len(route)
    if depth not in _recent.open or _recent.open[depth][0] != key:
        _recent.close_from(depth)
        with ExitStack() as stack:
            # Unbuffered, as closing a buffered file would move the offset that a forked worker's parent relies on.
            stream = stack.enter_context(open_route(path, route) if route else path.open("rb", buffering=0))
            archive = stack.enter_context(_opened(stream, format, inner=bool(route)))
            _recent.open[depth] = (key, archive, stack.pop_all())
    return _recent.open[depth][1]


def _opened(stream: BinaryIO, format: str, inner: bool) -> zipfile.ZipFile | tarfile.TarFile:
    if format == "tar":
        return tarfile.open(fileobj=stream, mode="r:", tarinfo=_TarHeader)
    if not inner:
        return zipfile.ZipFile(stream)
    content = stream.read(MAX_INNER_ZIP + 1)
    if len(content) > MAX_INNER_ZIP:
        raise PastLimit(f"it is a zip of more than {MAX_INNER_ZIP // 2**20} MB inside another archive")
    return zipfile.ZipFile(io.BytesIO(content))
