"""Patches a library at the moment that the tests import it. The probe imports no library itself."""

from __future__ import annotations

import sys
from importlib.machinery import ModuleSpec
from typing import Any, Callable

Patch = Callable[[Any], None]  # is given the module


class _PatchingFinder:
    """A finder that finds nothing itself: it has a module patched before whoever imports it can see it."""

    def __init__(self) -> None:
        self.patches: dict[str, list[Patch]] = {}

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if name not in self.patches:
            return None
        spec = self._ask_other_finders(name, path, target)
        if spec and spec.loader:
            spec.loader = _PatchingLoader(spec.loader, self.patches[name])  # type: ignore[assignment]
        return spec

    def _ask_other_finders(self, name: str, path: Any, target: Any) -> ModuleSpec | None:
        for finder in sys.meta_path:
            if finder is self or not hasattr(finder, "find_spec"):
                continue
            if spec := finder.find_spec(name, path, target):
                return spec
        return None


class _PatchingLoader:
    """Stands in for a module's loader until the module is run, and then applies the patches."""

    def __init__(self, loader: Any, patches: list[Patch]) -> None:
        self._loader = loader
        self._patches = patches

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    def exec_module(self, module: Any) -> None:
        module.__loader__ = module.__spec__.loader = self._loader
        self._loader.exec_module(module)
        for patch in self._patches:
            patch(module)


_finder = _PatchingFinder()


def when_imported(name: str, patch: Patch) -> None:
    """Calls `patch` with the module: now if it is loaded, and else when it is imported."""
    if name in sys.modules:
        patch(sys.modules[name])
        return
    _finder.patches.setdefault(name, []).append(patch)
    stay_first()


def stay_first() -> None:
    """Puts our finder ahead of all others. Call it again after anything that adds a finder, as pytest does."""
    others = [finder for finder in sys.meta_path if finder is not _finder]
    sys.meta_path[:] = [_finder, *others]
