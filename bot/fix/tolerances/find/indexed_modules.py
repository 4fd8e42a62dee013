"""Python files with an index of their calls, imports and definitions, which is what finding an assertion needs."""

import ast
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from pathlib import PurePosixPath
from typing import NamedTuple

from bot.sourcecode.modules import ModuleLocator
from bot.sourcecode.python import Function, Import, dotted, last_name, parameter_names, parse
from bot.sourcecode.scopes import imported
from bot.sourcecode.text import SourceFile, decode_source
from collectors.errors import UserError

Reader = Callable[[str], bytes]  # gives a file's bytes, or raises OSError, LookupError or UserError
Check = ast.Call | ast.Compare  # anything that could be an assertion
Binding = ast.Assign | Function | ast.ClassDef

_MAX_REEXPORTS = 6
_UNREADABLE = (OSError, LookupError, UserError)


class IndexedModule:
    """One parsed file."""

    def __init__(self, file: str, source: SourceFile) -> None:
        self.file = file
        self.source = source
        try:
            self.tree = parse(source.text)
        except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
            raise UserError(f"{file} is not Python that this interpreter reads: {error}") from error
        self.parents: dict[ast.AST, ast.AST] = {}
        self.imports: dict[str, str] = {}  # the full name of each name that is imported, in any scope
        self.starred: list[str] = []  # the modules of `import *`
        self.bindings: dict[str, list[Binding]] = defaultdict(list)
        self.checks: list[Check] = []
        self.asserts: list[ast.Assert] = []
        self._index()

    @cached_property
    def functions(self) -> list[Function]:
        return [node for nodes in self.bindings.values() for node in nodes if isinstance(node, Function)]

    @cached_property
    def classes(self) -> list[ast.ClassDef]:
        return [node for nodes in self.bindings.values() for node in nodes if isinstance(node, ast.ClassDef)]

    def ancestors(self, node: ast.AST) -> Iterator[ast.AST]:
        """The nodes around one, innermost first."""
        while node in self.parents:
            node = self.parents[node]
            yield node

    def functions_around(self, node: ast.AST) -> list[Function]:
        """The functions around a node, innermost first."""
        return [outer for outer in self.ancestors(node) if isinstance(outer, Function)]

    def function_around(self, node: ast.AST) -> Function | None:
        return next(iter(self.functions_around(node)), None)

    def statement_around(self, node: ast.AST) -> ast.stmt:
        return next(outer for outer in (node, *self.ancestors(node)) if isinstance(outer, ast.stmt))

    def owner_name(self, function: Function) -> str:
        """The name of the class or function that a function is directly in, or else an empty text."""
        return getattr(self.parents[function], "name", "")

    def binding(self, name: str, seen_from: ast.AST) -> Binding | None:
        """The assignment or definition that a name stands for at a node."""
        candidates = self.bindings.get(name)
        if not candidates:
            return None
        for scope in self.ancestors(seen_from):
            if not isinstance(scope, Function | ast.Module):
                continue
            if in_scope := [node for node in candidates if self._scope_of(node) is scope]:
                return in_scope[-1]
            if isinstance(scope, Function) and name in parameter_names(scope):
                return None
        return None

    def value_of(self, node: ast.expr) -> ast.expr:
        """What a variable was assigned, or else the expression itself."""
        binding = self.binding(node.id, node) if isinstance(node, ast.Name) else None
        return binding.value if isinstance(binding, ast.Assign) else node

    def full_names(self, node: ast.expr) -> list[str]:
        """What a dotted name may be, through the file's imports. A star import gives several guesses."""
        name = dotted(node)
        if not name:
            return []
        first, dot, rest = name.partition(".")
        if first in self.imports:
            return [self.imports[first] + dot + rest]
        return [f"{origin}.{name}" for origin in self.starred]

    def imports_from(self, package: str) -> bool:
        return any(f"{name}.".startswith(f"{package}.") for name in (*self.imports.values(), *self.starred))

    def is_call_of(self, node: ast.AST, function: str) -> bool:
        """Whether a node calls a function of this name, even if that was imported under another."""
        if not isinstance(node, ast.Call):
            return False
        imported_names = [name.rpartition(".")[2] for name in self.full_names(node.func)]
        return function == last_name(node.func) or function in imported_names

    def _index(self) -> None:
        # One flat loop, which passes over the commonest leaves: `audit` runs this on every file of a tree.
        nodes: list[ast.AST] = [self.tree]
        for node in nodes:
            if isinstance(node, ast.Name | ast.Constant):
                continue
            for child in ast.iter_child_nodes(node):
                self.parents[child] = node
                nodes.append(child)
            if isinstance(node, Check):
                self.checks.append(node)
            elif isinstance(node, ast.Assert):
                self.asserts.append(node)
            elif isinstance(node, ast.Assign) and isinstance(node.targets[0], ast.Name):
                self.bindings[node.targets[0].id].append(node)
            elif isinstance(node, Function | ast.ClassDef):
                self.bindings[node.name].append(node)
            elif isinstance(node, Import):
                self._note_import(node)

    def _note_import(self, node: Import) -> None:
        for alias in node.names:
            name, origin = imported(node, alias)
            module = self._absolute(origin.module)
            if origin.name == "*":
                self.starred.append(module)
            elif origin.name:
                self.imports.setdefault(name, f"{module}.{origin.name}".lstrip("."))
            else:
                self.imports.setdefault(name, module)

    def _absolute(self, module: str) -> str:
        """A module's name with the file's own folders in place of any leading dots."""
        rest = module.lstrip(".")
        level = len(module) - len(rest)
        if not level:
            return module
        package = PurePosixPath(self.file).parts[:-level]
        return ".".join([*package, rest] if rest else package)

    def _scope_of(self, node: ast.AST) -> ast.AST:
        return next(outer for outer in self.ancestors(node) if isinstance(outer, Function | ast.ClassDef | ast.Module))


class Defined(NamedTuple):
    """A definition or an assignment, and the file that it is in."""

    module: IndexedModule
    binding: Binding


class IndexedModules:
    """A project's files, each parsed once.

    With a list of `files`, a module is found wherever it lies. Making a patch gives none: the bot has no such list when
    it derives the patch from the changes, and it must arrive at the very patch that was verified.
    """

    def __init__(self, read: Reader, files: Iterable[str] = ()) -> None:
        self._read = read
        self._locator = ModuleLocator(files, exists=self._exists)
        self._loaded: dict[str, IndexedModule] = {}
        self._unreadable: set[str] = set()
        self._existence: dict[str, bool] = {}

    def read(self, file: str) -> IndexedModule:
        """Parses a file without keeping it."""
        return IndexedModule(file, decode_source(self._read(file), file))

    def load(self, file: str) -> IndexedModule:
        if file not in self._loaded:
            self._loaded[file] = self.read(file)
        return self._loaded[file]

    def find(self, name: str, seen_from: str) -> IndexedModule | None:
        """The module that a file imports under a dotted name, if it is the project's and can be read."""
        file = self._locator.locate(seen_from, name) if name else None
        if not file or file in self._unreadable:
            return None
        try:
            return self.load(file)
        except _UNREADABLE:
            self._unreadable.add(file)
            return None

    def definition(self, name: str, seen_from: str, depth: int = 0) -> Defined | None:
        """Where the project binds a dotted name, through any re-exports."""
        if depth > _MAX_REEXPORTS:
            return None
        package, _, last = name.rpartition(".")
        module = self.find(package, seen_from)
        if not module or not module.tree.body:
            return None
        if binding := module.binding(last, module.tree.body[0]):
            return Defined(module, binding)
        for origin in module.full_names(ast.Name(last)):
            if found := self.definition(origin, module.file, depth + 1):
                return found
        return None

    def _exists(self, file: str) -> bool:
        if file not in self._existence:
            try:
                self._read(file)
            except _UNREADABLE:
                self._existence[file] = False
            else:
                self._existence[file] = True
        return self._existence[file]
