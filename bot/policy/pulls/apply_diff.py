"""Applying a unified diff to files that may have changed elsewhere since it was made."""

import re
from collections.abc import Callable

_FILE = re.compile(rb"^--- a/(.+)\n\+\+\+ b/\1\n", re.MULTILINE)
_HUNK = re.compile(rb"^@@ -(\d+)(?:,\d+)? \+\d+(?:,\d+)? @@.*\n", re.MULTILINE)
_LINE = re.compile(rb"[^\n]*\n|[^\n]+")


def apply_diff(diff: str, read: Callable[[str], bytes | None]) -> dict[str, bytes] | None:
    """The new contents, or None unless every hunk's lines are still there, in one place."""
    _, *pieces = _FILE.split(diff.encode(errors="surrogateescape"))
    files = {}
    for name, hunks in zip(pieces[::2], pieces[1::2], strict=True):
        path = name.decode(errors="replace")
        old = read(path)
        if old is None or (new := _apply_hunks(_LINE.findall(old), hunks)) is None:
            return None
        files[path] = new
    return files or None


def _apply_hunks(lines: list[bytes], hunks: bytes) -> bytes | None:
    _, *pieces = _HUNK.split(hunks)
    result: list[bytes] = []
    done = 0
    for stated, hunk in zip(pieces[::2], pieces[1::2], strict=True):
        marked = _LINE.findall(hunk.replace(b"\n\\ No newline at end of file\n", b"\0\n"))
        old, new = ([line[1:].removesuffix(b"\0\n") for line in marked if line[:1] in side] for side in (b" -", b" +"))
        start = max(int(stated) - 1, 0)
        if lines[start : start + len(old)] != old:
            places = [at for at, line in enumerate(lines) if [line] == old[:1] and lines[at : at + len(old)] == old]
            start = places[0] if len(places) == 1 else -1
        if start < done:
            return None
        result += lines[done:start] + new
        done = start + len(old)
    return b"".join(result + lines[done:])
