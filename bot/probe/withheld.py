"""Notices when the tests ask for an environment variable that flakewarden kept from them."""

from __future__ import annotations

import os
import sys
from typing import Any

from .frames import ProjectCode

_LOOKUP_MODULES = ("os", "collections.abc", "_collections_abc")  # between the asker and `os.environ[name]`


class WithheldVariables:
    """Watches `os.environ` for these names."""

    def __init__(self, project: ProjectCode, names: list[str]) -> None:
        self._project = project
        self._names = frozenset(names)
        self._importing = True
        self._asked_at_import: set[str] = set()
        self._asked_in_run: set[str] = set()
        if names:
            self._watch_lookups()

    def begin_run(self) -> None:
        self._importing = False
        self._asked_in_run = set()

    def asked_for(self) -> list[str]:
        """Returns the names that were asked for in this run, or when the tests were imported."""
        return sorted(self._asked_at_import | self._asked_in_run)

    def _watch_lookups(self) -> None:
        # `os.getenv`, `os.environ.get` and `in` all end in this one method.
        environ_class = type(os.environ)
        look_up = environ_class.__getitem__

        def watched(environ: Any, name: Any) -> Any:
            try:
                return look_up(environ, name)
            except KeyError:
                self._note(os.fsdecode(name))
                raise

        environ_class.__getitem__ = watched  # type: ignore[method-assign]

    def _note(self, name: str) -> None:
        if name not in self._names:
            return
        if not self._importing:
            self._asked_in_run.add(name)
        elif self._project_is_asking():  # libraries look for their tokens at import, needed or not
            self._asked_at_import.add(name)

    def _project_is_asking(self) -> bool:
        frame = sys._getframe(3)  # past this method, `_note` and `watched`
        while frame.f_back and frame.f_globals.get("__name__") in _LOOKUP_MODULES:
            frame = frame.f_back
        return self._project.own_path(frame.f_code.co_filename) is not None
