"""What a trial asks of the code that runs its tests, be they Python's or another program's."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import KW_ONLY, dataclass
from typing import Protocol

from bot.trials.model import TrialOutcome, TrialRun
from bot.trials.sandbox import Sandbox, TrialOver

Progress = Callable[[int, int], None]  # runs that are done, and runs in all


@dataclass(frozen=True, slots=True)
class Batch:
    """Some runs of a trial: first those that it was asked for, then those that check its failures."""

    seeds: Sequence[int]
    tests: Sequence[str] | None = None  # None: all that the trial selects
    _: KW_ONLY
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
    """Makes the runs of one trial. `_new_runner` in local.py chooses among the classes that do."""

    def run(self, batch: Batch) -> list[TrialRun]:
        """Makes as many of the runs as the sandbox has time for. Those of one process are returned in their order."""

    def outcome(self, runs: Sequence[TrialRun]) -> TrialOutcome:
        """Returns these runs, with all else that it has learnt of the tests."""


def in_parallel(work: Callable[[], None], workers: int, sandbox: Sandbox) -> None:
    """Calls `work` once in each of so many threads. An error in one thread stops the others, and is raised here."""

    def guarded() -> None:
        try:
            work()
        except TrialOver:
            pass
        except BaseException:
            sandbox.stop.set()
            raise

    with ThreadPoolExecutor(workers) as pool:
        futures = [pool.submit(guarded) for _ in range(workers)]
        for future in futures:
            future.result()
