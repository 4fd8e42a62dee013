"""Streaks of failed jobs on one branch, and whether chance explains them.

If the test's other streaks begin at the rate `q` for each pass, a streak of `n` jobs is chance when
`q ** (n - 1) >= DOUBT`. A streak's "start" is the number of passes before it.
"""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from typing import NamedTuple

from pyroaring import BitMap

from bot.verdicts.statistics import DOUBT

NEARBY_PASSES = 20  # on each side: a flake that began lately is measured there, not over its calm years
MIN_NEIGHBOURS = 2  # streaks among those passes, for them to give a rate

# Nobody breaks and fixes one test so often in so few runs.
FREQUENT_STREAKS = 4
FREQUENT_RUNS = 40


class FailureStreak(NamedTuple):
    """Jobs of one branch that failed in a row."""

    jobs: tuple[int, ...]  # job indexes
    by_chance: bool  # so long a row is likely enough, at the rate at which the test's other streaks begin


def find_streaks(failed: BitMap, passing: BitMap) -> list[FailureStreak]:
    """Split the failed jobs at each passing one. The oldest streak comes first."""
    jobs_by_start: dict[int, list[int]] = defaultdict(list)
    for index in failed:
        jobs_by_start[passing.rank(index)].append(index)
    starts = list(jobs_by_start)
    passes = len(passing)
    frequent = _in_quick_succession(jobs_by_start, passes)

    streaks = []
    for start, jobs in jobs_by_start.items():
        if len(jobs) == 1 or start in frequent:
            by_chance = True
        else:
            by_chance = _rate_of_other_streaks(start, starts, passes) ** (len(jobs) - 1) >= DOUBT
        streaks.append(FailureStreak(tuple(jobs), by_chance))
    return streaks


def _rate_of_other_streaks(start: int, starts: list[int], passes: int) -> float:
    """Return how often another streak begins for each pass: over the whole history or nearby, whichever is higher."""
    overall = (len(starts) - 1) / (passes + 1)
    first = max(0, start - NEARBY_PASSES)
    last = min(passes, start + NEARBY_PASSES)
    neighbours = bisect_right(starts, last) - bisect_left(starts, first) - 1
    if neighbours < MIN_NEIGHBOURS:
        return overall
    return max(overall, neighbours / (last - first + 1))


def _in_quick_succession(jobs_by_start: dict[int, list[int]], passes: int) -> set[int]:
    """Return the starts of the streaks that came so close together that they are chance."""
    starts = list(jobs_by_start)
    found: set[int] = set()
    for first in range(len(starts) - FREQUENT_STREAKS + 1):
        together = starts[first : first + FREQUENT_STREAKS]
        # The runs are counted from the last failure of the first streak to the first failure of the last.
        failures = 2 + sum(len(jobs_by_start[start]) for start in together[1:-1])
        passes_between = together[-1] - together[0]
        if failures + passes_between > FREQUENT_RUNS:
            continue
        for start in together:
            has_ended = start < passes  # one that has not may still be a breakage
            if has_ended and len(jobs_by_start[start]) < FREQUENT_RUNS:
                found.add(start)
    return found
