"""Which classes of one file derive from which, and so which tests each of them has."""

import ast
from collections import defaultdict
from functools import cached_property

from bot.skips.analysis.syntax import is_test, name_or_callee
from bot.sourcecode.modules import MAX_HOPS, Module, Modules
from bot.sourcecode.python import Function
from bot.sourcecode.scopes import bindings, statements


class FileClasses:
    """The classes that a runner can reach, which are those outside any function."""

    def __init__(self, tree: ast.Module) -> None:
        self.names: dict[ast.ClassDef, str] = {}  # `Outer::Inner`, in the order of the text
        self._foreign_bases: dict[ast.ClassDef, list[str]] = {}
        self._latest: dict[str, ast.ClassDef] = {}
        self._lineages: dict[ast.ClassDef, list[ast.ClassDef]] = {}
        self._module_names = _last_binders(tree.body)
        self._read(tree.body, prefix="")
        self.functions = _tests_among(self._module_names)  # the tests that are in no class

    def _read(self, block: list[ast.stmt], prefix: str) -> None:
        for statement, _ in statements(block):
            if not isinstance(statement, ast.ClassDef):
                continue
            inherited = []
            self._foreign_bases[statement] = []
            for base in statement.bases:
                if isinstance(base, ast.Name) and base.id in self._latest:
                    inherited += self._lineages[self._latest[base.id]]
                elif name_or_callee(base) != "object":
                    self._foreign_bases[statement].append(name_or_callee(base))
            # A class that is reached in several ways comes after all that derive from it, as in Python.
            self._lineages[statement] = [statement, *reversed(dict.fromkeys(reversed(inherited)))]
            self.names[statement] = prefix + statement.name
            self._read(statement.body, f"{prefix}{statement.name}::")
            self._latest[statement.name] = statement

    def lineage(self, owner: ast.ClassDef) -> list[ast.ClassDef]:
        """Gives a class, and then those of the file that it derives from."""
        return self._lineages[owner]

    def family(self, owner: ast.ClassDef) -> list[ast.ClassDef]:
        """Gives a class, and those of the file that derive from it."""
        return self._families[owner]

    @cached_property
    def _families(self) -> dict[ast.ClassDef, list[ast.ClassDef]]:
        families = defaultdict(list)
        for owner, lineage in self._lineages.items():
            for ancestor in lineage:
                families[ancestor].append(owner)
        return families

    def foreign_bases(self, owner: ast.ClassDef) -> list[str]:
        """Names the classes of other files that it derives from."""
        return [name for ancestor in self.lineage(owner) for name in self._foreign_bases[ancestor]]

    def is_collected(self, owner: ast.ClassDef) -> bool:
        """Whether a runner may take it for a class of tests, and not for a mixin."""
        return owner.name.startswith("Test") or bool(self.foreign_bases(owner))

    def is_surely_collected(self, owner: ast.ClassDef, *, is_test_case: bool) -> bool:
        if self._module_names.get(owner.name) is not owner:
            return False  # it is inside another, is defined under a condition, or is deleted or replaced
        members = self._members(owner)
        if "__test__" in members or any(map(_is_abstract, members.values())):
            return False
        if is_test_case:
            return True
        return owner.name.startswith("Test") and members.keys().isdisjoint(("__init__", "__new__"))

    def tests_of(self, owner: ast.ClassDef) -> dict[str, Function]:
        """Gives its own and its inherited tests, by name."""
        return _tests_among(self._members(owner))

    def _members(self, owner: ast.ClassDef) -> dict[str, ast.stmt | None]:
        members = {}
        for ancestor in reversed(self.lineage(owner)):
            members.update(self._own_members[ancestor])
        return members

    @cached_property
    def _own_members(self) -> dict[ast.ClassDef, dict[str, ast.stmt | None]]:
        return {owner: _last_binders(owner.body) for owner in self.names}


def derives_from_test_case(owner: ast.ClassDef, module: Module, modules: Modules, hops: int = MAX_HOPS) -> bool:
    """Whether the bases of a class lead to a `TestCase`, through any of the project's files."""
    for base in owner.bases:
        if "TestCase" in name_or_callee(base):
            return True
        meanings = modules.meanings(module, base) if hops else []
        if len(meanings) != 1:
            continue
        home = meanings[0].home
        definition = meanings[0].binder.statement
        if isinstance(definition, ast.ClassDef) and derives_from_test_case(definition, home, modules, hops - 1):
            return True
    return False


def _last_binders(block: list[ast.stmt]) -> dict[str, ast.stmt | None]:
    """Gives the statement that last binds or deletes each name, or None if that is under a condition."""
    binders = {}
    for statement, path in statements(block):
        for name, _ in bindings(statement):
            binders[name] = None if path else statement
    return binders


def _tests_among(members: dict[str, ast.stmt | None]) -> dict[str, Function]:
    functions = {name: member for name, member in members.items() if isinstance(member, Function)}
    return {name: function for name, function in functions.items() if name.startswith("test") and is_test(function)}


def _is_abstract(member: ast.stmt | None) -> bool:
    return isinstance(member, Function) and "abstractmethod" in map(name_or_callee, member.decorator_list)
