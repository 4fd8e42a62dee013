"""Skips that decorate a function or a class: `@skipIfRocm`, `@pytest.mark.xfail(ROCM)`, `@skip_on_devices("rocm")`.

`analysis/marks` reads what a decorator means. Some methods can be taken out of a skipped class, by moving its decorator
down to the others.
"""

import ast
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from bot.skips.analysis.exports import is_passed_on
from bot.skips.analysis.locations import Scope, SkipLocation
from bot.skips.analysis.marks import SkipMark
from bot.skips.analysis.steps import Step, Undecorate
from bot.skips.analysis.syntax import last_line, lines_of, name_or_callee, tests_defined_in
from bot.skips.idioms.base import PythonIdiom
from bot.skips.model import Idiom
from bot.sourcecode.errors import CannotEdit
from bot.sourcecode.python import Definition, Function, first_line, names_in
from bot.sourcecode.text import Splice


class Decorators(PythonIdiom):
    def triggers(self) -> Iterable[str]:
        for spellings in self.vocabulary.settings.platforms.values():
            yield from spellings.decorators

    def locate(self, decorator: ast.expr, mark: SkipMark, owner: Definition, scope: Scope) -> Iterator[SkipLocation]:
        """Gives the skips of a decorator that has been read as this mark."""
        unplaced = scope.location(Idiom.DECORATOR, lines_of(decorator), f"@{self.source.code(decorator)}")
        for location in unplaced.with_mark(mark, [Undecorate(owner, decorator)], self.vocabulary):
            if isinstance(owner, ast.ClassDef):
                yield self._with_methods_as_parts(location, owner, decorator)
            else:
                yield location

    def _with_methods_as_parts(self, location: SkipLocation, owner: ast.ClassDef, decorator: ast.expr) -> SkipLocation:
        methods = tests_defined_in(owner)

        def move_down(going: Sequence[str]) -> list[Step]:
            self._check_can_move_down(owner, decorator)
            copies = [self._copy_to(method, owner, decorator) for method in methods if method.name not in going]
            return [*location.steps, *copies]

        return replace(location, parts=tuple(method.name for method in methods), steps_for_parts=move_down)

    def _check_can_move_down(self, owner: ast.ClassDef, decorator: ast.expr) -> None:
        if other_tests := self._tests_out_of_reach(owner):
            raise CannotEdit(
                f"{owner.name} {other_tests}. Its skip covers those too, and they would run again if it were moved "
                "to the methods: move its skip down by hand"
            )
        if shadowed := names_in(decorator) & self.module.scopes.binders(owner).keys():
            raise CannotEdit(f"{min(shadowed)} means something else inside {owner.name}: move its skip down by hand")

    def _tests_out_of_reach(self, owner: ast.ClassDef) -> str | None:
        """Says which tests a class may have that no decorator on its own methods would reach."""
        definitions = self.module.scopes.definitions(self.module.tree)
        classes = [definition for definition in definitions if isinstance(definition, ast.ClassDef)]
        classes_by_name = {definition.name: definition for definition in classes}
        for base in owner.bases:
            if name_or_callee(base) != "object" and not _has_no_tests(base, classes_by_name):
                return "may inherit tests"
        if any(name_or_callee(base) == owner.name for definition in classes for base in definition.bases):
            return "has subclasses with tests"
        if is_passed_on(self.module.file, owner.name, self.modules):
            return "may have subclasses with tests in other files"
        if any(isinstance(member, ast.ClassDef) for member in owner.body):
            return "holds further classes"
        for name, binders in self.module.scopes.binders(owner).items():
            if not name.startswith("test"):
                continue
            if any(binder.path or not isinstance(binder.value, Function) for binder in binders):
                return "has tests that are assigned, or defined under a condition"
        return None

    def _copy_to(self, method: Function, owner: ast.ClassDef, decorator: ast.expr) -> Splice:
        """Puts the class's decorator, with its trailing comment, above those of a method."""
        lines = self.source.lines[decorator.lineno - 1 : last_line(decorator)]
        extra_indent = self.source.lines[method.lineno - 1][owner.col_offset : method.col_offset]
        text = "".join(extra_indent + line if line.strip() else line for line in lines)
        offset = self.source.line_starts[first_line(method) - 1]
        return Splice(offset, offset, text)


def _has_no_tests(base: ast.expr, classes: dict[str, ast.ClassDef]) -> bool:
    """Whether a base class is a `TestCase`, or is defined earlier in the file and has no tests to hand down."""
    definition = classes.get(base.id) if isinstance(base, ast.Name) else None
    if definition is None or definition.lineno >= base.lineno:
        return name_or_callee(base).endswith("TestCase")
    if tests_defined_in(definition):
        return False
    return all(_has_no_tests(further_base, classes) for further_base in definition.bases)
