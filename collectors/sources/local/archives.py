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
from typing import Any, BinaryIO, NamedTuple, cast

MEGABYTE = 2**20
MAX_RATIO = 500  # real logs pack 5 to 50 times
ALWAYS_ALLOWED = 256 * MEGABYTE  # what a file on disk may unpack to, however small it is
MAX_INNER_ZIP = 128 * MEGABYTE  # a zip is read from its end, so one inside another archive is held in memory
MAX_TAR_HEADER = MEGABYTE  # as are a tar member's long name and its extended attributes


class PastLimit(OSError):
    """An archive is too large, too deep or too tightly packed to be read safely."""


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


Route = tuple[Layer, ...]  # outermost first


@dataclass(frozen=True, slots=True, kw_only=True)
class ArchiveMember:
    """A file in an archive, and the layer that leads from the archive to it."""

    name: str
    modified: datetime | None
    packed_size: int
    layer: Layer


class _TarHeader(tarfile.TarInfo):
    """Refuses a long name or extended attributes that are too large to hold in memory."""

    def _proc_member(self, archive: tarfile.TarFile) -> Any:
        """The hook that tarfile has for subclasses, called with each header before what follows it is read."""
        describes_next_member = self.type in b"KLXgx"
        if describes_next_member and not 0 <= self.size <= MAX_TAR_HEADER:
            raise PastLimit(f"one of its headers is larger than {MAX_TAR_HEADER // MEGABYTE} MB")
        return super()._proc_member(archive)  # type: ignore[misc]


def members(path: Path, route: Route, format: str) -> Iterator[ArchiveMember]:
    """Lists the regular files in the zip or tar archive that `route` leads to."""
    return _zip_members(path, route) if format == "zip" else _tar_members(path, route)


def _zip_members(path: Path, route: Route) -> Iterator[ArchiveMember]:
    archive: zipfile.ZipFile = _cached_archive(path, route, "zip")
    for index, entry in enumerate(archive.infolist()):
        if not entry.filename.endswith("/"):
            layer = Layer("zip", position=index, size=entry.file_size)
            yield ArchiveMember(
                name=entry.filename, modified=_zip_time(entry), packed_size=entry.compress_size, layer=layer
            )


def _tar_members(path: Path, route: Route) -> Iterator[ArchiveMember]:
    with open_route(path, route) as stream, _open_tar(stream) as archive:
        for entry in archive:
            if entry.isreg() and not entry.issparse():
                layer = Layer("tar", position=entry.offset_data, size=entry.size)
                yield ArchiveMember(name=entry.name, modified=_tar_time(entry), packed_size=entry.size, layer=layer)


def _zip_time(entry: zipfile.ZipInfo) -> datetime | None:
    if entry.date_time[0] <= 1980:  # which stands for no date
        return None
    try:
        return datetime(*entry.date_time, tzinfo=UTC)  # a zip has no time zones
    except ValueError:
        return None


def _tar_time(entry: tarfile.TarInfo) -> datetime | None:
    is_believable = 0 < entry.mtime < 2**33
    return datetime.fromtimestamp(entry.mtime, UTC) if is_believable else None


@contextmanager
def open_route(path: Path, route: Route) -> Iterator[BinaryIO]:
    """Opens what lies at the end of a route into a file."""
    if not route:
        with path.open("rb") as file:
            yield file
        return
    outer_route = route[:-1]
    layer = route[-1]
    if layer.format in DECOMPRESSORS:
        with open_route(path, outer_route) as packed, DECOMPRESSORS[layer.format](packed) as unpacked:
            yield cast(BinaryIO, io.BufferedReader(_LimitedStream(unpacked, layer.size, packed)))
        return
    archive = _cached_archive(path, outer_route, layer.format)
    open_member = _open_zip_member if layer.format == "zip" else _open_tar_member
    with open_member(archive, layer) as member:
        yield member


def _open_zip_member(archive: zipfile.ZipFile, layer: Layer) -> BinaryIO:
    entry = archive.infolist()[layer.position]
    if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        # Of the other methods, zipfile unpacks all that a block holds at once, whatever size the index states.
        raise PastLimit("it is not packed with deflate, the usual method of zip")
    return cast(BinaryIO, archive.open(entry))


def _open_tar_member(archive: tarfile.TarFile, layer: Layer) -> BinaryIO:
    entry = tarfile.TarInfo()
    entry.offset_data = layer.position
    entry.size = layer.size
    return cast(BinaryIO, archive.extractfile(entry))


class _LimitedStream(io.RawIOBase):
    """A decompressed stream that ends in an error once it has given too much."""

    def __init__(self, stream: io.BufferedIOBase, limit: int, packed: BinaryIO) -> None:
        self._stream = stream
        self._limit = limit
        self._packed = packed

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
            raise PastLimit(f"it unpacks to more than {self._limit // MEGABYTE} MB, too much for its size")


class _OpenArchive(NamedTuple):
    identity: tuple[object, ...]
    archive: zipfile.ZipFile | tarfile.TarFile
    resources: ExitStack


class _ArchiveCache(threading.local):
    """The archive that this thread last read, at each depth of nesting.

    Opening a zip reads its whole index, and reaching a member of a tar.gz decompresses all before it. Done afresh for
    each member, either takes quadratic time.
    """

    def __init__(self) -> None:
        self.by_depth: dict[int, _OpenArchive] = {}

    def close_from(self, min_depth: int) -> None:
        for depth in sorted(self.by_depth, reverse=True):
            if depth >= min_depth:
                self.by_depth.pop(depth).resources.close()


_cache = _ArchiveCache()
atexit.register(_cache.close_from, 0)


def _cached_archive(path: Path, route: Route, format: str) -> Any:
    """Gives the open ZipFile or TarFile, as `format` says, that a route leads to."""
    status = path.stat()
    # A forked worker shares its parent's file offsets, so it opens its own.
    identity = (os.getpid(), status.st_dev, status.st_ino, status.st_mtime_ns, status.st_size, route)
    depth = len(route)
    cached = _cache.by_depth.get(depth)
    if cached and cached.identity == identity:
        return cached.archive

    _cache.close_from(depth)
    with ExitStack() as stack:
        # Unbuffered, as closing a buffered file would move the offset that a forked worker's parent relies on.
        stream = stack.enter_context(open_route(path, route) if route else path.open("rb", buffering=0))
        archive = _open_tar(stream) if format == "tar" else _open_zip(stream, is_inner=bool(route))
        stack.enter_context(archive)
        _cache.by_depth[depth] = _OpenArchive(identity, archive, stack.pop_all())
    return archive


def _open_tar(stream: BinaryIO) -> tarfile.TarFile:
    return tarfile.open(fileobj=stream, mode="r:", tarinfo=_TarHeader)


def _open_zip(stream: BinaryIO, is_inner: bool) -> zipfile.ZipFile:
    if not is_inner:
        return zipfile.ZipFile(stream)
    content = stream.read(MAX_INNER_ZIP + 1)
    if len(content) > MAX_INNER_ZIP:
        raise PastLimit(f"it is a zip of more than {MAX_INNER_ZIP // MEGABYTE} MB inside another archive")
    return zipfile.ZipFile(io.BytesIO(content))
