"""Finds the logs in files, folders and archives on this machine, and reads them."""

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
    MEGABYTE,
    READ_ERRORS,
    ArchiveMember,
    Layer,
    PastLimit,
    Route,
    members,
    open_route,
)

MAX_LAYERS = 5  # a tar.gz is two
MAX_MEMBERS = 200_000
NO_LOGS = "the archive holds no logs"

PassOver = Callable[[str], None]  # is told the name of each file or folder that is left unread

_FIRST_BYTES_OF = {
    "zip": re.compile(rb"PK(?:\x03\x04|\x05\x06)"),
    "gz": re.compile(rb"\x1f\x8b"),
    "bz2": re.compile(rb"BZh[1-9]1AY"),
    "xz": re.compile(rb"\xfd7zXZ\0"),
    "tar": re.compile(rb"(?s).{257}ustar(?:\0|  \0)"),
}
# These two are left for `re` to compile when they are first needed: `parse` of one file needs neither.
_SUFFIX_OF_NO_LOG = (
    r"(?i)\.(?:png|jpe?g|gif|svg|webp|ico|mp4|webm|pdf|md|rst|html?|css|js|map|woff2?|ttf|jsonl?|ya?ml|toml|ini|cfg|lock"
    r"|[ct]sv|xlsx?|docx?|py[cdi]?|ipynb|sh|c|cc|cpp|cu|h|hpp|java|class|jar|whl|o|a|so|dll|dylib|exe|bin|np[yz]|pth?|pkl"
    r"|onnx|safetensors|h5|parquet|db|db-wal|db-shm|sqlite3?|gcda|gcno|xsd|xslt?)(?:\.(?:gz|bz2|xz))?$"
)
_HIDDEN = r"(?:^|/)(?:\.(?!\.?/)|(?:__MACOSX|__pycache__|node_modules|site-packages)(?:/|$))"


@dataclass(frozen=True, slots=True, kw_only=True)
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


def is_link(name: str) -> bool:
    """Whether an argument is a URL, for `read_link`, and not a path."""
    return name.lower().startswith(("http://", "https://"))


def expand(paths: Iterable[str | os.PathLike[str]], pass_over: PassOver = lambda name: None) -> Iterator[LogFile]:
    """Gives each log under the paths, in a fixed order. A path that does not exist is refused before any is given.

    `pass_over` is told of each file or folder in them that is hidden, or whose suffix is no log's.
    """
    given = [Path(path) for path in paths]
    for path in given:
        if not os.path.exists(path):
            raise UserError(f"{path} does not exist. Give a log, a JUnit file, an archive or a folder of them.")
    return _logs_under(given, pass_over)


def read_file(log_file: LogFile) -> ParsedFile:
    """Reads what a file says. If it cannot be read, the result has that as its problem."""
    from collectors.reading import read_report  # late: a process that only lists files needs no reader

    try:
        with log_file.open() as stream:
            return read_report(stream, log_file.name)
    except READ_ERRORS as error:
        problem = Problem(Flaw.UNREADABLE, f"It cannot be read: {_reason(error)}.")
        return ParsedFile(name=log_file.name, problems=(problem,))


def _logs_under(paths: list[Path], pass_over: PassOver) -> Iterator[LogFile]:
    for path in paths:
        if path.is_dir():
            yield from _logs_in_folder(path, pass_over)
        else:
            yield from _logs_in_file(path, pass_over)


def _logs_in_folder(folder: Path, pass_over: PassOver) -> Iterator[LogFile]:
    errors: list[OSError] = []
    for parent, folders, names in os.walk(folder, onerror=errors.append):
        hidden_folders = set(filter(_is_hidden, folders))
        logs = set(filter(_may_be_log, names))
        for name in sorted(hidden_folders | (set(names) - logs)):
            pass_over(_printable(Path(parent, name)))
        folders[:] = sorted(set(folders) - hidden_folders)  # the walk goes on into these
        for name in sorted(logs):
            path = Path(parent, name)
            if os.path.isfile(path):  # not a pipe, which would block
                yield from _logs_in_file(path, pass_over)
    for error in errors:
        yield _unreadable(Path(error.filename), error)


def _logs_in_file(path: Path, pass_over: PassOver) -> list[LogFile]:
    """Gives the file itself, or the logs that are packed in it."""
    try:
        status = path.stat()
    except OSError as error:
        return [_unreadable(path, error)]
    modified = datetime.fromtimestamp(status.st_mtime, UTC)
    file = LogFile(name=_printable(path), modified=modified, size=status.st_size, path=path)
    if not stat.S_ISREG(status.st_mode):
        return [file]  # a pipe can be read only once
    max_bytes = max(ALWAYS_ALLOWED, MAX_RATIO * file.size)
    try:
        logs = list(_ArchiveWalker(max_bytes, pass_over).logs(file, max_bytes))
    except PastLimit as error:
        return [replace(file, refusal=_reason(error))]
    return logs or [replace(file, refusal=NO_LOGS)]


class _ArchiveWalker:
    """Walks the layers of one file on disk, within one limit of bytes and members for them all."""

    def __init__(self, max_total_bytes: int, pass_over: PassOver) -> None:
        self._max_total_bytes = max_total_bytes
        self._pass_over = pass_over
        self._total_bytes = 0
        self._member_count = 0

    def logs(self, file: LogFile, max_bytes: int, member_name: str | None = None) -> Iterator[LogFile]:
        """Yields the logs in a file. If it is compressed, it may give `max_bytes`.

        A member's format is told by its name, since a look at its bytes could rewind a compressed stream.
        """
        try:
            format = _format_by_content(file) if member_name is None else _format_by_name(member_name)
            if format is None:
                yield file
            elif len(file.route) >= MAX_LAYERS:
                raise PastLimit(f"its archives are nested more than {MAX_LAYERS} deep")
            elif format in DECOMPRESSORS:
                unpacked = replace(file, route=(*file.route, Layer(format, size=max_bytes)))
                unpacked_name = None if member_name is None else _without_last_suffix(member_name)
                yield from self.logs(unpacked, max_bytes, unpacked_name)
            else:
                yield from self._logs_in_archive(file, format)
        except PastLimit:  # which refuses the whole file on disk
            raise
        except READ_ERRORS as error:
            yield replace(file, refusal=_reason(error))

    def _logs_in_archive(self, archive: LogFile, format: str) -> Iterator[LogFile]:
        listed: Iterable[ArchiveMember] = map(self._count, members(archive.path, archive.route, format))
        if format == "zip":
            listed = _without_repeated_steps(list(listed))
        for member in listed:
            name = f"{archive.name}/{_printable(member.name).removeprefix('./')}"
            if not _may_be_log(member.name):
                self._pass_over(name)
                continue
            file = LogFile(
                name=name,
                modified=member.modified or archive.modified,
                size=member.layer.size,
                path=archive.path,
                route=(*archive.route, member.layer),
            )
            max_bytes = min(self._max_total_bytes, MEGABYTE + MAX_RATIO * member.packed_size)
            yield from self.logs(file, max_bytes, member.name.lower())

    def _count(self, member: ArchiveMember) -> ArchiveMember:
        self._total_bytes += member.layer.size
        self._member_count += 1
        if self._member_count > MAX_MEMBERS:
            raise PastLimit(f"it holds more than {MAX_MEMBERS:,} files")
        if self._total_bytes > self._max_total_bytes:
            raise PastLimit(f"it unpacks to more than {self._max_total_bytes // MEGABYTE} MB, too much for its size")
        return member


def _format_by_content(file: LogFile) -> str | None:
    with file.open() as stream:
        start = stream.read(512)
    for format, first_bytes in _FIRST_BYTES_OF.items():
        if first_bytes.match(start):
            return format
    return None


def _format_by_name(name: str) -> str | None:
    suffix = os.path.splitext(name)[1].removeprefix(".")
    if suffix == "tgz":
        return "gz"
    return suffix if suffix in _FIRST_BYTES_OF else None


def _without_last_suffix(name: str) -> str:
    return name.replace(".tgz", ".tar.gz").rpartition(".")[0]


def _without_repeated_steps(listed: list[ArchiveMember]) -> list[ArchiveMember]:
    """The zip of an Actions run has each job twice: whole as `0_job.txt`, and step by step as `job/1_step.txt`."""
    whole_jobs = set()
    for member in listed:
        if whole := re.fullmatch(r"\d+_([^/]+)\.txt", member.name):
            whole_jobs.add(whole[1])

    def is_repeated(member: ArchiveMember) -> bool:
        step = re.fullmatch(r"([^/]+)/(?:\d+_[^/]*|system)\.txt", member.name)
        return step is not None and step[1] in whole_jobs

    return [member for member in listed if not is_repeated(member)]


def _is_hidden(name: str) -> bool:
    return re.search(_HIDDEN, name) is not None


def _may_be_log(name: str) -> bool:
    return not _is_hidden(name) and not re.search(_SUFFIX_OF_NO_LOG, name)


def _printable(name: str | Path) -> str:
    return str(name).encode(errors="replace").decode().replace("\0", "?")


def _unreadable(path: Path, error: OSError) -> LogFile:
    return LogFile(name=_printable(path), modified=datetime.now(UTC), size=0, path=path, refusal=_reason(error))


def _reason(error: Exception) -> str:
    """Gives an error's first line, without the path that an OSError repeats."""
    text = getattr(error, "strerror", None) or str(error) or type(error).__name__
    return text.partition("\n")[0].rstrip(".:")
