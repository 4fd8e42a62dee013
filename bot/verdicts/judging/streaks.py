"""Rows of failed jobs on one branch, and whether chance explains them."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from typing import NamedTuple

from pyroaring import BitMap

from bot.verdicts.statistics import DOUBT

NEARBY = 20  # passes on each side: a flake that began lately is measured there, not over its calm years
RESTLESS_SPELLS, RESTLESS_RUNS = 4, 40  # nobody breaks and mends one test so often in so few runs


class FailureStreak(NamedTuple):
    """Jobs of one branch that failed in a row."""

    places: tuple[int, ...]
    by_chance: bool  # so long a row is likely enough, at the rate at which the test's other spells begin


def find_spells(failed: BitMap, passing: BitMap) -> list[FailureStreak]:
    rows: dict[int, list[int]] = defaultdict(list)  # by the number of passes before it
    for place in failed:
        rows[passing.rank(place)].append(place)
    starts, passes = list(rows), len(passing)
    restless = _restless(rows, passes)
    spells = []
    for start, row in rows.items():
        by_chance = len(row) == 1 or start in restless or _rate(start, starts, passes) ** (len(row) - 1) >= DOUBT
        spells.append(FailureStreak(tuple(row), by_chance))
    return spells


def _rate(start: int, starts: list[int], passes: int) -> float:
    """At which other spells begin, for each pass."""
    overall = (len(starts) - 1) / (passes + 1)
    first, last = max(0, start - NEARBY), min(passes, start + NEARBY)
    neighbours = bisect_right(starts, last) - bisect_left(starts, first) - 1
    if neighbours < 2:
        return overall
    return max(overall, neighbours / (last - first + 1))


def _restless(rows: dict[int, list[int]], passes: int) -> set[int]:
    """The spells that came in quick succession. One that has not ended may still be a breakage."""
    starts = list(rows)
    found: set[int] = set()
    for at in range(len(starts) - RESTLESS_SPELLS + 1):
        together = starts[at : at + RESTLESS_SPELLS]
        between = sum(len(rows[start]) for start in together[1:-1]) + together[-1] - together[0]
        if between + 2 <= RESTLESS_RUNS:
            found.update(start for start in together if start < passes and len(rows[start]) < RESTLESS_RUNS)
    return found
