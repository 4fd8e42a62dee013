"""Which process runs what next. Tests take turns, so a trial that is cut short has still run each of them."""

import threading
from collections import deque
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field

from bot.trials.model import Run, Trial

Progress = Callable[[int, int], None]  # runs that are done, and runs in all

_TURN = 0.15  # seconds of work to hand out at once


@dataclass(frozen=True, slots=True)
class Batch:
    test: str
    seeds: Sequence[int]


class _Seeds:
    """Those that a test has yet to run. All tests share one sequence: a copy for each would not fit a large suite."""

    def __init__(self, seeds: Sequence[int]) -> None:
        self._seeds, self._taken = seeds, 0
        self._returned: list[int] = []  # the next one last

    def __len__(self) -> int:
        return len(self._returned) + len(self._seeds) - self._taken

    def peek(self) -> int:
        return self._returned[-1] if self._returned else self._seeds[self._taken]

    def take(self) -> int:
        if self._returned:
            return self._returned.pop()
        self._taken += 1
        return self._seeds[self._taken - 1]

    def give_back(self, seeds: Sequence[int]) -> None:
        self._returned += reversed(seeds)


@dataclass(slots=True)
class _Waiting:
    test: str
    seeds: _Seeds
    own_process: bool  # each seed needs a process that was started for it
    seconds: float = _TURN  # of its last run
    processes: set[int] = field(default_factory=set)


class Schedule:
    """Shared by the threads that drive the workers."""

    def __init__(self, trial: Trial, workers: int, progress: Progress | None) -> None:
        self.runs: list[Run] = []
        self._trial = trial
        self._workers = workers
        self._progress = progress
        self._lock = threading.Lock()
        self._tests: dict[str, _Waiting] = {}
        self._turns: deque[_Waiting] = deque()
        self._dropped: set[str] = set()
        self._total = 0

    def fill(self, tests: Sequence[str], draw_at_import: Collection[str]) -> None:
        with self._lock:
            for test in tests:
                own_process = self._trial.fresh or test in draw_at_import
                self._tests[test] = _Waiting(test, _Seeds(self._trial.all_seeds), own_process)
            self._turns.extend(self._tests.values())
            self._total = len(tests) * len(self._trial.all_seeds)

    def unfinished(self) -> list[str]:
        with self._lock:
            return [waiting.test for waiting in self._tests.values() if waiting.seeds]

    def reserve(self) -> tuple[Batch, bool] | None:
        """One run to start a new process for, and whether the process must be started with that run's seed."""
        with self._lock:
            if waiting := self._next(lambda waiting: True):
                return Batch(waiting.test, [waiting.seeds.take()]), waiting.own_process
            return None

    def take(self, process: int, its_seed: int | None, has: Callable[[str], bool]) -> Batch | None:
        """More work for a running process, if there is any that it may do."""

        def allowed(waiting: _Waiting) -> int:
            if not has(waiting.test):
                return 0
            if waiting.own_process:
                return int(waiting.seeds.peek() == its_seed)
            others_needed = self._trial.processes - len(waiting.processes | {process})
            return max(len(waiting.seeds) - max(others_needed, 0), int(process not in waiting.processes))

        with self._lock:
            if not (waiting := self._next(allowed)):
                return None
            fair = min(_TURN / waiting.seconds, len(waiting.seeds) / self._workers)
            count = 1 if self._trial.stop_at_failure else min(allowed(waiting), max(int(fair), 1))
            waiting.processes.add(process)
            return Batch(waiting.test, [waiting.seeds.take() for _ in range(count)])

    def _next(self, wanted: Callable[[_Waiting], int]) -> _Waiting | None:
        for _ in range(len(self._turns)):
            waiting = self._turns.popleft()
            if waiting.seeds:
                self._turns.append(waiting)
                if wanted(waiting):
                    return waiting
        return None

    def give_back(self, batch: Batch) -> None:
        with self._lock:
            waiting = self._tests[batch.test]
            if batch.seeds and batch.test not in self._dropped:
                waiting.seeds.give_back(batch.seeds)
                if not any(each is waiting for each in self._turns):
                    self._turns.append(waiting)

    def drop(self, test: str) -> None:
        with self._lock:
            self._drop(test)

    def _drop(self, test: str) -> None:
        self._dropped.add(test)
        self._total -= len(self._tests[test].seeds)
        self._tests[test].seeds = _Seeds(())

    def record(self, run: Run) -> None:
        with self._lock:
            self.runs.append(run)
            waiting = self._tests[run.test]
            waiting.seconds = max(run.seconds, 1e-4)
            waiting.processes.add(run.process)
            if run.failed and self._trial.stop_at_failure:
                self._drop(run.test)
            if self._progress:
                self._progress(len(self.runs), self._total)
