"""A test that vanishes as exactly one other with its name and parameters appears was renamed, and keeps its record."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime

from pyroaring import AbstractBitMap, BitMap

from bot.verdicts.identity.functions import name_of, split_case


@dataclass(frozen=True, slots=True)
class SuiteAtCommit:
    """The tests that one platform had at one commit of the default branch."""

    commit: str
    time: datetime
    age: int  # the commit's place among those of every platform, oldest first
    named: AbstractBitMap
    present: AbstractBitMap  # also those whose file ran, in a log of dots
    shows_all: bool  # a run that stopped early, or names only its failures, lacks tests that have not vanished


@dataclass(frozen=True, slots=True)
class Rename:
    old: int
    new: int
    commit: str  # the first whose jobs name it so
    time: datetime
    old_name: str


def find_renames(platforms: Sequence[Sequence[SuiteAtCommit]], names: Mapping[int, str]) -> list[Rename]:
    """Oldest first. Each platform's suites are in the order of their commits."""
    pairs = {pair for suites in platforms for pair in _swaps(suites, names)}
    pairs.update(_moved_parameters(names))
    if not pairs:
        return []
    first, last = _first_and_last(BitMap([test for pair in pairs for test in pair]), platforms)
    # A platform that still has the old name shows that these are two tests.
    pairs = {(old, new) for old, new in pairs if old in last and new in first and last[old].age < first[new].age}
    olds, news = Counter(old for old, _ in pairs), Counter(new for _, new in pairs)
    in_order = sorted(pairs, key=lambda pair: first[pair[1]].age)
    return [
        Rename(old, new, first[new].commit, first[new].time, names[old])
        for old, new in in_order
        if olds[old] == news[new] == 1
    ]


def _swaps(suites: Sequence[SuiteAtCommit], names: Mapping[int, str]) -> Iterator[tuple[int, int]]:
    present = [suite.present for suite in suites if suite.shows_all]
    appeared = _novelties(present)
    vanished = _novelties(present[::-1])[::-1]
    for place in range(1, len(present)):
        if not (vanished[place - 1] and appeared[place]):
            continue
        olds, news = _alone_with_their_name(vanished[place - 1], names), _alone_with_their_name(appeared[place], names)
        pairs = [(olds[key], news[key]) for key in olds.keys() & news.keys()]
        # Two jobs that run different tests can have a `test_basic` each.
        shared = present[place - 1].intersection_cardinality(present[place]) + len(pairs)
        if 2 * shared > max(len(present[place - 1]), len(present[place])):
            yield from pairs


def _novelties(sets: Sequence[AbstractBitMap]) -> list[AbstractBitMap]:
    """What each set holds that none before it did."""
    seen, novelties = BitMap(), []
    for tests in sets:
        novelties.append(tests - seen)
        seen |= tests
    return novelties


def _alone_with_their_name(tests: Iterable[int], names: Mapping[int, str]) -> dict[tuple[str, str], int]:
    namesakes = defaultdict(list)
    for test in tests:
        namesakes[name_of(names[test]), split_case(names[test])[1]].append(test)
    return {key: alike[0] for key, alike in namesakes.items() if len(alike) == 1}


def _moved_parameters(names: Mapping[int, str]) -> Iterator[tuple[int, int]]:
    """A case whose parameters moved between its class and its name. Its file stays, so dots do not show it vanish."""
    cases = defaultdict(list)
    for test, name in names.items():
        if "_param_" in name:
            cases[split_case(name)].append(test)
    for alike in cases.values():
        if len(alike) == 2:
            yield alike[0], alike[1]
            yield alike[1], alike[0]


def _first_and_last(
    tests: BitMap, platforms: Sequence[Sequence[SuiteAtCommit]]
) -> tuple[dict[int, SuiteAtCommit], dict[int, SuiteAtCommit]]:
    """The first and the last suite that names each."""
    suites = sorted((suite for own in platforms for suite in own), key=lambda suite: suite.age)

    def first_naming(in_order: list[SuiteAtCommit]) -> dict[int, SuiteAtCommit]:
        novelties = _novelties([suite.named & tests for suite in in_order])
        return {test: suite for suite, new in zip(in_order, novelties, strict=True) for test in new}

    return first_naming(suites), first_naming(suites[::-1])
