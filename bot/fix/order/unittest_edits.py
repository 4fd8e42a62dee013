"""Makes a `TestCase` put state back, by cleanups in a test, in `setUp` or in `setUpClass`."""

import ast
from collections.abc import Sequence
from typing import NamedTuple

from bot.fix.order.model import RestoreChange, RestoreScope
from bot.fix.order.polluter_file import PolluterFile, definition_named, find_definition
from bot.fix.order.recipes import Recipe, recipes_for
from bot.sourcecode.errors import CannotEdit
from bot.sourcecode.python import Function, dotted, parameter_names
from bot.sourcecode.text import Splice


class _SetUp(NamedTuple):
    """A method that unittest calls before tests."""

    name: str
    receiver: str
    cleanup_method: str
    decorators: tuple[str, ...] = ()


_SET_UPS = {
    RestoreScope.EACH_TEST: _SetUp("setUp", "self", "addCleanup"),
    RestoreScope.CLASS: _SetUp("setUpClass", "cls", "addClassCleanup", ("@classmethod",)),
}


def edit_for_unittest(file: PolluterFile, change: RestoreChange) -> list[Splice]:
    recipes = recipes_for(change.states, file.speller)
    if change.scope is RestoreScope.TEST:
        return [_add_cleanups(file, file.test_of(change), "addCleanup", recipes)]
    if change.scope not in _SET_UPS:
        raise CannotEdit("unittest has cleanups only for a test and for a class")

    set_up = _SET_UPS[change.scope]
    owner = find_definition(file.tree, change.classes)
    if not isinstance(owner, ast.ClassDef):
        raise CannotEdit(f"{owner.name} is not a class")
    existing = definition_named(owner.body, set_up.name)
    if isinstance(existing, Function):
        return [_add_cleanups(file, existing, set_up.cleanup_method, recipes)]
    return [_add_set_up(file, owner, set_up, recipes)]


def _add_cleanups(file: PolluterFile, method: Function, cleanup_method: str, recipes: Sequence[Recipe]) -> Splice:
    parameters = parameter_names(method)
    if not parameters:
        raise CannotEdit(f"{method.name} has no `self`")
    return file.add_at_top(method, _cleanup_lines(f"{parameters[0]}.{cleanup_method}", recipes))


def _add_set_up(file: PolluterFile, owner: ast.ClassDef, set_up: _SetUp, recipes: Sequence[Recipe]) -> Splice:
    body = _cleanup_lines(f"{set_up.receiver}.{set_up.cleanup_method}", recipes)
    bases = [dotted(base) for base in owner.bases]
    if bases not in (["TestCase"], ["unittest.TestCase"]):  # whose own does nothing
        body.append(f"super().{set_up.name}()")
    return file.add_function(owner, [*set_up.decorators, f"def {set_up.name}({set_up.receiver}):"], body)


def _cleanup_lines(add_cleanup: str, recipes: Sequence[Recipe]) -> list[str]:
    lines = []
    for recipe in recipes:
        if recipe.cleanups:
            lines += [f"{add_cleanup}({arguments})" for arguments in recipe.cleanups]
        else:
            patcher = f"{recipe.word}_patcher"
            lines += [f"{patcher} = {recipe.context}", f"{patcher}.start()", f"{add_cleanup}({patcher}.stop)"]
    return lines
