"""What a trial asks of the code that runs its tests, be they Python's or another program's."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Protocol

from bot.trials.model import TrialOutcome, TrialRun
from bot.trials.sandbox import Sandbox, TrialOver

Progress = Callable[[int, int], None]  # runs that are done, and runs in all


@dataclass(frozen=True, slots=True)
class Batch:
    """Some runs of a trial: first those that it was asked for, then those that check its failures."""

    seeds: Sequence[int]
    tests: Sequence[str] | None = None  # None: all that the trial selects
    workers: int = 1
    process_for_each_seed: bool = False
    stop_at_failure: bool = False
    on_failure: Callable[[], None] | None = None
    progress: Progress | None = None

    def report(self, runs: Sequence[TrialRun], done: int, total: int) -> None:
        """Tells whoever is following of these new runs."""
        if self.on_failure and any(run.failed for run in runs):
            self.on_failure()
        if self.progress:
            self.progress(done, total)


class TrialRunner(Protocol):
    def run(self, batch: Batch) -> list[TrialRun]:
        """As many of the runs as the sandbox has time for. Those of one process are in the order that they ran."""

    def outcome(self, runs: Sequence[TrialRun]) -> TrialOutcome:
        """With all else that it has learnt of the tests."""


def in_parallel(work: Callable[[], None], workers: int, sandbox: Sandbox) -> None:
    """An error in one thread stops the others."""

    def guarded() -> None:
        try:
            work()
        except TrialOver:
            pass
        except BaseException:
            sandbox.stop.set()
            raise

    with ThreadPoolExecutor(workers) as pool:
        for future in [pool.submit(guarded) for _ in range(workers)]:
            future.result()
