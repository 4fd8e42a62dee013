"""Recognising `abs(a - b) < limit`, in any of its spellings."""

import ast

from bot.fix.tolerances.find.indexed_modules import Check, IndexedModule
from bot.sourcecode.python import last_name

_ASSERTS_LESS = {"assertLess", "assertLessEqual", "assert_array_less"}
_DISTANCES = {"abs", "fabs", "absolute", "norm"}


def limit_of(module: IndexedModule, node: Check) -> ast.expr | None:
    """The limit that a comparison holds a distance to, if it does."""
    sides = _smaller_and_larger(node)
    if not sides:
        return None
    error, limit = sides
    if _is_distance(module, error) and not _is_distance(module, limit):
        return limit
    return None


def _smaller_and_larger(node: Check) -> tuple[ast.expr, ast.expr] | None:
    if isinstance(node, ast.Call):
        if last_name(node.func) in _ASSERTS_LESS and len(node.args) >= 2:
            return node.args[0], node.args[1]
        return None
    if len(node.ops) != 1:
        return None
    if isinstance(node.ops[0], ast.Lt | ast.LtE):
        return node.left, node.comparators[0]
    if isinstance(node.ops[0], ast.Gt | ast.GtE):
        return node.comparators[0], node.left
    return None


def _is_distance(module: IndexedModule, node: ast.expr) -> bool:
    """Whether an expression, or the value of a variable, has `abs(a - b)` or `(a - b).abs()` in it."""
    for call in ast.walk(module.value_of(node)):
        if not isinstance(call, ast.Call) or last_name(call.func) not in _DISTANCES:
            continue
        if call.args and _is_difference(call.args[0]):
            return True
        if isinstance(call.func, ast.Attribute) and _is_difference(call.func.value):
            return True
    return False


def _is_difference(node: ast.expr) -> bool:
    return isinstance(node, ast.BinOp) and isinstance(node.op, ast.Sub)
