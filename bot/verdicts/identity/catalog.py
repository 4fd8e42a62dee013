"""Identity, the first stage of judging: which of the stored spellings are one test."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import cache, cached_property

from pyroaring import BitMap, FrozenBitMap

from bot.verdicts.identity.accidents import steady_ids
from bot.verdicts.identity.renames import Rename, SuiteAtCommit, find_renames
from bot.verdicts.identity.renumbering import Renumbering
from bot.verdicts.identity.spellings import merge_spellings
from bot.verdicts.snapshot import Snapshot, StoredFile, StoredJob, union
from collectors.masking.text import mask_test_id
from collectors.records import WHOLE_SUITE
from collectors.test_ids import Parts, file_of, has_path, parts


class Catalog:
    """The tests of a snapshot. Each has the number of its fullest and newest spelling."""

    def __init__(self, snapshot: Snapshot, on_default_branch: Sequence[StoredJob]) -> None:
        """Merge the snapshot's spellings. `on_default_branch` has CI's jobs there, in the order of their code."""
        # The spellings that each file names, by the file's identity. They are kept only while merging.
        self._named = {id(file): _named_in(file) for stored in snapshot.jobs for file in stored.files}
        trusted_jobs = [stored for stored in snapshot.jobs if not stored.job.fork]
        fork_jobs = [stored for stored in snapshot.jobs if stored.job.fork]
        distinct_files = {self._named[id(file)] for stored in trusted_jobs for file in stored.files}
        known = union(list(distinct_files))
        untrusted = set(self._named_by(fork_jobs) - known)

        self.spellings = {number: snapshot.spellings[number] for number in (*known, *untrusted)}
        self.names = dict(self.spellings)  # as people see them; by the number of a test only
        self.renames: dict[int, list[Rename]] = {}  # of each test, oldest first
        self.renumber = Renumbering({})
        self._merge_accidents(trusted_jobs, untrusted)
        self._merge_spellings({self.renumber(named) for named in distinct_files}, untrusted)
        self._merge_renames(self._suites(on_default_branch, snapshot.paths))
        self.count = len(known - self.renumber.aliases)
        del self._named

    def number(self, spelling: int) -> int:
        """Return the number of the test that has this spelling."""
        return self.renumber.test_of.get(spelling, spelling)

    @cached_property
    def numbers(self) -> dict[str, int]:
        """Each test's number, by each of its spellings and by its name."""
        by_spelling = {test: self.number(spelling) for spelling, test in self.spellings.items()}
        return by_spelling | {name: number for number, name in self.names.items()}

    def spellings_of(self, test: str) -> list[str]:
        """Return all that a test has been called, given its name."""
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
        """Return the tests that a person may mean: by a spelling, else by the end of one, else by any part of one."""
        text = mask_test_id(text)
        if text in self.numbers:
            return [self.names[self.numbers[text]]]
        is_dotted = "::" not in text and "[" not in text
        wanted = parts(text.replace(".", "::") if is_dotted else text)
        near = {test: number for test, number in self.numbers.items() if wanted[-1] in test}
        found = {number for test, number in near.items() if _ends_with(parts(test), wanted)}
        if not found:  # the text may be fuller than any spelling on record
            found = {number for test, number in near.items() if _ends_with(wanted, parts(test))}
        if not found:
            found = {number for test, number in self.numbers.items() if text in test}
        return sorted(self.names[number] for number in found)

    def _named_by(self, jobs: Iterable[StoredJob]) -> FrozenBitMap:
        return union([self._named[id(file)] for stored in jobs for file in stored.files])

    def _merge(self, into: Mapping[int, int]) -> None:
        """Make each key one test with its value."""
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
        # The first spelling of each steady id stands for the rest. A fork's comes last, or it could rename any test.
        first_with_name: dict[str, int] = {}
        for number in sorted(steady, key=lambda number: number in untrusted):
            first_with_name.setdefault(steady[number], number)
        self._merge(
            {number: first_with_name[name] for number, name in steady.items() if first_with_name[name] != number}
        )

    def _merge_spellings(self, files: set[FrozenBitMap], untrusted: set[int]) -> None:
        fullest = merge_spellings(self.names, untrusted, apart=set())
        renumber = Renumbering(fullest)
        apart = {number for named in files for number in self._side_by_side(named, renumber)}
        if apart:
            fullest = merge_spellings(self.names, untrusted, apart)
        self._merge(fullest)

    def _side_by_side(self, named: FrozenBitMap, renumber: Renumbering) -> list[int]:
        """Return the spellings that would merge, although one file names them both in the same form.

        `test_a.py::test_x` beside `old/test_a.py::test_x` in one file is another test, not a shorter spelling.
        """
        if len(renumber(named)) == len(named):
            return []
        alike = defaultdict(list)
        for number in named:
            test = renumber.test_of.get(number, number)
            alike[test, has_path(self.names[number])].append(number)
        return [number for numbers in alike.values() if len(numbers) > 1 for number in numbers]

    def _suites(self, jobs: Sequence[StoredJob], paths: Mapping[int, str]) -> list[list[SuiteAtCommit]]:
        """Return for each platform the tests that it had at each commit."""
        ages: dict[str, int] = {}
        by_platform: dict[str, dict[str, list[StoredJob]]] = defaultdict(lambda: defaultdict(list))
        for stored in jobs:
            if stored.job.commit and stored.files:
                ages.setdefault(stored.job.commit, len(ages))
                by_platform[stored.job.platform][stored.job.commit].append(stored)
        tests_by_file = self._tests_by_file(paths)

        @cache  # most commits cover the same files
        def tests_in(covered: FrozenBitMap) -> FrozenBitMap:
            return union([tests_by_file[path] for path in covered])

        def suite_at(commit: str, its_jobs: list[StoredJob]) -> SuiteAtCommit:
            files = [file for stored in its_jobs for file in stored.files]
            named = self.renumber(self._named_by(its_jobs))
            return SuiteAtCommit(
                commit=commit,
                time=its_jobs[0].job.time,
                age=ages[commit],
                named=named,
                present=named | tests_in(union([file.covered for file in files])),
                shows_all=any(_shows_its_tests(file, paths) for file in files),
            )

        platforms = []
        for by_commit in by_platform.values():
            platforms.append([suite_at(commit, its_jobs) for commit, its_jobs in by_commit.items()])
        return platforms

    def _tests_by_file(self, paths: Mapping[int, str]) -> dict[int, FrozenBitMap]:
        tests: dict[str, BitMap] = defaultdict(BitMap)
        if paths:
            for number, name in self.names.items():
                tests[file_of(name)].add(number)
        return {number: FrozenBitMap(tests[path]) for number, path in paths.items()}

    def _merge_renames(self, platforms: list[list[SuiteAtCommit]]) -> None:
        newest: dict[int, int] = {}  # a test may have been renamed several times, so the renames are read backwards
        for rename in reversed(find_renames(platforms, self.names)):
            newest[rename.old] = newest.get(rename.new, rename.new)
            self.renames.setdefault(newest[rename.old], []).insert(0, rename)
        self._merge(newest)


def _ends_with(whole: Parts, end: Parts) -> bool:
    return whole[-len(end) :] == end


def _named_in(file: StoredFile) -> FrozenBitMap:
    return file.passed | file.skipped | FrozenBitMap([result.spelling for result in file.results])


def _shows_its_tests(file: StoredFile, paths: Mapping[int, str]) -> bool:
    """Say whether the file shows all the tests that ran, by their names or at least by their files."""
    if file.problems:
        return False
    return not file.unnamed_passed or any(paths[path] != WHOLE_SUITE for path in file.covered)
