"""Reports a case's parameters and the seeds that it set, which shows whether one of the parameters is a seed."""

from __future__ import annotations

import numbers
from typing import Any

from ..frames import ProjectCode
from ..seeding import Seeder
from . import ObservedTest


class SeedsObserver:
    """Its report has `parameters`, by name, and `seeds`, a list of integers."""

    def __init__(self, seeder: Seeder) -> None:
        self._seeder = seeder
        self._parameters: dict[str, int | str] = {}

    def begin(self, test: ObservedTest) -> None:
        self._parameters = {name: _comparable(value) for name, value in test.parameters.items()}

    def end(self, error: BaseException | None) -> Any:
        return {"parameters": self._parameters, "seeds": sorted(self._seeder.given_seeds)}


def start(options: None, project: ProjectCode, seeder: Seeder) -> SeedsObserver:
    return SeedsObserver(seeder)


def _comparable(value: Any) -> int | str:
    """Returns an integer as it is, and for any other value a text that tells it from the others in this process."""
    if isinstance(value, numbers.Integral) and not isinstance(value, bool):
        return int(value)
    if type(value) in (str, float):
        return repr(value)
    return f"object {id(value)}"
