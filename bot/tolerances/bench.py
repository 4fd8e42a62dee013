"""Running one project's tests under the probe, within a budget of time."""

import time
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field, replace
from functools import cached_property

from bot.settings import Settings
from bot.tolerances.assertions import Finder
from bot.tolerances.modules import Modules
from bot.trials import local
from bot.trials.model import Trial, TrialOutcome
from bot.trials.project import Project

Progress = Callable[[str], AbstractContextManager[Callable[[int, int], None] | None]]


def no_progress(what: str) -> AbstractContextManager[None]:
    return nullcontext()


@dataclass(frozen=True)
class Bench:
    project: Project
    settings: Settings
    runs: int
    budget: float | None = None  # seconds
    workers: int | None = None
    timeout: float | None = None
    progress: Progress = no_progress
    started: float = field(default_factory=time.monotonic)
    originals: dict[str, bytes] = field(default_factory=dict)  # each file as it was first read

    @cached_property
    def modules(self) -> Modules:
        return Modules(self.read)

    @cached_property
    def finder(self) -> Finder:
        return Finder(self.modules, self.settings.tolerances.wrappers)

    @cached_property
    def _listed(self) -> dict[str, tuple[str, ...]]:
        return {}

    @property
    def seconds_left(self) -> float | None:
        return None if self.budget is None else self.budget - (time.monotonic() - self.started)

    def read(self, file: str) -> bytes:
        if file not in self.originals:
            self.originals[file] = (self.project.folder / file).read_bytes()
        return self.originals[file]

    def tests_in(self, file: str) -> tuple[str, ...]:
        if file not in self._listed:
            self._listed[file] = local.list_tests([file], self.project).tests
        return self._listed[file]

    def run(self, what: str, trial: Trial, share: float | None = None) -> TrialOutcome:
        """A long trial names its `share` of the time that is left. A short one always runs to its end."""
        left = self.seconds_left
        budget = None if share is None or left is None else max(share * left, 0.1)
        trial = replace(trial, probe=not trial.command, budget=budget, workers=self.workers, timeout=self.timeout)
        with self.progress(what) as advance:
            return local.run_trial(trial, self.project, advance)
