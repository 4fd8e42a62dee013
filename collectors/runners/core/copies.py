"""Tells a run that a log prints again from a new one.

Under MPI every rank prints the whole run. And Nix, Docker and their like quote the end of a failed step once more.
"""

from collections import Counter
from typing import NamedTuple

from collectors.runners.core.session import RunnerSession

_MAX_REMEMBERED = 10_000


class _FailedRun(NamedTuple):
    prefix: str
    tests: frozenset[str]


class Copies:
    """What the runs so far looked like."""

    def __init__(self) -> None:
        self._of_ranks: dict[tuple[str, int], Counter[str]] = {}  # by runner and size: how many each rank printed
        self._failed: dict[tuple[str, int, float | None], _FailedRun] = {}  # by runner, size and seconds
        self._closing_lines: set[str] = set()

    def remember(self, run: RunnerSession) -> None:
        if len(self._closing_lines) < _MAX_REMEMBERED:
            self._closing_lines.add(run.closing_line)
        if run.rank and len(self._of_ranks) < _MAX_REMEMBERED:
            self._of_ranks.setdefault((run.runner, run.size), Counter())[run.rank] += 1
        if run.seconds is not None and run.has_failures and len(self._failed) < _MAX_REMEMBERED:
            self._failed[run.runner, run.size, run.seconds] = _FailedRun(run.prefix, frozenset(run.failed))

    def is_a_known_end(self, run: RunnerSession) -> bool:
        """Whether it is only the closing lines of a run that was read in full."""
        return run.is_only_an_end and run.closing_line in self._closing_lines

    def is_reprint(self, run: RunnerSession) -> bool:
        """Whether it ends in the very words of an earlier failed run, behind another prefix than that had."""
        if run.rank or not run.prefix or not run.has_failures:
            return False
        earlier = self._failed.get((run.runner, run.size, run.seconds))
        return earlier is not None and earlier.prefix != run.prefix and earlier.tests.issuperset(run.failed)

    def is_another_rank(self, run: RunnerSession) -> bool:
        """Whether other ranks have printed a run of as many tests. One rank's second run is a new one."""
        if not run.rank:
            return False
        printed = self._of_ranks.get((run.runner, run.size))
        if printed is None or printed[run.rank] == max(printed.values()):
            return False
        printed[run.rank] += 1
        return True
