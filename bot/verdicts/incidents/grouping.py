"""Which failing tests belong together. Tests are joined in three ways, and each group is one incident:

1. They are cases of one function that broke at about one time: on one platform, or in one way on several.
2. They share a tie (see `ties.py`).
3. They are flaky, and fail in the same jobs.
"""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from datetime import UTC, datetime, timedelta
from itertools import combinations
from typing import NamedTuple

from bot.verdicts.incidents.ties import FailingTest, failing_test, main_way, ties_of
from bot.verdicts.model import State, Verdict
from collectors.records import Kind
from collectors.test_ids import file_of

MIN_SHARED_JOBS = 3  # in which two flaky functions must both have failed
MAX_COMPARED = 50  # flaky functions of one file
_LONG_AGO = datetime.min.replace(tzinfo=UTC)


def group(verdicts: Iterable[Verdict]) -> list[list[FailingTest]]:
    """Group verdicts that all have one state. The groups, and the members of each, keep their order."""
    members = [failing_test(verdict, verdict.telling_failures()) for verdict in verdicts]
    groups = _DisjointSets(len(members))  # a member is known by its number in that list

    spoken_for: set[int] = set()
    for numbers in _broken_at_one_time(members, lambda member: main_way(member.usual.signature)):
        groups.join_all(numbers)
        # A platform that runs seldom sees two breakages at once, so the one that knows the start best speaks for all.
        surest = min((members[number] for number in numbers), key=_uncertainty)
        spoken_for.update(number for number in numbers if members[number].verdict.platform != surest.verdict.platform)
    for numbers in _broken_at_one_time(members, lambda member: member.verdict.platform):
        groups.join_all(numbers)

    first_with_tie: dict[Hashable, int] = {}
    for number, member in enumerate(members):
        if number in spoken_for:
            continue
        for tie in ties_of(member):
            groups.join(number, first_with_tie.setdefault(tie, number))

    for first, second in _flaking_together(members):
        groups.join(first, second)

    by_leader = defaultdict(list)
    for number, member in enumerate(members):
        by_leader[groups.leader(number)].append(member)
    return list(by_leader.values())


class _DisjointSets:
    """Sets of numbers that can be joined. Each set is known by one of its numbers, its leader."""

    def __init__(self, size: int) -> None:
        self._parent = list(range(size))

    def leader(self, number: int) -> int:
        parent = self._parent
        while parent[number] != number:
            parent[number] = parent[parent[number]]  # shortens the way for next time
            number = parent[number]
        return number

    def join(self, first: int, second: int) -> None:
        if first != second:
            self._parent[self.leader(first)] = self.leader(second)

    def join_all(self, numbers: Sequence[int]) -> None:
        for number in numbers:
            self.join(number, numbers[0])


class _Span(NamedTuple):
    """The times between which a test broke."""

    start: datetime
    end: datetime


def _span(member: FailingTest) -> _Span:
    onset = member.verdict.onset
    assert onset
    start = onset.last_good.time if onset.last_good else _LONG_AGO
    return _Span(start, onset.first_bad.time)


def _uncertainty(member: FailingTest) -> tuple[timedelta, str]:
    span = _span(member)
    return span.end - span.start, member.verdict.platform


def _broken_at_one_time(members: Sequence[FailingTest], trait: Callable[[FailingTest], Hashable]) -> list[list[int]]:
    """Group the members that have one function and one trait, and whose spans overlap."""
    spans_by_trait: dict[Hashable, dict[int, _Span]] = defaultdict(dict)
    for number, member in enumerate(members):
        if member.verdict.onset:
            spans_by_trait[member.function, trait(member)][number] = _span(member)
    return [numbers for spans in spans_by_trait.values() for numbers in _overlapping(spans)]


def _overlapping(spans: dict[int, _Span]) -> list[list[int]]:
    """Group the numbers so that every span of a group holds the moment at which the group's first span ends."""
    groups: list[list[int]] = []
    first_end = _LONG_AGO
    for number, span in sorted(spans.items(), key=lambda item: item[1].end):
        overlaps = span.start < first_end or span.end == first_end
        if not groups or not overlaps:
            groups.append([])
            first_end = span.end
        groups[-1].append(number)
    return groups


class _Flake(NamedTuple):
    """The cases of one function that flake in one kind of way on one platform."""

    function: str
    platform: str
    kind: Kind


def _flaking_together(members: Sequence[FailingTest]) -> Iterator[tuple[int, int]]:
    """Yield pairs of members whose functions fail in the very same jobs, or are in one file and mostly do."""
    failed_in: dict[_Flake, set[Hashable]] = defaultdict(set)
    number_of: dict[_Flake, int] = {}
    for number, member in enumerate(members):
        if member.verdict.was is State.FLAKY:
            flake = _Flake(member.function, member.verdict.platform, member.usual.signature.kind)
            failed_in[flake].update([failure.job.key for failure in member.verdict.sightings])
            number_of[flake] = number

    first_with_jobs: dict[Hashable, int] = {}
    by_file = defaultdict(list)
    for flake, jobs in failed_in.items():
        if len(jobs) >= MIN_SHARED_JOBS:
            first = first_with_jobs.setdefault((flake.platform, flake.kind, frozenset(jobs)), number_of[flake])
            yield number_of[flake], first
            by_file[file_of(flake.function), flake.platform, flake.kind].append(flake)

    for neighbours in by_file.values():
        for flake, other in combinations(neighbours[:MAX_COMPARED], 2):
            shared = len(failed_in[flake] & failed_in[other])
            if shared >= MIN_SHARED_JOBS and shared >= len(failed_in[flake] | failed_in[other]) / 2:
                yield number_of[flake], number_of[other]
