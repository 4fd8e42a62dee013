"""Reports which of the project's functions a run goes through, so that `verify` can tell that one is mocked away."""

from __future__ import annotations

import sys
from types import CodeType, FrameType
from typing import Any

from ..frames import ProjectCode
from ..seeding import Seeder
from . import ObservedTest


def start(options: Any, project: ProjectCode, seeder: Seeder) -> FunctionObserver:
    return FunctionObserver(project)


class FunctionObserver:
    """A profiler of the main thread, which slows the run."""

    def __init__(self, project: ProjectCode) -> None:
        self._project = project
        self._called: set[CodeType] = set()

    def begin(self, test: ObservedTest) -> None:
        self._called = set()
        sys.setprofile(self._note)

    def _note(self, frame: FrameType, event: str, argument: Any) -> None:
        if event == "call":
            self._called.add(frame.f_code)

    def end(self, error: BaseException | None) -> list[tuple[str, str]]:
        """Returns the file and the name of each function."""
        sys.setprofile(None)
        functions = {(self._project.own_path(code.co_filename), code.co_name) for code in self._called}
        return sorted((file, name) for file, name in functions if file and not name.startswith("<"))
