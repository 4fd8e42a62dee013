"""Import hooks: edited and instrumented source under its real path, and patches to libraries as they arrive."""

from __future__ import annotations

import ast
import importlib.util
import linecache
import os
import re
import sys
from importlib.machinery import ModuleSpec, SourceFileLoader
from types import CodeType
from typing import Any, Callable

from .frames import Places
from .measuring.instrument import instrument

_MAY_COMPARE = re.compile(rb"allclose|isclose|abs(?:olute)?\s*\(")


class EditedSources:
    """Compiles the files that must not be run as they are on disk."""

    def __init__(self, places: Places, orders: dict[str, Any], confirm: Callable[[str], None]) -> None:
        self._places = places
        self._edits: dict[str, str] = orders["edits"]  # real path -> the file that holds its new text
        self._names = {os.path.basename(path) for path in self._edits}
        self._probe: bool = orders["probe"]
        self._confirm = confirm
        # On the class, because editable installs and `spec_from_file_location` get past any finder.
        usual = SourceFileLoader.get_code

        def get_code(loader: SourceFileLoader, fullname: str) -> CodeType | None:
            source = self.special(loader.path)
            return usual(loader, fullname) if source is None else self.compile(loader.path, source)

        SourceFileLoader.get_code = get_code  # type: ignore[method-assign,assignment]

    def special(self, path: str) -> bytes | None:
        """The text to compile in place of the file and its cached bytecode, if any."""
        if os.path.basename(path) in self._names and os.path.realpath(path) in self._edits:
            source = _read(self._edits[os.path.realpath(path)])
            # With no modification time, the entry is never refreshed from the disk.
            linecache.cache[path] = (len(source), None, _lines(source), path)
            self._confirm(os.path.realpath(path))
            return source
        if self._probe and "test" in path.lower() and "test" in (self._places.own(path) or "").lower():
            source = _read(path)
            return source if _MAY_COMPARE.search(source) else None
        return None

    def compile(self, path: str, source: bytes, rewrite: Callable[[ast.Module], None] | None = None) -> CodeType:
        tree = ast.parse(source, path)
        if self._probe:
            instrument(tree)
        if rewrite:
            rewrite(tree)
        return compile(tree, path, "exec", dont_inherit=True)


def _read(path: str) -> bytes:
    with open(path, "rb") as stream:
        return stream.read()


def _lines(source: bytes) -> list[str]:
    return [line + "\n" for line in importlib.util.decode_source(source).split("\n")]


class _Watcher:
    """A finder that finds nothing itself: it has a module patched before whoever imports it can see it."""

    def __init__(self) -> None:
        self.patches: dict[str, list[Callable[[Any], None]]] = {}

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if name not in self.patches:
            return None
        others = (finder for finder in sys.meta_path if finder is not self and hasattr(finder, "find_spec"))
        spec = next(filter(None, (finder.find_spec(name, path, target) for finder in others)), None)
        if spec and spec.loader:
            spec.loader = _Patching(spec.loader, self.patches[name])  # type: ignore[assignment]
        return spec


class _Patching:
    def __init__(self, loader: Any, patches: list[Callable[[Any], None]]) -> None:
        self._loader = loader
        self._patches = patches

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    def exec_module(self, module: Any) -> None:
        module.__loader__ = module.__spec__.loader = self._loader
        self._loader.exec_module(module)
        for patch in self._patches:
            patch(module)


_watcher = _Watcher()


def when_imported(name: str, patch: Callable[[Any], None]) -> None:
    """Calls `patch` with the module: now, or when it is imported. The probe imports no library itself."""
    if name in sys.modules:
        patch(sys.modules[name])
        return
    _watcher.patches.setdefault(name, []).append(patch)
    stay_first()


def stay_first() -> None:
    sys.meta_path[:] = [_watcher, *(finder for finder in sys.meta_path if finder is not _watcher)]
