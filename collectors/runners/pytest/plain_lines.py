"""Takes pytest's plain passes and skips in bulk. With -v they are nearly all of a log.

This is the hottest path of the product. No Python code runs for a plain line. And since one job prints much what the
job before it did, a test file's lines that have been read before are not read again.
"""

from collections.abc import Iterator, Sequence
from itertools import compress
from operator import not_
from typing import NamedTuple

from collectors.lazy_pattern import LazyPattern
from collectors.runners.pytest.names import normal

MAX_REMEMBERED = 16_000_000  # characters; their names take about three times as many bytes
_MIN_REMEMBERED = 2000  # characters of one file's lines; fewer are read with their neighbours

# The groups are the id, and a skip's word. A range is twice as quick as a negated class.
_PATH = r"[A-Za-z0-9_./-]++::"
_NODE = rf"\n({_PATH}[!-~]++) "
_PLAIN_END = r"(?:PASSED(?: ++\[[ 0-9][ 0-9./].*+|$)|(SKIPPED|XFAIL)(?: .*\]|)$)"
_PLAIN = LazyPattern(f"(?m){_NODE}{_PLAIN_END}")
_PLAIN_OR_INHERITED = LazyPattern(f"(?m){_NODE}(?:<- [!-~]++ )?{_PLAIN_END}")
_LINES_OF_A_FILE = LazyPattern(rf"\n({_PATH}).*+(?:\n\1.*+)*+")
_MAX_KEY = 200  # characters


class PlainLines(NamedTuple):
    """Plain lines that follow one another."""

    passed: Sequence[str]
    skipped: Sequence[str]


Piece = PlainLines | str  # a text is other lines


class _Stretch(NamedTuple):
    text: str
    pieces: list[Piece]


class _Remembered:
    """Stretches of lines that have been read, by how they start."""

    def __init__(self) -> None:
        self._stretches: dict[str, _Stretch] = {}
        self._size = 0

    def at(self, text: str, position: int) -> _Stretch | None:
        """Gives the stretch that the text has at this position, if it is a known one."""
        stretch = self._stretches.get(text[position : position + _MAX_KEY])
        if stretch is None or not text.startswith(stretch.text, position):
            return None
        end = position + len(stretch.text)
        is_at_end_of_line = text[end : end + 1] in ("\n", "")
        return stretch if is_at_end_of_line else None

    def add(self, stretch: _Stretch) -> None:
        self._size += len(stretch.text)
        if self._size > MAX_REMEMBERED:
            self._stretches.clear()
            self._size = len(stretch.text)
        self._stretches[stretch.text[:_MAX_KEY]] = stretch


_remembered = _Remembered()


def pieces_of(text: str) -> Iterator[Piece]:
    """Cuts a block into plain lines and others, in their order."""
    position = 0
    while position < len(text):
        stretch = _remembered.at(text, position)
        if stretch is None:
            lines = text[position : _end_of_stretch(text, position)]
            stretch = _Stretch(lines, list(_split(lines)))
            if len(lines) >= _MIN_REMEMBERED and any(isinstance(piece, PlainLines) for piece in stretch.pieces):
                _remembered.add(stretch)
        yield from stretch.pieces
        position += len(stretch.text)


def end_of_known_lines(text: str, position: int) -> int:
    """Gives the position after those lines from here on that have been read before, and were all plain."""
    while stretch := _remembered.at(text, position):
        if not all(isinstance(piece, PlainLines) for piece in stretch.pieces):
            break
        position += len(stretch.text)
    return position


def _end_of_stretch(text: str, start: int) -> int:
    """A stretch ends where a test file does, so that it is found again wherever in a log it stands."""
    for lines in _LINES_OF_A_FILE.finditer(text, start):
        is_large = lines.end() - lines.start() >= _MIN_REMEMBERED
        if is_large and lines.start() > start:
            return lines.start()
        if is_large:
            return lines.end()
    return len(text)


def _split(text: str) -> Iterator[Piece]:
    plain = _PLAIN_OR_INHERITED if "<" in text else _PLAIN
    parts = plain.split(text)
    others, tests, skip_words = parts[::3], parts[1::3], parts[2::3]
    if "(" in text and "::()::" in text:  # a search for a single character is far quicker
        tests = [normal(test) for test in tests]
    done = 0
    for index in compress(range(len(others)), others):  # those that are not empty
        if index > done:
            yield _plain_lines(tests[done:index], skip_words[done:index])
        done = index
        yield others[index]
    if done < len(tests):
        yield _plain_lines(tests[done:], skip_words[done:])


def _plain_lines(tests: list[str], skip_words: list[str]) -> PlainLines:
    """The word is None for a test that passed."""
    if not any(skip_words):
        return PlainLines(tests, ())
    passed = list(compress(tests, map(not_, skip_words)))
    return PlainLines(passed, list(compress(tests, skip_words)))
