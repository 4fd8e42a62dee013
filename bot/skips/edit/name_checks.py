"""Whether the names in a new skip mean, where it stands, what they were meant to."""

import ast
from collections.abc import Collection

from bot.sourcecode.flow import is_surely_bound
from bot.sourcecode.modules import Module
from bot.sourcecode.python import Function
from bot.sourcecode.scopes import Binder


def misfit(module: Module, start: int, end: int, parameters: Collection[str]) -> str | None:
    """What is wrong with the code between two offsets. Only the names in `parameters` may be the test's own."""
    first, last = module.source.line_at(start), module.source.line_at(end)
    names = [node for node in ast.walk(module.tree) if isinstance(node, ast.Name) and first <= node.lineno <= last]
    new = [node for node in names if start <= module.source.span(node)[0] < end]
    for node in new:
        if problem := _problem(module, node, parameters):
            return f"{node.id} {problem}"
    return None


def _problem(module: Module, node: ast.Name, parameters: Collection[str]) -> str | None:
    scopes = module.scopes
    binders = scopes.reaching(node)
    modules_own = scopes.binders(module.tree).get(node.id, [])
    if any(binder not in modules_own for binder in binders):
        is_meant = node.id in parameters and all(binder.is_parameter for binder in binders)
        return None if is_meant else "means something else there"
    if not binders:
        return None  # it is built in, or else the check of the whole file finds it
    if _values(binders) != _values(scopes.at_the_end(node.id)):
        return "is given another value later"
    is_bound = is_surely_bound(node.id, module.tree.body, node.lineno)
    if any(isinstance(scope, Function) for scope in scopes.around(node)):  # it is read once the tests run
        is_deleted = any(isinstance(binder.statement, ast.Delete) for binder in binders)
        is_bound = is_surely_bound(node.id, module.tree.body) or (is_bound and not is_deleted)
    return None if is_bound else "may have no value there"


def _values(binders: list[Binder]) -> set[object]:
    return {binder.value or binder for binder in binders}
