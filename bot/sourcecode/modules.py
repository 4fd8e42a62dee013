"""Following a name to its definition, through the imports of a project's modules."""

import ast
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from bot.sourcecode.python import Function, dotted, parse
from bot.sourcecode.scopes import Binder, Imported, Scopes, Value
from bot.sourcecode.text import SourceFile, read_source
from collectors.errors import UserError

MAX_HOPS = 12  # aliases of aliases; also what ends a cycle
_DOTTED_STRING = re.compile(rb"""["'](?:\w+\.)*(\w+\.\w+)["']""")
_IMPORT = re.compile(rb"^[ \t]*(?:from [\w. ]+ )?import (?:\([^)]*|(?:\\\r?\n|.)*)", re.MULTILINE)
UNREADABLE = (OSError, UserError, SyntaxError, ValueError, RecursionError, MemoryError)


class Module:
    def __init__(self, file: str, source: SourceFile) -> None:
        self.file = file
        self.source = source
        self.tree = parse(source.text)
        self.scopes = Scopes(self.tree, source.text)

    @classmethod
    def empty(cls) -> "Module":
        return cls("", SourceFile(""))

    @cached_property
    def names(self) -> dict[str, Value | None]:
        """What each of the module's own names is once it has been imported. None: it has no single meaning."""
        return {name: sole_value(self.scopes.at_the_end(name)) for name in self.scopes.binders(self.tree)}

    @cached_property
    def stars(self) -> list[str]:
        """The modules that it takes every name from."""
        binders = self.scopes.binders(self.tree).get("*", [])
        return [binder.value.module for binder in binders if isinstance(binder.value, Imported)]

    def is_import_of(self, name: str, module: str) -> bool:
        return self.names.get(name) == Imported(module, None)

    def is_global(self, node: ast.expr) -> bool:
        """Whether a name, or the first of `a.b.c`, is the module's where it is read."""
        name = (dotted(node) or "").partition(".")[0]
        return bool(name) and self.scopes.owner(name, self.scopes.around(node)) is self.tree

    def import_of(self, node: ast.expr) -> Imported | None:
        """The import that a name stands for where it is read."""
        value = sole_value(self.scopes.reaching(node)) if isinstance(node, ast.Name) else None
        return value if isinstance(value, Imported) else None

    def real_name(self, node: ast.expr) -> str:
        """The last name of `a.b.c`, or what it was called before `import ... as`."""
        if isinstance(node, ast.Name):
            origin = self.import_of(node)
            return origin.name if origin and origin.name else node.id
        return node.attr if isinstance(node, ast.Attribute) else ""


def sole_value(binders: Sequence[Binder]) -> Value | None:
    """An import counts as a name's only value even if a fallback follows it, under `except` or `else`."""
    if not binders:
        return None
    first = binders[0].value
    has_fallbacks = isinstance(first, Imported) and not any(binder.always_runs for binder in binders[1:])
    return first if len(binders) == 1 or has_fallbacks else None


@dataclass(frozen=True)
class Meaning:
    """One of the things that a name can stand for. Its value is an import only if that leads out of the project."""

    home: Module
    binder: Binder


Found = tuple[Module, ast.expr | Function]
_Seen = frozenset[tuple[str, str]]  # files and names, to end a cycle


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

    def is_named_in_a_string(self, module: str, name: str) -> bool:
        """Whether some file has a string that ends in `module.name`, as `mock.patch` takes."""
        return f"{module}.{name}".encode() in self._dotted_strings

    @cached_property
    def _dotted_strings(self) -> set[bytes]:
        return {found for file in self.files for found in _DOTTED_STRING.findall(self.bytes_of(file))}

    @cached_property
    def _importers(self) -> dict[str, list[str]]:
        index = defaultdict(list)
        for file in self.files:
            for word in set(re.findall(rb"\w+", b" ".join(_IMPORT.findall(self.bytes_of(file))))):
                index[word.decode()].append(file)
        return index

    def definition(self, module: Module, node: ast.expr) -> Found | None:
        """What a name, or a name in another module, was defined as, if that is just one thing."""
        meanings = self.meanings(module, node)
        if len(meanings) != 1 or not isinstance(value := meanings[0].binder.value, ast.expr | Function):
            return None
        return meanings[0].home, value

    def meanings(self, module: Module, node: ast.expr) -> list[Meaning]:
        """Everything that a name, or a name in another module, can stand for where it is read."""
        attributes: list[str] = []
        while isinstance(node, ast.Attribute):
            attributes.insert(0, node.attr)
            node = node.value
        if not isinstance(node, ast.Name):
            return []
        if node.id in ("self", "cls") and len(attributes) == 1:
            classes = [scope for scope in module.scopes.around(node) if isinstance(scope, ast.ClassDef)]
            binders = module.scopes.attribute_binders(classes[-1], attributes[0]) if classes else []
            return [Meaning(module, binder) for binder in binders]
        return self._follow(module, [node.id, *attributes], module.scopes.reaching(node), frozenset())

    def from_stars(self, module: Module, name: str) -> list[Meaning]:
        """What the project's own modules give a name through `import *`."""
        return self._follow(module, [name], [], frozenset())

    def imported_by(self, module: Module, origin: Imported) -> list[Meaning]:
        """What a name that a module might import from the project's own modules would stand for."""
        return self._enter(module, origin.module, [origin.name], frozenset()) if origin.name else []

    def _follow(self, module: Module, names: list[str], binders: list[Binder], seen: _Seen) -> list[Meaning]:
        if not binders:
            found = (self._enter(module, star, names, seen) for star in reversed(module.stars))
            return next(filter(None, found), [])
        meanings = []
        for binder in binders:
            inside = []
            if isinstance(origin := binder.value, Imported):
                inside = self._enter(module, origin.module, [*filter(None, [origin.name]), *names[1:]], seen)
            meanings += inside or ([Meaning(module, binder)] if len(names) == 1 else [])
        return list(dict.fromkeys(meanings))

    def _enter(self, importer: Module, origin: str, names: list[str], seen: _Seen) -> list[Meaning]:
        for depth in reversed(range(len(names))):  # the leading names may be submodules
            file = self.locate(importer.file, submodule(origin, *names[:depth]))
            if file and (module := self.load(file)):
                if len(seen) >= MAX_HOPS or (file, names[depth]) in seen:
                    return []
                binders = module.scopes.at_the_end(names[depth])
                return self._follow(module, names[depth:], binders, seen | {(file, names[depth])})
        return []

    def load(self, file: str) -> Module | None:
        """As `read`, but the module is kept, and None stands for one that cannot be read."""
        if file not in self._loaded:
            try:
                self._loaded[file] = self.read(file)
            except UNREADABLE:
                self._loaded[file] = None
        return self._loaded[file]

    def locate(self, importer: str, module: str) -> str | None:
        """The file of a module. Nobody has told us `sys.path`, so the nearest that fits wins."""
        folder = importer.rpartition("/")[0]
        if (folder, module) not in self._located:
            self._located[folder, module] = self._locate(folder.split("/") if folder else [], module)
        return self._located[folder, module]

    def _locate(self, folder: list[str], module: str) -> str | None:
        parts = [part for part in module.split(".") if part]
        if level := len(module) - len(module.lstrip(".")):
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


def submodule(origin: str, *names: str) -> str:
    return origin + ("" if origin.endswith(".") or not names else ".") + ".".join(names)


def _shared(one: list[str], other: list[str]) -> int:
    return next(
        (at for at, pair in enumerate(zip(one, other, strict=False)) if pair[0] != pair[1]), min(len(one), len(other))
    )
