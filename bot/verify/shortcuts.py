"""Finds, in the text of test code, two shortcuts round a race that its runs do not show. Pure."""

import ast
import itertools
from collections.abc import Iterator

from bot.sourcecode.python import blocks, last_name, number, parse


def seconds_asleep(source: str) -> float:
    """Adds up the fixed sleeps. One in a loop does not count, since that is how a test polls."""
    tree = _parse(source)
    constants = {}
    for node in ast.walk(tree):
        if isinstance(node, ast.Assign):
            constants[last_name(node.targets[0])] = number(node.value)
    seconds = 0.0
    for node in _outside_loops(tree):
        if isinstance(node, ast.Call) and last_name(node.func) == "sleep" and node.args:
            seconds += number(node.args[0]) or constants.get(last_name(node.args[0])) or 0
    return seconds


def _outside_loops(node: ast.AST) -> Iterator[ast.AST]:
    yield node
    for child in ast.iter_child_nodes(node):
        if not isinstance(child, ast.For | ast.AsyncFor | ast.While):
            yield from _outside_loops(child)


def overwritten_values(source: str) -> set[str]:
    """Returns the attributes and items that are given a literal in one statement, and checked in the next."""
    values = set()
    statements = [node for node in ast.walk(_parse(source)) if isinstance(node, ast.stmt)]
    for block in itertools.chain.from_iterable(map(blocks, statements)):
        for first, second in itertools.pairwise(block):
            if not isinstance(first, ast.Assign) or not isinstance(first.value, ast.Constant):
                continue
            target = first.targets[0]
            if isinstance(target, ast.Attribute | ast.Subscript) and ast.unparse(target) in _checked_in(second):
                values.add(ast.unparse(target))
    return values


def _checked_in(statement: ast.stmt) -> list[str]:
    """Returns the first side of a plain assertion, or nothing."""
    if isinstance(statement, ast.Assert):
        condition = statement.test
        return [ast.unparse(condition.left if isinstance(condition, ast.Compare) else condition)]
    if isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Call):
        is_assertion = last_name(statement.value.func).startswith("assert")
        return [ast.unparse(argument) for argument in statement.value.args[:1] if is_assertion]
    return []


def _parse(source: str) -> ast.Module:
    try:
        return parse(source)
    except (SyntaxError, ValueError):  # it may be for a newer Python than ours
        return parse("")
