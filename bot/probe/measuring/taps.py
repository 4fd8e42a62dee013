"""Writes the expressions that lead a value through the hook, which hook.py then answers."""

from __future__ import annotations

import ast
from typing import Any

from .calls import Span
from .conditions import span_of
from .distances import Distance, Operand
from .orderings import AssertedOrdering

HOOK = "_flakewarden"


def tap_predicate(call: ast.Call) -> ast.expr:
    """Returns what takes the place of the function in `allclose(a, b)`."""
    # pytest shows a subscript as just its value, where it would spell a call out.
    tap: ast.expr = _parse(f"{HOOK}[{span_of(call)}, 0]", call.func)
    # The tuple is searched for, because Python 3.8 has one more node around it.
    subscript = next(node for node in ast.walk(tap) if isinstance(node, ast.Tuple))
    subscript.elts[1] = call.func
    return tap


def tap_operand(span: Span, operand: Operand, value: ast.expr) -> ast.expr:
    """`span` is that of the comparison that needs the operand."""
    tap: ast.Call = _parse(f"{HOOK}.operand({span}, {operand.name!r}, {operand.is_repeated})", operand.operation)
    tap.args.append(value)
    return tap


def tap_ordering(method: str, asserted: AssertedOrdering, value: ast.expr) -> ast.expr:
    tap: ast.Call = _parse(f"{HOOK}.{method}({tuple(asserted.ordering)})", asserted.node)
    tap.args.append(value)
    if asserted.distance:
        tap.args.append(_spell_distance(asserted.distance, asserted.node))
    return tap


def _spell_distance(distance: Distance, origin: ast.expr) -> ast.expr:
    """Returns the fields of a `WatchedDistance`."""
    parameters = ", ".join(operand.name for operand in distance.operands)
    fields = _parse(f"({span_of(origin)}, {distance.is_largest_error}, lambda {parameters}: 0)", origin)
    fields.elts[2].body = distance.formula
    return _placed(fields, origin)  # type: ignore[no-any-return]


def _parse(source: str, origin: ast.AST) -> Any:
    return _placed(ast.parse(source, mode="eval").body, origin)


def _placed(expression: ast.expr, origin: ast.AST) -> Any:
    """Gives all of an expression's nodes the position of `origin`."""
    for node in ast.walk(expression):
        ast.copy_location(node, origin)
    return expression
