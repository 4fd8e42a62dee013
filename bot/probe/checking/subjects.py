"""Finds what an assertion checks, in its syntax tree.

In `assert abs(fit(x)[:3].mean() - 1) < 0.1`, the *compared* value is `fit(x)[:3].mean()`, and its *source* is `fit(x)`.
"""

from __future__ import annotations

import ast
from typing import Iterator, Mapping

from ..measuring.conditions import last_name

# The calls and attributes that are looked through.
_MAGNITUDES = {"abs", "fabs", "absolute", "norm", "square", "round"}
_SUMMARIES = {"max", "amax", "min", "mean", "median", "sum", "sqrt", "float", "item", "quantile", "percentile"}
_VIEWS = {"around", "rint", "floor", "clip", "maximum", "minimum", "sign", "nan_to_num", "sorted", "sort"}
_COPIES = {"astype", "array", "asarray", "copy", "ravel", "flatten", "tolist", "list", "set", "numpy", "cpu", "detach"}
_PROPERTIES = {"len", "std", "var", "diag", "trace", "shape", "size", "ndim", "dtype", "real", "flat", "T"}
_LOOKED_THROUGH = _MAGNITUDES | _SUMMARIES | _VIEWS | _COPIES | _PROPERTIES
_ARRAY_MODULES = {"np", "numpy", "jnp", "xp", "cp", "torch", "tf", "math", "linalg", "statistics"}


class Subjects:
    """Reads the assertions of one function. `assigned` has the value that each variable was last given."""

    def __init__(self, assigned: Mapping[str, ast.expr]) -> None:
        self._assigned = assigned

    def sides(self, condition: ast.expr) -> list[ast.expr]:
        """Returns the expressions that a condition is about, less its literals."""
        if isinstance(condition, ast.BoolOp):
            return [side for part in condition.values for side in self.sides(part)]
        if isinstance(condition, ast.UnaryOp) and isinstance(condition.op, ast.Not):
            return self.sides(condition.operand)
        if isinstance(condition, (ast.GeneratorExp, ast.ListComp)):
            return self.sides(condition.elt)
        if isinstance(condition, ast.Compare):
            operands = [condition.left, *condition.comparators]
            is_range = len(operands) == 3 and not isinstance(condition.ops[0], ast.Eq)
            return without_literals([operands[1]] if is_range else operands)
        if isinstance(condition, ast.Name) and isinstance(self._assigned.get(condition.id), (ast.Compare, ast.Call)):
            return self._without(condition.id).sides(self._assigned[condition.id])
        if isinstance(condition, ast.Call):
            operand = _operand_of(condition)
            if operand and last_name(condition.func) in ("all", "any", "bool"):
                return self.sides(operand)
            if operand and last_name(condition.func) in ("startswith", "endswith"):
                return without_literals([operand])
            if condition.args:  # a predicate, such as `allclose`
                return without_literals(condition.args[:2])
        return without_literals([condition])

    def compared(self, side: ast.expr, in_magnitude: bool = False) -> list[ast.expr]:
        """Returns the two sides of the difference whose size this is, or none if it is no such size."""
        if isinstance(side, ast.Name) and side.id in self._assigned:
            return self._without(side.id).compared(self._assigned[side.id], in_magnitude)
        if isinstance(side, ast.BinOp):
            if isinstance(side.op, ast.Sub) and in_magnitude:
                return without_literals([side.left, side.right])
            if isinstance(side.op, (ast.Div, ast.Pow)):
                return self.compared(side.left, in_magnitude or isinstance(side.op, ast.Pow))
        if isinstance(side, ast.Call) and last_name(side.func) in _MAGNITUDES | _SUMMARIES:
            operand = _operand_of(side)
            if operand:
                return self.compared(operand, in_magnitude or last_name(side.func) in _MAGNITUDES)
        return []

    def source(self, value: ast.expr) -> ast.expr:
        """Returns what a value is a slice, a summary, a rounding or a copy of."""
        if isinstance(value, ast.Name) and value.id in self._assigned:
            return self._without(value.id).source(self._assigned[value.id])
        inner: ast.expr | None = None
        if isinstance(value, ast.Subscript) or (isinstance(value, ast.Attribute) and value.attr in _PROPERTIES):
            inner = value.value
        elif isinstance(value, ast.Call) and last_name(value.func) in _LOOKED_THROUGH:
            inner = _operand_of(value)
        elif isinstance(value, ast.BoolOp):  # `result or default`
            inner = value.values[0]
        if inner is None or isinstance(inner, ast.Starred):
            return value
        return self.source(inner)

    def _without(self, name: str) -> Subjects:
        """A variable is followed once, since `x = x.mean()` would lead round and round."""
        return Subjects({other: value for other, value in self._assigned.items() if other != name})


def without_literals(expressions: list[ast.expr]) -> list[ast.expr]:
    return [expression for expression in expressions if any(_variables(expression))]


def _variables(expression: ast.expr) -> Iterator[ast.Name]:
    if not isinstance(expression, ast.Starred):
        yield from (node for node in ast.walk(expression) if isinstance(node, ast.Name))


def _operand_of(call: ast.Call) -> ast.expr | None:
    """Returns the x of `f(x)`, `np.f(x)` or `x.f()`."""
    if isinstance(call.func, ast.Attribute) and last_name(call.func.value) not in _ARRAY_MODULES:
        return call.func.value
    return call.args[0] if call.args else None
