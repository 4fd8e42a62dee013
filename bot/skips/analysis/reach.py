"""Tells what a function reaches whatever its arguments are."""

import ast

from bot.skips.analysis.locations import SkipLocation
from bot.skips.analysis.stops import stop_in_statement
from bot.skips.analysis.syntax import last_line
from bot.skips.model import Idiom
from bot.sourcecode.modules import Module
from bot.sourcecode.python import Function, dotted, is_compound, names_in
from bot.sourcecode.scopes import statements


def depends_on_the_case(location: SkipLocation, function: Function, module: Module) -> bool:
    """Whether a skip inside a function may be reached for some of its arguments only."""
    if location.owners[-1] is not function:
        return True  # it is in an inner function, which may not be called
    if location.idiom is not Idiom.BODY:
        return False
    first, last = location.lines
    deciding = [turn.statement for turn in location.path]
    for statement, _ in statements(function.body):
        if last_line(statement) < first:
            if isinstance(statement, ast.Return):
                return True
        elif statement.lineno <= last:
            deciding.append(statement)
    local_names = set(module.scopes.binders(function))
    return any(_varies(statement, local_names, module) for statement in deciding)


def _varies(statement: ast.stmt, local_names: set[str], module: Module) -> bool:
    if isinstance(statement, ast.If):
        return not local_names.isdisjoint(names_in(statement.test))
    if is_compound(statement):
        return True
    if stop_in_statement(statement, module):
        return False  # only its reason can vary
    return not local_names.isdisjoint(names_in(statement))


def sure_calls(function: Function) -> set[str]:
    """Names what a function calls under no condition, before it can have returned."""
    callees = set()
    for statement, path in statements(function.body):
        value = getattr(statement, "value", None)
        if not path and isinstance(value, ast.Call):
            callees.add(dotted(value.func) or "")
        if isinstance(statement, ast.Return):
            break
    return callees
