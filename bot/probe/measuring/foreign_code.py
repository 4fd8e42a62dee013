"""Finds the functions that a compiler or another process may run. The hook of the probe is unknown there."""

from __future__ import annotations

import ast
import re
from typing import Iterator

from .conditions import last_name

_COMPILER = re.compile(r"jit|script|compile|remote|prim_func|kernel|vectorize|tf\b.*function")
_RUNS_IT_IN_PLACE = re.compile(r"given|settings|example|patch|\bmark\.|errstate|no_grad")


def has_compiling_decorator(function: ast.FunctionDef) -> bool:
    return any(_COMPILER.search(_callee_name(decorator)) for decorator in function.decorator_list)


def handed_over(tree: ast.Module) -> set[ast.AST]:
    """Returns the functions and classes that may be given to a compiler, or be sent whole to another process."""
    given_to_compilers: set[str] = set()
    functions = []
    for node in ast.walk(tree):
        if isinstance(node, ast.FunctionDef):
            functions.append(node)
        elif isinstance(node, ast.Call) and _COMPILER.search(_callee_name(node)):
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
    definitions = [node for node in nodes if isinstance(node, (ast.FunctionDef, ast.ClassDef, ast.Lambda))]
    if not definitions:
        return
    # A call from another inner function is made wherever that one is sent.
    called = {node.func for node in nodes if isinstance(node, ast.Call)}
    called -= {node for definition in definitions for node in ast.walk(definition)}
    used_otherwise = {node.id for node in nodes if isinstance(node, ast.Name) and node not in called}
    for node in definitions:
        if isinstance(node, ast.ClassDef):
            yield node
        if isinstance(node, ast.FunctionDef) and (node.name in used_otherwise or _has_unknown_decorator(node)):
            yield node


def _has_unknown_decorator(function: ast.FunctionDef) -> bool:
    return any(not _RUNS_IT_IN_PLACE.search(_callee_name(decorator)) for decorator in function.decorator_list)


def _callee_name(node: ast.expr) -> str:
    """Returns "numba.njit" for `numba.njit`, for `numba.njit(f)` and for `numba.njit(cache=True)(f)`."""
    if isinstance(node, ast.Call):
        return _callee_name(node.func)
    if isinstance(node, ast.Attribute):
        return f"{_callee_name(node.value)}.{node.attr}"
    return last_name(node)
