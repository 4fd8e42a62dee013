"""A job is known by its place in its platform's order.

So a test's runs are sets of places, and counting those between two failures takes no walk through the jobs.
"""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence

from pyroaring import AbstractBitMap, BitMap, FrozenBitMap

from bot.verdicts.jobs.merging import MergedJob
from collectors.records import Job


def places_where(jobs: Sequence[MergedJob], wanted: Callable[[MergedJob], bool]) -> BitMap:
    return BitMap([place for place, each in enumerate(jobs) if wanted(each)])


def grouped(jobs: Sequence[MergedJob], places: Iterable[int], key: Callable[[Job], Hashable]) -> dict[Hashable, BitMap]:
    groups: dict[Hashable, BitMap] = defaultdict(BitMap)
    for place in places:
        groups[key(jobs[place].job)].add(place)
    return dict(groups)


def places_by_member(sets: Iterable[FrozenBitMap], wanted: AbstractBitMap) -> dict[int, BitMap]:
    """Turns "the tests of each job" into "the jobs of each test". Jobs repeat their sets, so each is walked once."""
    alike: dict[FrozenBitMap, BitMap] = defaultdict(BitMap)
    for place, members in enumerate(sets):
        alike[members & wanted].add(place)
    by_member: dict[int, BitMap] = defaultdict(BitMap)
    for members, places in alike.items():
        for member in members:
            by_member[member] |= places
    return by_member


def up_to(places: BitMap, last: int) -> BitMap:
    kept = places.copy()
    kept.remove_range(last + 1, 2**32)
    return kept


def after(places: BitMap, last: int) -> BitMap:
    kept = places.copy()
    kept.remove_range(0, last + 1)
    return kept


def count_after(places: BitMap, last: int) -> int:
    return len(places) - places.rank(last)
