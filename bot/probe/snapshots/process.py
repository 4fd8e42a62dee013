"""The state of the whole process: its environment, its folder and files, and the settings of libraries."""

from __future__ import annotations

import decimal
import functools
import os
import sys
from contextlib import suppress
from typing import Any, Callable, Iterator, NamedTuple

from ..file_journal import read_journal
from ..generators import comparable
from . import Difference

_SET_BY_THE_RUNNER = ("PYTEST_CURRENT_TEST", "FLAKEWARDEN_SEED")


class _Setting(NamedTuple):
    """How to read and write one setting. Both functions are given the module."""

    module: str
    read: Callable[[Any], Any]
    write: Callable[[Any, Any], Any]
    compared_by: Callable[[Any], Any] = comparable


def _working_folder(module: Any) -> str | None:
    with suppress(FileNotFoundError):  # a test was in a temporary folder when it removed that
        return str(module.getcwd())
    return None


def _without_flags(context: decimal.Context) -> Any:
    return context.prec, context.rounding, dict(context.traps)


# The names are the values of `bot.fix.order.model.StateKind`.
_SETTINGS = {
    "folder": _Setting("os", _working_folder, lambda os, saved: os.chdir(saved)),
    "recursion_limit": _Setting(
        "sys", lambda sys: sys.getrecursionlimit(), lambda sys, saved: sys.setrecursionlimit(saved)
    ),
    "logging": _Setting(
        "logging", lambda logging: logging.root.manager.disable, lambda logging, saved: logging.disable(saved)
    ),
    "decimal": _Setting(
        "decimal",
        lambda decimal: decimal.getcontext().copy(),
        lambda decimal, saved: decimal.setcontext(saved.copy()),
        _without_flags,
    ),
    "errstate": _Setting("numpy", lambda np: np.geterr(), lambda np, saved: np.seterr(**saved)),
    "printoptions": _Setting("numpy", lambda np: np.get_printoptions(), lambda np, saved: np.set_printoptions(**saved)),
    "default_dtype": _Setting(
        "torch", lambda torch: torch.get_default_dtype(), lambda torch, saved: torch.set_default_dtype(saved)
    ),
    "grad_mode": _Setting(
        "torch", lambda torch: torch.is_grad_enabled(), lambda torch, saved: torch.set_grad_enabled(saved)
    ),
    "python_generator": _Setting(
        "random", lambda random: random.getstate(), lambda random, saved: random.setstate(saved)
    ),
    "numpy_generator": _Setting(
        "numpy", lambda np: np.random.get_state(), lambda np, saved: np.random.set_state(saved)
    ),
    "torch_generator": _Setting(
        "torch", lambda torch: torch.get_rng_state(), lambda torch, saved: torch.set_rng_state(saved)
    ),
}


class ProcessSnapshot:
    """The settings of the libraries that are loaded, and the environment. With `only`, just the state of those keys."""

    def __init__(self, only: set[str] | None) -> None:
        self._only = only
        self._environment = dict(os.environ)
        self._settings = {}
        for kind, setting in _SETTINGS.items():
            if setting.module in sys.modules and self._is_wanted(kind):
                with suppress(AttributeError):  # the tests may have a stand-in for the library
                    self._settings[kind] = setting.read(sys.modules[setting.module])

    def differences(self) -> Iterator[Difference]:
        for kind, saved in self._settings.items():
            setting = _SETTINGS[kind]
            module = sys.modules[setting.module]
            if setting.compared_by(setting.read(module)) != setting.compared_by(saved):
                yield Difference(kind, {"kind": kind}, functools.partial(setting.write, module, saved))

        now = dict(os.environ)
        for name in sorted({*now, *self._environment}.difference(_SET_BY_THE_RUNNER)):
            key = f"environment:{name}"
            if self._is_wanted(key) and now.get(name) != self._environment.get(name):
                yield Difference(key, {"kind": "environment", "path": [name]}, functools.partial(self._reset, name))

    def _is_wanted(self, key: str) -> bool:
        return self._only is None or key in self._only

    def _reset(self, name: str) -> None:
        if name in self._environment:
            os.environ[name] = self._environment[name]
        else:
            del os.environ[name]


class FilesSnapshot:
    """The files that the replay's journal follows."""

    def __init__(self, temporary: str, relative: Callable[[str], str]) -> None:
        self._temporary = temporary
        self._scratch = os.path.dirname(temporary)
        self._relative = relative
        self._changed_before = {entry.path for entry in read_journal(self._scratch) if entry.is_changed()}

    def differences(self) -> Iterator[Difference]:
        for entry in read_journal(self._scratch):
            if entry.path in self._changed_before or not entry.is_changed():
                continue
            name = self._relative(entry.path)
            if entry.path.startswith(self._temporary):
                name = entry.path.replace(self._temporary, "$TMPDIR", 1)
            yield Difference(f"file:{name}", {"kind": "file", "path": [name]}, entry.undo)
