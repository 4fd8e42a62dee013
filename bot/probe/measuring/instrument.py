"""Rewrites the assertions that cannot be watched by wrapping a function.

`abs(a - b) < limit` has no function. `np.allclose` and its kin have, but they are used for much besides asserting, and
JIT compilers and array libraries know them by identity. So these are changed in the source, only where asserted:

- a predicate in `assert`, `assertTrue`, `if not ...: raise` and `return allclose(...)`;
- a distance in `assert`, `assertTrue`, `assertLess` and `assertLessEqual`;
- any other ordering, such as `score > 0.9`, in `assert`, `assertTrue`, `assertLess` and their kin.

A watched value is *tapped*: it becomes `_flakewarden[role, span, value]`. pytest shows a subscript as just its value,
where it would spell a call out, so failure messages keep their form. The hook itself is in assertions.py.
"""

from __future__ import annotations

import ast
import copy
import re
from typing import Any, Callable

from .conditions import (
    DistanceCheck,
    find_distance_check,
    last_name,
    parts_of_and,
    required_parts,
    required_predicates,
    span_of,
)
from .foreign_code import handed_over, has_compiling_decorator
from .orderings import Ordering, ordering_of_call, orderings_in

HOOK = "_flakewarden"

_MAY_COMPARE = re.compile(rb"allclose|isclose|assert\w*(?:[lL]ess|[gG]reater)|<|[^->]>[^>]")
_ASSERT_TRUE = ("assertTrue", "assert_", "assert_true")
_ASSERT_LESS: dict[str, ast.cmpop] = {"assertLess": ast.Lt(), "assertLessEqual": ast.LtE()}

# What goes around the assertion of a distance. The assertion replaces `pass`, and its condition replaces the 0.
_GUARD = """\
try:
    pass
except AssertionError:
    if not {hook}.failed({span}):
        raise
else:
    {hook}.passed({span}, lambda actual, desired, limit: 0)
"""


def may_compare(source: bytes) -> bool:
    """Says, without parsing it, whether a file could have anything for `instrument` to change."""
    return _MAY_COMPARE.search(source) is not None


def instrument(tree: ast.Module, rewrite: Callable[[ast.Module], None] | None = None) -> None:
    """Changes the module's tree in place. Every statement keeps its line. `rewrite` is the runner's own change."""
    instrumenter = _Instrumenter(handed_over(tree))
    instrumenter.visit(tree)
    ast.fix_missing_locations(tree)
    if rewrite:
        rewrite(tree)
    # Orderings are tapped last, so that pytest explains their failures from the source as it was written.
    if instrumenter.orderings:
        _tap_orderings(tree, instrumenter.orderings)


def _tap_orderings(tree: ast.Module, orderings: dict[ast.cmpop, Ordering]) -> None:
    """Wraps the left side of each marked operator. pytest builds new comparisons, but it keeps their operators."""
    compares = [node for node in ast.walk(tree) if isinstance(node, ast.Compare) and node.ops[0] in orderings]
    for compare in compares:
        sides = [compare.left, *compare.comparators]
        for position, operator in enumerate(compare.ops):
            sides[position] = _call_hook("left_side", orderings[operator], sides[position], compare)
        compare.left, *compare.comparators = sides


def _call_hook(method: str, ordering: Ordering, value: ast.expr, origin: ast.expr) -> ast.expr:
    call: ast.Call = _parse(f"{HOOK}.{method}({tuple(ordering)})", origin).value
    call.args.append(value)
    return call


class _Instrumenter(ast.NodeTransformer):
    """Walks the statements, and never the expressions inside them."""

    def __init__(self, handed_over: set[ast.AST]) -> None:
        self._handed_over = handed_over
        self._in_handed_over = False  # there an ordering is mostly a check of arguments, and not worth the risk
        self._assigned: dict[str, ast.expr] = {}  # by the statements just above, for `error = abs(a - b)`
        self.orderings: dict[ast.cmpop, Ordering] = {}  # by their operators

    def visit(self, node: ast.AST) -> Any:
        if not _is_statement_or_block(node):
            return node
        if isinstance(node, ast.Assign) and all(isinstance(target, ast.Name) for target in node.targets):
            self._assigned[last_name(node.targets[0])] = node.value
            return node
        was_in_handed_over = self._in_handed_over
        self._in_handed_over = was_in_handed_over or node in self._handed_over
        replacement = super().visit(node)
        self._in_handed_over = was_in_handed_over
        return replacement

    def generic_visit(self, node: ast.AST) -> ast.AST:
        # Any other statement may change a value, and a block may not be run: assignments reach past neither.
        self._assigned.clear()
        for field, block in ast.iter_fields(node):
            if isinstance(block, list) and block and isinstance(block[0], ast.AST):
                setattr(node, field, self._visit_block(block))
                self._assigned.clear()
        return node

    def _visit_block(self, block: list[ast.AST]) -> list[ast.AST]:
        new_block = []
        for node in block:
            replacement = self.visit(node)
            if isinstance(replacement, list):
                new_block.extend(replacement)
            else:
                new_block.append(replacement)
        return new_block

    def visit_FunctionDef(self, node: ast.FunctionDef) -> Any:
        if has_compiling_decorator(node):  # the compiler would not know the hook
            return node
        return self.generic_visit(node)

    def visit_Assert(self, node: ast.Assert) -> Any:
        parts = parts_of_and(node.test)
        if not any(find_distance_check(part, self._assigned) for part in parts):
            return self._watch(node, node.test)
        # A distance needs a statement of its own, so `assert a and b` becomes two.
        statements = []
        for part in parts:
            statement = ast.copy_location(ast.Assert(part, copy.deepcopy(node.msg)), node)
            statements.append(self.visit(statement))
        return statements

    def visit_Expr(self, node: ast.Expr) -> Any:
        call = node.value
        if not isinstance(call, ast.Call):
            return node
        name = last_name(call.func)
        if name in _ASSERT_TRUE and call.args:
            return self._watch(node, call.args[0])
        if name in _ASSERT_LESS and len(call.args) > 1:
            # It is watched as the comparison that it stands for, whose sides then go back into the call.
            compare = ast.copy_location(ast.Compare(call.args[0], [_ASSERT_LESS[name]], [call.args[1]]), call)
            if find_distance_check(compare, self._assigned):
                watched = self._watch(node, compare)
                call.args[:2] = compare.left, compare.comparators[0]
                return watched
        ordering = ordering_of_call(call)
        if ordering and not self._in_handed_over:
            call.func = _call_hook("ordering_assertion", ordering, call.func, call.func)
        return node

    def visit_Return(self, node: ast.Return) -> Any:
        if isinstance(node.value, ast.Call) and last_name(node.value.func) == "allclose":
            _tap_predicates(node.value)
        return node

    def visit_If(self, node: ast.If) -> Any:
        test = node.test
        if isinstance(test, ast.UnaryOp) and isinstance(test.op, ast.Not) and isinstance(node.body[-1], ast.Raise):
            _tap_predicates(test.operand)
        return self.generic_visit(node)

    def _watch(self, statement: ast.stmt, condition: ast.expr) -> ast.stmt:
        """Returns what to put in place of a statement that asserts this condition."""
        check = find_distance_check(condition, self._assigned)
        if check is None:
            _tap_predicates(condition)
            self._mark_orderings(condition)
            return statement
        span = span_of(check.compare)
        operands = check.operands()

        # For a moment the operands are the guard's parameters, so that a copy of the condition can try planted faults.
        check.set_operands({role: ast.Name(role, ast.Load()) for role in operands})
        repeatable = self._copy_condition(statement, condition, check)
        check.set_operands({role: _tap(role, span, operand) for role, operand in operands.items()})

        guard = _parse(_GUARD.format(hook=HOOK, span=span), statement)
        guard.body = [statement]
        call_of_passed = guard.orelse[0].value
        call_of_passed.args[1].body = repeatable
        return guard  # type: ignore[no-any-return]

    def _mark_orderings(self, condition: ast.expr) -> None:
        if self._in_handed_over:
            return
        for part in required_parts(condition):
            if not isinstance(part, ast.Compare):
                continue
            for position, ordering in enumerate(list(orderings_in(part))):
                operator = type(part.ops[position])()  # the parser shares one node among all operators of a kind
                part.ops[position] = operator
                self.orderings[operator] = ordering

    def _copy_condition(self, statement: ast.stmt, condition: ast.expr, check: DistanceCheck) -> Any:
        if check.variable is None:
            return copy.deepcopy(condition)
        # The copy works the variable out for itself: `(lambda error: CONDITION)(VALUE)`.
        value = self._assigned.pop(check.variable)
        call = _parse(f"(lambda {check.variable}: 0)(0)", statement).value
        call.func.body = copy.deepcopy(condition)
        call.args = [copy.deepcopy(value)]
        return call


def _is_statement_or_block(node: ast.AST) -> bool:
    if isinstance(node, (ast.mod, ast.stmt, ast.excepthandler)):
        return True
    return type(node).__name__ == "match_case"  # Python 3.8 has no such class


def _tap_predicates(condition: ast.expr) -> None:
    for call in required_predicates(condition):
        call.func = _tap("predicate", span_of(call), call.func)


def _tap(role: str, span: tuple[int | None, ...], value: ast.expr) -> ast.expr:
    tap: ast.expr = _parse(f"{HOOK}[{role!r}, {span}, 0]", value).value
    # The tuple is searched for, because Python 3.8 has one more node around it.
    subscript = next(node for node in ast.walk(tap) if isinstance(node, ast.Tuple))
    subscript.elts[2] = value
    return tap


def _parse(source: str, origin: ast.AST) -> Any:
    """Parses one statement, and gives all of its nodes the position of `origin`."""
    statement = ast.parse(source).body[0]
    for node in ast.walk(statement):
        ast.copy_location(node, origin)
    return statement
