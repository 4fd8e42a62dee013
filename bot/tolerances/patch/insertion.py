"""Where new text goes in a call, a signature or a line, so that it looks as if the author had typed it."""

import ast
import tokenize
from collections.abc import Iterator
from dataclasses import dataclass

from bot.sourcecode.python import Function, first_line
from bot.sourcecode.text import Splice
from bot.tolerances.find.indexed_modules import Module

_BLANK = (tokenize.COMMENT, tokenize.NL, tokenize.NEWLINE, tokenize.INDENT, tokenize.DEDENT)


@dataclass(frozen=True)
class _Token:
    kind: int
    text: str
    line: int
    start: int
    end: int


def add_item(module: Module, node: ast.Call | ast.Dict, text: str) -> list[Splice]:
    """A last argument, or a last entry."""
    end = module.source.span(node)[1]
    tokens = []
    for token in _tokens(module, node):
        if token.start >= end:
            break
        if token.kind not in _BLANK:
            tokens.append(token)
    return _append(module, tokens, text)


def add_parameter(module: Module, function: Function, text: str) -> list[Splice]:
    tokens, depth = [], 0
    for token in _tokens(module, function):
        if token.kind not in _BLANK:
            tokens.append(token)
        depth += _nesting(token)
        if depth == 0 and token.text == ")":
            break
    if not function.args.kwarg:
        return _append(module, tokens, text)
    stars = _last_item(tokens)
    indent = _indent(module, stars)
    return [
        Splice(stars.start, stars.start, f"{text}, " if indent is None else f"{text},{module.source.newline}{indent}")
    ]


def end_of_line(module: Module, node: ast.AST, offset: int) -> int:
    """The first place at or after an offset in the node's statement where a comment can go."""
    ends = (token for token in _tokens(module, node) if token.kind in (tokenize.NL, tokenize.NEWLINE))
    return next(token.start for token in ends if token.start >= offset)


def _append(module: Module, tokens: list[_Token], text: str) -> list[Splice]:
    """`tokens` end with the closing bracket."""
    last, closing = tokens[-2:]
    if _nesting(last) > 0:
        return [Splice(last.end, last.end, text)]
    item = _last_item(tokens)
    comma, indent = last.text == ",", _indent(module, item)
    if indent is None or _indent(module, closing) is None:
        return [Splice(last.end, last.end, f" {text}," if comma else f", {text}")]
    line = module.source.line_starts[closing.line - 1]
    new_line = Splice(line, line, f"{indent}{text}{',' if comma else ''}{module.source.newline}")
    return [new_line] if comma else [Splice(last.end, last.end, ","), new_line]


def _last_item(tokens: list[_Token]) -> _Token:
    """The first token of what comes last inside the closing bracket."""
    inside = tokens[:-2] if tokens[-2].text == "," else tokens[:-1]
    depth = 0
    for index in range(len(inside) - 1, -1, -1):
        depth += _nesting(inside[index])
        if depth > 0 or (depth == 0 and inside[index].text == ","):
            return inside[index + 1]
    raise ValueError("no opening bracket")


def _nesting(token: _Token) -> int:
    return (token.text in "([{") - (token.text in ")]}") if token.kind == tokenize.OP else 0


def _indent(module: Module, token: _Token) -> str | None:
    """What precedes a token that starts its line."""
    before = module.source.text[module.source.line_starts[token.line - 1] : token.start]
    return None if before.strip() else before


def _tokens(module: Module, node: ast.AST) -> Iterator[_Token]:
    """From the start of the node's statement on: a test file can be too long to tokenise for each edit."""
    statement = module.statement_around(node)
    first = min(statement.lineno, getattr(node, "lineno", statement.lineno))
    if first < statement.lineno:  # in a decorator
        first = first_line(statement)
    lines = (line.rstrip("\r\n") + "\n" for line in module.source.lines[first - 1 :])
    starts = module.source.line_starts
    for token in tokenize.generate_tokens(lambda: next(lines, "")):
        line, last = token.start[0] + first - 1, token.end[0] + first - 1
        yield _Token(token.type, token.string, line, starts[line - 1] + token.start[1], starts[last - 1] + token.end[1])
