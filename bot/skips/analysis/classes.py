"""Which classes of one file derive from which, and so which tests each of them has."""

import ast
from collections import defaultdict
from functools import cached_property

from bot.skips.analysis.syntax import name_or_callee, tests_defined_in
from bot.sourcecode.python import Function
from bot.sourcecode.scopes import statements


class FileClasses:
    """The classes that a runner can reach, which are those outside any function."""

    def __init__(self, tree: ast.Module) -> None:
        self.names: dict[ast.ClassDef, str] = {}  # `Outer::Inner`, in the order of the text
        self.conditional: set[ast.ClassDef] = set()  # those that may never be defined
        self._foreign_bases: dict[ast.ClassDef, list[str]] = {}
        self._latest: dict[str, ast.ClassDef] = {}
        self._lineages: dict[ast.ClassDef, list[ast.ClassDef]] = {}
        self._read(tree.body, prefix="")

    def _read(self, block: list[ast.stmt], prefix: str) -> None:
        for statement, path in statements(block):
            if not isinstance(statement, ast.ClassDef):
                continue
            if path:
                self.conditional.add(statement)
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
        """Whether a runner takes it for a class of tests, and not for a mixin."""
        return owner.name.startswith("Test") or any("Test" in name for name in self.foreign_bases(owner))

    def tests_of(self, owner: ast.ClassDef) -> dict[str, Function]:
        """Gives its own and its inherited tests, by name."""
        tests = {}
        for ancestor in reversed(self.lineage(owner)):
            tests.update({test.name: test for test in tests_defined_in(ancestor)})
        return tests
