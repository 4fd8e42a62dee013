"""Where new text goes in a call, a signature or a line, so that it looks as if the author had typed it."""

import ast
import tokenize
from collections.abc import Iterator
from dataclasses import dataclass

from bot.fix.tolerances.find.indexed_modules import IndexedModule
from bot.sourcecode.python import Function, first_line
from bot.sourcecode.text import Splice

_BLANK = (tokenize.COMMENT, tokenize.NL, tokenize.NEWLINE, tokenize.INDENT, tokenize.DEDENT)
_BRACKETS = {"(": 1, "[": 1, "{": 1, ")": -1, "]": -1, "}": -1}


@dataclass(frozen=True)
class _Token:
    kind: int
    text: str
    line: int
    start: int
    end: int


def add_item(module: IndexedModule, node: ast.Call | ast.Dict, text: str) -> list[Splice]:
    """Adds a last argument to a call, or a last entry to a dictionary."""
    _, end = module.source.span(node)
    tokens = []
    for token in _tokens(module, node):
        if token.start >= end:
            break
        if token.kind not in _BLANK:
            tokens.append(token)
    return _append(module, tokens, text)


def add_parameter(module: IndexedModule, function: Function, text: str) -> list[Splice]:
    """Adds a last parameter to a function, but before any `**kwargs`."""
    tokens = []
    depth = 0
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
    separator = ", " if indent is None else f",{module.source.newline}{indent}"
    return [Splice(stars.start, stars.start, text + separator)]


def end_of_line(module: IndexedModule, node: ast.AST, offset: int) -> int:
    """The first place at or after an offset in the node's statement where a comment can go."""
    ends = (token for token in _tokens(module, node) if token.kind in (tokenize.NL, tokenize.NEWLINE))
    return next(token.start for token in ends if token.start >= offset)


def _append(module: IndexedModule, tokens: list[_Token], text: str) -> list[Splice]:
    """Adds an item before the closing bracket that the tokens end with."""
    last, closing = tokens[-2:]
    if _nesting(last) > 0:  # the brackets are empty
        return [Splice(last.end, last.end, text)]

    has_trailing_comma = last.text == ","
    indent = _indent(module, _last_item(tokens))
    if indent is None or _indent(module, closing) is None:  # the items share their lines
        return [Splice(last.end, last.end, f" {text}," if has_trailing_comma else f", {text}")]

    line_start = module.source.line_starts[closing.line - 1]
    newline = module.source.newline
    if has_trailing_comma:
        return [Splice(line_start, line_start, f"{indent}{text},{newline}")]
    return [Splice(last.end, last.end, ","), Splice(line_start, line_start, f"{indent}{text}{newline}")]


def _last_item(tokens: list[_Token]) -> _Token:
    """The first token of what comes last inside the closing bracket."""
    inside = tokens[:-2] if tokens[-2].text == "," else tokens[:-1]
    depth = 0
    for index in reversed(range(len(inside))):
        depth += _nesting(inside[index])
        if depth > 0 or (depth == 0 and inside[index].text == ","):
            return inside[index + 1]
    raise ValueError("no opening bracket")


def _nesting(token: _Token) -> int:
    """1 for an opening bracket, -1 for a closing one, and 0 for any other token."""
    return _BRACKETS.get(token.text, 0) if token.kind == tokenize.OP else 0


def _indent(module: IndexedModule, token: _Token) -> str | None:
    """What precedes a token that starts its line. None for any other token."""
    before = module.source.text[module.source.line_starts[token.line - 1] : token.start]
    return None if before.strip() else before


def _tokens(module: IndexedModule, node: ast.AST) -> Iterator[_Token]:
    """The tokens from the start of the node's statement on. A test file can be too long to tokenise for each edit."""
    statement = module.statement_around(node)
    is_in_decorator = getattr(node, "lineno", statement.lineno) < statement.lineno
    first = first_line(statement) if is_in_decorator else statement.lineno
    skipped = first - 1
    lines = (line.rstrip("\r\n") + "\n" for line in module.source.lines[skipped:])

    def offset(line: int, column: int) -> int:
        return module.source.line_starts[skipped + line - 1] + column

    for token in tokenize.generate_tokens(lambda: next(lines, "")):
        line = skipped + token.start[0]
        yield _Token(kind=token.type, text=token.string, line=line, start=offset(*token.start), end=offset(*token.end))
