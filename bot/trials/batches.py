"""Decides which process runs which seeds next.

A *round* runs the tests once each, in their runner's order, with one seed. So a process's first round is a plain run
of them, and a trial that is cut short has still run each. The rounds that share a hash seed are a *share*.
"""

import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from bot.trials.sandbox import POLL_SECONDS, Sandbox

_MIN_WORK_FOR_A_PROCESS = 3  # times its start-up: with less work than that, it would mostly import
_MIN_ROUND_SECONDS = 1e-4


@dataclass(eq=False, slots=True)
class Share:
    """The rounds that have one hash seed, and so can run in one process."""

    hash_seed: int
    seeds: deque[int]  # that no process has taken yet
    tests: Sequence[str] | None = None  # None: all that the trial selects
    processes: int = 0  # that are working on it


def shares_of(seeds: Iterable[int], hash_seed_of: Callable[[int], int], tests: Sequence[str] | None) -> list[Share]:
    """Groups the seeds by their hash seed."""
    shares: dict[int, Share] = {}
    for seed in seeds:
        hash_seed = hash_seed_of(seed)
        if hash_seed not in shares:
            shares[hash_seed] = Share(hash_seed, deque(), tests)
        shares[hash_seed].seeds.append(seed)
    return list(shares.values())


class BatchQueue:
    """The work that is left of a batch. The threads that drive the workers all use one queue.

    For each new process, a thread `join`s a share, `take`s seeds from it until none is left, and `leave`s it.
    """

    def __init__(self, shares: Iterable[Share], workers: int, sandbox: Sandbox) -> None:
        self._workers = workers
        self._sandbox = sandbox
        self._changed = threading.Condition()
        self._waiting = deque(shares)  # that no process is working on
        self._active: list[Share] = []
        self._startup_seconds: float | None = None
        self._first_ready = 0.0  # when the first process had imported the tests
        self._round_seconds: float | None = None

    def add(self, share: Share) -> None:
        with self._changed:
            self._waiting.append(share)
            self._changed.notify()

    def join(self) -> tuple[Share, int] | None:
        """Returns a share for a new process, and that process's first seed. It waits while more work may turn up."""
        with self._changed:
            while not self._sandbox.over and (self._waiting or self._active):
                share = self._waiting.popleft() if self._waiting else self._share_worth_helping()
                if share is None:
                    self._changed.wait(POLL_SECONDS)
                    continue
                if not share.processes:
                    self._active.append(share)
                share.processes += 1
                return share, share.seeds.popleft()
            return None

    def leave(self, share: Share) -> None:
        """Notes that a process has ended. A share that it leaves unfinished waits for another."""
        with self._changed:
            share.processes -= 1
            if not share.processes:
                self._active.remove(share)
                if share.seeds:
                    self._waiting.append(share)
            self._changed.notify_all()

    def take(self, share: Share, seconds: float) -> list[int]:
        """Returns seeds for about so many seconds of work: at least one, if there are any."""
        with self._changed:
            wanted = 1
            if self._round_seconds:
                wanted = max(int(seconds / self._round_seconds), 1)
            count = min(wanted, len(share.seeds))
            return [share.seeds.popleft() for _ in range(count)]

    def give_back(self, share: Share, seeds: Sequence[int]) -> None:
        """Returns seeds that were taken and not run to the front of their share."""
        with self._changed:
            share.seeds.extendleft(reversed(seeds))

    def cancel(self) -> None:
        """Drops every seed that no process has taken."""
        with self._changed:
            self._waiting.clear()
            for share in self._active:
                share.seeds.clear()

    def note_startup(self, seconds: float) -> None:
        with self._changed:
            if self._startup_seconds is None:
                self._first_ready = time.monotonic()
            self._startup_seconds = seconds

    def note_round(self, seconds: float) -> None:
        self._round_seconds = max(seconds, _MIN_ROUND_SECONDS)

    def end_of_turn(self) -> float | None:
        """Says when a process that is ready now has to make way, so that a budget reaches every hash seed."""
        with self._changed:
            seconds_left = self._sandbox.seconds_left
            if seconds_left is None or not self._waiting:
                return None
            fair_seconds = seconds_left * self._workers / (len(self._waiting) + self._workers)
            return time.monotonic() + max(fair_seconds, self._startup_seconds or 0)

    def _share_worth_helping(self) -> Share | None:
        """Returns the share with the most work left for each of its processes, if that is worth starting another."""
        if self._startup_seconds is None:
            return None
        # Until the first round has ended, it is known to take at least as long as it has so far.
        round_seconds = self._round_seconds or time.monotonic() - self._first_ready
        busiest = max(self._active, key=lambda share: len(share.seeds) / share.processes)
        seconds_for_each_process = len(busiest.seeds) * round_seconds / busiest.processes
        if seconds_for_each_process > _MIN_WORK_FOR_A_PROCESS * self._startup_seconds:
            return busiest
        return None
