"""Taking some methods out of a skipped class, by moving its decorator down to the others."""

import ast
from collections.abc import Sequence
from dataclasses import replace

from bot.skips.analysis.exports import is_passed_on
from bot.skips.analysis.locations import SkipLocation
from bot.skips.analysis.syntax import is_test, last_line, last_name
from bot.skips.edit.python_removal import Step
from bot.skips.model import CannotEdit
from bot.sourcecode.modules import Module, Modules
from bot.sourcecode.python import Function, first_line, names_in
from bot.sourcecode.text import SourceFile, Splice


def by_method(
    site: SkipLocation, owner: ast.ClassDef, decorator: ast.expr, module: Module, modules: Modules
) -> SkipLocation:
    methods = [one for one in owner.body if isinstance(one, Function) and is_test(one)]

    def move_down(going: Sequence[str]) -> list[Step]:
        if obstacle := _hidden_tests(owner, module, modules):
            raise CannotEdit(f"{owner.name} {obstacle}, which would wake too: move its skip down by hand")
        if shadowed := names_in(decorator) & module.scopes.binders(owner).keys():
            raise CannotEdit(f"{min(shadowed)} means something else inside {owner.name}: move its skip down by hand")
        copies = [_copy(module.source, owner, decorator, method) for method in methods if method.name not in going]
        return [*site.steps, *copies]

    return replace(site, parts=tuple(method.name for method in methods), narrow=move_down)


def _hidden_tests(owner: ast.ClassDef, module: Module, modules: Modules) -> str | None:
    classes = [one for one in module.scopes.definitions(module.tree) if isinstance(one, ast.ClassDef)]
    by_name = {one.name: one for one in classes}
    if any(last_name(base) != "object" and not _is_plain_base(base, by_name) for base in owner.bases):
        return "may inherit tests"
    if any(last_name(base) == owner.name for one in classes for base in one.bases):
        return "has subclasses with tests"
    if is_passed_on(module.file, owner.name, modules):
        return "may have subclasses with tests in other files"
    if any(isinstance(one, ast.ClassDef) for one in owner.body):
        return "holds further classes"
    tests = [one for name, found in module.scopes.binders(owner).items() if name.startswith("test") for one in found]
    if any(binder.path or not isinstance(binder.value, Function) for binder in tests):
        return "has tests that are assigned, or defined under a condition"
    return None


def _is_plain_base(base: ast.expr, classes: dict[str, ast.ClassDef]) -> bool:
    local = classes.get(base.id) if isinstance(base, ast.Name) else None
    if local and local.lineno < base.lineno:
        return not any(map(is_test, local.body)) and all(_is_plain_base(one, classes) for one in local.bases)
    return last_name(base).endswith("TestCase")


def _copy(source: SourceFile, owner: ast.ClassDef, decorator: ast.expr, method: Function) -> Splice:
    """The class's decorator, with its trailing comment, as the first of a method's."""
    lines = source.lines[decorator.lineno - 1 : last_line(decorator)]
    indent = source.lines[method.lineno - 1][owner.col_offset : method.col_offset]
    at = source.line_starts[first_line(method) - 1]
    return Splice(at, at, "".join(indent + line if line.strip() else line for line in lines))
