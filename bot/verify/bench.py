"""Runs trials of the code as it was and as it is, within one budget of time."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from bot.fix.measure.session import Progress, no_progress
from bot.trials.local import run_trial
from bot.trials.model import Trial, TrialOutcome, TrialRun
from bot.trials.project import Project

_MIN_SECONDS = 0.1
_MAX_WHOLE_SECONDS = 1800  # of one trial, where there is no budget


class OutOfVerifyTime(Exception):
    """A check could not be finished, so the change cannot be called a cure."""


@dataclass(frozen=True, kw_only=True)
class Side:
    """One version of the project: the base, or the work tree with the change."""

    project: Project
    template: Trial = field(default_factory=Trial)  # with the edits or the command that all its trials have
    is_base: bool


@dataclass(frozen=True, kw_only=True)
class Bench:
    """The limits that a person set for one `verify`."""

    runs: int
    patient: bool = False  # nobody gave a number of runs, so a quick test gets more
    budget: float | None = None  # seconds
    workers: int | None = None
    timeout: float | None = None
    progress: Progress = no_progress
    started: float = field(default_factory=time.monotonic)

    def seconds_for(self, share: float, without_budget: float) -> float:
        """Returns this share of what is left of the budget or, with no budget, the other number."""
        if self.budget is None:
            return without_budget
        seconds_left = self.budget - (time.monotonic() - self.started)
        return max(share * seconds_left, _MIN_SECONDS)

    def run(self, side: Side, trial: Trial) -> TrialOutcome:
        trial = replace(
            trial,
            edits=side.template.edits,
            command=side.template.command,
            workers=trial.workers or self.workers,
            timeout=self.timeout or trial.timeout,
        )
        with self.progress("At the base" if side.is_base else "With the change") as advance:
            return run_trial(trial, side.project, advance)

    def run_whole(self, side: Side, trial: Trial) -> Sequence[TrialRun]:
        """Returns all the runs of a trial that is of no use in part."""
        outcome = self.run(side, replace(trial, budget=self.seconds_for(1, _MAX_WHOLE_SECONDS)))
        if outcome.out_of_time:
            raise OutOfVerifyTime
        return outcome.runs
