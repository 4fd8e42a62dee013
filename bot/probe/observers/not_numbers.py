"""Reports the lines of the approximate assertions that a run reached, but whose values could not be measured."""

from __future__ import annotations

import builtins
from typing import Any

from ..frames import ProjectCode
from ..measuring.taps import HOOK
from ..seeding import Seeder
from . import ObservedTest


class NotNumbersObserver:
    """Its report is a list of files and lines. The trial must have the probe on."""

    def begin(self, test: ObservedTest) -> None:
        pass

    def end(self, error: BaseException | None) -> list[tuple[str, int]]:
        return sorted(getattr(builtins, HOOK).recorder.lines_without_numbers)


def start(options: Any, project: ProjectCode, seeder: Seeder) -> NotNumbersObserver:
    return NotNumbersObserver()
