"""Reads the project's own source for what else may decide the exit status once the tests have run."""

from __future__ import annotations

import ast
import inspect
import linecache
import textwrap
from types import CodeType, FrameType
from typing import Any, Iterator

_EXITS = ("exit", "_exit", "SystemExit")
_TESTS_STATUS = ("exitstatus", "testsfailed")


def exits_with_the_result(caller: FrameType) -> bool:
    """Whether the statement that this frame is in is just `sys.exit(call(...))`, so that nothing comes after."""
    for node in _nodes_of(caller):
        if not isinstance(node, ast.Call) or _name(node.func) not in _EXITS or not node.args:
            continue
        result = node.args[0]
        is_the_result = isinstance(result, ast.Call) and _name(result.func) == "main"
        if is_the_result and result.lineno <= caller.f_lineno <= (result.end_lineno or 0):
            return True
    return False


def is_inside_a_try(caller: FrameType) -> bool:
    """Whether a handler or a `finally` can put another status in place of the one that this frame exits with."""
    for node in _nodes_of(caller):
        if isinstance(node, ast.Try) and node.lineno <= caller.f_lineno <= (node.body[-1].end_lineno or 0):
            return True
    return False


def _nodes_of(frame: FrameType) -> Iterator[ast.AST]:
    return ast.walk(ast.parse("".join(linecache.getlines(frame.f_code.co_filename, frame.f_globals))))


def can_fail_a_green_run(code: CodeType, options: Any) -> bool:
    """Whether a hook or fixture asks how the tests went, and can itself fail. A known failure may have put it off.

    `--fail-on-flaky` is such a hook. Only the function's own source is read, and not the functions that it calls.
    """
    try:
        function = ast.parse(textwrap.dedent(inspect.getsource(code)))
    except (OSError, TypeError, SyntaxError):
        return False
    nodes = list(_reachable(function, options))
    conditions = [node.test for node in nodes if isinstance(node, (ast.If, ast.IfExp))]
    asks = any(_name(part) in _TESTS_STATUS for condition in conditions for part in ast.walk(condition))
    return asks and any(map(_fails_the_run, nodes))


def _reachable(node: ast.AST, options: Any) -> Iterator[ast.AST]:
    """The node and those in it, but for what an option that is off would switch on."""
    yield node
    is_switched_off = isinstance(node, ast.If) and _is_off(node.test, options)
    for field in ast.iter_child_nodes(node):
        if not (is_switched_off and field in getattr(node, "body", ())):
            yield from _reachable(field, options)


def _is_off(condition: ast.expr, options: Any) -> bool:
    """For `config.option.name` and `config.getoption("--name")`, alone or as one of several conditions."""
    if isinstance(condition, ast.BoolOp) and isinstance(condition.op, ast.And):
        return any(_is_off(part, options) for part in condition.values)
    name = ""
    if isinstance(condition, ast.Attribute) and _name(condition.value) == "option":
        name = condition.attr
    elif isinstance(condition, ast.Call) and _name(condition.func) == "getoption" and condition.args:
        name = str(getattr(condition.args[0], "value", "")).lstrip("-").replace("-", "_")
    return not getattr(options, name, True)


def _fails_the_run(node: ast.AST) -> bool:
    if isinstance(node, (ast.Raise, ast.Assert)):
        return True
    if isinstance(node, ast.Call):
        return _name(node.func) in (*_EXITS, "fail")
    if isinstance(node, ast.Assign) and _name(node.targets[0]) == "exitstatus":
        is_success = _name(node.value) == "OK" or getattr(node.value, "value", None) == 0
        return not is_success
    return isinstance(node, ast.AugAssign) and _name(node.target) in _TESTS_STATUS


def _name(node: ast.AST) -> str:
    return node.attr if isinstance(node, ast.Attribute) else getattr(node, "id", "")
