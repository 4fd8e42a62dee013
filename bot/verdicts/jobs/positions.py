"""Sets of jobs. A job is known by its index in its platform's order of code.

So a test's runs are bitmaps of indexes, and counting those between two failures takes no walk through the jobs.
"""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence

from pyroaring import AbstractBitMap, BitMap, FrozenBitMap

from bot.verdicts.jobs.merging import MergedJob
from collectors.records import Job

_END = 2**32  # past any index


def jobs_where(jobs: Sequence[MergedJob], is_wanted: Callable[[MergedJob], bool]) -> BitMap:
    return BitMap([index for index, merged in enumerate(jobs) if is_wanted(merged)])


def grouped(jobs: Sequence[MergedJob], indexes: BitMap, key: Callable[[Job], Hashable]) -> dict[Hashable, BitMap]:
    """Split the indexes by a key of their jobs."""
    groups: dict[Hashable, BitMap] = defaultdict(BitMap)
    for index in indexes:
        groups[key(jobs[index].job)].add(index)
    return dict(groups)


def jobs_by_member(sets: Iterable[FrozenBitMap], wanted: AbstractBitMap) -> dict[int, BitMap]:
    """Turn "the tests of each job" into "the jobs of each test". Jobs repeat their sets, so each is walked once."""
    jobs_by_set: dict[FrozenBitMap, BitMap] = defaultdict(BitMap)
    for index, members in enumerate(sets):
        jobs_by_set[members & wanted].add(index)
    by_member: dict[int, BitMap] = defaultdict(BitMap)
    for members, indexes in jobs_by_set.items():
        for member in members:
            by_member[member] |= indexes
    return by_member


def union_of(sets: Iterable[BitMap]) -> BitMap:
    """Return a new set with the members of all the sets, of which there may be none."""
    return BitMap().union(BitMap(), *sets)


def up_to(indexes: BitMap, last: int) -> BitMap:
    """Return the indexes as far as `last`, which is included."""
    kept = indexes.copy()
    kept.remove_range(last + 1, _END)
    return kept


def after(indexes: BitMap, last: int) -> BitMap:
    kept = indexes.copy()
    kept.remove_range(0, last + 1)
    return kept


def count_after(indexes: BitMap, last: int) -> int:
    return len(indexes) - indexes.rank(last)
