"""Runs "these tests, then this one" as CI would: in one new process, with nothing reset in between."""

import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from bot.trials.local import run_trial
from bot.trials.model import RunStatus, Trial, TrialOutcome, TrialRun
from bot.trials.project import Project


class OutOfReplayTime(Exception):
    """No time is left for more replays."""


class Replays:
    """The replays of one test. `template` has what they all share, such as edits and a timeout."""

    def __init__(self, project: Project, test: str, seconds: float, template: Trial | None = None) -> None:
        self.project = project
        self.test = test
        self.deadline = time.monotonic() + seconds
        self.notes: dict[str, None] = {}  # an ordered set, such as of the files that could not be put back
        self._template = replace(template or Trial(), in_order=True, fresh=False, stop_at_failure=False)
        self._fatal: set[str] = set()  # other tests that crash or hang, and so end a replay early
        self._listed: dict[tuple[str, ...], tuple[str, ...]] = {}

    @property
    def seconds_left(self) -> float:
        return self.deadline - time.monotonic()

    @contextmanager
    def within(self, seconds: float) -> Iterator[None]:
        """Gives the replays inside it at most this long."""
        deadline = self.deadline
        self.deadline = min(deadline, time.monotonic() + seconds)
        try:
            yield
        finally:
            self.deadline = deadline

    def with_edits(self, edits: Mapping[str, str | bytes], seconds: float) -> "Replays":
        """Returns the same replays for edited files, which must hold the same tests."""
        edited = Replays(self.project, self.test, seconds, replace(self._template, edits=edits))
        edited.notes = self.notes
        edited._fatal = self._fatal
        edited._listed = self._listed
        return edited

    def run(self, tests: Sequence[str], seeds: Sequence[int], **options: Any) -> TrialOutcome:
        """Runs these tests in this order, once for each seed. `options` are fields of `Trial`.

        The outcome may have been cut short. It raises OutOfReplayTime only if there is no time to start.
        """
        while True:
            if self.seconds_left <= 0:
                raise OutOfReplayTime
            usable = [test for test in tests if test not in self._fatal]
            if tests and not usable:  # a trial with no names would run the whole suite
                return TrialOutcome()
            trial = replace(self._template, tests=usable, seeds=seeds, budget=self.seconds_left, **options)
            outcome = run_trial(trial, self.project)
            self.notes.update(dict.fromkeys(outcome.notes))
            lost = {run.test for run in outcome.runs if run.status in (RunStatus.CRASHED, RunStatus.HUNG)}
            newly_fatal = lost - self._fatal - {self.test}
            if not newly_fatal:
                return outcome
            self._fatal |= newly_fatal

    def run_whole(self, tests: Sequence[str], seeds: Sequence[int], **options: Any) -> TrialOutcome:
        """Like `run`, but raises OutOfReplayTime if it was cut short."""
        outcome = self.run(tests, seeds, **options)
        if outcome.out_of_time:
            raise OutOfReplayTime
        return outcome

    def after(self, others: Sequence[str], seed: int, **options: Any) -> TrialRun:
        """Returns the test's run after these others. If it was never reached, the run is set aside."""
        outcome = self.run_whole([*others, self.test], [seed], **options)
        if outcome.runs and outcome.runs[-1].test == self.test:
            return outcome.runs[-1]
        return TrialRun(self.test, seed, RunStatus.SET_ASIDE, reason="it did not run")

    def tests_in(self, names: Sequence[str]) -> tuple[str, ...]:
        """Lists the tests that these names stand for, in the runner's order. No names stand for the whole suite."""
        key = tuple(names)
        if key not in self._listed:
            self._listed[key] = self.run_whole(names, seeds=()).tests
        return self._listed[key]
