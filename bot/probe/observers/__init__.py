"""Observers: each looks at one thing in every run, if a trial asks for it.

A trial names them in `Trial.observers`, and finds their reports in `TrialRun.observed`. The name is that of a module
in this package, which has a function `start(options, project, seeder)` that returns an `Observer`. It is called before
any of the project's code is imported.
"""

from __future__ import annotations

import importlib
from typing import Any, Mapping, NamedTuple, Protocol

from ..frames import ProjectCode
from ..seeding import Seeder


class ObservedTest(NamedTuple):
    """The test that is about to run."""

    path: str  # of its file
    function: str
    test_class: type | None
    parameters: Mapping[str, Any]  # that pytest gives this case


class Observer(Protocol):
    """Is told of each run. It must never change how the run ends."""

    def begin(self, test: ObservedTest) -> None:
        """Is called once the run is seeded, and before its set-up."""

    def end(self, error: BaseException | None) -> Any:
        """Is called after the run's teardown, with what the test raised. Returns a report that JSON can hold."""


def start_observers(options_by_name: Mapping[str, Any], project: ProjectCode, seeder: Seeder) -> dict[str, Observer]:
    observers = {}
    for name, options in options_by_name.items():
        module = importlib.import_module(f".{name}", __name__)
        observers[name] = module.start(options, project, seeder)
    return observers
