"""The variables of modules, of their classes, and of the objects that they hold.

None of the project's code is run to read them: types are asked for with `type`, and attributes come from `__dict__`.
"""

from __future__ import annotations

import functools
import sys
from collections import deque
from contextlib import suppress
from types import FunctionType, MethodType, ModuleType
from typing import Any, Iterable, Iterator, Mapping, Sequence

from ..frames import ProjectCode
from . import Difference

_MAX_DEPTH = 4
_MAX_NESTED = 20_000  # objects inside one variable
_MAX_ARRAY_BYTES = 20_000_000
_ABSENT = object()
_PLAIN_VALUES = (bool, int, float, complex, str, bytes)
_CACHED_FUNCTION = type(functools.lru_cache(maxsize=None)(len))
_RUNNERS = (
    "_pytest",
    "pytest",
    "pluggy",
    "py",
    "unittest",
    "importlib",
    "sys",
    "os",
    "__main__",
    __name__.split(".")[0],
)
_ALWAYS_WATCHED = (("sys", "path"), ("sys", "argv"), ("warnings", "filters"))


def _attributes_of(value: Any) -> Mapping[str, Any] | None:
    """Returns what an object holds, unless it is code or belongs to the test runner."""
    kind = type(value)
    if issubclass(kind, (type, ModuleType, FunctionType, MethodType)) or str(kind.__module__).split(".")[0] in _RUNNERS:
        return None
    with suppress(AttributeError, TypeError):
        attributes = object.__getattribute__(value, "__dict__")
        if type(attributes) is dict:
            return attributes
    return None


def _container_kind(value: Any) -> str | None:
    """Returns a value of `bot.fix.order.model.Container`, for an object whose contents can change."""
    kind = type(value)
    if issubclass(kind, dict):
        return "dict"
    if issubclass(kind, (list, deque)):
        return "list"
    if issubclass(kind, set):
        return "set"
    if kind is _CACHED_FUNCTION:
        return "cache"
    if kind is getattr(sys.modules.get("numpy"), "ndarray", None) and value.nbytes <= _MAX_ARRAY_BYTES:
        return "array"
    return None


def _is_same(old: Any, new: Any) -> bool:
    if old is new:
        return True
    return type(old) is type(new) and type(old) in _PLAIN_VALUES and bool(old == new)


class _Contents:
    """What one container holds, without looking further in."""

    def __init__(self, container: Any, kind: str) -> None:
        self.kind = kind
        self._container = container
        self.items = self._read()
        self._array = container.copy() if kind == "array" else None

    def _read(self) -> list[Any]:
        container = self._container
        if self.kind == "dict":
            return [part for pair in list(dict.items(container)) for part in pair]
        if self.kind == "cache":
            return [container.cache_info().currsize]
        if self.kind == "array":
            return [container.tobytes()]
        return list(container)

    def is_changed(self) -> bool:
        now = self._read()
        if self.kind == "set":
            return set(now) != set(self.items)
        return len(now) != len(self.items) or not all(map(_is_same, self.items, now))

    def put_back(self) -> None:
        container = self._container
        if self.kind == "cache":
            container.cache_clear()
        elif self.kind == "array":
            container[...] = self._array
        elif self.kind == "dict":
            saved = dict(zip(self.items[::2], self.items[1::2]))
            for key in [key for key in container if key not in saved]:
                del container[key]
            container.update(saved)
        else:
            container.clear()
            fill = container.update if self.kind == "set" else container.extend
            fill(self.items)


def _all_contents(container: Any, kind: str, named: set[int]) -> list[_Contents]:
    """Returns the container's own contents first, and then those of all in it that has no name of its own."""
    found = [_Contents(container, kind)]
    seen = {id(container)}
    waiting = deque(found[0].items)
    while waiting and len(seen) < _MAX_NESTED:
        item = waiting.popleft()
        if type(item) in _PLAIN_VALUES or id(item) in seen or id(item) in named:
            continue
        seen.add(id(item))
        if type(item) is tuple:
            waiting.extend(item)
            continue
        holder = item if _container_kind(item) else _attributes_of(item)
        if inner_kind := _container_kind(holder):
            found.append(_Contents(holder, inner_kind))
            waiting.extend(found[-1].items)
    return found


class _Namespace:
    """The variables of one module, class or object."""

    def __init__(
        self, owner: Any, module: str, path: tuple[str, ...], only: str | None = None, is_library: bool = False
    ) -> None:
        self.owner = owner
        self.module = module
        self.path = path
        self.is_library = is_library
        self._only = only  # the one name to follow
        self.values = self._read()
        self.contents: dict[str, list[_Contents]] = {}

    def _read(self) -> dict[str, Any]:
        is_class = issubclass(type(self.owner), type)
        values = dict(vars(self.owner) if is_class else object.__getattribute__(self.owner, "__dict__"))
        return {name: value for name, value in values.items() if type(name) is str and self._follows(name)}

    def _follows(self, name: str) -> bool:
        if self._only:
            return name == self._only
        if self.is_library:  # its private names are mostly its caches
            return not name.startswith("_")
        return not (name.startswith("__") and name.endswith("__"))

    def inside(self, name: str) -> _Namespace | None:
        """Returns the variables of the class or object that has this name, if those are followed too."""
        max_depth = 1 if self.is_library else _MAX_DEPTH
        if self._only or len(self.path) >= max_depth or not _has_variables(self.values[name], self.module):
            return None
        return _Namespace(self.values[name], self.module, (*self.path, name), is_library=self.is_library)

    def differences(self) -> Iterator[Difference]:
        now = self._read()
        for name in {**self.values, **now}:
            old = self.values.get(name, _ABSENT)
            new = now.get(name, _ABSENT)
            if old is _ABSENT and type(new) is ModuleType:  # a submodule has been imported
                continue
            is_rebound = not _is_same(old, new)
            changed = [contents for contents in self.contents.get(name, ()) if contents.is_changed()]
            if is_rebound or changed:
                yield self._difference(name, old, is_rebound, changed)

    def _difference(self, name: str, old: Any, is_rebound: bool, changed: list[_Contents]) -> Difference:
        def put_back() -> None:
            for contents in changed:
                contents.put_back()
            if is_rebound:
                self._bind(name, old)

        is_inherited = any(name in vars(base) for base in self._classes_behind())
        facts = {
            "kind": "variable",
            "module": self.module,
            "path": [*self.path, name],
            "rebound": is_rebound,
            "container": self.contents[name][0].kind if changed else None,
            "nested": any(contents is not self.contents[name][0] for contents in changed),
            "added": old is _ABSENT and not is_inherited,
            "descriptor": type(old) in (staticmethod, classmethod),
        }
        return Difference(":".join(["variable", self.module, *self.path, name]), facts, put_back)

    def _classes_behind(self) -> tuple[type, ...]:
        if issubclass(type(self.owner), type):
            return tuple(self.owner.__mro__[1:])
        return type(self.owner).__mro__

    def _bind(self, name: str, value: Any) -> None:
        is_class = issubclass(type(self.owner), type)
        if is_class and value is _ABSENT:
            delattr(self.owner, name)
        elif is_class:
            setattr(self.owner, name, value)
        elif value is _ABSENT:
            del vars(self.owner)[name]
        else:
            vars(self.owner)[name] = value


class VariablesSnapshot:
    """The variables of the project's modules, or with `only`, just those of these keys."""

    def __init__(self, project: ProjectCode, only: set[str] | None, with_libraries: bool) -> None:
        if only is None:
            self._namespaces = [*_of_variables(_ALWAYS_WATCHED), *_of_modules(project, with_libraries)]
        else:
            keys = [key.split(":") for key in sorted(only)]
            self._namespaces = list(_of_variables(names for kind, *names in keys if kind == "variable"))

        # The list grows as it is read, so an object goes by its shortest name.
        named: set[int] = set()
        containers = []
        for namespace in self._namespaces:
            for name, value in namespace.values.items():
                if id(value) in named:
                    continue
                if kind := _container_kind(value):
                    named.add(id(value))
                    containers.append((namespace, name, kind))
                elif inner := namespace.inside(name):
                    named.add(id(value))
                    self._namespaces.append(inner)
        for namespace, name, kind in containers:
            value = namespace.values[name]
            is_shallow = namespace.is_library
            namespace.contents[name] = [_Contents(value, kind)] if is_shallow else _all_contents(value, kind, named)

    def differences(self) -> Iterator[Difference]:
        for namespace in self._namespaces:
            yield from namespace.differences()


def _of_modules(project: ProjectCode, with_libraries: bool) -> Iterator[_Namespace]:
    # A module comes after those that it imports, so an object is found where it is defined.
    for name, module in list(sys.modules.items()):
        if not issubclass(type(module), ModuleType) or name.split(".")[0] in _RUNNERS:
            continue
        if own_file(project, module):
            yield _Namespace(module, name, ())
        elif with_libraries and not any(part.startswith("_") for part in name.split(".")):
            yield _Namespace(module, name, (), is_library=True)


def _of_variables(variables: Iterable[Sequence[str]]) -> Iterator[_Namespace]:
    """Each variable is given as its module and the path from there."""
    for module, *path, name in variables:
        with suppress(KeyError, TypeError, AttributeError):  # the tests of this replay may not have made it
            owner = sys.modules[module]
            for step in path:
                owner = vars(owner)[step]
            yield _Namespace(owner, module, tuple(path), only=name)


def _has_variables(value: Any, module: str) -> bool:
    """Says whether it is an object with attributes, or a class that this module defines."""
    if issubclass(type(value), type):
        return bool(vars(value).get("__module__") == module)
    return _attributes_of(value) is not None


def own_file(project: ProjectCode, module: Any) -> str | None:
    """Returns the file of one of the project's modules, and None for any other."""
    if not issubclass(type(module), ModuleType):
        return None
    file = object.__getattribute__(module, "__dict__").get("__file__")  # which does not wake a lazy module
    return project.own_path(file) if isinstance(file, str) else None
