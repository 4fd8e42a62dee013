"""The variables of modules, of their classes, and of the objects that they hold.

None of the project's code is run to read them: types are asked for with `type`, and attributes come from `__dict__`.
"""

from __future__ import annotations

import sys
from collections import deque
from contextlib import suppress
from types import ModuleType
from typing import Any, Iterable, Iterator, Sequence

from ..frames import ProjectCode
from . import Difference
from .contents import Contents, all_contents, container_kind, is_of_runner
from .namespaces import Namespace

_ALWAYS_WATCHED = (("sys", "path"), ("sys", "argv"), ("sys", "stdin"), ("sys", "platform"), ("warnings", "filters"))


class VariablesSnapshot:
    """The variables of the project's modules, or with `only`, just those of these keys."""

    def __init__(self, project: ProjectCode, only: set[str] | None, with_libraries: bool) -> None:
        if only is None:
            outermost = [*_of_variables(_ALWAYS_WATCHED), *_of_modules(project, with_libraries)]
        else:
            keys = [key.split(":") for key in sorted(only)]
            outermost = list(_of_variables(names for kind, *names in keys if kind == "variable"))
        self._namespaces: list[Namespace] = []
        self._named: set[int] = set()  # the ids of the containers and objects that a followed variable holds
        for namespace, name, kind in self._find_containers(outermost):
            self._save_contents(namespace, name, kind)

    def differences(self) -> Iterator[Difference]:
        for namespace in self._namespaces:
            yield from namespace.differences()

    def _find_containers(self, outermost: list[Namespace]) -> list[tuple[Namespace, str, str]]:
        """Follows the namespaces breadth first, so that each object goes by its shortest name."""
        containers = []
        waiting = deque(outermost)
        while waiting:
            namespace = waiting.popleft()
            self._namespaces.append(namespace)
            for name, value in namespace.values.items():
                if id(value) in self._named:
                    continue
                if kind := container_kind(value):
                    self._named.add(id(value))
                    containers.append((namespace, name, kind))
                elif inner := namespace.inside(name):
                    self._named.add(id(value))
                    waiting.append(inner)
        return containers

    def _save_contents(self, namespace: Namespace, name: str, kind: str) -> None:
        container = namespace.values[name]
        if namespace.is_library:  # there are too many to look further in
            namespace.contents[name] = [Contents(container, kind)]
        else:
            namespace.contents[name] = all_contents(container, kind, self._named)


def _of_modules(project: ProjectCode, with_libraries: bool) -> Iterator[Namespace]:
    # A module comes after those that it imports, so an object is found where it is defined.
    for name, module in list(sys.modules.items()):
        if not issubclass(type(module), ModuleType) or is_of_runner(name):
            continue
        if own_file(project, module):
            yield Namespace(module, name, ())
        elif with_libraries and not any(part.startswith("_") for part in name.split(".")):
            yield Namespace(module, name, (), is_library=True)


def _of_variables(variables: Iterable[Sequence[str]]) -> Iterator[Namespace]:
    """Each variable is given as its module and the path from there."""
    for module, *path, name in variables:
        with suppress(KeyError, TypeError, AttributeError):  # the tests of this replay may not have made it
            owner = sys.modules[module]
            for step in path:
                owner = vars(owner)[step]
            yield Namespace(owner, module, tuple(path), only=name)


def own_file(project: ProjectCode, module: Any) -> str | None:
    """Returns the file of one of the project's modules, and None for any other."""
    if not issubclass(type(module), ModuleType):
        return None
    file = object.__getattribute__(module, "__dict__").get("__file__")  # which does not wake a lazy module
    return project.own_path(file) if isinstance(file, str) else None
