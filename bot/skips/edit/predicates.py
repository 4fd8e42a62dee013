"""Finds the expression with which a project recognises a platform, for a new skip to use."""

import ast
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice, takewhile
from posixpath import dirname

from bot.skips.analysis.condition_edits import ConditionEdit
from bot.skips.analysis.import_effects import ImportEffects
from bot.skips.analysis.syntax import expression_in
from bot.skips.project import SkipProject
from bot.sourcecode.modules import UNREADABLE, Module
from bot.sourcecode.python import Definition
from bot.sourcecode.scopes import Imported

MAX_NEIGHBOURS = 40  # files that are parsed in search of the predicate


@dataclass(frozen=True)
class SkipCode:
    """A piece of a new skip, with the import statements that it needs."""

    text: str
    imports: tuple[str, ...] = ()
    comment: str = ""  # for a reason that the code has no place for


class PredicateSearch:
    """Searches on behalf of one module: first that module itself, and then the test files near it."""

    def __init__(self, project: SkipProject, module: Module, platform: str) -> None:
        self.project = project
        self.module = module
        self.platform = platform

    def find(self) -> SkipCode | None:
        if own := self._first_in(self.module):
            text, _ = own
            return SkipCode(text)
        for neighbour in self._neighbours():
            found = self._first_in(neighbour)
            if found is None:
                continue
            text, name = found
            origin = neighbour.names[name]
            if isinstance(origin, Imported) and self._can_import_too(name, origin, neighbour):
                return SkipCode(text, (_import_statement(name, origin),))
        return None

    def _neighbours(self) -> Iterator[Module]:
        for file in islice(self._test_files_naming_platform(), MAX_NEIGHBOURS):
            try:
                yield self.project.modules.read(file)
            except UNREADABLE:
                continue

    def _test_files_naming_platform(self) -> Iterator[str]:
        """Gives those of the module's own folder first. Helpers of tests count, so any path with "test" does."""
        platform_by_word = self.project.vocabulary.platform_by_word
        words = [word.encode() for word, platform in platform_by_word.items() if platform == self.platform]
        folder = dirname(self.module.file)
        for file in sorted(self.project.modules.files, key=lambda file: dirname(file) != folder):
            if "test" not in file.lower() or file == self.module.file:
                continue
            data = self.project.modules.bytes_of(file).lower()
            if any(word in data for word in words):
                yield file

    def _first_in(self, module: Module) -> tuple[str, str] | None:
        """Finds a predicate that a module tests or has a name for. It gives its code, and the one name in that."""
        for node in _candidates(module):
            names = [inner.id for inner in ast.walk(node) if isinstance(inner, ast.Name)]
            if len(names) != 1 or not isinstance(module.names.get(names[0]), Imported | ast.expr):
                continue
            # It is read by its words alone, since an alias may mean less than it says.
            platforms = self.project.conditions.platforms_in(node, True, Module.empty())
            if platforms != {self.platform: ConditionEdit()}:
                continue
            (name,) = names
            text = module.source.code(node) if hasattr(node, "lineno") else name
            if "\n" not in text and is_bound_early(module, name) and self._holds_at_top_level(text, module):
                return text, name
        return None

    def _holds_at_top_level(self, text: str, module: Module) -> bool:
        """Whether a predicate means just the platform outside any function too, and changes nothing."""
        expression = expression_in(text)
        platforms = self.project.conditions.platforms_in(expression, True, module)
        if platforms.get(self.platform) != ConditionEdit():
            return False
        return self.project.side_effects.can_drop(expression, module)

    def _can_import_too(self, name: str, origin: Imported, neighbour: Module) -> bool:
        """Whether a neighbour's import would work in our module too, and change nothing else there."""
        if self.module.names.get(name, origin) != origin:
            return False
        is_beside = dirname(neighbour.file) == dirname(self.module.file)
        if not is_beside and self._depends_on_folder(origin, neighbour):
            return False
        effects = ImportEffects(self.project.side_effects)
        if not effects.is_in_project(self.module, origin):
            # An installed module that the tests ask for the platform is taken to be safe.
            return True
        return effects.is_harmless(self.module, origin, effects.loaded_by(self.module))

    def _depends_on_folder(self, origin: Imported, importer: Module) -> bool:
        """Whether an import is relative, or names a module that is found only because it lies in a folder of tests."""
        if origin.module.startswith("."):
            return True
        if "." in origin.module:
            return False
        home = self.project.modules.locate(importer.file, origin.module)
        return home is not None and "/" in home


def is_bound_early(module: Module, name: str) -> bool:
    """Whether a module's name gets its only value before any decorator is evaluated, and under no condition."""
    early = takewhile(lambda statement: not isinstance(statement, Definition), module.tree.body)
    binders = module.scopes.binders(module.tree)[name]
    return binders[0].statement in early and all(binder.value == binders[0].value for binder in binders)


def _candidates(module: Module) -> Iterator[ast.expr]:
    """Gives the conditions with no `and`, `or` or `not` that a module tests, and then its names in capitals."""
    for node in ast.walk(module.tree):
        for condition in _tested_by(node):
            if not isinstance(condition, ast.BoolOp | ast.UnaryOp):
                yield condition
    for name in module.names:
        if name.isupper() and "VERSION" not in name:
            yield ast.Name(name)


def _tested_by(node: ast.AST) -> list[ast.expr]:
    if isinstance(node, ast.If | ast.IfExp):
        return [node.test]
    if isinstance(node, ast.BoolOp):
        return node.values
    if isinstance(node, ast.UnaryOp):
        return [node.operand]
    if isinstance(node, ast.Call) and node.args and ast.unparse(node.func).lower().endswith(("skipif", "xfail")):
        return node.args[:1]
    return []


def _import_statement(name: str, origin: Imported) -> str:
    statement = f"from {origin.module} import {origin.name}" if origin.name else f"import {origin.module}"
    if name != (origin.name or origin.module):
        statement += f" as {name}"
    return statement
