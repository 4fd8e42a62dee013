"""Finds the functions that a compiler or another process may run. The hook of the probe is unknown there."""

from __future__ import annotations

import ast
import re
from typing import Iterator

from .conditions import last_name

_COMPILER = re.compile(r"jit|script|compile|remote|prim_func|kernel|vectorize|tf\b.*function")


def has_compiling_decorator(function: ast.FunctionDef) -> bool:
    for decorator in function.decorator_list:
        name = decorator.func if isinstance(decorator, ast.Call) else decorator
        if _COMPILER.search(_dotted_name(name)):
            return True
    return False


def handed_over(tree: ast.Module) -> set[ast.AST]:
    """Returns the functions and classes that may be given to a compiler, or be sent whole to another process."""
    given_to_compilers: set[str] = set()
    functions = []
    for node in ast.walk(tree):
        if isinstance(node, ast.FunctionDef):
            functions.append(node)
        elif isinstance(node, ast.Call) and _COMPILER.search(_compiler_name(node)):
            given_to_compilers.update(last_name(argument) for argument in node.args)

    found: set[ast.AST] = set()
    for function in functions:
        if function.name in given_to_compilers or function.name == "forward":  # a model is compiled through it
            found.add(function)
        found.update(_escaping_definitions(function))
    return found


def _escaping_definitions(function: ast.FunctionDef) -> Iterator[ast.AST]:
    """Yields the classes inside a function, and the functions inside it that it does anything with but call."""
    nodes = [node for statement in function.body for node in ast.walk(statement)]
    called = {node.func for node in nodes if isinstance(node, ast.Call)}
    used_as_values = {node.id for node in nodes if isinstance(node, ast.Name) and node not in called}
    for node in nodes:
        if isinstance(node, ast.ClassDef):
            yield node
        if isinstance(node, ast.FunctionDef) and node.name in used_as_values:
            yield node


def _compiler_name(call: ast.Call) -> str:
    """Returns "numba.njit" for both `numba.njit(f)` and `numba.njit(cache=True)(f)`."""
    return _dotted_name(call.func.func if isinstance(call.func, ast.Call) else call.func)


def _dotted_name(node: ast.expr) -> str:
    if isinstance(node, ast.Attribute):
        return f"{_dotted_name(node.value)}.{node.attr}"
    return last_name(node)
