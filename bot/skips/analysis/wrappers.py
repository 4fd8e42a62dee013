"""Tells whether a project's own skip decorator does something else to its test, which would be lost with it."""

import ast
import re

from bot.skips.analysis.side_effects import SideEffects
from bot.skips.analysis.syntax import functions_in, has_starred, name_or_callee
from bot.sourcecode.modules import Module
from bot.sourcecode.python import Function, parameter_names

# What skips a test, keeps its name, or only looks at it.
_LEAVES_TEST_ALONE = re.compile(
    r"skip|xfail|expected_?failure|wraps|update_wrapper|^inspect\.|^(is\w+|hasattr|getattr|callable|type|vars)$", re.I
)


def extra_work(decorator: Function, module: Module, side_effects: SideEffects) -> ast.AST | None:
    """Finds the first thing in a decorator's definition that does more than skip, or call the test as it was called."""
    functions = functions_in(decorator)
    parameters = {name for function in functions for name in parameter_names(function)}
    test_names = _names_used_like_a_test(decorator) & parameters
    for node in ast.walk(decorator):
        if isinstance(node, ast.With):
            if any(_calls(inner, test_names) for inner in ast.walk(node)):
                # The test runs inside a context, such as a patch.
                return node
        elif isinstance(node, ast.Expr):
            is_exit = name_or_callee(node.value) == "exit"  # how a test with a process of its own skips
            if is_exit or _calls(node.value, test_names):
                continue
            if effect := side_effects.in_expression(node, module):
                return effect
        elif isinstance(node, ast.Call):
            arguments = _argument_names(node)
            if _calls(node, test_names) and not parameters.issuperset(arguments):
                # The test is given something that its caller did not pass.
                return node
            if test_names.intersection(arguments) and not _leaves_test_alone(node.func, functions, module):
                # The test is handed to some other function.
                return node
    return None


def _names_used_like_a_test(decorator: Function) -> set[str]:
    """Gives the names that are returned, called with `*args`, wrapped, or given to another decorator."""
    candidates: list[ast.expr] = []
    for node in ast.walk(decorator):
        if isinstance(node, ast.Return) and node.value:
            candidates.append(node.value)
        if not isinstance(node, ast.Call):
            continue
        if has_starred(node.args):
            candidates.append(node.func)
        if name_or_callee(node) == "wraps" or isinstance(node.func, ast.Call):
            candidates += node.args[:1]
    return {node.id for node in candidates if isinstance(node, ast.Name)}


def _argument_names(call: ast.Call) -> list[str]:
    """Lists the name of each argument, with an empty text for one that is more than a name."""
    names = []
    for value in [*call.args, *(keyword.value for keyword in call.keywords)]:
        if isinstance(value, ast.Starred):
            value = value.value
        names.append(value.id if isinstance(value, ast.Name) else "")
    return names


def _calls(node: ast.AST, names: set[str]) -> bool:
    return isinstance(node, ast.Call) and isinstance(node.func, ast.Name) and node.func.id in names


def _leaves_test_alone(callee: ast.expr, own_functions: list[Function], module: Module) -> bool:
    """Whether a function that is given the test only skips it or looks at it, or is checked here too."""
    while isinstance(callee, ast.Call):
        callee = callee.func
    if _LEAVES_TEST_ALONE.search(ast.unparse(callee)):
        return True
    if not isinstance(callee, ast.Name):
        return False
    values = [binder.value for binder in module.scopes.reaching(callee)]
    if not values:
        return False
    if all(value in own_functions for value in values):
        return True
    # The name may be a variable that holds a skip.
    return all(isinstance(value, ast.expr) and _LEAVES_TEST_ALONE.search(name_or_callee(value)) for value in values)
