"""Whether a name is sure to have a value, whichever way the program takes."""

import ast

from bot.sourcecode.python import Definition, blocks, first_line
from bot.sourcecode.scopes import bindings


def is_surely_bound(name: str, block: list[ast.stmt], line: int | None = None) -> bool:
    """Whether every way to a line of a block, or else to its end, leaves the name with a value."""
    return _bound_after(name, block, line, False)


def _bound_after(name: str, block: list[ast.stmt], line: int | None, bound: bool) -> bool:
    for statement in block:
        if line is not None and line <= (statement.end_lineno or 0):
            inner = (one for one in blocks(statement) if first_line(one[0]) <= line <= (one[-1].end_lineno or 0))
            if isinstance(statement, Definition) or (entered := next(inner, None)) is None:
                return bound
            is_header_bound = isinstance(statement, ast.For | ast.With) and name in dict(bindings(statement))
            return _bound_after(name, entered, line, bound or is_header_bound)
        bound = _bound_by(name, statement, bound)
    return bound


def _bound_by(name: str, statement: ast.stmt, bound: bool) -> bool:
    if isinstance(statement, ast.Raise | ast.Return):
        return True  # no way leads on from here
    if isinstance(statement, ast.If):
        return all(_bound_after(name, block, None, bound) for block in (statement.body, statement.orelse))
    if isinstance(statement, ast.Try | ast.TryStar):
        ways = [statement.body + statement.orelse, *(handler.body for handler in statement.handlers)]
        return all(_bound_after(name, way + statement.finalbody, None, bound) for way in ways)
    if isinstance(statement, ast.For | ast.AsyncFor | ast.While | ast.With | ast.AsyncWith | ast.Match):
        # A loop may not run at all, and a context manager may swallow an error half way.
        return bound and all(_bound_after(name, block, None, bound) for block in blocks(statement))
    if name in dict(bindings(statement)):
        return not isinstance(statement, ast.Delete)
    return bound
