"""Python source as logical lines: each is a simple statement, a decorator or the head of a block.

All texts here have a line feed at the end of each line.
"""

import ast
import io
import tokenize
from collections.abc import Iterable
from typing import NamedTuple

from bot.sourcecode.python import parse

OPENING = ("(", "[", "{")
CLOSING = (")", "]", "}")
_NO_CODE = (tokenize.NL, tokenize.NEWLINE, tokenize.COMMENT, tokenize.INDENT, tokenize.DEDENT, tokenize.ENDMARKER)


class LogicalLine(NamedTuple):
    above: str  # the blank lines and comments before it
    code: str  # its physical lines, whole


class CodeToken(NamedTuple):
    """One token of a logical line. Rows count from 0."""

    text: str
    row: int
    column: int
    brackets: tuple[int, ...]  # the indexes of the tokens that open the brackets around it, outermost first
    starts_row: bool


def logical_lines(text: str) -> list[LogicalLine]:
    """A file's logical lines. The last has no code, and holds what ends the file."""
    rows = io.StringIO(text).readlines()
    found = []
    done = 0
    first = None
    for token in tokenize.generate_tokens(io.StringIO(text).readline):
        if first is None and token.type not in _NO_CODE:
            first = token.start[0] - 1
        if first is not None and token.type == tokenize.NEWLINE:
            found.append(LogicalLine("".join(rows[done:first]), "".join(rows[first : token.end[0]])))
            done = token.end[0]
            first = None
    return [*found, LogicalLine("".join(rows[done:]), "")]


def joined(lines: Iterable[LogicalLine]) -> str:
    return "".join(line.above + line.code for line in lines)


def code_tokens(code: str) -> list[CodeToken]:
    """The tokens of one logical line, less its comments and all but the start of an f-string."""
    tokens: list[CodeToken] = []
    brackets: list[int] = []
    open_strings = 0
    last_row = 0
    for token in tokenize.generate_tokens(io.StringIO(code).readline):
        if token.type in _NO_CODE:
            continue
        if not open_strings:
            tokens.append(
                CodeToken(token.string, token.start[0] - 1, token.start[1], tuple(brackets), token.start[0] > last_row)
            )
            if token.string in OPENING:
                brackets.append(len(tokens) - 1)
            elif token.string in CLOSING:
                brackets.pop()
        kind = tokenize.tok_name[token.type]  # since Python 3.12, an f-string is many tokens
        open_strings += kind.endswith("STRING_START") - kind.endswith("STRING_END")
        last_row = token.end[0]
    return tokens


def comments_by_row(code: str) -> dict[int, str]:
    tokens = tokenize.generate_tokens(io.StringIO(code).readline)
    return {token.start[0] - 1: token.string for token in tokens if token.type == tokenize.COMMENT}


def rows_of(text: str) -> list[str]:
    """The physical lines, without their ends."""
    return text.split("\n")[:-1]


def text_of(rows: Iterable[str]) -> str:
    return "".join(f"{row}\n" for row in rows)


def indent_of(text: str) -> str:
    return text.removesuffix(text.lstrip(" \t"))


def same_tree(first: str, second: str) -> bool:
    try:
        return ast.dump(parse(first)) == ast.dump(parse(second))
    except SyntaxError:
        return False
