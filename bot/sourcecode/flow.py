"""Whether a name is sure to have a value, whichever way the program takes."""

import ast

from bot.sourcecode.python import Definition, blocks, first_line
from bot.sourcecode.scopes import bindings


def is_surely_bound(name: str, block: list[ast.stmt], line: int | None = None) -> bool:
    """Whether every way to a line of a block, or else to its end, leaves the name with a value."""
    return _is_bound_at(name, block, line, was_bound=False)


def _is_bound_at(name: str, block: list[ast.stmt], line: int | None, was_bound: bool) -> bool:
    is_bound = was_bound
    for statement in block:
        if line is not None and line <= (statement.end_lineno or 0):
            return _is_bound_inside(name, statement, line, is_bound)
        is_bound = _is_bound_after(name, statement, is_bound)
    return is_bound


def _is_bound_inside(name: str, statement: ast.stmt, line: int, was_bound: bool) -> bool:
    if isinstance(statement, Definition):
        return was_bound  # its body is another scope
    for block in blocks(statement):
        if first_line(block[0]) <= line <= (block[-1].end_lineno or 0):
            is_bound_by_header = isinstance(statement, ast.For | ast.With) and _binds(statement, name)
            return _is_bound_at(name, block, line, was_bound or is_bound_by_header)
    return was_bound


def _is_bound_after(name: str, statement: ast.stmt, was_bound: bool) -> bool:
    def holds_for_all(ways: list[list[ast.stmt]]) -> bool:
        return all(_is_bound_at(name, way, None, was_bound) for way in ways)

    if isinstance(statement, ast.Raise | ast.Return):
        return True  # no way leads on from here
    if isinstance(statement, ast.If):
        return holds_for_all([statement.body, statement.orelse])
    if isinstance(statement, ast.Try | ast.TryStar):
        ways = [statement.body + statement.orelse, *(handler.body for handler in statement.handlers)]
        return holds_for_all([way + statement.finalbody for way in ways])
    if isinstance(statement, ast.For | ast.AsyncFor | ast.While | ast.With | ast.AsyncWith | ast.Match):
        # A loop may not run at all, and a context manager may swallow an error half way.
        return was_bound and holds_for_all(list(blocks(statement)))
    if _binds(statement, name):
        return not isinstance(statement, ast.Delete)
    return was_bound


def _binds(statement: ast.stmt, name: str) -> bool:
    return name in dict(bindings(statement))
