"""What lists, dictionaries, sets, arrays and caches hold: saving it, comparing it and putting it back."""

from __future__ import annotations

import functools
import logging
import sys
from collections import deque
from contextlib import suppress
from types import FunctionType, MethodType, ModuleType
from typing import Any, Mapping

_MAX_NESTED = 20_000  # objects inside one variable
_MAX_ARRAY_BYTES = 20_000_000
_PLAIN_VALUES = (bool, int, float, complex, str, bytes)
_CACHED_FUNCTION = type(functools.lru_cache(maxsize=None)(len))
_PROBE = __name__.split(".")[0]
_RUNNERS = ("_pytest", "pytest", "pluggy", "py", "unittest", "importlib", "sys", "os", "__main__", _PROBE)


def is_of_runner(module: str) -> bool:
    """Says whether a module's state changes merely because tests are run."""
    return module.split(".")[0] in _RUNNERS


def attributes_of(value: Any) -> Mapping[str, Any] | None:
    """Returns what an object holds, unless it is code or belongs to the test runner."""
    kind = type(value)
    if issubclass(kind, (type, ModuleType, FunctionType, MethodType)):
        return None
    if is_of_runner(str(kind.__module__)):
        return None
    if issubclass(kind, logging.Logger):  # which have a snapshot of their own
        return None
    with suppress(AttributeError, TypeError):
        attributes = object.__getattribute__(value, "__dict__")
        if type(attributes) is dict:
            return attributes
    return None


def container_kind(value: Any) -> str | None:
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
    if kind is FunctionType and any(type(default) in (list, dict, set) for default in _defaults_of(value)):
        return "defaults"
    return None


def _defaults_of(function: FunctionType) -> list[Any]:
    return [*(function.__defaults__ or ()), *(function.__kwdefaults__ or {}).values()]


def is_same(old: Any, new: Any) -> bool:
    if old is new:
        return True
    return type(old) is type(new) and type(old) in _PLAIN_VALUES and bool(old == new)


class Contents:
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
        if self.kind == "defaults":
            return _defaults_of(container)
        return list(container)

    def is_changed(self) -> bool:
        now = self._read()
        if self.kind == "set":
            return set(now) != set(self.items)
        return len(now) != len(self.items) or not all(map(is_same, self.items, now))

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
        elif self.kind == "set":
            container.clear()
            container.update(self.items)
        elif self.kind == "list":
            container.clear()
            container.extend(self.items)


def all_contents(container: Any, kind: str, named: set[int]) -> list[Contents]:
    """Returns the container's own contents first, and then those of all in it that has no name of its own."""
    found = [Contents(container, kind)]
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
        holder = item if container_kind(item) else attributes_of(item)
        if inner_kind := container_kind(holder):
            found.append(Contents(holder, inner_kind))
            waiting.extend(found[-1].items)
    return found
