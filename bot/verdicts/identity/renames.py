"""Finds the tests that were renamed, so that they keep their record.

A test was renamed if it vanishes from the default branch just as exactly one other with its name and parameters
appears. Both commits must be known, and most of the suite must have stayed.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import pairwise

from pyroaring import AbstractBitMap, BitMap

from bot.verdicts.identity.functions import name_of, split_case


@dataclass(frozen=True, slots=True, kw_only=True)
class SuiteAtCommit:
    """The tests that one platform had at one commit of the default branch."""

    commit: str
    time: datetime
    age: int  # the commit's position among those of every platform, oldest first
    named: AbstractBitMap
    present: AbstractBitMap  # also those whose file ran, in a log of dots
    shows_all: bool  # a run that stopped early, or names only its failures, lacks tests that have not vanished


@dataclass(frozen=True, slots=True, kw_only=True)
class Rename:
    """One test's old and new numbers."""

    old: int
    new: int
    commit: str  # the first whose jobs name it so
    time: datetime
    old_name: str


def find_renames(platforms: Sequence[Sequence[SuiteAtCommit]], names: Mapping[int, str]) -> list[Rename]:
    """Return the renames, oldest first. Each platform's suites are in the order of their commits."""
    candidates = {pair for suites in platforms for pair in _swaps(suites, names)}
    candidates.update(_moved_parameters(names))
    if not candidates:
        return []
    tests = BitMap([test for pair in candidates for test in pair])
    by_age = sorted((suite for suites in platforms for suite in suites), key=lambda suite: suite.age)
    first = _first_naming(tests, by_age)
    last = _first_naming(tests, by_age[::-1])

    pairs = set()
    for old, new in candidates:
        # A platform that still has the old name shows that these are two tests.
        if old in last and new in first and last[old].age < first[new].age:
            pairs.add((old, new))

    times_as_old = Counter(old for old, _ in pairs)
    times_as_new = Counter(new for _, new in pairs)
    renames = []
    for old, new in sorted(pairs, key=lambda pair: first[pair[1]].age):
        if times_as_old[old] == times_as_new[new] == 1:
            renames.append(
                Rename(old=old, new=new, commit=first[new].commit, time=first[new].time, old_name=names[old])
            )
    return renames


def _swaps(suites: Sequence[SuiteAtCommit], names: Mapping[int, str]) -> Iterator[tuple[int, int]]:
    """Yield each test that vanished for good between two commits, with the namesake that appeared there."""
    present = [suite.present for suite in suites if suite.shows_all]
    first_seen = _novelties(present)
    last_seen = _novelties(present[::-1])[::-1]
    for earlier, later in pairwise(range(len(present))):
        if not last_seen[earlier] or not first_seen[later]:
            continue
        vanished = _alone_with_their_name(last_seen[earlier], names)
        appeared = _alone_with_their_name(first_seen[later], names)
        pairs = [(vanished[key], appeared[key]) for key in vanished.keys() & appeared.keys()]
        # Two jobs that run different tests can have a `test_basic` each.
        stayed = present[earlier].intersection_cardinality(present[later]) + len(pairs)
        if stayed > max(len(present[earlier]), len(present[later])) / 2:
            yield from pairs


def _novelties(sets: Sequence[AbstractBitMap]) -> list[AbstractBitMap]:
    """Return what each set holds that none before it did."""
    seen = BitMap()
    novelties = []
    for tests in sets:
        novelties.append(tests - seen)
        seen |= tests
    return novelties


def _alone_with_their_name(tests: Iterable[int], names: Mapping[int, str]) -> dict[tuple[str, str], int]:
    """Return the tests that share their name and parameters with none of the others, by those two."""
    namesakes = defaultdict(list)
    for test in tests:
        _, parameters = split_case(names[test])
        namesakes[name_of(names[test]), parameters].append(test)
    return {key: alike[0] for key, alike in namesakes.items() if len(alike) == 1}


def _moved_parameters(names: Mapping[int, str]) -> Iterator[tuple[int, int]]:
    """Yield, both ways round, the two ids of a case whose parameters moved between its class and its name.

    Its file stays, so a log of dots does not show it vanish.
    """
    cases = defaultdict(list)
    for test, name in names.items():
        if "_param_" in name:
            cases[split_case(name)].append(test)
    for alike in cases.values():
        if len(alike) == 2:
            yield alike[0], alike[1]
            yield alike[1], alike[0]


def _first_naming(tests: BitMap, suites: Sequence[SuiteAtCommit]) -> dict[int, SuiteAtCommit]:
    """Return the first of the suites that names each test."""
    novelties = _novelties([suite.named & tests for suite in suites])
    return {test: suite for suite, new_tests in zip(suites, novelties, strict=True) for test in new_tests}
