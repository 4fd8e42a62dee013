"""Small questions about Python's syntax tree, which tolerances, skips and `stress` all ask."""

import ast
import warnings
from collections.abc import Iterator

Function = ast.FunctionDef | ast.AsyncFunctionDef
Import = ast.Import | ast.ImportFrom
Definition = Function | ast.ClassDef


def parse(source: str | bytes) -> ast.Module:
    with warnings.catch_warnings(action="ignore"):  # a bad escape in the user's strings is not our business
        return ast.parse(source)


def dotted(node: ast.AST) -> str | None:
    """The text of `a.b.c` or `c`. None for any other expression."""
    if isinstance(node, ast.Name):
        return node.id
    if not isinstance(node, ast.Attribute):
        return None
    owner = dotted(node.value)
    return f"{owner}.{node.attr}" if owner else None


def last_name(node: ast.AST) -> str:
    """The `c` of `a.b.c`, `f().c` and `c`. It is empty for any other expression."""
    if isinstance(node, ast.Attribute):
        return node.attr
    if isinstance(node, ast.Name):
        return node.id
    return ""


def number(node: ast.AST | None) -> float | None:
    """The value of a literal number, if a float can hold it."""
    if isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.USub):
        value = number(node.operand)
        return None if value is None else -value
    if isinstance(node, ast.Constant) and isinstance(node.value, int | float) and abs(node.value) < 1e308:
        return float(node.value)
    return None


def is_docstring(statement: ast.stmt) -> bool:
    return isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)


def is_none(node: ast.AST | None) -> bool:
    return isinstance(node, ast.Constant) and node.value is None


def parameter_names(function: Function) -> list[str]:
    arguments = function.args
    every = [*arguments.posonlyargs, *arguments.args, arguments.vararg, *arguments.kwonlyargs, arguments.kwarg]
    return [argument.arg for argument in every if argument]


def names_in(node: ast.AST) -> set[str]:
    return {inner.id for inner in ast.walk(node) if isinstance(inner, ast.Name)}


def blocks(statement: ast.stmt) -> Iterator[list[ast.stmt]]:
    """The lists of statements directly inside one."""
    for name in ("body", "orelse", "finalbody"):
        if block := getattr(statement, name, None):
            yield block
    clauses = getattr(statement, "handlers", None) or getattr(statement, "cases", ())
    for clause in clauses:
        yield clause.body


def is_compound(statement: ast.stmt) -> bool:
    return hasattr(statement, "body") or isinstance(statement, ast.Match)


def first_line(statement: ast.stmt) -> int:
    """The line where a statement begins. For a definition, that is the line of its first decorator."""
    return min(node.lineno for node in [statement, *getattr(statement, "decorator_list", ())])


def own_expressions(statement: ast.stmt) -> Iterator[ast.AST]:
    """The parts of a statement that lie outside its blocks: a condition, a decorator, a `case`'s pattern."""
    for child in ast.iter_child_nodes(statement):
        if isinstance(child, ast.ExceptHandler | ast.match_case):
            yield from (part for part in ast.iter_child_nodes(child) if not isinstance(part, ast.stmt))
        elif not isinstance(child, ast.stmt):
            yield child
