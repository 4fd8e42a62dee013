"""Checks that the names in a new skip mean, where it stands, what they were meant to.

A parameter, a local import or a class attribute can hide `sys` or `pytest`. An import under `__main__`, under
`TYPE_CHECKING` or below the test does not count as being there.
"""

import ast
from collections.abc import Collection

from bot.sourcecode.flow import is_surely_bound
from bot.sourcecode.modules import Module
from bot.sourcecode.python import Function
from bot.sourcecode.scopes import Binder


def wrong_name(module: Module, start: int, end: int, parameters: Collection[str]) -> str | None:
    """Says what is wrong with a name between two offsets. Only the names in `parameters` may be the test's own."""
    first_line = module.source.line_at(start)
    last_line = module.source.line_at(end)
    for node in ast.walk(module.tree):
        if not isinstance(node, ast.Name) or not first_line <= node.lineno <= last_line:
            continue
        offset, _ = module.source.span(node)
        if not start <= offset < end:
            continue
        if problem := _problem(module, node, parameters):
            return f"{node.id} {problem}"
    return None


def _problem(module: Module, name: ast.Name, parameters: Collection[str]) -> str | None:
    binders = module.scopes.reaching(name)
    if not binders:
        # It is built in, or else the check of the whole file finds it.
        return None
    module_binders = module.scopes.binders(module.tree).get(name.id, [])
    if any(binder not in module_binders for binder in binders):
        is_meant = name.id in parameters and all(binder.is_parameter for binder in binders)
        return None if is_meant else "means something else there"
    if _values(binders) != _values(module.scopes.at_the_end(name.id)):
        return "is given another value later"
    if not _surely_has_value(module, name, binders):
        return "may have no value there"
    return None


def _surely_has_value(module: Module, name: ast.Name, binders: list[Binder]) -> bool:
    is_bound_there = is_surely_bound(name.id, module.tree.body, name.lineno)
    if not any(isinstance(scope, Function) for scope in module.scopes.around(name)):
        return is_bound_there
    # Inside a function, it is read once the whole module has run.
    if is_surely_bound(name.id, module.tree.body):
        return True
    return is_bound_there and not any(isinstance(binder.statement, ast.Delete) for binder in binders)


def _values(binders: list[Binder]) -> set[object]:
    """Gives what the binders bind. One whose value the source does not spell out stands for itself."""
    return {binder.value or binder for binder in binders}
