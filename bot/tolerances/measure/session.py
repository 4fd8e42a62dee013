"""Running one project's tests under the probe, within a budget of time."""

import math
import time
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field, replace
from functools import cached_property
from statistics import fmean

from bot.settings.load import Settings
from bot.tolerances.find.assertions import Finder
from bot.tolerances.find.indexed_modules import Modules
from bot.trials import local
from bot.trials.model import Trial, TrialOutcome
from bot.trials.project import Project

Progress = Callable[[str], AbstractContextManager[Callable[[int, int], None] | None]]


def no_progress(what: str) -> AbstractContextManager[None]:
    return nullcontext()


@dataclass(frozen=True)
class MeasuringSession:
    project: Project
    settings: Settings
    runs: int
    budget: float | None = None  # seconds
    workers: int | None = None
    timeout: float | None = None
    progress: Progress = no_progress
    started: float = field(default_factory=time.monotonic)
    originals: dict[str, bytes] = field(default_factory=dict)  # each file as it was first read
    _listed: dict[str, tuple[str, ...]] = field(default_factory=dict)
    _seconds: dict[str, float] = field(default_factory=dict)  # of one run of each test

    @cached_property
    def modules(self) -> Modules:
        return Modules(self.read)

    @cached_property
    def finder(self) -> Finder:
        return Finder(self.modules, self.settings.tolerances.wrappers)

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
        workers = trial.workers or (1 if self._is_brief(trial) else self.workers)
        trial = replace(trial, probe=not trial.command, budget=budget, workers=workers, timeout=self.timeout)
        with self.progress(what) as advance:
            outcome = local.run_trial(trial, self.project, advance)
        for test, runs in outcome.by_test().items():
            self._seconds[test] = fmean([run.seconds for run in runs] or [0])
        return outcome

    def _is_brief(self, trial: Trial) -> bool:
        """A second process would spend longer importing than it would save."""
        return sum(self._seconds.get(test, math.inf) for test in trial.tests or [""]) * len(trial.all_seeds) < 2
