"""Logs on this machine: files, folders and archives."""

import os
import re
import stat
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import BinaryIO

from collectors.errors import UserError
from collectors.records import Flaw, ParsedFile, Problem
from collectors.sources.local.archives import (
    ALWAYS_ALLOWED,
    DECOMPRESSORS,
    MAX_RATIO,
    READ_ERRORS,
    ArchiveMember,
    Layer,
    PastLimit,
    Route,
    members,
    open_route,
)
from collectors.sources.local.manifest import Facts, parse_time, read_manifest

__all__ = ["Facts", "LogFile", "expand", "parse_time", "read_file", "read_manifest"]

MAX_LAYERS = 5  # a tar.gz is two
MAX_MEMBERS = 200_000
PassOver = Callable[[str], None]

_SIGNATURES = {
    "zip": re.compile(rb"PK(?:\x03\x04|\x05\x06)"),
    "gz": re.compile(rb"\x1f\x8b"),
    "bz2": re.compile(rb"BZh[1-9]1AY"),
    "xz": re.compile(rb"\xfd7zXZ\0"),
    "tar": re.compile(rb"(?s).{257}ustar(?:\0|  \0)"),
}
_NOT_A_LOG = (
    r"(?i)\.(?:png|jpe?g|gif|svg|webp|ico|mp4|webm|pdf|md|rst|html?|css|js|map|woff2?|ttf|jsonl?|ya?ml|toml|ini|cfg|lock"
    r"|[ct]sv|xlsx?|docx?|py[cdi]?|ipynb|sh|c|cc|cpp|cu|h|hpp|java|class|jar|whl|o|a|so|dll|dylib|exe|bin|np[yz]|pth?|pkl"
    r"|onnx|safetensors|h5|parquet|db|db-wal|db-shm|sqlite3?|gcda|gcno|xsd|xslt?)(?:\.(?:gz|bz2|xz))?$"
)
_HIDDEN = r"(?:^|/)(?:\.(?!\.?/)|(?:__MACOSX|__pycache__|node_modules|site-packages)(?:/|$))"


@dataclass(frozen=True, slots=True)
class LogFile:
    """One log or JUnit file, wherever it lies. It can be sent to another process and opened there."""

    name: str  # for people: `run.zip/test/1_pytest.txt`
    modified: datetime
    size: int  # in bytes; before decompression, for a file that is compressed on its own
    path: Path
    route: Route = ()
    refusal: str | None = None  # why it cannot be opened, if that is already known

    def open(self) -> AbstractContextManager[BinaryIO]:
        if self.refusal:
            raise OSError(self.refusal)
        return open_route(self.path, self.route)


def expand(paths: Iterable[str | os.PathLike[str]], pass_over: PassOver = lambda name: None) -> Iterator[LogFile]:
    """Each log under the paths, in a fixed order. A path that does not exist is refused before any is given.

    `pass_over` is told of each file or folder in them that is hidden, or whose suffix is no log's.
    """
    given = [Path(path) for path in paths]
    for path in given:
        if not os.path.exists(path):
            raise UserError(f"{path} does not exist. Give a log, a JUnit file, an archive or a folder of them.")
    return (log for path in given for log in (_in_folder if path.is_dir() else _on_disk)(path, pass_over))


def read_file(log_file: LogFile) -> ParsedFile:
    """What the file says. One that cannot be read gives a report with that as its problem."""
    from collectors.reading import read_report  # late: a process that only lists files needs no reader

    try:
        with log_file.open() as stream:
            return read_report(stream, log_file.name)
    except READ_ERRORS as error:
        return ParsedFile(
            name=log_file.name, problems=(Problem(Flaw.UNREADABLE, f"It cannot be read: {_why(error)}."),)
        )


def _why(error: Exception) -> str:
    return (getattr(error, "strerror", None) or str(error) or type(error).__name__).partition("\n")[0].rstrip(".:")


def _in_folder(folder: Path, pass_over: PassOver) -> Iterator[LogFile]:
    failures: list[OSError] = []
    for parent, folders, names in os.walk(folder, onerror=failures.append):
        hidden = {name for name in folders if re.search(_HIDDEN, name)}
        for name in sorted([*hidden, *(name for name in names if not _may_be_log(name))]):
            pass_over(_printable(Path(parent, name)))
        folders[:] = sorted(set(folders) - hidden)
        for name in sorted(filter(_may_be_log, names)):
            if os.path.isfile(path := Path(parent, name)):  # not a pipe, which would block
                yield from _on_disk(path, pass_over)
    yield from (_refused(Path(error.filename), error) for error in failures)


def is_link(name: str) -> bool:
    """Not a path, then, but something for `links` to read."""
    return name.lower().startswith(("http://", "https://"))


def _may_be_log(name: str) -> bool:
    return not re.search(_HIDDEN, name) and not re.search(_NOT_A_LOG, name)


def _printable(name: object) -> str:
    return str(name).encode(errors="replace").decode().replace("\0", "?")


def _refused(path: Path, error: OSError) -> LogFile:
    return LogFile(_printable(path), datetime.now(UTC), 0, path, refusal=_why(error))


def _on_disk(path: Path, pass_over: PassOver) -> list[LogFile]:
    try:
        status = path.stat()
    except OSError as error:
        return [_refused(path, error)]
    file = LogFile(_printable(path), datetime.fromtimestamp(status.st_mtime, UTC), status.st_size, path)
    if not stat.S_ISREG(status.st_mode):
        return [file]  # a pipe can be read only once
    allowance = max(ALWAYS_ALLOWED, MAX_RATIO * file.size)
    found: list[LogFile] = []
    try:
        found.extend(_Unpacking(allowance, pass_over).logs(file, allowance))
    except PastLimit as error:
        return [replace(file, refusal=_why(error))]
    return found or [replace(file, refusal="the archive holds no logs")]


class _Unpacking:
    """Walks one file's layers, within one allowance of bytes and members for them all."""

    def __init__(self, allowance: int, pass_over: PassOver) -> None:
        self._pass_over = pass_over
        self._allowance, self._bytes, self._members = allowance, 0, 0

    def logs(self, file: LogFile, limit: int, suffixes: str | None = None) -> Iterator[LogFile]:
        """A member's format is told by `suffixes`, since a look at its bytes could rewind a compressed stream."""
        try:
            format = _format_by_content(file) if suffixes is None else _format_by_name(suffixes)
            if format is None:
                yield file
            elif len(file.route) >= MAX_LAYERS:
                raise PastLimit(f"its archives are nested more than {MAX_LAYERS} deep")
            elif format in DECOMPRESSORS:
                inner = replace(file, route=(*file.route, Layer(format, size=limit)))
                yield from self.logs(inner, limit, suffixes and suffixes.replace(".tgz", ".tar.gz").rpartition(".")[0])
            else:
                yield from self._in_archive(file, format)
        except PastLimit:
            raise
        except READ_ERRORS as error:
            yield replace(file, refusal=_why(error))

    def _in_archive(self, archive: LogFile, format: str) -> Iterator[LogFile]:
        listed = map(self._counted, members(archive.path, archive.route, format))
        for member in _without_repeated_steps(list(listed)) if format == "zip" else listed:
            name = f"{archive.name}/{_printable(member.name).removeprefix('./')}"
            if not _may_be_log(member.name):
                self._pass_over(name)
            else:
                route = (*archive.route, member.step)
                file = LogFile(name, member.modified or archive.modified, member.step.size, archive.path, route)
                yield from self.logs(file, min(self._allowance, 2**20 + MAX_RATIO * member.packed), member.name.lower())

    def _counted(self, member: ArchiveMember) -> ArchiveMember:
        self._bytes += member.step.size
        self._members += 1
        if self._members > MAX_MEMBERS:
            raise PastLimit(f"it holds more than {MAX_MEMBERS:,} files")
        if self._bytes > self._allowance:
            raise PastLimit(f"it unpacks to more than {self._allowance // 2**20} MB, too much for its size")
        return member


def _format_by_content(file: LogFile) -> str | None:
    with file.open() as stream:
        start = stream.read(512)
    return next((format for format, signature in _SIGNATURES.items() if signature.match(start)), None)


def _format_by_name(name: str) -> str | None:
    suffix = os.path.splitext(name)[1][1:]
    return "gz" if suffix == "tgz" else suffix if suffix in _SIGNATURES else None


def _without_repeated_steps(listed: list[ArchiveMember]) -> list[ArchiveMember]:
    """The zip of an Actions run has each job twice: whole as `0_job.txt`, and step by step as `job/1_step.txt`."""
    whole = {found[1] for member in listed if (found := re.fullmatch(r"\d+_([^/]+)\.txt", member.name))}
    parts = (re.fullmatch(r"([^/]+)/(?:\d+_[^/]*|system)\.txt", member.name) for member in listed)
    return [member for member, part in zip(listed, parts, strict=True) if not (part and part[1] in whole)]
