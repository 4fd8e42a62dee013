"""Whether an import only brings in a name, so that adding or removing it changes nothing else."""

import ast
import sys
from collections.abc import Collection, Iterator

from bot.skips.analysis.side_effects import Effects, is_never_imported
from bot.sourcecode.modules import Module, submodule
from bot.sourcecode.python import Import
from bot.sourcecode.scopes import Imported, imported, statements

_ACTING = frozenset(("antigravity", "readline", "rlcompleter", "site", "this", "__future__"))
_ONLY_DEFINING = (sys.stdlib_module_names - _ACTING) | {"pytest", "numpy"}


class Loading:
    def __init__(self, effects: Effects) -> None:
        self.effects = effects
        self.modules = effects.modules

    def loaded_by(self, module: Module, beside: Import | None = None, going: Collection[str] = ()) -> set[str]:
        """The modules that a file is sure to load, once the imports of the `going` names are gone.

        Those of the project are named by their files. What the statement `beside` loads counts wherever it stands.
        """
        loaded = set(self._packages_of(module.file))
        for statement in [*module.tree.body, *filter(None, [beside])]:
            for alias in statement.names if isinstance(statement, Import) else ():
                assert isinstance(statement, Import)
                if imported(statement, alias)[0] not in going:
                    loaded.update(self._loads(module, loaded_as(statement, alias)))
        return loaded

    def is_harmless(self, module: Module, origin: Imported, loaded: set[str], is_for_skips: bool) -> bool:
        """A module of the project must only define things. Any other must be known, or have served only for skips."""
        pending = [one for one in self._loads(module, origin) if one not in loaded]
        if not any(one.endswith(".py") for one in self._loads(module, origin)):
            return not pending or is_for_skips or only_defines(origin.module)
        seen = loaded | set(pending)
        while pending:
            inner = self.modules.load(pending.pop())
            if inner is None or self.effects.in_block(inner.tree.body, inner, is_question=True):
                return False
            for file in self._imported_files(inner):
                if file not in seen:
                    seen.add(file)
                    pending.append(file)
        return True

    def _imported_files(self, module: Module) -> Iterator[str]:
        for statement, path in statements(module.tree.body):
            if isinstance(statement, Import) and not is_never_imported(path):
                for alias in statement.names:
                    yield from (one for one in self._loads(module, loaded_as(statement, alias)) if one.endswith(".py"))

    def _loads(self, module: Module, origin: Imported) -> list[str]:
        """The project's files that an import runs. If there are none, the modules' names, each ending in a dot."""
        is_standard = origin.module.partition(".")[0] in sys.stdlib_module_names
        names = [] if is_standard else [origin.module, submodule(origin.module, *filter(None, [origin.name]))]
        files = [file for name in names if (file := self.modules.locate(module.file, name))]
        if files:
            return [one for file in files for one in [file, *self._packages_of(file)]]
        parts = origin.module.split(".")
        return [".".join(parts[: depth + 1]) + "." for depth in range(len(parts))]

    def _packages_of(self, file: str) -> Iterator[str]:
        folder = file.rpartition("/")[0]
        while folder and (self.modules.root / folder / "__init__.py").is_file():
            yield f"{folder}/__init__.py"
            folder = folder.rpartition("/")[0]


def only_defines(module: str) -> bool:
    """Whether an installed module is known to do nothing, as it is imported, that another may rely on."""
    return module.partition(".")[0] in _ONLY_DEFINING


def loaded_as(statement: Import, alias: ast.alias) -> Imported:
    """`import a.b` binds `a`, but loads `a.b`."""
    return Imported(alias.name, None) if isinstance(statement, ast.Import) else imported(statement, alias)[1]
