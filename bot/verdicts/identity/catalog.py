"""Identity, the first stage of judging: which of the stored spellings are one test."""

from array import array
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import cache, cached_property

from pyroaring import BitMap, FrozenBitMap

from bot.verdicts.identity.accidents import steady_ids
from bot.verdicts.identity.renames import Rename, SuiteAtCommit, find_renames
from bot.verdicts.identity.spellings import merge_spellings
from bot.verdicts.snapshot import Snapshot, StoredFile, StoredJob, union
from collectors.masking.text import mask_test_id
from collectors.records import WHOLE_SUITE
from collectors.test_ids import has_path, parts


class Renumbering:
    """Turns a set of spellings into the set of their tests."""

    def __init__(self, test_of: Mapping[int, int]) -> None:
        self.test_of = test_of  # only for the spellings that are another name of a test
        self.aliases = FrozenBitMap(test_of)
        self._table = array("I", (test_of.get(number, number) for number in range(max(test_of, default=0) + 1)))
        self._done: dict[FrozenBitMap, FrozenBitMap] = {}  # jobs repeat their sets

    def __call__(self, spellings: FrozenBitMap) -> FrozenBitMap:
        if not spellings.intersect(self.aliases):
            return spellings
        if spellings not in self._done:
            import numpy  # only a history with two spellings of a test pays for the import

            aliases = spellings & self.aliases
            tests = numpy.asarray(self._table)[numpy.asarray(aliases.to_array())]
            self._done[spellings] = (spellings - aliases) | FrozenBitMap(array("I", tests.tobytes()))
        return self._done[spellings]


class Catalog:
    """The tests of a snapshot. Each has the number of its fullest and newest spelling."""

    def __init__(self, snapshot: Snapshot, on_default_branch: Sequence[StoredJob]) -> None:
        """`on_default_branch` has CI's jobs there, in the order of their code."""
        self._named = {id(file): _named_in(file) for stored in snapshot.jobs for file in stored.files}
        trusted = [stored for stored in snapshot.jobs if not stored.job.fork]
        files = {self._named[id(file)] for stored in trusted for file in stored.files}
        known = union(list(files))
        untrusted = set(self._named_by(stored for stored in snapshot.jobs if stored.job.fork) - known)
        self.spellings = {number: snapshot.spellings[number] for number in (*known, *untrusted)}
        self.names = dict(self.spellings)  # as people see them; by the number of a test only
        self.renames: dict[int, list[Rename]] = {}  # of each test, oldest first
        self.renumber = Renumbering({})
        self._merge_accidents(trusted, untrusted)
        self._merge_spellings({self.renumber(named) for named in files}, untrusted)
        self._merge_renames(self._suites(on_default_branch, snapshot.paths))
        self.count = len(known - self.renumber.aliases)
        del self._named

    def number(self, spelling: int) -> int:
        return self.renumber.test_of.get(spelling, spelling)

    @cached_property
    def numbers(self) -> dict[str, int]:
        """Of the test, by each of its spellings and by its name."""
        by_spelling = {test: self.number(spelling) for spelling, test in self.spellings.items()}
        return by_spelling | {name: number for number, name in self.names.items()}

    def spellings_of(self, test: str) -> list[str]:
        """All that a test has been called, given its name."""
        return list(dict.fromkeys([test, *self._other_spellings.get(test, ())]))

    @cached_property
    def _other_spellings(self) -> dict[str, list[str]]:
        others = defaultdict(list)
        for number, spelling in self.spellings.items():
            name = self.names[self.number(number)]
            if name != spelling:
                others[name].append(spelling)
        return others

    def find(self, text: str) -> list[str]:
        """The tests that a person may mean: by a spelling, else by the end of one, else by any part of one."""
        text = mask_test_id(text)
        if text in self.numbers:
            return [self.names[self.numbers[text]]]
        wanted = parts(text if "::" in text or "[" in text else text.replace(".", "::"))
        near = {test: number for test, number in self.numbers.items() if wanted[-1] in test}
        found = {number for test, number in near.items() if parts(test)[-len(wanted) :] == wanted}
        found = found or {number for test, number in near.items() if wanted[-len(parts(test)) :] == parts(test)}
        found = found or {number for test, number in self.numbers.items() if text in test}
        return sorted(self.names[number] for number in found)

    def _named_by(self, jobs: Iterable[StoredJob]) -> FrozenBitMap:
        return union([self._named[id(file)] for stored in jobs for file in stored.files])

    def _merge(self, into: Mapping[int, int]) -> None:
        """Makes each key one test with its value."""
        if not into:
            return
        earlier = {spelling: into.get(test, test) for spelling, test in self.renumber.test_of.items()}
        self.renumber = Renumbering(earlier | dict(into))
        for merged in into:
            del self.names[merged]

    def _merge_accidents(self, trusted: Sequence[StoredJob], untrusted: set[int]) -> None:
        runs = defaultdict(list)
        for stored in trusted:
            runs[stored.job.run, stored.job.attempt, stored.job.platform].append(stored)
        steady = steady_ids(self.spellings, map(self._named_by, runs.values()))
        self.names.update(steady)
        firsts: dict[str, int] = {}
        for number in sorted(steady, key=untrusted.__contains__):
            firsts.setdefault(steady[number], number)
        self._merge({number: firsts[name] for number, name in steady.items() if firsts[name] != number})

    def _merge_spellings(self, files: set[FrozenBitMap], untrusted: set[int]) -> None:
        fullest = merge_spellings(self.names, untrusted, set())
        renumber = Renumbering(fullest)
        if apart := {number for named in files for number in self._side_by_side(named, renumber)}:
            fullest = merge_spellings(self.names, untrusted, apart)
        self._merge(fullest)

    def _side_by_side(self, named: FrozenBitMap, renumber: Renumbering) -> Iterable[int]:
        """`test_a.py::test_x` beside `old/test_a.py::test_x` in one file is another test, not a shorter spelling."""
        if len(renumber(named)) == len(named):
            return ()
        alike = defaultdict(list)
        for number in named:
            alike[renumber.test_of.get(number, number), has_path(self.names[number])].append(number)
        return (number for numbers in alike.values() if len(numbers) > 1 for number in numbers)

    def _suites(self, jobs: Sequence[StoredJob], paths: Mapping[int, str]) -> list[list[SuiteAtCommit]]:
        ages: dict[str, int] = {}
        grouped: dict[str, dict[str, list[StoredJob]]] = defaultdict(lambda: defaultdict(list))
        for stored in jobs:
            if stored.job.commit and stored.files:
                ages.setdefault(stored.job.commit, len(ages))
                grouped[stored.job.platform][stored.job.commit].append(stored)
        tests_by_file = self._tests_by_file(paths)
        tests_in = cache(lambda covered: union([tests_by_file[path] for path in covered]))

        def suite(commit: str, own: list[StoredJob]) -> SuiteAtCommit:
            named = self.renumber(self._named_by(own))
            covered = union([file.covered for stored in own for file in stored.files])
            shows_all = any(_shows_its_tests(file, paths) for stored in own for file in stored.files)
            return SuiteAtCommit(commit, own[0].job.time, ages[commit], named, named | tests_in(covered), shows_all)

        return [[suite(commit, own) for commit, own in by_commit.items()] for by_commit in grouped.values()]

    def _tests_by_file(self, paths: Mapping[int, str]) -> dict[int, FrozenBitMap]:
        tests: dict[str, BitMap] = defaultdict(BitMap)
        if paths:
            for number, name in self.names.items():
                tests[name.partition("::")[0]].add(number)
        return {number: FrozenBitMap(tests[path]) for number, path in paths.items()}

    def _merge_renames(self, platforms: list[list[SuiteAtCommit]]) -> None:
        newest: dict[int, int] = {}
        for rename in reversed(find_renames(platforms, self.names)):
            newest[rename.old] = newest.get(rename.new, rename.new)
            self.renames.setdefault(newest[rename.old], []).insert(0, rename)
        self._merge(newest)


def _named_in(file: StoredFile) -> FrozenBitMap:
    return file.passed | file.skipped | FrozenBitMap([result.spelling for result in file.results])


def _shows_its_tests(file: StoredFile, paths: Mapping[int, str]) -> bool:
    """By their names, or at least by their files."""
    if file.problems:
        return False
    return not file.unnamed_passed or any(paths[path] != WHOLE_SUITE for path in file.covered)
