"""Recognises a *distance* in a syntax tree: the size of a difference, such as `norm(a - b) / norm(b)`.

It is peeled from the outside in, layer by layer, down to `a - b` or `a / b - 1`. Each layer is a function with no side
effects, so the probe can work the same distance out for other values. The probe and `fix` both go by this module.
"""

from __future__ import annotations

import ast
import copy
from typing import NamedTuple, Sequence

from .conditions import last_name

ABS_NAMES = {"abs", "fabs", "absolute"}
_NORMS = {"norm", "vector_norm", "matrix_norm"}
_REMOVE_THE_SIGN = {*ABS_NAMES, *_NORMS, "square", "pow", "power"}
_CONVERSIONS = {"float", "double", "item", "detach", "cpu", "numpy", "array", "asarray", "ravel", "flatten"}
_KEEP_THE_LARGEST = {*ABS_NAMES, *_CONVERSIONS, "max", "amax", "nanmax"}
_LAYERS = {*_REMOVE_THE_SIGN, *_KEEP_THE_LARGEST, "mean", "nanmean", "average", "median", "sum", "fsum", "sqrt"}
_MAX_LAYERS = 20


class Operand(NamedTuple):
    """A value that a distance is worked out from, by its place in the tree."""

    name: str  # "actual", "desired", or "scale" and a number
    operation: ast.BinOp
    side: str  # "left" or "right"
    is_repeated: bool = False  # it is inside a comprehension, so it has a list of values


class Distance(NamedTuple):
    """An expression that is made from a difference."""

    formula: ast.expr  # a copy of it, with the operands' names in their places and no variable left in between
    operands: tuple[Operand, ...]
    is_unsigned: bool = False
    is_largest_error: bool = True  # it is each element's absolute error, or the largest of those


def find_distance(node: ast.expr, earlier: Sequence[ast.stmt]) -> Distance | None:
    """Recognises a distance. `earlier` are the statements above it in its block, which may set its variables."""
    distance = _peel(node, earlier, _MAX_LAYERS)
    return distance if distance and distance.is_unsigned else None


def _peel(node: ast.expr, earlier: Sequence[ast.stmt], depth: int) -> Distance | None:
    if not depth:
        return None
    if isinstance(node, ast.Name):
        assignment = _assignment_of(node.id, earlier)
        return _peel(assignment.value, earlier[: earlier.index(assignment)], depth - 1) if assignment else None
    if isinstance(node, ast.Call):
        return _peel_call(node, earlier, depth - 1)
    if isinstance(node, (ast.GeneratorExp, ast.ListComp)):
        return _peel_comprehension(node, depth - 1)
    if not isinstance(node, ast.BinOp):
        return None
    if isinstance(node.op, ast.Sub):
        return _difference(node)
    if isinstance(node.op, ast.Pow):
        return _peel_power(node, earlier, depth - 1)
    if isinstance(node.op, (ast.Div, ast.Mult)):
        return _peel_scale(node, earlier, depth - 1)
    return None


def _difference(node: ast.BinOp) -> Distance:
    for ratio, other in ((node.left, node.right), (node.right, node.left)):
        if isinstance(ratio, ast.BinOp) and isinstance(ratio.op, ast.Div) and _number(other) == 1:
            return Distance(_expression("actual / desired - 1"), _both_sides(ratio), is_largest_error=False)
    return Distance(_expression("actual - desired"), _both_sides(node))


def _both_sides(node: ast.BinOp) -> tuple[Operand, ...]:
    return Operand("actual", node, "left"), Operand("desired", node, "right")


def _peel_call(call: ast.Call, earlier: Sequence[ast.stmt], depth: int) -> Distance | None:
    """Peels `f(x, ...)`, `np.f(x, ...)` or `x.f(...)`."""
    name = last_name(call.func)
    if name not in _LAYERS or not all(_is_simple(keyword.value) for keyword in call.keywords):
        return None
    inner = _peel(call.args[0], earlier, depth) if call.args and _is_simple(call.func) else None
    if inner:
        options = call.args[1:]
        formula = ast.Call(copy.deepcopy(call.func), [inner.formula], [])
    elif isinstance(call.func, ast.Attribute):
        inner = _peel(call.func.value, earlier, depth)
        if not inner:
            return None
        options = call.args
        formula = ast.Call(ast.Attribute(inner.formula, name, ast.Load()), [], [])
    else:
        return None
    # The second argument of `max(error, other_error)` is no option.
    if not all(_is_simple(option) and (name in _NORMS or not isinstance(option, ast.Name)) for option in options):
        return None
    formula.args += copy.deepcopy(options)
    formula.keywords = copy.deepcopy(call.keywords)
    return inner._replace(
        formula=formula,
        is_unsigned=inner.is_unsigned or name in _REMOVE_THE_SIGN,
        is_largest_error=inner.is_largest_error and name in _KEEP_THE_LARGEST,
    )


def _peel_power(node: ast.BinOp, earlier: Sequence[ast.stmt], depth: int) -> Distance | None:
    exponent = _number(node.right)
    inner = _peel(node.left, earlier, depth) if exponent in (2, 0.5) else None
    if not inner:
        return None
    formula = ast.BinOp(inner.formula, ast.Pow(), ast.Constant(exponent))
    return inner._replace(formula=formula, is_unsigned=inner.is_unsigned or exponent == 2, is_largest_error=False)


def _peel_scale(node: ast.BinOp, earlier: Sequence[ast.stmt], depth: int) -> Distance | None:
    """Peels `x / scale`, `x * scale` or `scale * x`."""
    inner = _peel(node.left, earlier, depth)
    side = "right"
    if not inner and isinstance(node.op, ast.Mult):
        inner = _peel(node.right, earlier, depth)
        side = "left"
    if not inner:
        return None
    scale = Operand(f"scale{len(inner.operands)}", node, side)
    formula = ast.BinOp(inner.formula, type(node.op)(), _expression(scale.name))
    return inner._replace(formula=formula, operands=(*inner.operands, scale), is_largest_error=False)


def _peel_comprehension(node: ast.GeneratorExp | ast.ListComp, depth: int) -> Distance | None:
    """Peels `abs(x - y) for x, y in zip(a, b)`."""
    inner = _peel(node.elt, (), depth)
    if not inner or any(operand.is_repeated for operand in inner.operands):
        return None
    names = ", ".join(operand.name for operand in inner.operands)
    formula = _expression(f"[0 for {names} in zip({names})]")
    formula.elt = inner.formula  # type: ignore[attr-defined]
    operands = tuple(operand._replace(is_repeated=True) for operand in inner.operands)
    return inner._replace(formula=formula, operands=operands)


def _assignment_of(name: str, earlier: Sequence[ast.stmt]) -> ast.Assign | None:
    """Returns the statement that gave a variable its value, unless a later one may have changed that or its inputs."""
    for statement in reversed(earlier):
        if isinstance(statement, ast.Assign) and any(_is_name(target, name) for target in statement.targets):
            return statement
        for node in ast.walk(statement):
            is_stored = isinstance(getattr(node, "ctx", None), ast.Store)
            if is_stored and (_is_name(node, name) or isinstance(node, ast.Subscript)):
                return None
            if isinstance(node, ast.AugAssign):
                return None
    return None


def _is_name(node: ast.AST, name: str) -> bool:
    return isinstance(node, ast.Name) and node.id == name


def _is_simple(node: ast.expr) -> bool:
    """Says whether it can be evaluated again with no effect, as `2`, `-np.inf` and `float("inf")` can."""
    if isinstance(node, ast.Attribute):
        return _is_simple(node.value)
    if isinstance(node, ast.UnaryOp):
        return _is_simple(node.operand)
    if isinstance(node, ast.Tuple):
        return all(map(_is_simple, node.elts))
    if isinstance(node, ast.Call):
        return _is_name(node.func, "float") and all(isinstance(argument, ast.Constant) for argument in node.args)
    return isinstance(node, (ast.Constant, ast.Name))


def _number(node: ast.expr) -> float | None:
    if isinstance(node, ast.Constant) and isinstance(node.value, (int, float)):
        return node.value
    return None


def _expression(source: str) -> ast.expr:
    return ast.parse(source, mode="eval").body
