"""Noticing when the tests ask for an environment variable that flakewarden kept from them."""

from __future__ import annotations

import os
import sys
from typing import Any

from .frames import Places


class WithheldVariables:
    def __init__(self, places: Places, names: list[str]) -> None:
        self._places = places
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
        return sorted(self._asked_at_import | self._asked_in_run)

    def _watch_lookups(self) -> None:
        """`os.getenv`, `os.environ.get` and `in` all end in this one method."""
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
        frame = sys._getframe(3)
        while frame.f_back and frame.f_globals.get("__name__") in ("os", "collections.abc", "_collections_abc"):
            frame = frame.f_back
        return self._places.own(frame.f_code.co_filename) is not None
