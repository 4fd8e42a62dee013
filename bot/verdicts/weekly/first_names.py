"""Which spellings are one test, decided in the week in which each first appears.

Unlike the `Catalog`, it never revises that. So it follows no rename, which only later jobs can confirm.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from pyroaring import BitMap, FrozenBitMap

from bot.verdicts.identity.accidents import steady_ids
from bot.verdicts.identity.renumbering import Renumbering
from bot.verdicts.identity.spellings import merge_spellings
from bot.verdicts.snapshot import StoredFile, StoredJob, union
from collectors.test_ids import has_path, own_name


class FirstNames:
    """The tests of a history. Each keeps the number of the spelling under which it first appeared."""

    def __init__(self, weeks: Iterable[Sequence[StoredJob]], spellings: Mapping[int, str]) -> None:
        """Read the jobs of each week, the oldest week first."""
        self.names: dict[int, str] = {}  # by the number of a test only
        self._spellings = spellings
        self._test_of: dict[int, int] = {}  # for the spellings that are another name of a test
        self._seen = BitMap()
        self._by_steady_id: dict[str, int] = {}
        self._by_own_name: dict[str, list[int]] = defaultdict(list)
        for jobs in weeks:
            self._add_week(jobs)
        self.renumber = Renumbering(self._test_of)

    def number(self, spelling: int) -> int:
        """Return the number of the test that has this spelling."""
        return self._test_of.get(spelling, spelling)

    def _add_week(self, jobs: Sequence[StoredJob]) -> None:
        every_file = (_named_in(file) for stored in jobs for file in stored.files)
        files = [named for named in every_file if not named <= self._seen]
        new = {number: self._spellings[number] for number in union(files) - self._seen}
        self._seen.update(new)

        steady = steady_ids(new, files)
        for number, name in steady.items():
            self._test_of[number] = self._by_steady_id.setdefault(name, number)
        names = {number: name for number, name in (new | steady).items() if self.number(number) == number}
        self._merge_spellings(names, files)
        for number in steady:  # the first with its steady id may just have become another's spelling
            self._test_of[number] = self.number(self._test_of[number])

    def _merge_spellings(self, new: Mapping[int, str], files: Sequence[FrozenBitMap]) -> None:
        """Make each new spelling another name of a test, or else a test of its own."""
        own_names = {number: own_name(name) for number, name in new.items()}
        older = {test: self.names[test] for own in set(own_names.values()) for test in self._by_own_name[own]}
        names = {**older, **new}
        fullest = merge_spellings(names, untrusted=set(), apart=set())
        older_test = {fullest.get(test, test): test for test in sorted(older, key=older.__getitem__)}

        for number, name in new.items():
            full = fullest.get(number, number)
            test = older_test.get(full, full)
            if test == number or _stand_side_by_side(number, test, names, files):
                self.names[number] = name
                self._by_own_name[own_names[number]].append(number)
            else:
                self._test_of[number] = test


def _named_in(file: StoredFile) -> FrozenBitMap:
    return file.passed | file.skipped | FrozenBitMap([result.spelling for result in file.results])


def _stand_side_by_side(first: int, second: int, names: Mapping[int, str], files: Sequence[FrozenBitMap]) -> bool:
    """Say whether one file names both in the same form, which shows that they are two tests."""
    if has_path(names[first]) != has_path(names[second]):
        return False
    return any(first in named and second in named for named in files)
