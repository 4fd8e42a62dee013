"""Finds what a test's failures depend on, by running them again in new processes."""

import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from enum import StrEnum
from itertools import cycle, islice

from bot.trials.local import run_trial
from bot.trials.model import Trial, TrialOutcome, TrialRun
from bot.trials.polluters import PolluterSearch
from bot.trials.project import Project
from bot.trials.replays import OutOfReplayTime, Replays
from bot.trials.spread import count_hash_seeds
from collectors.errors import UserError

_REPLAYS = 3
_HASH_SEEDS = range(1, 7)  # to try, before a test is said to fail under all
_OFTEN = 0.1  # a failure that is commoner than this could repeat three times by chance


class DependenceKind(StrEnum):
    """What decides whether a test fails."""

    ALWAYS = "always"  # nothing: it is broken
    SEED = "seed"
    UNSEEDED = "unseeded"  # timing, threads, or randomness that no seed reaches
    AFTER_OTHERS = "after_others"  # the state that earlier tests leave
    HASH_ORDER = "hash_order"  # PYTHONHASHSEED


@dataclass(frozen=True, slots=True)
class Dependence:
    """What one test's failures depend on."""

    kind: DependenceKind
    after: tuple[str, ...] = ()  # the tests that have to run first


def find_dependences(outcome: TrialOutcome, trial: Trial, project: Project, seconds: float) -> dict[str, Dependence]:
    """Explains as many of the tests that failed as there is time for."""
    diagnoser = _Diagnoser(outcome, trial, project, deadline=time.monotonic() + seconds)
    dependences = {}
    # Whatever ends this early, the runs themselves are still worth having.
    with suppress(OutOfReplayTime, KeyboardInterrupt, UserError):
        for test, runs in outcome.by_test().items():
            if any(run.failed for run in runs):
                dependences[test] = diagnoser.explain(runs)
    return dependences


class _Diagnoser:
    """Replays the runs of one trial, each in a small trial of its own."""

    def __init__(self, outcome: TrialOutcome, trial: Trial, project: Project, deadline: float) -> None:
        self._tests = outcome.tests
        self._trial = trial
        self._project = project
        self._deadline = deadline

    def explain(self, runs: Sequence[TrialRun]) -> Dependence:
        """Explains the runs of one test, of which at least one has failed."""
        test = runs[0].test
        failing = [run for run in runs if run.failed]
        passing = [run for run in runs if run.passed]
        if self._trial.fresh and not passing:  # each run was alone in a new process already
            return Dependence(DependenceKind.ALWAYS)

        to_replay = islice(cycle(failing), _REPLAYS)
        failed_again = [self._fails(test, run.seed) for run in to_replay]
        if not any(failed_again) and not self._trial.fresh:
            return self._explain_by_order(failing[0])
        if not all(failed_again):
            return Dependence(DependenceKind.UNSEEDED)
        if self._follows_hash_seed(failing, passing):
            return Dependence(DependenceKind.HASH_ORDER)
        if not passing:
            return Dependence(DependenceKind.ALWAYS)

        # A common failure may have come back by chance, so the seeds that passed have to pass again too.
        is_common = len(failing) > _OFTEN * len(runs)
        if is_common and any(self._fails(test, run.seed) for run in passing[:_REPLAYS]):
            return Dependence(DependenceKind.UNSEEDED)
        return Dependence(DependenceKind.SEED)

    def _follows_hash_seed(self, failing: Sequence[TrialRun], passing: Sequence[TrialRun]) -> bool:
        """Says whether a seed that fails passes under another hash seed."""
        failed = failing[0]
        if failed.hash_seed is None:  # the user's environment pins it
            return False
        if not passing:
            if count_hash_seeds(failing) >= len(_HASH_SEEDS):  # the trial has tried enough of them
                return False
            return not all(self._fails(failed.test, failed.seed, hash_seed) for hash_seed in _HASH_SEEDS)
        failing_hash_seeds = {run.hash_seed for run in failing}
        if any(run.hash_seed in failing_hash_seeds for run in passing):  # one hash seed gave both
            return False
        return not any(self._fails(failed.test, failed.seed, passing[0].hash_seed) for _ in range(_REPLAYS))

    def _explain_by_order(self, failed: TrialRun) -> Dependence:
        """Explains a failure that does not come back alone. It may need other tests to run first."""
        replays = Replays(self._project, failed.test, self._deadline - time.monotonic(), self._trial)
        finding = PolluterSearch(replays, failed.seed).find(among=self._tests)
        if finding:
            return Dependence(DependenceKind.AFTER_OTHERS, after=finding.after)
        if replays.seconds_left <= 0:
            raise OutOfReplayTime
        return Dependence(DependenceKind.UNSEEDED)

    def _fails(self, test: str, seed: int, hash_seed: int | None = None) -> bool:
        """Runs a test in a new process with nothing beside it, and says whether it fails."""
        seconds_left = self._deadline - time.monotonic()
        if seconds_left <= 0:
            raise OutOfReplayTime
        trial = replace(self._trial, tests=[test], seeds=[seed], hash_seed=hash_seed, budget=seconds_left, vetted=False)
        outcome = run_trial(trial, self._project)
        if outcome.out_of_time:
            raise OutOfReplayTime
        return any(run.failed for run in outcome.runs if run.test == test)
