"""Rewrites the assertions that cannot be watched by wrapping a function.

`abs(a - b) < limit` has no function. `np.allclose` and its kin have, but they are used for much besides asserting, and
JIT compilers and array libraries know them by identity. So these are changed in the source, only where asserted.

A watched value becomes `_flakewarden[role, span, value]`. pytest shows a subscript as just its value, where it would
spell a call out, so failure messages keep their form.
"""

from __future__ import annotations

import ast
import copy
import re
from typing import Any, Iterator

HOOK = "_flakewarden"

_PREDICATES = ("allclose", "isclose")
_ABS = ("abs", "fabs", "absolute")
_MAX = ("max", "amax", "float", "item")
_ALL = ("all", "bool", "item")
_TRUE = ("assertTrue", "assert_", "assert_true")
_LESS: dict[str, ast.cmpop] = {"assertLess": ast.Lt(), "assertLessEqual": ast.LtE()}
_COMPILED = re.compile(r"jit|script|compile|remote|prim_func|kernel|vectorize|tf\b.*function")


def instrument(tree: ast.Module) -> None:
    _Instrumenter().visit(tree)
    ast.fix_missing_locations(tree)


class _Instrumenter(ast.NodeTransformer):
    def __init__(self) -> None:
        self._assigned: dict[str, ast.expr] = {}  # by the statements just above, for `error = abs(a - b)`

    def visit(self, node: ast.AST) -> Any:
        if not isinstance(node, (ast.mod, ast.stmt, ast.excepthandler)) and type(node).__name__ != "match_case":
            return node
        if isinstance(node, ast.Assign) and all(isinstance(target, ast.Name) for target in node.targets):
            self._assigned.update({_name(target): node.value for target in node.targets[:1]})
            return node
        return super().visit(node)

    def generic_visit(self, node: ast.AST) -> ast.AST:
        """Any other statement may change a value, and a block may not be run: assignments reach past neither."""
        self._assigned.clear()
        for field, block in ast.iter_fields(node):
            if isinstance(block, list) and block and isinstance(block[0], ast.AST):
                visited = [self.visit(each) for each in block]
                setattr(node, field, [new for each in visited for new in (each if isinstance(each, list) else [each])])
                self._assigned.clear()
        return node

    def visit_FunctionDef(self, node: ast.FunctionDef) -> Any:
        decorators = (each.func if isinstance(each, ast.Call) else each for each in node.decorator_list)
        return node if any(_COMPILED.search(_dotted(each)) for each in decorators) else self.generic_visit(node)

    def visit_Assert(self, node: ast.Assert) -> Any:
        parts = node.test.values if isinstance(node.test, ast.BoolOp) and isinstance(node.test.op, ast.And) else []
        if any(_distance_limit(part, self._assigned) for part in parts):
            return [self.visit(ast.copy_location(ast.Assert(part, copy.deepcopy(node.msg)), node)) for part in parts]
        return _watch(node, node.test, self._assigned)

    def visit_Expr(self, node: ast.Expr) -> Any:
        call = node.value
        if isinstance(call, ast.Call) and call.args and _name(call.func) in _TRUE:
            return _watch(node, call.args[0], self._assigned)
        if isinstance(call, ast.Call) and len(call.args) > 1 and _name(call.func) in _LESS:
            # Watched as the comparison that it stands for, whose sides then go back into the call.
            compare = ast.copy_location(ast.Compare(call.args[0], [_LESS[_name(call.func)]], [call.args[1]]), call)
            watched = _watch(node, compare, self._assigned)
            call.args[:2] = compare.left, compare.comparators[0]
            return watched
        return node

    def visit_Return(self, node: ast.Return) -> Any:
        if isinstance(node.value, ast.Call) and _name(node.value.func) == "allclose":
            _watch_predicates(node.value)
        return node

    def visit_If(self, node: ast.If) -> Any:
        test = node.test
        if isinstance(test, ast.UnaryOp) and isinstance(test.op, ast.Not) and isinstance(node.body[-1], ast.Raise):
            _watch_predicates(test.operand)
        return self.generic_visit(node)


def _watch(statement: ast.stmt, condition: ast.expr, assigned: dict[str, ast.expr]) -> ast.stmt:
    found = _distance_limit(condition, assigned)
    if not found:
        _watch_predicates(condition)
        return statement
    compare, difference, limit_first, variable = found
    span = _span(compare)
    operands = {"actual": difference.left, "desired": difference.right}
    operands["limit"] = compare.left if limit_first else compare.comparators[0]

    def put(nodes: dict[str, ast.expr]) -> None:
        difference.left, difference.right = nodes["actual"], nodes["desired"]
        if limit_first:
            compare.left = nodes["limit"]
        else:
            compare.comparators[0] = nodes["limit"]

    put({role: ast.Name(role, ast.Load()) for role in operands})
    again: Any = copy.deepcopy(condition)  # to try planted faults with
    if variable:
        again = _parse(f"(lambda {variable}: 0)(0)", statement).value
        again.func.body, again.args = copy.deepcopy((condition, [assigned.pop(variable)]))
    put({role: _tap(role, span, node) for role, node in operands.items()})
    guard: Any = _parse(
        f"try: pass\nexcept AssertionError:\n if not {HOOK}.failed({span}): raise\n"
        f"else: {HOOK}.passed({span}, lambda actual, desired, limit: 0)",
        statement,
    )
    guard.body = [statement]
    guard.orelse[0].value.args[1].body = again
    return guard  # type: ignore[no-any-return]


def _watch_predicates(condition: ast.expr) -> None:
    for node in _required(condition):
        if isinstance(node, ast.Call) and _name(node.func) in _PREDICATES:
            node.func = _tap("predicate", _span(node), node.func)


def _required(condition: ast.expr) -> Iterator[ast.expr]:
    """The parts of a condition that must all be true: none under `not`, `or` or `any`."""
    inner = _unwrap(condition, _ALL)
    if isinstance(inner, ast.BoolOp) and isinstance(inner.op, ast.And):
        for part in inner.values:
            yield from _required(part)
    elif isinstance(inner, (ast.GeneratorExp, ast.ListComp)):
        yield from _required(inner.elt)
    else:
        yield inner


def _distance_limit(
    condition: ast.expr, assigned: dict[str, ast.expr]
) -> tuple[ast.Compare, ast.BinOp, bool, str] | None:
    """The comparison, the subtraction, whether the limit comes first, and the variable that holds the distance."""
    compare = _unwrap(condition, _ALL)
    if not isinstance(compare, ast.Compare) or len(compare.ops) != 1:
        return None
    limit_first = isinstance(compare.ops[0], (ast.Gt, ast.GtE))
    if not limit_first and not isinstance(compare.ops[0], (ast.Lt, ast.LtE)):
        return None
    distance = _unwrap(compare.comparators[0] if limit_first else compare.left, _MAX)
    variable = distance.id if isinstance(distance, ast.Name) and distance.id in assigned else ""
    if variable:
        distance = _unwrap(assigned[variable], _MAX)
    difference = _unwrap(distance, _ABS)
    if difference is not distance and isinstance(difference, ast.BinOp) and isinstance(difference.op, ast.Sub):
        return compare, difference, limit_first, variable
    return None


def _unwrap(node: ast.expr, names: tuple[str, ...]) -> ast.expr:
    """The x of `f(x)`, `np.f(x)` or `x.f()`, through any number of such calls."""
    while isinstance(node, ast.Call) and _name(node.func) in names and not node.keywords:
        if len(node.args) == 1:
            node = node.args[0]
        elif not node.args and isinstance(node.func, ast.Attribute):
            node = node.func.value
        else:
            break
    return node


def _name(node: ast.expr) -> str:
    return node.attr if isinstance(node, ast.Attribute) else getattr(node, "id", "")


def _dotted(node: ast.expr) -> str:
    return f"{_dotted(node.value)}.{node.attr}" if isinstance(node, ast.Attribute) else _name(node)


def _span(node: ast.expr) -> tuple[int | None, ...]:
    return node.lineno, node.end_lineno, node.col_offset, node.end_col_offset


def _tap(role: str, span: tuple[int | None, ...], value: ast.expr) -> ast.expr:
    tap: ast.expr = _parse(f"{HOOK}[{role!r}, {span}, 0]", value).value
    next(node for node in ast.walk(tap) if isinstance(node, ast.Tuple)).elts[2] = value
    return tap


def _parse(source: str, place: ast.AST) -> Any:
    statement = ast.parse(source).body[0]
    for node in ast.walk(statement):
        ast.copy_location(node, place)
    return statement
