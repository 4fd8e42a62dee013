"""Whether a project's own skip decorator does something else to its test, which would be lost with it."""

import ast
import re

from bot.skips.analysis.side_effects import Effects
from bot.skips.analysis.syntax import last_name
from bot.sourcecode.modules import Module
from bot.sourcecode.python import Function, parameter_names

# What skips a test, keeps its name, or only looks at it.
_PASSES_IT_ON = re.compile(
    r"skip|xfail|expected_?failure|wraps|update_wrapper|^inspect\.|^(is\w+|hasattr|getattr|callable|type|vars)$", re.I
)


def extra_work(decorator: Function, module: Module, effects: Effects) -> ast.AST | None:
    """The first thing in a decorator's definition that does more than skip, or call the test as it was called."""
    functions = [node for node in ast.walk(decorator) if isinstance(node, Function)]
    parameters = {name for function in functions for name in parameter_names(function)}
    tests = _decorated(functions, parameters)
    for node in ast.walk(decorator):
        if isinstance(node, ast.With) and any(_calls(inner, tests) for inner in ast.walk(node)):
            return node
        is_for_its_effect = isinstance(node, ast.Expr) and not _calls(node.value, tests)
        is_exit = isinstance(node, ast.Expr) and last_name(node.value) == "exit"  # how a test's own process skips
        if is_for_its_effect and not is_exit and (found := effects.first(node, module)):
            return found
        if not isinstance(node, ast.Call):
            continue
        arguments = [*node.args, *(keyword.value for keyword in node.keywords)]
        names = [_name(argument) for argument in arguments]
        if _calls(node, tests) and not parameters.issuperset(names):
            return node
        if tests.intersection(names) and not _only_passes_it_on(node.func, functions, module):
            return node
    return None


def _decorated(functions: list[Function], parameters: set[str]) -> set[str]:
    """The parameters that may hold the test: those that are returned, wrapped, or given to what is returned."""
    candidates: list[ast.expr] = []
    for node in ast.walk(functions[0]):
        if isinstance(node, ast.Return) and node.value:
            candidates.append(node.value)
        if isinstance(node, ast.Call) and any(isinstance(one, ast.Starred) for one in node.args):
            candidates.append(node.func)
        if isinstance(node, ast.Call) and (last_name(node) == "wraps" or isinstance(node.func, ast.Call)):
            candidates += node.args[:1]
    return {node.id for node in candidates if isinstance(node, ast.Name)} & parameters


def _name(argument: ast.expr) -> str:
    value = argument.value if isinstance(argument, ast.Starred) else argument
    return value.id if isinstance(value, ast.Name) else ""


def _calls(node: ast.AST, tests: set[str]) -> bool:
    return isinstance(node, ast.Call) and isinstance(node.func, ast.Name) and node.func.id in tests


def _only_passes_it_on(callee: ast.expr, functions: list[Function], module: Module) -> bool:
    while isinstance(callee, ast.Call):
        callee = callee.func
    if _PASSES_IT_ON.search(ast.unparse(callee)):
        return True
    values = [binder.value for binder in module.scopes.reaching(callee)] if isinstance(callee, ast.Name) else []
    is_own_function = bool(values) and all(value in functions for value in values)
    holds_a_skip = bool(values) and all(isinstance(one, ast.expr) and _is_about_skipping(one) for one in values)
    return is_own_function or holds_a_skip


def _is_about_skipping(value: ast.expr) -> bool:
    return bool(_PASSES_IT_ON.search(last_name(value)))
