"""Following a name to its definition, through the imports of a project's modules."""

import ast
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from bot.edits import Source, read_source
from bot.skips.syntax import Definition, blocks
from bot.syntax import Function, parse
from collectors.errors import UserError

MAX_HOPS = 12  # aliases of aliases; also what ends a cycle
_IMPORT = re.compile(rb"^[ \t]*(?:from [\w. ]+ )?import (?:\([^)]*|(?:\\\r?\n|.)*)", re.MULTILINE)
UNREADABLE = (OSError, UserError, SyntaxError, ValueError, RecursionError, MemoryError)


@dataclass(frozen=True)
class Imported:
    module: str  # with leading dots, if relative
    name: str | None  # None: the module itself


Binding = ast.expr | Function | Imported


class Module:
    def __init__(self, file: str, source: Source) -> None:
        self.file = file
        self.source = source
        self.tree = parse(source.text)
        self.stars: list[str] = []
        self.names: dict[str, Binding | None] = {}  # None: it has no single meaning
        for statement in top_level(self.tree.body):
            for name, binding in self.bindings(statement):
                known = self.names.get(name, binding)
                if isinstance(known, Imported) or known is binding:
                    self.names.setdefault(name, binding)  # the second is a fallback, under `except` or `else`
                else:
                    self.names[name] = None

    @classmethod
    def empty(cls) -> "Module":
        return cls("", Source(""))

    def bindings(self, statement: ast.stmt) -> Iterator[tuple[str, Binding | None]]:
        if isinstance(statement, ast.Import):
            for alias in statement.names:
                top = alias.name.partition(".")[0]
                yield alias.asname or top, Imported(alias.name if alias.asname else top, None)
        elif isinstance(statement, ast.ImportFrom):
            origin = "." * statement.level + (statement.module or "")
            for alias in statement.names:
                if alias.name == "*":
                    self.stars.append(origin)
                yield alias.asname or alias.name, Imported(origin, alias.name)
        elif isinstance(statement, Function):
            yield statement.name, statement
        elif isinstance(statement, ast.Assign | ast.AnnAssign | ast.AugAssign) and statement.value:
            for target in statement.targets if isinstance(statement, ast.Assign) else [statement.target]:
                if isinstance(target, ast.Name):
                    yield target.id, None if isinstance(statement, ast.AugAssign) else statement.value

    def is_import_of(self, name: str, module: str) -> bool:
        return self.names.get(name) == Imported(module, None)

    def real_name(self, node: ast.expr) -> str:
        """The last name of `a.b.c`, or what it was called before `import ... as`."""
        if isinstance(node, ast.Name):
            binding = self.names.get(node.id)
            return binding.name if isinstance(binding, Imported) and binding.name else node.id
        return node.attr if isinstance(node, ast.Attribute) else ""


def top_level(block: list[ast.stmt]) -> Iterator[ast.stmt]:
    """A module's own statements, those under `if` and `try` too."""
    for statement in block:
        yield statement
        if not isinstance(statement, Definition):
            for inner in blocks(statement):
                yield from top_level(inner)


Found = tuple[Module, ast.expr | Function]


class Modules:
    """A project's Python files. Only those that a name leads to are kept in memory."""

    def __init__(self, root: Path, files: Iterable[str]) -> None:
        self.root = root
        self.files = [file for file in files if file.endswith(".py")]
        self._loaded: dict[str, Module | None] = {}
        self._located: dict[tuple[str, str], str | None] = {}

    def read(self, file: str) -> Module:
        """Raises one of UNREADABLE."""
        return self._loaded.get(file) or Module(file, read_source(self.root / file))

    def bytes_of(self, file: str) -> bytes:
        try:
            return (self.root / file).read_bytes()
        except OSError:
            return b""

    def mentioning(self, word: str) -> list[str]:
        """The files that have a word in their imports."""
        return self._importers.get(word, [])

    @cached_property
    def _importers(self) -> dict[str, list[str]]:
        index = defaultdict(list)
        for file in self.files:
            for word in set(re.findall(rb"\w+", b" ".join(_IMPORT.findall(self.bytes_of(file))))):
                index[word.decode()].append(file)
        return index

    def definition(self, module: Module, node: ast.expr) -> Found | None:
        """What a name, or a name in another module, was defined as."""
        names: list[str] = []
        while isinstance(node, ast.Attribute):
            names.insert(0, node.attr)
            node = node.value
        return self._follow(module, [node.id, *names], MAX_HOPS, set()) if isinstance(node, ast.Name) else None

    def _follow(self, module: Module, names: list[str], hops: int, seen: set[tuple[str, str]]) -> Found | None:
        if not hops or (module.file, names[0]) in seen:
            return None
        seen.add((module.file, names[0]))
        if names[0] not in module.names:
            found = (self._enter(module, star, names, hops, seen) for star in module.stars)
            return next(filter(None, found), None)
        binding = module.names[names[0]]
        if isinstance(binding, Imported):
            return self._enter(module, binding.module, [*filter(None, [binding.name]), *names[1:]], hops, seen)
        return (module, binding) if binding and len(names) == 1 else None

    def _enter(
        self, importer: Module, origin: str, names: list[str], hops: int, seen: set[tuple[str, str]]
    ) -> Found | None:
        for depth in reversed(range(len(names))):  # the leading names may be submodules
            dotted = origin + ("" if origin.endswith(".") or not depth else ".") + ".".join(names[:depth])
            file = self.locate(importer.file, dotted)
            if file and (module := self._load(file)):
                return self._follow(module, names[depth:], hops - 1, seen)
        return None

    def _load(self, file: str) -> Module | None:
        if file not in self._loaded:
            try:
                self._loaded[file] = self.read(file)
            except UNREADABLE:
                self._loaded[file] = None
        return self._loaded[file]

    def locate(self, importer: str, dotted: str) -> str | None:
        """The file of a module. Nobody has told us `sys.path`, so the nearest that fits wins."""
        folder = importer.rpartition("/")[0]
        if (folder, dotted) not in self._located:
            self._located[folder, dotted] = self._locate(folder.split("/") if folder else [], dotted)
        return self._located[folder, dotted]

    def _locate(self, folder: list[str], dotted: str) -> str | None:
        parts = [part for part in dotted.split(".") if part]
        if level := len(dotted) - len(dotted.lstrip(".")):
            parts = folder[: max(0, len(folder) - level + 1)] + parts
            return next((file for path, file in self._by_name[parts[-1] if parts else ""] if path == parts), None)
        # The root may lie inside the package, so the file's path can be the shorter of the two.
        fitting = [
            (path, file)
            for path, file in self._by_name[parts[-1]]
            if (path[-len(parts) :] == parts and not self._is_package(path[: -len(parts)], folder))
            or parts[-len(path) - 1 :] == [self.root.name, *path]
        ]
        nearest = max(fitting, key=lambda one: (_shared(one[0], folder), -len(one[0])), default=None)
        return nearest[1] if nearest else None

    def _is_package(self, folder: list[str], importer: list[str]) -> bool:
        """`import testing` does not find `project/testing.py`, unless it is a script beside that."""
        return bool(folder) and folder != importer and any(path == folder for path, _ in self._by_name[folder[-1]])

    @cached_property
    def _by_name(self) -> dict[str, list[tuple[list[str], str]]]:
        index = defaultdict(list)
        for file in self.files:
            path = file.removesuffix(".py").split("/")
            path = path[:-1] if path[-1] == "__init__" else path
            index[path[-1] if path else ""].append((path, file))
        return index


def _shared(one: list[str], other: list[str]) -> int:
    return next(
        (at for at, pair in enumerate(zip(one, other, strict=False)) if pair[0] != pair[1]), min(len(one), len(other))
    )
