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
_MAX_TRIED = 200  # lines with one landmark, in one stretch of text
_NEIGHBOURS = 2  # lines on each side, of which one must have a prefix of the same form


def _join_openings() -> tuple[str, dict[str, type[Reader]]]:
    """Makes one pattern of all openings. Each ends in an empty group, whose name gives its reader."""
    branches = []
    readers: dict[str, type[Reader]] = {}
    for reader in RUNNERS:
        for opening in reader.openings:
            group = f"opening{len(readers)}"
            readers[group] = reader
            branches.append(f"{opening}(?P<{group}>)")
    return "|".join(branches), readers


_ANY_OPENING, _READER_BY_GROUP = _join_openings()
OPENING = LazyPattern(rf"\n(?:{_ANY_OPENING})", re.M)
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


def prefixed_openings(text: str, start: int, end: int) -> Iterator[PrefixedOpening]:
    """Finds such lines in a stretch of text, in their order."""
    for position in lines_with(_LANDMARKS, text, start, end, most=_MAX_TRIED):
        line = line_at(text, position, 2 * MAX_PREFIX)
        opening = _OPENING_BEHIND_A_PREFIX.search(line)
        if opening is None or opening.start() > MAX_PREFIX:
            continue
        example = line[1 : opening.start()]
        if not _SPEAKS_OF_A_TEST.search(example):
            yield PrefixedOpening(position, line, example)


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
