"""Finds the line at which a run opens, and the prefix behind which one does."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from collectors.lazy_pattern import LazyPattern
from collectors.logs.prefixes import MAX_PREFIX, Prefix, learn
from collectors.logs.search import line_at, lines_with
from collectors.runners.core.reader import Reader
from collectors.runners.registry import RUNNERS

_NEARBY = 20_000  # characters on each side of a line, in which its stream must have another
_FIRST_LOOK = 2048  # characters
# Lines with one landmark that are tried in one look. Each takes long, so a log that is full of them gets fewer.
_MAX_TRIED = 200
_MANY_TRIED = 20_000
_MAX_TRIED_AFTER_MANY = 5
_NEIGHBOURS = 2  # lines on each side, of which one must have a prefix of the same form
_PLAIN_FIRST_CHARACTER = re.compile(r"(?:[\w =#>:-]|\\[\[{*.])(?![*+?{])")


def _join_openings() -> tuple[str, dict[str, type[Reader]]]:
    """Makes one pattern of all openings. Each ends in an empty group, whose name gives its reader.

    Every line outside a run is tried against it. Openings with one first character are put together, so that one look
    at a line dismisses them all.
    """
    by_first_character: dict[str, list[str]] = {}
    others = []
    readers: dict[str, type[Reader]] = {}
    for reader in RUNNERS:
        for opening in reader.openings:
            group = f"opening{len(readers)}"
            readers[group] = reader
            if first := _PLAIN_FIRST_CHARACTER.match(opening):
                by_first_character.setdefault(first[0], []).append(f"{opening[first.end() :]}(?P<{group}>)")
            else:
                others.append(f"{opening}(?P<{group}>)")
    together = [f"{first}(?:{'|'.join(rests)})" for first, rests in by_first_character.items()]
    return "|".join([*together, *others]), readers


_ANY_OPENING, _READER_BY_GROUP = _join_openings()
_OPENING = LazyPattern(rf"\n(?:{_ANY_OPENING})", re.M)
_OPENING_BEHIND_A_PREFIX = LazyPattern(rf"(?<=[ \t:>|\])])(?:{_ANY_OPENING})", re.M)
# `FAILED a.py::test_a` and `0.5s call a.py::test_a` name a test, and are no prefix before a run.
_SPEAKS_OF_A_TEST = LazyPattern(r"PASS|FAIL|SKIPPED|RERUN|\ds (?:call|setup|teardown) ")
_LANDMARKS = tuple(dict.fromkeys(landmark for reader in RUNNERS for landmark in reader.landmarks))


class PrefixedOpening(NamedTuple):
    """A line that would open a run, but for what stands before it."""

    position: int  # of the line
    line: str
    example: str  # what stands before the opening


def reader_of(opening: re.Match[str]) -> type[Reader]:
    return _READER_BY_GROUP[str(opening.lastgroup)]


class OpeningFinder:
    """Searches the texts of one stream. A text may be asked about many times, once after each run in it."""

    def __init__(self) -> None:
        self._last_text = ""
        self._last_opening: re.Match[str] | None = None
        self._lines_tried = 0

    def next_opening(self, text: str, position: int) -> re.Match[str] | None:
        opening = self._last_opening
        if text is not self._last_text or (opening and opening.start() < position):
            opening = _OPENING.search(text, position)
        self._last_text = text
        self._last_opening = opening
        return opening

    def forget(self) -> None:
        self._last_text = ""
        self._last_opening = None

    def prefixed_openings(self, text: str, start: int, end: int) -> Iterator[PrefixedOpening]:
        """Finds such lines in a stretch of text, in order. It looks only a little ahead, since one may be enough."""
        ahead = _FIRST_LOOK
        while start < end:
            stop = text.find("\n", start + ahead, end)
            stop = end if stop < 0 else stop
            most = _MAX_TRIED if self._lines_tried < _MANY_TRIED else _MAX_TRIED_AFTER_MANY
            for position in lines_with(_LANDMARKS, text, start, stop, most):
                self._lines_tried += 1
                if opening := prefixed_opening_at(text, position):
                    yield opening
            start = stop
            ahead *= 16


def prefixed_opening_at(text: str, position: int) -> PrefixedOpening | None:
    line = line_at(text, position, 2 * MAX_PREFIX)
    opening = _OPENING_BEHIND_A_PREFIX.search(line)
    if opening is None or opening.start() > MAX_PREFIX:
        return None
    example = line[1 : opening.start()]
    indentation = len(line) - len(line.lstrip())
    if example.isspace() and _OPENING_BEHIND_A_PREFIX.match(line, indentation):
        example = line[1:indentation]  # a runner's line that may be indented itself is more likely not
    if _SPEAKS_OF_A_TEST.search(example):
        return None
    return PrefixedOpening(position, line, example)


def prefix_of(opening: PrefixedOpening, text: str) -> Prefix | None:
    """Gives the line's prefix, if the lines around it have that too. Else it only quotes a runner's words."""
    end_of_line = text.find("\n", opening.position + 1)
    after = text[end_of_line : end_of_line + _NEARBY] if end_of_line >= 0 else ""
    before = text[max(0, opening.position - _NEARBY) : opening.position]
    prefix = learn(opening.example, before + opening.line + after)
    stream = prefix.stream_of(opening.line)
    if stream is None:
        return None
    neighbours = [*before.rsplit("\n", _NEIGHBOURS)[1:], *after.split("\n", _NEIGHBOURS + 1)[1 : _NEIGHBOURS + 1]]
    if not any(line.strip() and prefix.stream_of(f"\n{line}") is not None for line in neighbours):
        return None
    if stream not in prefix.streams_in(after + before):
        return None
    return prefix
