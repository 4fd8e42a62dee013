"""Which process runs what next.

A *round* runs the tests once each, in their runner's order, with one seed. So a process's first round is a plain run
of them, and a trial that is cut short has still run each. The rounds that share a hash seed are a *share*.
"""

import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from bot.trials.sandbox import POLL, Sandbox

_WORTH_A_PROCESS = 3  # times its start-up: with less work than that, it would mostly import


@dataclass(eq=False, slots=True)
class Share:
    hash_seed: int
    seeds: deque[int]  # that no process has taken yet
    tests: Sequence[str] | None = None  # None: all that the trial selects
    processes: int = 0  # that are working on it


def shares_of(seeds: Iterable[int], hash_seed_of: Callable[[int], int], tests: Sequence[str] | None) -> list[Share]:
    shares: dict[int, Share] = {}
    for seed in seeds:
        hash_seed = hash_seed_of(seed)
        if hash_seed not in shares:
            shares[hash_seed] = Share(hash_seed, deque(), tests)
        shares[hash_seed].seeds.append(seed)
    return list(shares.values())


class BatchQueue:
    """Shared by the threads that drive the workers."""

    def __init__(self, shares: Iterable[Share], workers: int, sandbox: Sandbox) -> None:
        self._workers = workers
        self._sandbox = sandbox
        self._changed = threading.Condition()
        self._waiting = deque(shares)
        self._begun: list[Share] = []
        self._startup_seconds: float | None = None
        self._first_ready = 0.0  # when the first process had imported the tests
        self._round_seconds: float | None = None

    def add(self, share: Share) -> None:
        with self._changed:
            self._waiting.append(share)
            self._changed.notify()

    def join(self) -> tuple[Share, int] | None:
        """A share for a new process, and that process's first seed. It waits while more work may yet turn up."""
        with self._changed:
            while not self._sandbox.over and (self._waiting or self._begun):
                share = self._waiting.popleft() if self._waiting else self._share_worth_helping()
                if share is None:
                    self._changed.wait(POLL)
                    continue
                if not share.processes:
                    self._begun.append(share)
                share.processes += 1
                return share, share.seeds.popleft()
            return None

    def leave(self, share: Share) -> None:
        with self._changed:
            share.processes -= 1
            if not share.processes:
                self._begun.remove(share)
                if share.seeds:
                    self._waiting.append(share)
            self._changed.notify_all()

    def take(self, share: Share, seconds: float) -> list[int]:
        """Seeds for about so much work: at least one, if there are any."""
        with self._changed:
            wanted = max(int(seconds / self._round_seconds), 1) if self._round_seconds else 1
            return [share.seeds.popleft() for _ in range(min(wanted, len(share.seeds)))]

    def give_back(self, share: Share, seeds: Sequence[int]) -> None:
        with self._changed:
            share.seeds.extendleft(reversed(seeds))

    def cancel(self) -> None:
        with self._changed:
            self._waiting.clear()
            for share in self._begun:
                share.seeds.clear()

    def note_startup(self, seconds: float) -> None:
        with self._changed:
            if self._startup_seconds is None:
                self._first_ready = time.monotonic()
            self._startup_seconds = seconds

    def note_round(self, seconds: float) -> None:
        self._round_seconds = max(seconds, 1e-4)

    def end_of_turn(self) -> float | None:
        """When a process that is ready now has to make way, so that a budget reaches every hash seed."""
        with self._changed:
            left = self._sandbox.seconds_left
            if left is None or not self._waiting:
                return None
            fair = left * self._workers / (len(self._waiting) + self._workers)
            return time.monotonic() + max(fair, self._startup_seconds or 0)

    def _share_worth_helping(self) -> Share | None:
        if self._startup_seconds is None:
            return None
        round_seconds = self._round_seconds or time.monotonic() - self._first_ready
        share = max(self._begun, key=lambda share: len(share.seeds) / share.processes)
        seconds_each = len(share.seeds) * round_seconds / share.processes
        return share if seconds_each > _WORTH_A_PROCESS * self._startup_seconds else None
