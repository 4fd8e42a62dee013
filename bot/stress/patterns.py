"""What a test's failures depend on, found by running them again in new processes."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from itertools import cycle, islice

from bot.trials.local import replay, run_trial
from bot.trials.model import Run, Trial, TrialOutcome
from bot.trials.project import Project
from collectors.errors import UserError

_REPLAYS = 3
_HASH_SEEDS = range(1, 7)
_OFTEN = 0.1  # a failure that is commoner than this could repeat three times by chance


class Pattern(StrEnum):
    ALWAYS = "always"
    SEED = "seed"
    UNSEEDED = "unseeded"  # timing, threads, or randomness that no seed reaches
    REPEATED = "repeated"
    AFTER_OTHERS = "after_others"
    HASH_ORDER = "hash_order"


@dataclass(frozen=True, slots=True)
class Finding:
    pattern: Pattern
    after: tuple[str, ...] = ()  # the tests that have to run first
    repeats: int = 1  # the runs in one process that it takes


class _OutOfTime(Exception):
    pass


def find_patterns(outcome: TrialOutcome, trial: Trial, project: Project, seconds: float) -> dict[str, Finding]:
    """For as many of the tests that failed as there is time for."""
    detective = _Detective(outcome, trial, project, time.monotonic() + seconds)
    findings = {}
    try:
        for test, runs in outcome.by_test().items():
            if any(run.failed for run in runs):
                findings[test] = detective.explain(runs)
    except (_OutOfTime, KeyboardInterrupt, UserError):
        pass  # the runs themselves are still worth having
    return findings


class _Detective:
    def __init__(self, outcome: TrialOutcome, trial: Trial, project: Project, deadline: float) -> None:
        self._outcome, self._trial, self._project, self._deadline = outcome, trial, project, deadline

    def explain(self, runs: Sequence[Run]) -> Finding:
        test = runs[0].test
        failing, passing = [run.seed for run in runs if run.failed], [run.seed for run in runs if run.passed]
        if self._trial.fresh and not passing:
            return Finding(Pattern.ALWAYS)
        again = self._alone(test, list(islice(cycle(failing), _REPLAYS)))
        if not any(again) and not self._trial.fresh:
            return self._explain_by_order(test)
        if not all(again):
            return Finding(Pattern.UNSEEDED)
        if not passing:
            everywhere = all(self._alone(test, _HASH_SEEDS, vary_hashes=True))
            return Finding(Pattern.ALWAYS if everywhere else Pattern.HASH_ORDER)
        by_chance = len(failing) > _OFTEN * len(runs) and any(self._alone(test, passing[:_REPLAYS]))
        return Finding(Pattern.UNSEEDED if by_chance else Pattern.SEED)

    def _explain_by_order(self, test: str) -> Finding:
        """The failure needs what ran before it, if running that again gives the same verdicts each time."""
        runs = self._outcome.runs
        end = next(number for number, run in enumerate(runs) if run.test == test and run.failed)
        history = [run for run in runs[: end + 1] if run.process == runs[end].process]
        own = [run for run in history if run.test == test]
        if len(own) > 1 and all(self._repeats(own) for _ in range(_REPLAYS)):
            return Finding(Pattern.REPEATED, repeats=len(own))
        others = list(dict.fromkeys(run.test for run in history if run.test != test))
        if not others or not all(self._repeats(history) for _ in range(_REPLAYS)):
            return Finding(Pattern.UNSEEDED)
        while len(others) > 1:
            halves = others[: len(others) // 2], others[len(others) // 2 :]
            enough = (half for half in halves if self._repeats([run for run in history if run.test in (*half, test)]))
            if not (half := next(enough, None)):
                break
            others = half
        return Finding(Pattern.AFTER_OTHERS, after=tuple(others))

    def _alone(self, test: str, seeds: Sequence[int], vary_hashes: bool = False) -> list[bool]:
        hash_seed = None if vary_hashes or self._trial.fresh else 0
        trial = replace(self._timed(), tests=[test], seeds=seeds, fresh=True, hash_seed=hash_seed)
        outcome = run_trial(trial, self._project)
        if outcome.out_of_time:
            raise _OutOfTime
        return [run.failed for run in outcome.runs]

    def _repeats(self, history: Sequence[Run]) -> bool:
        outcome = replay([(run.test, run.seed) for run in history], self._timed(), self._project)
        if outcome.out_of_time:
            raise _OutOfTime
        test = history[-1].test
        then, now = ([run.failed for run in runs if run.test == test] for runs in (history, outcome.runs))
        return then == now or (history[0].test != test and now[-1:] == [True])

    def _timed(self) -> Trial:
        if (left := self._deadline - time.monotonic()) <= 0:
            raise _OutOfTime
        return replace(self._trial, budget=left)
