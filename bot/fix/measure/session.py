"""Running one project's tests under the probe, within a budget of time."""

import math
import time
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field, replace
from functools import cached_property
from statistics import fmean

from bot.fix.tolerances.find.finder import Finder
from bot.fix.tolerances.find.indexed_modules import IndexedModules
from bot.settings.load import Settings
from bot.trials import local
from bot.trials.model import Trial, TrialOutcome
from bot.trials.project import Project

Progress = Callable[[str], AbstractContextManager[Callable[[int, int], None] | None]]

_MIN_BUDGET = 0.1  # seconds
_MAX_BRIEF_SECONDS = 2  # under this, a second process would spend longer importing than it would save


def no_progress(what: str) -> AbstractContextManager[None]:
    return nullcontext()


@dataclass(frozen=True, kw_only=True)
class MeasuringSession:
    """The trials and the source files of one `fix` or `audit`."""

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
    def finder(self) -> Finder:
        return Finder(IndexedModules(self.read), self.settings.tolerances.wrappers)

    @property
    def seconds_left(self) -> float | None:
        if self.budget is None:
            return None
        return self.budget - (time.monotonic() - self.started)

    def read(self, file: str) -> bytes:
        if file not in self.originals:
            self.originals[file] = (self.project.folder / file).read_bytes()
        return self.originals[file]

    def tests_in(self, file: str) -> tuple[str, ...]:
        if file not in self._listed:
            self._listed[file] = local.list_tests([file], self.project).tests
        return self._listed[file]

    def run(self, what: str, trial: Trial, share: float | None = None) -> TrialOutcome:
        """Runs a trial. A long one names its `share` of the time that is left, and a short one runs to its end."""
        trial = replace(
            trial,
            probe=not trial.command,
            budget=self._budget_for(share),
            workers=self._workers_for(trial),
            timeout=self.timeout,
        )
        with self.progress(what) as advance:
            outcome = local.run_trial(trial, self.project, advance)
        for test, runs in outcome.by_test().items():
            self._seconds[test] = fmean(run.seconds for run in runs) if runs else 0
        return outcome

    def _budget_for(self, share: float | None) -> float | None:
        left = self.seconds_left
        if share is None or left is None:
            return None
        return max(share * left, _MIN_BUDGET)

    def _workers_for(self, trial: Trial) -> int | None:
        if trial.workers:
            return trial.workers
        if not trial.tests:
            return self.workers  # the whole suite
        seconds_per_seed = sum(self._seconds.get(test, math.inf) for test in trial.tests)
        is_brief = seconds_per_seed * len(trial.all_seeds) < _MAX_BRIEF_SECONDS
        return 1 if is_brief else self.workers
