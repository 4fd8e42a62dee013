"""The variables of one module, class or object: which of them changed, and how."""

from __future__ import annotations

from types import ModuleType
from typing import Any, Iterator

from . import Difference
from .contents import Contents, attributes_of, is_same

_MAX_DEPTH = 4
_ABSENT = object()


class Namespace:
    """The variables of one module, class or object."""

    def __init__(
        self, owner: Any, module: str, path: tuple[str, ...], only: str | None = None, is_library: bool = False
    ) -> None:
        self.owner = owner
        self.module = module
        self.path = path
        self.is_library = is_library
        self._is_class = issubclass(type(owner), type)
        self._only = only  # the one name to follow
        self.values = self._read()
        self.contents: dict[str, list[Contents]] = {}

    def _read(self) -> dict[str, Any]:
        values = dict(vars(self.owner) if self._is_class else object.__getattribute__(self.owner, "__dict__"))
        return {name: value for name, value in values.items() if type(name) is str and self._follows(name)}

    def _follows(self, name: str) -> bool:
        if self._only:
            return name == self._only
        if self.is_library:  # its private names are mostly its caches
            return not name.startswith("_")
        return not (name.startswith("__") and name.endswith("__"))

    def inside(self, name: str) -> Namespace | None:
        """Returns the variables of the class or object that has this name, if those are followed too."""
        max_depth = 1 if self.is_library else _MAX_DEPTH
        if self._only or len(self.path) >= max_depth:
            return None
        if not _has_variables(self.values[name], self.module):
            return None
        return Namespace(self.values[name], self.module, (*self.path, name), is_library=self.is_library)

    def differences(self) -> Iterator[Difference]:
        now = self._read()
        for name in {**self.values, **now}:
            old = self.values.get(name, _ABSENT)
            new = now.get(name, _ABSENT)
            if old is _ABSENT and type(new) is ModuleType:  # a submodule has been imported
                continue
            is_rebound = not is_same(old, new)
            changed = [contents for contents in self.contents.get(name, ()) if contents.is_changed()]
            if is_rebound or changed:
                yield self._difference(name, old, is_rebound, changed)

    def _difference(self, name: str, old: Any, is_rebound: bool, changed: list[Contents]) -> Difference:
        def put_back() -> None:
            for contents in changed:
                contents.put_back()
            if old is _ABSENT:
                self._unbind(name)
            elif is_rebound:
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
        if self._is_class:
            return tuple(self.owner.__mro__[1:])
        return type(self.owner).__mro__

    def _bind(self, name: str, value: Any) -> None:
        if self._is_class:
            setattr(self.owner, name, value)
        else:
            vars(self.owner)[name] = value

    def _unbind(self, name: str) -> None:
        if self._is_class:
            delattr(self.owner, name)
        else:
            del vars(self.owner)[name]


def _has_variables(value: Any, module: str) -> bool:
    """Says whether it is an object with attributes, or a class that this module defines."""
    if issubclass(type(value), type):
        return bool(vars(value).get("__module__") == module)
    return attributes_of(value) is not None
