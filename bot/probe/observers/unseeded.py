"""Reports the randomness of a run that no seed of the test's may have decided."""

from __future__ import annotations

import zlib
from typing import Any

from ..frames import ProjectCode
from ..generators import comparable
from ..seeding import Seeder
from . import ObservedTest


class UnseededObserver:
    """Its report has a checksum for each global generator that the run moved, and counts the unseeded generators."""

    def __init__(self, seeder: Seeder) -> None:
        self._seeder = seeder
        self._before: dict[str, int] = {}

    def begin(self, test: ObservedTest) -> None:
        self._before = self._checksums()

    def end(self, error: BaseException | None) -> Any:
        after = self._checksums()
        moved = {library: after[library] for library in self._before if after[library] != self._before[library]}
        return {"moved": moved, "unseeded": sum(self._seeder.snapshot().entropy_requests.values())}

    def _checksums(self) -> dict[str, int]:
        states = self._seeder.snapshot().states
        return {library: zlib.crc32(repr(comparable(state)).encode()) for library, state in states.items()}


def start(options: Any, project: ProjectCode, seeder: Seeder) -> UnseededObserver:
    return UnseededObserver(seeder)
