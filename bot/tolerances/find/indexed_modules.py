"""Python files as syntax trees, and what the names in them stand for."""

import ast
import posixpath
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import cached_property
from pathlib import PurePosixPath

from bot.sourcecode.python import Function, dotted, last_name, parameter_names, parse
from bot.sourcecode.text import SourceFile, decode_source
from collectors.errors import UserError

Reader = Callable[[str], bytes]

_SOURCE_ROOTS = ("src", "python", "lib")
_MAX_REEXPORTS = 6


class Module:
    def __init__(self, file: str, source: SourceFile) -> None:
        self.file = file
        self.source = source
        try:
            self.tree = parse(source.text)
        except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
            raise UserError(f"{file} is not Python that this interpreter reads: {error}") from error
        self.parents: dict[ast.AST, ast.AST] = {}
        self.imports: dict[str, str] = {}
        self.starred: list[str] = []
        self.bindings: dict[str, list[ast.Assign | Function | ast.ClassDef]] = defaultdict(list)
        self.checks: list[ast.Call | ast.Compare] = []  # all that could be an assertion
        self.asserts: list[ast.Assert] = []
        self._index()

    def _index(self) -> None:
        nodes: list[ast.AST] = [self.tree]
        for node in nodes:
            if isinstance(node, ast.Name | ast.Constant):
                continue
            for child in ast.iter_child_nodes(node):
                self.parents[child] = node
                nodes.append(child)
            if isinstance(node, ast.Call | ast.Compare):
                self.checks.append(node)
            elif isinstance(node, ast.Assert):
                self.asserts.append(node)
            elif isinstance(node, ast.Assign) and isinstance(node.targets[0], ast.Name):
                self.bindings[node.targets[0].id].append(node)
            elif isinstance(node, Function | ast.ClassDef):
                self.bindings[node.name].append(node)
            elif isinstance(node, ast.Import | ast.ImportFrom):
                self._note_import(node)

    def _note_import(self, node: ast.Import | ast.ImportFrom) -> None:
        for alias in node.names:
            if isinstance(node, ast.Import):
                top = alias.name.partition(".")[0]
                self.imports.setdefault(alias.asname or top, alias.name if alias.asname else top)
                continue
            package = PurePosixPath(self.file).parts[: -node.level] if node.level else ()
            origin = ".".join(filter(None, [*package, node.module]))
            if alias.name == "*":
                self.starred.append(origin)
            else:
                self.imports.setdefault(alias.asname or alias.name, f"{origin}.{alias.name}".lstrip("."))

    @cached_property
    def functions(self) -> list[Function]:
        return [node for nodes in self.bindings.values() for node in nodes if isinstance(node, Function)]

    def ancestors(self, node: ast.AST) -> Iterator[ast.AST]:
        while node in self.parents:
            node = self.parents[node]
            yield node

    def function_around(self, node: ast.AST) -> Function | None:
        return next((outer for outer in self.ancestors(node) if isinstance(outer, Function)), None)

    def statement_around(self, node: ast.AST) -> ast.stmt:
        return next(outer for outer in (node, *self.ancestors(node)) if isinstance(outer, ast.stmt))

    def binding(self, name: str, seen_from: ast.AST) -> ast.Assign | Function | ast.ClassDef | None:
        """The assignment or definition that a name stands for at a node."""
        if not (candidates := self.bindings.get(name)):
            return None
        for scope in self.ancestors(seen_from):
            if isinstance(scope, Function | ast.Module):
                if found := [node for node in candidates if self._scope_of(node) is scope]:
                    return found[-1]
                if isinstance(scope, Function) and name in parameter_names(scope):
                    return None
        return None

    def _scope_of(self, node: ast.AST) -> ast.AST:
        return next(outer for outer in self.ancestors(node) if isinstance(outer, Function | ast.ClassDef | ast.Module))

    def full_names(self, node: ast.expr) -> list[str]:
        """What a dotted name may be, through the file's imports. A star import gives several guesses."""
        if not (name := dotted(node)):
            return []
        first, dot, rest = name.partition(".")
        if first in self.imports:
            return [self.imports[first] + dot + rest]
        return [f"{origin}.{name}" for origin in self.starred]

    def imports_from(self, package: str) -> bool:
        return any(f"{name}.".startswith(f"{package}.") for name in (*self.imports.values(), *self.starred))


class Modules:
    """A project's files, each read once."""

    def __init__(self, read: Reader) -> None:
        self._read = read
        self._loaded: dict[str, Module] = {}
        self._absent: set[str] = set()

    def source(self, file: str) -> SourceFile:
        return decode_source(self._read(file), file)

    def load(self, file: str) -> Module:
        if file not in self._loaded:
            self._loaded[file] = Module(file, self.source(file))
        return self._loaded[file]

    def definition(self, name: str, seen_from: str, depth: int = 0) -> tuple[Module, ast.stmt] | None:
        """Where the project binds a dotted name, through any re-exports."""
        package, _, last = name.rpartition(".")
        if depth > _MAX_REEXPORTS or not package or not (module := self.find(package, seen_from)):
            return None
        if module.tree.body and (node := module.binding(last, module.tree.body[0])):
            return module, node
        guesses = module.full_names(ast.Name(last))
        return next(filter(None, (self.definition(guess, module.file, depth + 1) for guess in guesses)), None)

    def find(self, name: str, seen_from: str) -> Module | None:
        for root in (*map(str, PurePosixPath(seen_from).parents), *_SOURCE_ROOTS):
            stem = posixpath.normpath(posixpath.join(root, *name.split(".")))
            for file in (f"{stem}.py", f"{stem}/__init__.py"):
                if file not in self._absent:
                    try:
                        return self.load(file)
                    except (OSError, LookupError, UserError):
                        self._absent.add(file)
        return None


def calls_function(module: Module, node: ast.AST, name: str) -> bool:
    if not isinstance(node, ast.Call):
        return False
    return name in (last_name(node.func), *(full.rpartition(".")[2] for full in module.full_names(node.func)))
