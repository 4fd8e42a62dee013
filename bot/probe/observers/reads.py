"""Reports how the tests come by some files, which its options name by their real paths, for `bot/verify/sides.py`."""

from __future__ import annotations

import os
import sys
from contextlib import suppress
from typing import Any

from ..frames import ProjectCode
from ..seeding import Seeder
from . import ObservedTest

_STARTS_A_PROGRAM = {"subprocess.Popen", "os.system", "os.exec", "os.posix_spawn"}
# These start Python afresh without any of those events.
_SPAWNING_MODULES = {
    "multiprocessing.popen_spawn_posix",
    "multiprocessing.popen_forkserver",
    "joblib.externals.loky.backend.fork_exec",
}


def start(options: list[str], project: ProjectCode, seeder: Seeder) -> ReadObserver:
    observer = ReadObserver(options)
    sys.addaudithook(observer.hear)
    return observer


class ReadObserver:
    """Hears of each file that Python opens, from the first import on, and of each program that a run starts."""

    def __init__(self, paths: list[str]) -> None:
        self._paths = set(paths)
        self._names = {os.path.basename(path) for path in paths}
        self._opened: set[str] = set()
        self._starts_program = False
        self._running = False

    def hear(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event in _STARTS_A_PROGRAM:
            self._starts_program |= self._running
        elif event == "open":
            with suppress(TypeError, ValueError):  # it may be a descriptor
                path = os.fsdecode(arguments[0])
                if os.path.basename(path) in self._names:
                    self._opened.add(os.path.realpath(path))

    def begin(self, test: ObservedTest) -> None:
        self._running = True

    def end(self, error: BaseException | None) -> dict[str, Any]:
        self._running = False
        namesakes = {}
        for name, module in list(sys.modules.items()):
            with suppress(Exception):  # not by getattr, which would wake a lazy module
                path = object.__getattribute__(module, "__dict__")["__file__"]
                if os.path.basename(path) in self._names and os.path.realpath(path) not in self._paths:
                    namesakes[name] = os.path.realpath(path)
        return {
            "opened": sorted(self._opened & self._paths),
            "starts_program": self._starts_program or not _SPAWNING_MODULES.isdisjoint(sys.modules),
            "namesakes": namesakes,  # modules whose files have the same names, and lie elsewhere
        }
