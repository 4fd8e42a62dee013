"""Finding the file of an imported module, and following a name to its definition through a project's imports."""

import ast
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from bot.sourcecode.python import Function, dotted, last_name, parse
from bot.sourcecode.scopes import Binder, Imported, Scopes, Value
from bot.sourcecode.text import SourceFile, read_source
from collectors.errors import UserError

MAX_HOPS = 12  # aliases of aliases; also what ends a cycle
_DOTTED_STRING = re.compile(rb"""["'](?:\w+\.)*(\w+\.\w+)["']""")
_IMPORT = re.compile(rb"^[ \t]*(?:from [\w. ]+ )?import (?:\([^)]*|(?:\\\r?\n|.)*)", re.MULTILINE)
UNREADABLE = (OSError, UserError, SyntaxError, ValueError, RecursionError, MemoryError)
_USUAL_SOURCE_FOLDERS = ("src", "python", "lib")


class Module:
    """One parsed Python file, with its scopes."""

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
        if not name:
            return False
        return self.scopes.owner(name, self.scopes.around(node)) is self.tree

    def import_of(self, node: ast.expr) -> Imported | None:
        """The import that a name stands for where it is read."""
        if not isinstance(node, ast.Name):
            return None
        value = sole_value(self.scopes.reaching(node))
        return value if isinstance(value, Imported) else None

    def real_name(self, node: ast.expr) -> str:
        """The last name of `a.b.c`, or what it was called before `import ... as`."""
        origin = self.import_of(node)
        if origin and origin.name:
            return origin.name
        return last_name(node)


def sole_value(binders: Sequence[Binder]) -> Value | None:
    """The one value that these binders give a name, if there is just one."""
    if not binders:
        return None
    first, *later = binders
    if not later:
        return first.value
    # An import counts as the only value even if a fallback follows it, under `except` or `else`.
    if isinstance(first.value, Imported) and not any(binder.always_runs for binder in later):
        return first.value
    return None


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
        self._locator = ModuleLocator(self.files, root_name=root.name)

    def read(self, file: str) -> Module:
        """Parses a file without keeping it, or raises one of UNREADABLE."""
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
            imports = b" ".join(_IMPORT.findall(self.bytes_of(file)))
            for word in set(re.findall(rb"\w+", imports)):
                index[word.decode()].append(file)
        return index

    def definition(self, module: Module, node: ast.expr) -> Found | None:
        """What a name, or a name in another module, was defined as, if that is just one thing."""
        meanings = self.meanings(module, node)
        if len(meanings) != 1:
            return None
        value = meanings[0].binder.value
        if not isinstance(value, ast.expr | Function):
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
        if not origin.name:
            return []
        return self._enter(module, origin.module, [origin.name], frozenset())

    def load(self, file: str) -> Module | None:
        """Parses a file and keeps it. None stands for one that cannot be read."""
        if file not in self._loaded:
            try:
                self._loaded[file] = self.read(file)
            except UNREADABLE:
                self._loaded[file] = None
        return self._loaded[file]

    def locate(self, importer: str, module: str) -> str | None:
        """The file of a module that another file imports."""
        return self._locator.locate(importer, module)

    def _follow(self, module: Module, names: list[str], binders: list[Binder], seen: _Seen) -> list[Meaning]:
        """The meanings of the dotted name `names`, whose first part has these binders in this module."""
        if not binders:
            for star in reversed(module.stars):  # a later star import overrides an earlier one
                if found := self._enter(module, star, names, seen):
                    return found
            return []

        attributes = names[1:]
        meanings = []
        for binder in binders:
            origin = binder.value
            in_the_project = []
            if isinstance(origin, Imported):
                names_there = [origin.name, *attributes] if origin.name else attributes
                in_the_project = self._enter(module, origin.module, names_there, seen)
            if in_the_project:
                meanings += in_the_project
            elif not attributes:
                meanings.append(Meaning(module, binder))
        return list(dict.fromkeys(meanings))

    def _enter(self, importer: Module, origin: str, names: list[str], seen: _Seen) -> list[Meaning]:
        """The meanings of the dotted name `names` inside the module `origin`."""
        for depth in reversed(range(len(names))):  # the leading names may be submodules
            file = self.locate(importer.file, submodule(origin, *names[:depth]))
            if not file:
                continue
            module = self.load(file)
            if not module:
                continue
            name = names[depth]
            if len(seen) >= MAX_HOPS or (file, name) in seen:
                return []
            return self._follow(module, names[depth:], module.scopes.at_the_end(name), seen | {(file, name)})
        return []


class _Candidate(NamedTuple):
    """A file that may be the module that is looked for."""

    path: list[str]  # its folders and its module's name; for `__init__.py`, the folders alone
    file: str


class ModuleLocator:
    """Finds the file of an imported module. Nobody has told us `sys.path`, so the nearest file that fits wins.

    It chooses among the listed `files`. The bot reads a repository one file at a time and has no list. So with
    `exists`, it also asks for the module in the folders above the importer, and in the usual source folders.
    """

    def __init__(
        self, files: Iterable[str] = (), *, root_name: str = "", exists: Callable[[str], bool] | None = None
    ) -> None:
        self._files = files  # not read until a module is looked for
        self._root_name = root_name
        self._exists = exists
        self._located: dict[tuple[str, str], str | None] = {}

    def locate(self, importer: str, module: str) -> str | None:
        """The file of a module, whose name has leading dots if it is relative."""
        folder = importer.rpartition("/")[0]
        if (folder, module) not in self._located:
            self._located[folder, module] = self._locate(folder.split("/") if folder else [], module)
        return self._located[folder, module]

    def _locate(self, folder: list[str], module: str) -> str | None:
        parts = [part for part in module.split(".") if part]
        level = len(module) - len(module.lstrip("."))
        if level:
            package = folder[: max(0, len(folder) - level + 1)]
            return self._file_at(package + parts)

        def distance(candidate: _Candidate) -> tuple[int, int]:
            return -_shared_folders(candidate.path, folder), len(candidate.path)

        listed = self._by_name[parts[-1]]
        for candidate in sorted([*listed, *self._guesses(folder, parts)], key=distance):
            if self._is_there(candidate) and self._fits(candidate.path, parts, folder):
                return candidate.file
        return None

    def _guesses(self, folder: list[str], parts: list[str]) -> Iterator[_Candidate]:
        if not self._exists:
            return
        above = [folder[:depth] for depth in range(len(folder), -1, -1)]
        for base in [*above, *([name] for name in _USUAL_SOURCE_FOLDERS)]:
            yield from _spellings(base + parts)

    def _fits(self, path: list[str], parts: list[str], importer: list[str]) -> bool:
        # The root may lie inside the package, so the file's path can be the shorter of the two.
        if parts[-len(path) - 1 :] == [self._root_name, *path]:
            return True
        if path[-len(parts) :] != parts:
            return False
        # `import testing` does not find `testing.py` inside a package, unless the importer is a script beside that.
        base = path[: -len(parts)]
        return not base or base == importer or self._file_at(base) is None

    def _file_at(self, path: list[str]) -> str | None:
        """The file of the module or package that has exactly this path."""
        for candidate in self._by_name[path[-1] if path else ""]:
            if candidate.path == path:
                return candidate.file
        return next((candidate.file for candidate in _spellings(path) if self._is_there(candidate)), None)

    def _is_there(self, candidate: _Candidate) -> bool:
        if candidate.file in self._listed:
            return True
        return self._exists is not None and self._exists(candidate.file)

    @cached_property
    def _listed(self) -> dict[str, None]:
        return dict.fromkeys(self._files)

    @cached_property
    def _by_name(self) -> dict[str, list[_Candidate]]:
        """The listed files, by the last part of their module's name."""
        index = defaultdict(list)
        for file in self._listed:
            path = file.removesuffix(".py").split("/")
            if path[-1] == "__init__":
                path.pop()
            index[path[-1] if path else ""].append(_Candidate(path, file))
        return index


def submodule(origin: str, *names: str) -> str:
    """The name of a module inside another, which may be all dots."""
    if origin.endswith("."):
        return origin + ".".join(names)
    return ".".join([origin, *names])


def _spellings(path: list[str]) -> list[_Candidate]:
    """The two files that a module's path may stand for."""
    return [_Candidate(path, "/".join(path) + ".py"), _Candidate(path, "/".join([*path, "__init__.py"]))]


def _shared_folders(first: list[str], second: list[str]) -> int:
    count = 0
    while count < min(len(first), len(second)) and first[count] == second[count]:
        count += 1
    return count
