"""Rewrites the assertions that cannot be watched by wrapping a function.

`score > 0.9` and `abs(a - b) < limit` have no function. `np.allclose` and its kin have, but they are used for much
besides asserting, and JIT compilers and array libraries know them by identity. So these are changed in the source,
only where asserted:

- a predicate in `assert`, `assertTrue`, `if not ...: raise` and `return allclose(...)`;
- an ordering in `assert`, `assertTrue`, `assertLess` and their kin. It limits a distance, or else it is a bound.

A watched value is *tapped*: it passes through the hook, which is in hook.py. This module chooses the values, and
taps.py writes the code around them. Orderings are tapped after pytest has rewritten its assertions, so that it explains
a failure from the source as it was written. pytest builds new operations but keeps the nodes of their operators, so an
operator is what is marked.
"""

from __future__ import annotations

import ast
import re
from collections import defaultdict
from typing import Callable, NamedTuple, Sequence

from .calls import Span
from .conditions import last_name, required_parts, required_predicates, span_of
from .distances import Operand
from .foreign_code import handed_over, has_compiling_decorator
from .orderings import AssertedOrdering, ordering_of_call, orderings_in
from .taps import tap_operand, tap_ordering, tap_predicate

_MAY_COMPARE = re.compile(rb"allclose|isclose|assert\w*(?:[lL]ess|[gG]reater)|<|[^->]>[^>]")
_ASSERT_TRUE = ("assertTrue", "assert_", "assert_true")


class _OperandMark(NamedTuple):
    span: Span  # of the comparison that needs it
    operand: Operand


def may_compare(source: bytes) -> bool:
    """Says, without parsing it, whether a file could have anything for `instrument` to change."""
    return _MAY_COMPARE.search(source) is not None


def instrument(tree: ast.Module, rewrite: Callable[[ast.Module], None] | None = None) -> None:
    """Changes the module's tree in place. Every statement keeps its line. `rewrite` is the runner's own change."""
    instrumenter = _Instrumenter(tree)
    if rewrite:
        rewrite(tree)
    instrumenter.tap_marked(tree)


def watched_lines(tree: ast.Module) -> set[int]:
    """Returns the first lines of the comparisons and predicates that `instrument` watches. It spoils the tree."""
    return _Instrumenter(tree).lines


class _Instrumenter:
    """Walks a module's statements. It taps their calls at once, and marks their operators for `tap_marked`."""

    def __init__(self, tree: ast.Module) -> None:
        self.lines: set[int] = set()
        self._handed_over = handed_over(tree)
        self._orderings: dict[ast.AST, AssertedOrdering] = {}  # by their operators
        self._operands: dict[ast.AST, list[_OperandMark]] = defaultdict(list)  # likewise
        self._visit_blocks(tree, is_handed_over=False)

    def _visit_blocks(self, owner: ast.AST, is_handed_over: bool) -> None:
        if isinstance(owner, ast.FunctionDef) and has_compiling_decorator(owner):
            return
        is_handed_over = is_handed_over or owner in self._handed_over
        for field in ("body", "orelse", "finalbody", "handlers", "cases"):
            block = getattr(owner, field, ())
            for position, statement in enumerate(block):
                for ordering in self._visit(statement, block, position):
                    self._watch(ordering, is_handed_over)
                self._visit_blocks(statement, is_handed_over)

    def _visit(self, statement: ast.AST, block: Sequence[ast.stmt], position: int) -> list[AssertedOrdering]:
        """Taps the predicates that a statement asserts, and returns its orderings."""
        if isinstance(statement, ast.Assert):
            return self._visit_condition(statement.test, block[:position])
        if isinstance(statement, ast.If) and isinstance(statement.test, ast.UnaryOp):
            is_negated = isinstance(statement.test.op, ast.Not)
            if is_negated and isinstance(statement.body[-1], ast.Raise):
                self._tap_predicates(statement.test.operand)
        if not isinstance(statement, (ast.Expr, ast.Return)) or not isinstance(statement.value, ast.Call):
            return []
        call = statement.value
        name = last_name(call.func)
        if isinstance(statement, ast.Return) and name == "allclose":
            self._tap_predicates(call)
        if name in _ASSERT_TRUE and call.args:
            return self._visit_condition(call.args[0], block[:position])
        return ordering_of_call(call, block[:position])

    def _visit_condition(self, condition: ast.expr, earlier: Sequence[ast.stmt]) -> list[AssertedOrdering]:
        self._tap_predicates(condition)
        compares = [part for part in required_parts(condition) if isinstance(part, ast.Compare)]
        return [ordering for compare in compares for ordering in orderings_in(compare, earlier)]

    def _tap_predicates(self, condition: ast.expr) -> None:
        for call in required_predicates(condition):
            self.lines.add(call.lineno)
            call.func = tap_predicate(call)

    def _watch(self, asserted: AssertedOrdering, is_handed_over: bool) -> None:
        node = asserted.node
        # Code that is handed over may run where there is no hook. Only `abs(a - b) < limit` is worth that risk.
        is_chain = isinstance(node, ast.Compare) and len(node.ops) > 1  # it is tapped whole, or not at all
        is_plain_distance = asserted.distance is not None and asserted.distance.is_largest_error
        if is_handed_over and (is_chain or not is_plain_distance):
            return
        self.lines.add(node.lineno)
        if isinstance(node, ast.Call):
            node.func = tap_ordering("ordering_assertion", asserted, node.func)
        else:
            operator = type(node.ops[asserted.position])()  # the parser shares one node among all operators of a kind
            node.ops[asserted.position] = operator
            self._orderings[operator] = asserted
        for operand in asserted.distance.operands if asserted.distance else ():
            operation = operand.operation
            if operation.op not in self._operands:
                operation.op = type(operation.op)()
            self._operands[operation.op].append(_OperandMark(span_of(node), operand))

    def tap_marked(self, tree: ast.Module) -> None:
        if not self._orderings and not self._operands:
            return
        for node in list(ast.walk(tree)):
            if isinstance(node, ast.Compare) and node.ops[0] in self._orderings:
                sides = [node.left, *node.comparators]
                for position, operator in enumerate(node.ops):
                    sides[position] = tap_ordering("left_side", self._orderings[operator], sides[position])
                node.left, *node.comparators = sides
            elif isinstance(node, ast.BinOp):
                for span, operand in self._operands.get(node.op, ()):
                    setattr(node, operand.side, tap_operand(span, operand, getattr(node, operand.side)))
