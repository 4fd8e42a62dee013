"""Recognises asserted orderings, such as `score > 0.9`, in a syntax tree, and says which side of each is the limit."""

from __future__ import annotations

import ast
import re
from typing import NamedTuple, Sequence

from .calls import Span
from .conditions import last_name, span_of
from .distances import Distance, find_distance

_OPERATORS = {ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">="}
_ORDERING_CALLS = {
    "assertLess": "<",
    "assertLessEqual": "<=",
    "assertGreater": ">",
    "assertGreaterEqual": ">=",
    "assert_array_less": "<",
    "assert_less": "<",
    "assert_less_equal": "<=",
    "assert_greater": ">",
    "assert_greater_equal": ">=",
}

_NAME_OF_A_LIMIT = re.compile(r"(?:tol|tolerance|thresh|threshold|limit|bound|eps|epsilon)$")
_MATHEMATICAL_CONSTANTS = ("pi", "e", "inf")


class Ordering(NamedTuple):
    """One comparison of two sides. It is written into the instrumented source, as a plain tuple."""

    operator: str
    limit_first: bool  # as in `0.9 < score`
    span: Span  # of the limit

    @property
    def is_upper(self) -> bool:
        """Whether the value must be below the limit."""
        return self.operator.startswith("<") != self.limit_first

    @property
    def is_strict(self) -> bool:
        return not self.operator.endswith("=")


class AssertedOrdering(NamedTuple):
    """An ordering, with its nodes."""

    ordering: Ordering
    node: ast.Compare | ast.Call
    position: int  # among the operators of a chain
    limit: ast.expr
    distance: Distance | None  # that the smaller side is; without one, the ordering is a bound


def may_be_an_ordering(node: ast.Compare | ast.Call) -> bool:
    if isinstance(node, ast.Call):
        return last_name(node.func) in _ORDERING_CALLS
    return all(type(operator) in _OPERATORS for operator in node.ops)


def orderings_in(compare: ast.Compare, earlier: Sequence[ast.stmt]) -> list[AssertedOrdering]:
    """Returns an ordering for each operator. `earlier` are the statements above it in its block."""
    if not may_be_an_ordering(compare):
        return []
    sides = [compare.left, *compare.comparators]
    return [
        _asserted(compare, sides, position, _OPERATORS[type(operator)], earlier)
        for position, operator in enumerate(compare.ops)
    ]


def ordering_of_call(call: ast.Call, earlier: Sequence[ast.stmt]) -> list[AssertedOrdering]:
    """Returns the ordering of `assertLess(a, b)` or one of its kin, and none for any other call."""
    sides = call.args[:2]
    if not may_be_an_ordering(call) or len(sides) < 2 or any(isinstance(side, ast.Starred) for side in sides):
        return []
    return [_asserted(call, sides, 0, _ORDERING_CALLS[last_name(call.func)], earlier)]


def _asserted(
    node: ast.Compare | ast.Call, sides: list[ast.expr], position: int, operator: str, earlier: Sequence[ast.stmt]
) -> AssertedOrdering:
    left, right = sides[position : position + 2]
    larger_first = operator.startswith(">")
    distance = find_distance(right if larger_first else left, earlier)
    if distance:
        limit_first = larger_first
    elif _likeness_to_a_limit(left) != _likeness_to_a_limit(right):
        limit_first = _likeness_to_a_limit(left) > _likeness_to_a_limit(right)
    else:
        limit_first = position == 0 and len(sides) > 2  # the limits of `low < x < high` are on the outside
    limit = left if limit_first else right
    return AssertedOrdering(Ordering(operator, limit_first, span_of(limit)), node, position, limit, distance)


def _likeness_to_a_limit(node: ast.expr) -> int:
    """Returns 3 for a literal, 2 for a constant, 1 for a name such as `tolerance`, and 0 for all else."""
    if isinstance(node, ast.Constant):
        return 3
    if isinstance(node, ast.UnaryOp):
        return _likeness_to_a_limit(node.operand)
    if isinstance(node, ast.BinOp):
        return min(_likeness_to_a_limit(node.left), _likeness_to_a_limit(node.right))
    # `fix` writes these two forms when it moves a limit.
    if isinstance(node, ast.IfExp):
        return max(_likeness_to_a_limit(node.body), _likeness_to_a_limit(node.orelse))
    if isinstance(node, ast.Call) and last_name(node.func) in ("min", "max") and len(node.args) == 2:
        return min(_likeness_to_a_limit(argument) for argument in node.args)
    name = last_name(node)
    if len(name) > 1 and name.isupper():  # one capital, as in `X` or `x.T`, is a matrix
        return 2
    if isinstance(node, ast.Attribute) and name in _MATHEMATICAL_CONSTANTS:
        return 2
    return 1 if _NAME_OF_A_LIMIT.search(name) else 0
