"""Takes the syntax tree of an asserted condition apart."""

from __future__ import annotations

import ast
from typing import Iterator

from .calls import Span

_PREDICATES = ("allclose", "isclose")

_ALL = ("all", "bool", "item")  # calls that are looked through, as in `np.all(a < b)`


def required_parts(condition: ast.expr) -> Iterator[ast.expr]:
    """Yields the smallest parts of a condition that must all be true: none under `not`, `or` or `any`."""
    inner = _unwrap(condition, _ALL)
    parts: list[ast.expr] = []
    if isinstance(inner, ast.BoolOp) and isinstance(inner.op, ast.And):
        parts = inner.values
    elif isinstance(inner, ast.BinOp) and isinstance(inner.op, ast.BitAnd):
        parts = [inner.left, inner.right]
    elif isinstance(inner, ast.Call) and last_name(inner.func) == "logical_and":
        parts = inner.args[:2]
    elif inner is not condition and isinstance(inner, (ast.GeneratorExp, ast.ListComp)):
        parts = [inner.elt]
    elif inner is not condition and isinstance(inner, (ast.List, ast.Tuple)):
        parts = inner.elts
    if not parts:
        yield inner
    for part in parts:
        yield from required_parts(part)


def required_predicates(condition: ast.expr) -> Iterator[ast.Call]:
    """Yields the calls of `allclose` and its kin that must all be true."""
    for part in required_parts(condition):
        if isinstance(part, ast.Call) and last_name(part.func) in _PREDICATES:
            yield part


def span_of(node: ast.expr) -> Span:
    return node.lineno, node.end_lineno or node.lineno, node.col_offset, node.end_col_offset or 0


def last_name(node: ast.expr) -> str:
    """Returns "f" for `f` and for `a.b.f`, and an empty text for any other expression."""
    if isinstance(node, ast.Attribute):
        return node.attr
    if isinstance(node, ast.Name):
        return node.id
    return ""


def _unwrap(node: ast.expr, names: tuple[str, ...]) -> ast.expr:
    """Returns the x of `f(x)`, `np.f(x)` or `x.f()`, through any number of calls with these names."""
    while isinstance(node, ast.Call) and last_name(node.func) in names and not node.keywords:
        if len(node.args) == 1:
            node = node.args[0]
        elif not node.args and isinstance(node.func, ast.Attribute):
            node = node.func.value
        else:
            break
    return node
