"""Tells whether an import only brings in a name, so that adding or removing it changes nothing else."""

import ast
import sys
from collections.abc import Collection, Iterator
from posixpath import dirname

from bot.skips.analysis.side_effects import SideEffects, never_runs_on_import
from bot.sourcecode.modules import Module, submodule
from bot.sourcecode.python import Import
from bot.sourcecode.scopes import Imported, imported, statements

_ACTING_MODULES = frozenset(("antigravity", "readline", "rlcompleter", "site", "this", "__future__"))
_ONLY_DEFINING_MODULES = (sys.stdlib_module_names - _ACTING_MODULES) | {"pytest", "numpy"}


class ImportEffects:
    """Follows what imports load.

    A loaded module of the project is named by its file, `a/b.py`. Any other has its dotted name and a last dot, `a.b.`,
    so that the two kinds cannot be confused.
    """

    def __init__(self, side_effects: SideEffects) -> None:
        self.side_effects = side_effects
        self.modules = side_effects.modules

    def loaded_by(self, module: Module, also: Import | None = None, without: Collection[str] = ()) -> set[str]:
        """Gives the modules that a file is sure to load, once the imports of the names in `without` are gone.

        Only the imports at the top level count, and the statement `also`, wherever that stands.
        """
        imports = [statement for statement in module.tree.body if isinstance(statement, Import)]
        if also:
            imports.append(also)
        loaded = set(self._packages_around(module.file))
        for statement in imports:
            for alias in statement.names:
                name, _ = imported(statement, alias)
                if name not in without:
                    loaded.update(self._loads(module, loaded_as(statement, alias)))
        return loaded

    def is_in_project(self, module: Module, origin: Imported) -> bool:
        return bool(self._project_files(module, origin))

    def is_harmless(self, module: Module, origin: Imported, loaded: set[str]) -> bool:
        """Whether one more import is sure to make no difference to a module that loads `loaded` in any case."""
        if files := self._project_files(module, origin):
            return self._only_define_things(files, loaded)
        # The code of an installed module is not read.
        return loaded.issuperset(_installed_names(origin)) or is_known_to_only_define(origin.module)

    def _only_define_things(self, files: list[str], loaded: set[str]) -> bool:
        """Whether these files of the project, and those that they import in turn, do nothing but define things."""
        pending = [file for file in files if file not in loaded]
        seen = loaded | set(pending)
        while pending:
            module = self.modules.load(pending.pop())
            if module is None:
                return False
            if self.side_effects.in_block(module.tree.body, module, is_question=True):
                return False
            for file in self._files_imported_by(module):
                if file not in seen:
                    seen.add(file)
                    pending.append(file)
        return True

    def _files_imported_by(self, module: Module) -> Iterator[str]:
        for statement, path in statements(module.tree.body):
            if isinstance(statement, Import) and not never_runs_on_import(path):
                for alias in statement.names:
                    yield from self._project_files(module, loaded_as(statement, alias))

    def _loads(self, module: Module, origin: Imported) -> list[str]:
        return self._project_files(module, origin) or _installed_names(origin)

    def _project_files(self, module: Module, origin: Imported) -> list[str]:
        """Lists the project's files that an import runs."""
        if _top_package(origin.module) in sys.stdlib_module_names:
            return []
        names = [origin.module]
        if origin.name:  # it may be a submodule
            names.append(submodule(origin.module, origin.name))
        files = []
        for name in names:
            if file := self.modules.locate(module.file, name):
                files += [file, *self._packages_around(file)]
        return files

    def _packages_around(self, file: str) -> Iterator[str]:
        folder = dirname(file)
        while folder and (self.modules.root / folder / "__init__.py").is_file():
            yield f"{folder}/__init__.py"
            folder = dirname(folder)


def is_known_to_only_define(module: str) -> bool:
    """Whether an installed module is known to do nothing, as it is imported, that another may rely on."""
    return _top_package(module) in _ONLY_DEFINING_MODULES


def loaded_as(statement: Import, alias: ast.alias) -> Imported:
    """Gives what one part of an import loads. `import a.b` binds `a`, but loads `a.b`."""
    if isinstance(statement, ast.Import):
        return Imported(alias.name, None)
    _, origin = imported(statement, alias)
    return origin


def _installed_names(origin: Imported) -> list[str]:
    """Gives `a.` and `a.b.` for an import from `a.b`."""
    words = origin.module.split(".")
    return [".".join(words[:length]) + "." for length in range(1, len(words) + 1)]


def _top_package(module: str) -> str:
    return module.partition(".")[0]
