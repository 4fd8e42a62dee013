"""Breaking a long line by hand, for a file that no formatter keeps: the rest goes under the bracket's first item."""

import re
from collections.abc import Callable

from bot.fix.layout.formatters import Ruff
from bot.fix.layout.logical_lines import (
    CLOSING,
    CodeToken,
    code_tokens,
    comments_by_row,
    indent_of,
    rows_of,
    same_tree,
    text_of,
)
from bot.fix.layout.project_style import columns

IsTooLong = Callable[[str], bool]

_MAX_BREAKS = 3  # in one statement
# What a new line may start with, if not with an item after a comma. The earlier the better.
_BREAKS_BEFORE = (("else",), ("if", "for"), ("or", "and"))
_ABOUT_ITS_LINE = re.compile(r"#\s*(noqa|type:|pylint:|pyright:)", re.IGNORECASE)


def wrapped(code: str, is_too_long: IsTooLong, breaks_left: int = _MAX_BREAKS) -> str | None:
    """A logical line with breaks added until it fits, or None if it cannot be made to."""
    long_row = next((index for index, row in enumerate(rows_of(code)) if is_too_long(row)), None)
    if long_row is None:
        return code
    if not breaks_left:
        return None
    tokens = code_tokens(code)
    for index in _places_to_break(tokens, long_row):
        broken = realigned(_broken_before(code, tokens, index), like=code)
        if is_too_long(rows_of(broken)[long_row]):
            continue
        finished = wrapped(broken, is_too_long, breaks_left - 1)
        if finished:
            return finished
    return None


def in_block_style(code: str, limit: int) -> str | None:
    """A simple statement as ruff breaks it, with its brackets' contents on lines of their own."""
    indent = indent_of(code)
    settings = ["format.quote-style = 'preserve'"]
    if "\t" in indent:
        settings.append("format.indent-style = 'tab'")
    formatted = Ruff(width=limit - columns(indent), settings=tuple(settings)).format(code.lstrip())
    if formatted is None:
        return None
    indented = text_of(indent + row if row else row for row in rows_of(formatted))
    return indented if same_tree(code.lstrip(), indented.lstrip()) else None


def realigned(code: str, like: str) -> str:
    """Moves the lines that an edit has left out of line with their bracket, if all were in line in `like`."""
    if _first_misaligned(like):
        return code
    for _ in rows_of(code):
        misaligned = _first_misaligned(code)
        if not misaligned:
            break
        row, indent = misaligned
        rows = rows_of(code)
        rows[row] = indent + rows[row].lstrip()
        code = text_of(rows)
    return code


def is_aligned_style(code: str) -> bool:
    """Whether a line goes on inside a bracket whose first item stands right after it. No formatter writes that."""
    return code.count("\n") > 1 and bool(_aligned_starts(code_tokens(code)))


def splits_an_item(code: str) -> bool:
    """Whether a line is broken inside one argument, which reads worse than a break between two."""
    first_words = [token.text for token in code_tokens(code)[1:] if token.starts_row]
    return any(word in words for word in first_words for words in _BREAKS_BEFORE)


def _aligned_starts(tokens: list[CodeToken]) -> list[CodeToken]:
    """The tokens that start a line, and belong under the first item of their bracket."""
    starts = [token for token in tokens if token.starts_row and token.brackets and token.text not in CLOSING]
    return [token for token in starts if not tokens[token.brackets[-1] + 1].starts_row]


def _first_misaligned(code: str) -> tuple[int, str] | None:
    """A row that is not under its bracket's first item, and the indent that would put it there."""
    tokens = code_tokens(code)
    rows = rows_of(code)
    for token in _aligned_starts(tokens):
        indent = _indent_for(token, tokens, rows)
        if indent_of(rows[token.row]) != indent:
            return token.row, indent
    return None


def _indent_for(token: CodeToken, tokens: list[CodeToken], rows: list[str]) -> str:
    first_item = tokens[token.brackets[-1] + 1]
    return indent_of(rows[first_item.row]).ljust(first_item.column)


def _places_to_break(tokens: list[CodeToken], row: int) -> list[int]:
    """The indexes of the tokens that could start a new line: the least nested first, and then the last."""
    places = []
    for index, token in enumerate(tokens):
        if token.row != row or token.starts_row or not token.brackets or token.text in CLOSING:
            continue
        kinds = [tokens[index - 1].text == ",", *(token.text in words for words in _BREAKS_BEFORE)]
        if any(kinds):
            places.append((len(token.brackets), kinds.index(True), -index))
    return [-place[-1] for place in sorted(places)]


def _broken_before(code: str, tokens: list[CodeToken], index: int) -> str:
    token = tokens[index]
    rows = rows_of(code)
    head = rows[token.row][: token.column].rstrip()
    tail = rows[token.row][token.column :]
    comment = comments_by_row(code).get(token.row, "")
    if _ABOUT_ITS_LINE.match(comment):  # it stays with the code that it was written for
        head = f"{head}  {comment}"
        tail = tail.removesuffix(comment).rstrip()
    rows[token.row : token.row + 1] = [head, _indent_for(token, tokens, rows) + tail]
    return text_of(rows)
