"""Editing a user's file so that every other byte stays: its encoding, byte order mark, line ends and metadata."""

import ast
import difflib
import glob
import io
import os
import re
import shutil
import sys
import tokenize
from bisect import bisect_right
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, islice
from pathlib import Path

from collectors.errors import UserError

MAX_FILE = 20_000_000  # bytes; PyTorch's largest table of operators has 1.3 million
MAX_TOKENS = 1_000_000

_TOKEN = re.compile(rb"\w+|\S|\n")
# Not str.splitlines, which also breaks at form feeds and U+2028, where compilers do not.
_LINE = re.compile(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+")
_GIT_LINE = re.compile(r"[^\n]*\n|[^\n]+")


@dataclass(frozen=True, order=True)
class Splice:
    """Replaces `text[start:end]`."""

    start: int
    end: int
    new: str = ""


@dataclass(frozen=True)
class SourceFile:
    """A file's text, with its own line ends and without a byte order mark."""

    text: str
    encoding: str = "utf-8"

    @cached_property
    def lines(self) -> list[str]:
        return _LINE.findall(self.text)

    @cached_property
    def line_starts(self) -> list[int]:
        """The offset of each line, and then of the end."""
        return [0, *accumulate(map(len, self.lines))]

    @property
    def newline(self) -> str:
        found = re.search(r"\r\n|\r|\n", self.text)
        return found[0] if found else "\n"

    @property
    def text_with_mark(self) -> str:
        """The text with its byte order mark, if it had one, as a diff must show it."""
        return "\ufeff" + self.text if self.encoding == "utf-8-sig" else self.text

    def offset(self, line: int, column: int) -> int:
        """The index in `text` of a position from `ast`: lines count from 1, and columns are UTF-8 bytes."""
        text = self.lines[line - 1]
        if not text.isascii():
            column = len(text.encode()[:column].decode())
        return self.line_starts[line - 1] + column

    def line_at(self, offset: int) -> int:
        """The number, from 1, of the line that an offset is on."""
        return min(bisect_right(self.line_starts, offset), len(self.lines))

    def span(self, node: ast.expr | ast.stmt | ast.keyword | ast.alias) -> tuple[int, int]:
        assert node.end_lineno is not None and node.end_col_offset is not None
        return self.offset(node.lineno, node.col_offset), self.offset(node.end_lineno, node.end_col_offset)

    def code(self, node: ast.expr | ast.stmt | ast.keyword | ast.alias) -> str:
        start, end = self.span(node)
        return self.text[start:end]

    def encode(self, text: str) -> bytes:
        """The bytes of a new text for this file."""
        try:
            return text.encode(self.encoding, "surrogateescape")
        except UnicodeEncodeError as error:
            wrong = error.object[error.start : error.end]
            raise UserError(f"a file in {self.encoding} cannot hold {wrong!r}: leave that character out") from error


def require_parsable(path: Path) -> None:
    """Refuses a file that is too large to parse.

    A syntax tree can take 500 bytes for each token, so a generated table of numbers could fill the memory.
    """
    size = path.stat().st_size
    if size > MAX_FILE:
        raise UserError(f"it is larger than {MAX_FILE:,} bytes")
    if size <= MAX_TOKENS:
        return  # a token takes at least one byte
    tokens_past_the_limit = islice(_TOKEN.finditer(path.read_bytes()), MAX_TOKENS, None)
    if any(tokens_past_the_limit):
        raise UserError(f"it has more than {MAX_TOKENS:,} words and signs")


def read_source(path: Path) -> SourceFile:
    return decode_source(path.read_bytes(), str(path))


def decode_source(data: bytes, name: str) -> SourceFile:
    """Decodes a Python file as the interpreter would. In any other, bytes that are not UTF-8 are kept as they are."""
    if not name.endswith(".py"):
        encoding = "utf-8-sig" if data.startswith(b"\xef\xbb\xbf") else "utf-8"
        return SourceFile(data.decode(encoding, "surrogateescape"), encoding)
    try:
        encoding = tokenize.detect_encoding(io.BytesIO(data).readline)[0]
        return SourceFile(data.decode(encoding), encoding)
    except (SyntaxError, UnicodeError, LookupError) as error:
        raise UserError(f"{name} is not in UTF-8 or an encoding that it declares: save it as UTF-8") from error


def splice(text: str, splices: Iterable[Splice]) -> str:
    """The text with all the splices made. They may not overlap."""
    pieces = []
    done = 0
    for edit in sorted(splices, key=lambda edit: (edit.start, edit.end)):
        if edit.start < done:
            raise ValueError(f"edits overlap at offset {edit.start}")
        pieces += [text[done : edit.start], edit.new]
        done = edit.end
    return "".join([*pieces, text[done:]])


def unified_diff(name: str, old: str, new: str) -> str:
    """A diff that `git apply` takes."""
    lines = difflib.unified_diff(_GIT_LINE.findall(old), _GIT_LINE.findall(new), f"a/{name}", f"b/{name}")
    return "".join(line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n" for line in lines)


def diff_files(root: Path, edits: Mapping[str, str]) -> str:
    """One diff from the files under `root` to their new texts."""
    diffs = []
    for name, text in sorted(edits.items()):
        old = read_source(root / name)
        new = SourceFile(text, old.encoding)
        diffs.append(unified_diff(name, old.text_with_mark, new.text_with_mark))
    return "".join(diffs)


def patch_files(root: Path, edits: Mapping[str, str]) -> bytes:
    """One diff to the new texts with each file's lines in its own encoding, which is how `git apply` needs them."""
    diffs = []
    for name, data in sorted(encode_files(root, edits).items()):
        old = (root / name).read_bytes().decode(errors="surrogateescape")
        new = data.decode(errors="surrogateescape")
        diffs.append(unified_diff(name, old, new))
    return "".join(diffs).encode(errors="surrogateescape")


def encode_files(root: Path, edits: Mapping[str, str]) -> dict[str, bytes]:
    """The new texts, each in the encoding that its file has now."""
    return {name: read_source(root / name).encode(text) for name, text in edits.items()}


def write_files(root: Path, edits: Mapping[str, str]) -> None:
    for name, data in encode_files(root, edits).items():
        write_atomically(root / name, data)


def write_atomically(path: Path, data: bytes) -> None:
    """Writes so that a reader, or a kill, sees the old text or the new. It keeps its owner, metadata and links."""
    path = path.resolve()
    draft = path.with_name(f".{path.name}.flakewarden-{os.getpid()}")
    for leftover in path.parent.glob(f".{glob.escape(path.name)}.flakewarden-*"):  # of a run that was killed
        leftover.unlink(missing_ok=True)
    try:
        is_new = not path.exists()
        # The draft of a private file must never be readable by others.
        draft.touch(0o666 if is_new else 0o600, exist_ok=False)
        draft.write_bytes(data)
        if is_new or _made_alike(draft, path):
            os.replace(draft, path)
        else:
            _overwrite(path, data)
    except OSError as error:
        raise UserError(f"cannot write {path}, which is left as it was: {error.strerror}") from error
    finally:
        with suppress(OSError):
            draft.unlink()


def _made_alike(draft: Path, path: Path) -> bool:
    """Gives the draft the file's metadata, and tells whether it can now take the file's place unnoticed."""
    if sys.platform != "linux":  # elsewhere Python can neither copy nor read a file's access lists
        return False
    status = path.stat()
    try:
        os.chown(draft, status.st_uid, status.st_gid)
        shutil.copystat(path, draft)
        os.utime(draft)  # build tools and Python's own cache must see that the text has changed
        return _metadata(draft) == _metadata(path)
    except OSError:  # only root may give a file away
        return False


def _metadata(path: Path) -> tuple[object, ...]:
    """What a draft must share with its file.

    The count of hard links and the device are part of it: a draft has no other name, and is mounted nowhere.
    """
    status = path.stat()
    attributes = {name: os.getxattr(path, name) for name in os.listxattr(path)}
    return status.st_uid, status.st_gid, status.st_mode, status.st_nlink, status.st_dev, attributes


def _overwrite(path: Path, data: bytes) -> None:
    """Writes in place. Between any two steps the file holds one whole text, at worst with blank lines after it."""
    with path.open("r+b", buffering=0) as file:
        mode = path.stat().st_mode
        old = file.readall()
        size = max(len(old), len(data))
        try:
            _write_at(file, len(old), b"\n" * (size - len(old)))  # a full disk shows here, before any text is lost
            _write_at(file, 0, data.ljust(size, b"\n"))
            file.truncate(len(data))
        except BaseException:
            file.truncate(len(old))
            _write_at(file, 0, old)
            raise
    if path.stat().st_mode != mode:  # writing clears the set-user-ID and set-group-ID bits
        with suppress(PermissionError):
            path.chmod(mode)


def _write_at(file: io.FileIO, offset: int, data: bytes) -> None:
    file.seek(offset)
    while data:
        written = file.write(data)
        data = data[written:]
