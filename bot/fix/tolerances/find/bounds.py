"""Recognising a distance that is held to a limit, such as `abs(a - b) < limit`, just as the probe does."""

import ast

from bot.fix.tolerances.find.indexed_modules import Check, IndexedModule
from bot.probe.measuring.distances import find_distance
from bot.probe.measuring.orderings import may_be_an_ordering, ordering_of_call, orderings_in


def limit_of(module: IndexedModule, node: Check) -> ast.expr | None:
    """The limit that a comparison holds a distance to, if it does. Another distance is no limit."""
    if not may_be_an_ordering(node):
        return None
    earlier = _statements_above(module, node)
    orderings = ordering_of_call(node, earlier) if isinstance(node, ast.Call) else orderings_in(node, earlier)
    for ordering in orderings:
        if ordering.distance and not _is_only_a_distance(ordering.limit, earlier):
            return ordering.limit
    return None


def _is_only_a_distance(node: ast.expr, earlier: list[ast.stmt]) -> bool:
    """False for `0.01 * abs(high - low)`, whose factor can be edited."""
    distance = find_distance(node, earlier)
    return distance is not None and len(distance.operands) == 2


def _statements_above(module: IndexedModule, node: Check) -> list[ast.stmt]:
    """The statements before a node's own, in the same block."""
    statement = module.statement_around(node)
    for _, block in ast.iter_fields(module.parents[statement]):
        if isinstance(block, list) and statement in block:
            return block[: block.index(statement)]
    return []
