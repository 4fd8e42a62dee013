"""What a test's failures depend on, found by running them again in new processes."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from itertools import cycle, islice

from bot.trials.local import run_trial
from bot.trials.model import Trial, TrialOutcome, TrialRun
from bot.trials.project import Project
from bot.trials.spread import count_hash_seeds
from collectors.errors import UserError

_REPLAYS = 3
_HASH_SEEDS = range(1, 7)  # to try, before a test is said to fail under all
_OFTEN = 0.1  # a failure that is commoner than this could repeat three times by chance


class DependenceKind(StrEnum):
    ALWAYS = "always"
    SEED = "seed"
    UNSEEDED = "unseeded"  # timing, threads, or randomness that no seed reaches
    AFTER_OTHERS = "after_others"
    HASH_ORDER = "hash_order"


@dataclass(frozen=True, slots=True)
class Dependence:
    pattern: DependenceKind
    after: tuple[str, ...] = ()  # the tests that have to run first


class _OutOfTime(Exception):
    pass


def find_patterns(outcome: TrialOutcome, trial: Trial, project: Project, seconds: float) -> dict[str, Dependence]:
    """For as many of the tests that failed as there is time for."""
    detective = _Diagnoser(outcome, trial, project, time.monotonic() + seconds)
    findings = {}
    try:
        for test, runs in outcome.by_test().items():
            if any(run.failed for run in runs):
                findings[test] = detective.explain(runs)
    except (_OutOfTime, KeyboardInterrupt, UserError):
        pass  # the runs themselves are still worth having
    return findings


class _Diagnoser:
    def __init__(self, outcome: TrialOutcome, trial: Trial, project: Project, deadline: float) -> None:
        self._outcome, self._trial, self._project, self._deadline = outcome, trial, project, deadline

    def explain(self, runs: Sequence[TrialRun]) -> Dependence:
        test = runs[0].test
        failing = [run for run in runs if run.failed]
        passing = [run for run in runs if run.passed]
        if self._trial.fresh and not passing:
            return Dependence(DependenceKind.ALWAYS)
        again = [self._fails([test], run.seed) for run in islice(cycle(failing), _REPLAYS)]
        if not any(again) and not self._trial.fresh:
            return self._explain_by_order(failing[0])
        if not all(again):
            return Dependence(DependenceKind.UNSEEDED)
        if self._follows_hash_seed(failing, passing):
            return Dependence(DependenceKind.HASH_ORDER)
        if not passing:
            return Dependence(DependenceKind.ALWAYS)
        if len(failing) > _OFTEN * len(runs) and any(self._fails([test], run.seed) for run in passing[:_REPLAYS]):
            return Dependence(DependenceKind.UNSEEDED)
        return Dependence(DependenceKind.SEED)

    def _follows_hash_seed(self, failing: Sequence[TrialRun], passing: Sequence[TrialRun]) -> bool:
        """Whether a seed that fails passes under another hash seed."""
        test, seed = failing[0].test, failing[0].seed
        if failing[0].hash_seed is None:
            return False
        if not passing:
            if count_hash_seeds(failing) >= len(_HASH_SEEDS):
                return False
            return not all(self._fails([test], seed, hash_seed) for hash_seed in _HASH_SEEDS)
        if {run.hash_seed for run in failing} & {run.hash_seed for run in passing}:
            return False
        return not any(self._fails([test], seed, passing[0].hash_seed) for _ in range(_REPLAYS))

    def _explain_by_order(self, failed: TrialRun) -> Dependence:
        """The failure needs the tests before it, if it comes back each time that they run first."""
        test, seed = failed.test, failed.seed
        others = self._outcome.tests[: self._outcome.tests.index(test)]
        if not others or not all(self._fails([*others, test], seed) for _ in range(_REPLAYS)):
            return Dependence(DependenceKind.UNSEEDED)
        while len(others) > 1:
            middle = len(others) // 2
            if self._fails([*others[:middle], test], seed):
                others = others[:middle]
            elif self._fails([*others[middle:], test], seed):
                others = others[middle:]
            else:
                break
        return Dependence(DependenceKind.AFTER_OTHERS, after=others)

    def _fails(self, tests: Sequence[str], seed: int, hash_seed: int | None = None) -> bool:
        """Whether the last of these tests does, in a new process with nothing beside it."""
        left = self._deadline - time.monotonic()
        if left <= 0:
            raise _OutOfTime
        trial = replace(self._trial, tests=tests, seeds=[seed], hash_seed=hash_seed, budget=left, vetted=False)
        outcome = run_trial(trial, self._project)
        if outcome.out_of_time:
            raise _OutOfTime
        return any(run.failed for run in outcome.runs if run.test == tests[-1])
