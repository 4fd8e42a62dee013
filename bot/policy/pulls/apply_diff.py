"""Applies a unified diff to files that may have changed elsewhere since it was made."""

import re
from collections.abc import Callable

_FILE_HEADER = re.compile(rb"^--- a/(.+)\n\+\+\+ b/\1\n", re.MULTILINE)
_HUNK_HEADER = re.compile(rb"^@@ -(\d+)(?:,\d+)? \+\d+(?:,\d+)? @@.*\n", re.MULTILINE)
_LINE = re.compile(rb"[^\n]*\n|[^\n]+")
_NO_NEWLINE = b"\n\\ No newline at end of file\n"
_LAST_LINE_END = b"\0\n"  # stands in for that remark while a hunk is split into lines


def apply_diff(diff: str, read: Callable[[str], bytes | None]) -> dict[str, bytes] | None:
    """Gives the new contents by path, or None unless every hunk's lines are still there, in one place."""
    files = {}
    for name, hunks in _sections(_FILE_HEADER, diff.encode(errors="surrogateescape")):
        path = name.decode(errors="replace")
        old = read(path)
        if old is None:
            return None
        new = _apply_hunks(_LINE.findall(old), hunks)
        if new is None:
            return None
        files[path] = new
    return files or None


def _sections(header: re.Pattern[bytes], text: bytes) -> list[tuple[bytes, bytes]]:
    """Gives what each header captures, with the text that follows it."""
    _, *pieces = header.split(text)
    return list(zip(pieces[::2], pieces[1::2], strict=True))


def _apply_hunks(lines: list[bytes], hunks: bytes) -> bytes | None:
    result: list[bytes] = []
    done = 0
    for line_number, hunk in _sections(_HUNK_HEADER, hunks):
        old = _side_of(hunk, b"-")
        start = _find(lines, old, stated_start=max(int(line_number) - 1, 0))
        if start is None or start < done:
            return None
        result += lines[done:start] + _side_of(hunk, b"+")
        done = start + len(old)
    return b"".join(result + lines[done:])


def _side_of(hunk: bytes, sign: bytes) -> list[bytes]:
    """Gives a hunk's lines as they are before it (`-`) or after it (`+`)."""
    lines = _LINE.findall(hunk.replace(_NO_NEWLINE, _LAST_LINE_END))
    return [line[1:].removesuffix(_LAST_LINE_END) for line in lines if line.startswith((b" ", sign))]


def _find(lines: list[bytes], wanted: list[bytes], stated_start: int) -> int | None:
    """Finds lines where the hunk says that they are, or else in the only place that has them."""
    size = len(wanted)
    if lines[stated_start : stated_start + size] == wanted:
        return stated_start
    starts = [start for start, line in enumerate(lines) if line == wanted[0] and lines[start : start + size] == wanted]
    return starts[0] if len(starts) == 1 else None
