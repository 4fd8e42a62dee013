"""The standard library's own lists: of the mocks that are running, of loggers and of imported modules."""

from __future__ import annotations

import copy
import functools
import logging
import sys
from types import ModuleType
from typing import Any, Iterator

from . import Difference

_UNUSED_LOGGER = logging.Logger("")  # is as any logger is when it is first asked for


class MocksSnapshot:
    """The patchers of `unittest.mock` that have been started, and not stopped."""

    def __init__(self) -> None:
        self._before = _running_patchers()

    def differences(self) -> Iterator[Difference]:
        by_attribute: dict[str, list[Any]] = {}
        for patcher in _running_patchers():
            # What `patch.dict` does shows in the dictionary.
            if patcher not in self._before and hasattr(patcher, "attribute"):
                by_attribute.setdefault(patcher.attribute, []).append(patcher)
        for name, patchers in by_attribute.items():
            yield Difference(f"mock:{name}", {"kind": "mock", "path": [name]}, functools.partial(_stop, patchers))


def _running_patchers() -> list[Any]:
    mock = sys.modules.get("unittest.mock")
    return list(mock._patch._active_patches) if mock else []


def _stop(patchers: list[Any]) -> None:
    for patcher in reversed(patchers):
        patcher.stop()


class LoggersSnapshot:
    """The level, handlers and switches of each logger."""

    def __init__(self) -> None:
        self._levels = {name: logger.level for name, logger in _loggers().items()}
        self._settings = {name: _settings_of(logger) for name, logger in _loggers().items()}
        self._unused_settings = _settings_of(_UNUSED_LOGGER)

    def differences(self) -> Iterator[Difference]:
        for name, logger in _loggers().items():
            path = name.split(".") if name else []
            level = self._levels.get(name, logging.NOTSET)
            if logger.level != level:
                put_back = functools.partial(logger.setLevel, level)
                yield Difference(f"log_level:{name}", {"kind": "log_level", "path": path}, put_back)
            settings = self._settings.get(name, self._unused_settings)
            if _settings_of(logger) != settings:
                put_back = functools.partial(_set_up, logger, settings)
                yield Difference(f"logger:{name}", {"kind": "logger", "path": path}, put_back)


def _loggers() -> dict[str, logging.Logger]:
    named = {"": logging.root, **logging.root.manager.loggerDict}
    return {name: logger for name, logger in named.items() if isinstance(logger, logging.Logger)}


def _settings_of(logger: logging.Logger) -> dict[str, Any]:
    # pytest adds handlers of its own for the length of each test.
    handlers = [handler for handler in logger.handlers if not type(handler).__module__.startswith("_pytest")]
    return {
        "handlers": handlers,
        "filters": list(logger.filters),
        "propagate": logger.propagate,
        "disabled": logger.disabled,
    }


def _set_up(logger: logging.Logger, settings: dict[str, Any]) -> None:
    for name, value in settings.items():
        setattr(logger, name, copy.copy(value))  # the saved lists may be needed again


class ModulesSnapshot:
    """The entries of `sys.modules`. To import a module is no change, but to remove one or put in a stand-in is."""

    def __init__(self) -> None:
        self._before = dict(sys.modules)

    def differences(self) -> Iterator[Difference]:
        now = dict(sys.modules)
        replaced = [name for name, module in self._before.items() if now.get(name) is not module]
        stand_ins = [name for name, module in now.items() if name not in self._before and not _is_imported(module)]
        if replaced or stand_ins:
            facts = {"kind": "variable", "module": "sys", "path": ["modules"], "container": "dict"}
            yield Difference("modules", facts, functools.partial(self._put_back, replaced, stand_ins))

    def _put_back(self, replaced: list[str], stand_ins: list[str]) -> None:
        for name in stand_ins:
            del sys.modules[name]
        for name in replaced:
            sys.modules[name] = self._before[name]


def _is_imported(module: Any) -> bool:
    if not issubclass(type(module), ModuleType):
        return False
    return object.__getattribute__(module, "__dict__").get("__spec__") is not None
