"""Finds the few lines of a large text that are worth a closer look."""

from collections.abc import Iterable, Iterator
from itertools import islice


def lines_with(words: Iterable[str], text: str, start: int, end: int, most: int | None = None) -> list[int]:
    """Gives the position of each line that holds one of the words, in order. `most` is a limit for each word.

    A search for plain words is many times quicker than one for a pattern that may start anywhere in a line.
    """
    positions: set[int] = set()
    for word in words:
        positions.update(islice(_lines_with_word(word, text, start, end), most))
    return sorted(positions)


def _lines_with_word(word: str, text: str, start: int, end: int) -> Iterator[int]:
    while start >= 0:
        found = text.find(word, start, end)
        if found < 0:
            return
        yield text.rfind("\n", 0, found)
        start = text.find("\n", found, end)


def line_at(text: str, position: int, max_length: int) -> str:
    """Gives the start of the line at that position, with the newline before it."""
    return "\n" + text[position + 1 : position + max_length].partition("\n")[0]
