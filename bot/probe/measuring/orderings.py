"""Recognises asserted orderings, such as `score > 0.9`, in a syntax tree, and says which side of each is the limit."""

from __future__ import annotations

import ast
import re
from typing import Iterator, NamedTuple

from .calls import Span
from .conditions import last_name, span_of

OPERATORS = {ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">="}
ORDERING_CALLS = {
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


def orderings_in(compare: ast.Compare) -> Iterator[Ordering]:
    """Yields an ordering for each operator, or none if any operator is of another kind."""
    if not all(type(operator) in OPERATORS for operator in compare.ops):
        return
    sides = [compare.left, *compare.comparators]
    for position, operator in enumerate(compare.ops):
        opens_a_chain = position == 0 and len(compare.ops) > 1  # the limits of `low < x < high` are on the outside
        yield _ordering(sides[position], OPERATORS[type(operator)], sides[position + 1], prefer_left=opens_a_chain)


def ordering_of_call(call: ast.Call) -> Ordering | None:
    """Recognises `assertLess(a, b)` and its kin."""
    operator = ORDERING_CALLS.get(last_name(call.func))
    sides = call.args[:2]
    if operator is None or len(sides) < 2 or any(isinstance(side, ast.Starred) for side in sides):
        return None
    return _ordering(sides[0], operator, sides[1], prefer_left=False)


def _ordering(left: ast.expr, operator: str, right: ast.expr, prefer_left: bool) -> Ordering:
    limit_first = prefer_left
    if _likeness_to_a_limit(left) != _likeness_to_a_limit(right):
        limit_first = _likeness_to_a_limit(left) > _likeness_to_a_limit(right)
    return Ordering(operator, limit_first, span_of(left if limit_first else right))


def _likeness_to_a_limit(node: ast.expr) -> int:
    """Returns 3 for a literal, 2 for a constant, 1 for a name such as `tolerance`, and 0 for all else."""
    if isinstance(node, ast.Constant):
        return 3
    if isinstance(node, ast.UnaryOp):
        return _likeness_to_a_limit(node.operand)
    if isinstance(node, ast.BinOp):
        return min(_likeness_to_a_limit(node.left), _likeness_to_a_limit(node.right))
    name = last_name(node)
    if len(name) > 1 and name.isupper():  # one capital, as in `X` or `x.T`, is a matrix
        return 2
    if isinstance(node, ast.Attribute) and name in _MATHEMATICAL_CONSTANTS:
        return 2
    return 1 if _NAME_OF_A_LIMIT.search(name) else 0
