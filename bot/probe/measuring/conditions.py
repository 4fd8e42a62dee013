"""Recognises approximate comparisons in the syntax tree of an asserted condition."""

from __future__ import annotations

import ast
from typing import Iterator, NamedTuple

from .calls import Span

_PREDICATES = ("allclose", "isclose")

# Calls that are looked through, as in `np.all(np.abs(a - b).max() < limit)`.
_ABS = ("abs", "fabs", "absolute")
_MAX = ("max", "amax", "float", "item")
_ALL = ("all", "bool", "item")


class DistanceCheck(NamedTuple):
    """The nodes of `abs(actual - desired) < limit`, however it is spelt."""

    compare: ast.Compare
    difference: ast.BinOp
    limit_first: bool  # as in `limit > abs(actual - desired)`
    variable: str | None  # that holds the distance, as in `error = abs(actual - desired); assert error < limit`

    def operands(self) -> dict[str, ast.expr]:
        """Returns the three expressions by their roles."""
        limit = self.compare.left if self.limit_first else self.compare.comparators[0]
        return {"actual": self.difference.left, "desired": self.difference.right, "limit": limit}

    def set_operands(self, operands: dict[str, ast.expr]) -> None:
        """Puts other expressions in their places, in the tree itself."""
        self.difference.left = operands["actual"]
        self.difference.right = operands["desired"]
        if self.limit_first:
            self.compare.left = operands["limit"]
        else:
            self.compare.comparators[0] = operands["limit"]


def find_distance_check(condition: ast.expr, assigned: dict[str, ast.expr]) -> DistanceCheck | None:
    """Recognises a condition that limits a distance. `assigned` has the values of the variables set just above it."""
    compare = _unwrap(condition, _ALL)
    if not isinstance(compare, ast.Compare) or len(compare.ops) != 1:
        return None
    operator = compare.ops[0]
    if not isinstance(operator, (ast.Lt, ast.LtE, ast.Gt, ast.GtE)):
        return None
    limit_first = isinstance(operator, (ast.Gt, ast.GtE))
    smaller_side = compare.comparators[0] if limit_first else compare.left

    distance = _unwrap(smaller_side, _MAX)
    variable = None
    if isinstance(distance, ast.Name) and distance.id in assigned:
        variable = distance.id
        distance = _unwrap(assigned[variable], _MAX)

    difference = _unwrap(distance, _ABS)
    if difference is distance:  # there is no `abs`
        return None
    if not isinstance(difference, ast.BinOp) or not isinstance(difference.op, ast.Sub):
        return None
    return DistanceCheck(compare=compare, difference=difference, limit_first=limit_first, variable=variable)


def required_parts(condition: ast.expr) -> Iterator[ast.expr]:
    """Yields the smallest parts of a condition that must all be true: none under `not`, `or` or `any`."""
    inner = _unwrap(condition, _ALL)
    parts = parts_of_and(inner)
    if isinstance(inner, ast.BinOp) and isinstance(inner.op, ast.BitAnd):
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


def parts_of_and(condition: ast.expr) -> list[ast.expr]:
    """Returns the parts of `a and b and c`, and none for any other condition."""
    if isinstance(condition, ast.BoolOp) and isinstance(condition.op, ast.And):
        return condition.values
    return []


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
