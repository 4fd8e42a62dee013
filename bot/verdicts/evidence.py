"""One platform's jobs in order, and which of them say what about each test.

A job is known by its place in that order, so a test's runs are sets of places, and counting those between two
failures takes no walk through the jobs.
"""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cache

from pyroaring import AbstractBitMap, BitMap, FrozenBitMap

from bot.verdicts.identity import Parts, file_parts, holder_parts, one_ends_the_other
from bot.verdicts.merging import MergedJob
from bot.verdicts.snapshot import StoredResult
from collectors.records import WHOLE_SUITE, Job, Origin

SUITE_TESTS = 50  # smaller suites are too easily of one size by chance
SUITE_DRIFT = 0.02


@dataclass(frozen=True, slots=True)
class Evidence:
    """The places of the jobs that tell of one test."""

    test: str
    passed: BitMap  # by name, and with no failed try
    implied: BitMap
    skipped: BitMap
    results: Mapping[int, StoredResult]  # where it failed at least once, or was run many times


def code_of(job: Job) -> Hashable:
    """Equal for two jobs that ran the same code. Attempts of one run did, even if its commit is unknown."""
    return (job.commit, job.edit) if job.commit else (None, job.edit, job.run)


class Platform:
    def __init__(self, name: str, jobs: list[MergedJob], spellings: Mapping[int, str], paths: Mapping[int, str]):
        self.name, self.jobs, self._spellings = name, jobs, spellings
        self.trusted = self._places(lambda each: not each.job.fork and not each.summary.outage and not each.summary.gap)
        self.ci = self.trusted & self._places(lambda each: each.job.origin is Origin.CI)
        self.default = self.ci & self._places(lambda each: each.summary.on_default_branch)
        self.branches = [
            self.default,
            *self._grouped(self.ci - self.default, lambda job: job.pr or job.branch).values(),
        ]
        self.branches = [places for places in self.branches if places and jobs[places[0]].job.pr is None]
        self.same_code = self._grouped(self.trusted, code_of)
        self.same_name = self._grouped(self.default, lambda job: job.name)
        self.hides_passes = self.default & self._places(lambda each: not each.names_all_passes)
        self.unread = self._places(_is_unread_on_default_branch)
        self.known = self._named(self._places(lambda each: not each.job.fork))
        self._attempt = [(each.job.run, each.job.attempt) for each in jobs]
        self._covering = cache(_CoveredFiles(jobs, paths).places)
        nameless = self.ci & self._places(lambda each: _ran_whole_suite(each, paths))
        self._nameless = self._grouped(nameless, lambda job: job.name)
        self._same_suite, self._of_about = cache(self._runs_of_same_suite), cache(self._runs_of_about)

    def _places(self, wanted: Callable[[MergedJob], bool]) -> BitMap:
        return BitMap([place for place, each in enumerate(self.jobs) if wanted(each)])

    def _grouped(self, places: BitMap, key: Callable[[Job], Hashable]) -> dict[Hashable, BitMap]:
        groups: dict[Hashable, BitMap] = defaultdict(BitMap)
        for place in places:
            groups[key(self.jobs[place].job)].add(place)
        return dict(groups)

    def _named(self, places: Iterable[int]) -> BitMap:
        named = BitMap()
        for place in places:
            named |= self.jobs[place].ran | self.jobs[place].skipped
        return named

    def failing_tests(self) -> BitMap:
        """Those that failed somewhere other than in an outage."""
        jobs = (each for each in self.jobs if not each.summary.outage)
        return BitMap([test for each in jobs for test, result in each.results.items() if result.failures])

    def evidence(self, tests: BitMap) -> Iterator[Evidence]:
        ran = _places_by_test((each.ran for each in self.jobs), tests)
        skipped = _places_by_test((each.skipped for each in self.jobs), tests)
        results: dict[int, dict[int, StoredResult]] = defaultdict(dict)
        for place, each in enumerate(self.jobs):
            for test, result in each.results.items():
                if test in tests and (result.failures or result.passes):
                    results[test][place] = result
        for test in tests:
            name, named, not_run = self._spellings[test], ran.pop(test, BitMap()), skipped.pop(test, BitMap())
            failed = BitMap([place for place, result in results[test].items() if result.failures])
            implied = self._implied(name, named | not_run, failed) if test in self.known else BitMap()
            yield Evidence(name, named - failed, implied, not_run, results.pop(test))

    def _implied(self, test: str, named: BitMap, failed: BitMap) -> BitMap:
        """One for each attempt, and none where it names the test: a failure in one shard is no pass in another."""
        covering = self._covering(file_parts(test))
        if self._nameless:
            covering = covering.union(*map(self._same_suite, failed & self.ci))
        if not (covering := covering - named):
            return covering
        told = {self._attempt[place] for place in named}
        return BitMap({self._attempt[p]: p for p in covering if self._attempt[p] not in told}.values())

    def _runs_of_same_suite(self, place: int) -> BitMap:
        """Logs of `-q` or xdist name no files. The same job with as many tests, run to its end, stands in for that."""
        model, size = self.jobs[place], _size(self.jobs[place])
        alike = self._nameless.get(model.job.name, BitMap())
        same = BitMap(
            [other for other in alike & self.same_code[code_of(model.job)] if _size(self.jobs[other]) == size]
        )
        return same | self._of_about(model.job.name, size) if size >= SUITE_TESTS else same

    def _runs_of_about(self, name: str, size: int) -> BitMap:
        alike = self._nameless.get(name, ())
        return BitMap([place for place in alike if abs(_size(self.jobs[place]) - size) <= SUITE_DRIFT * size])


def _size(each: MergedJob) -> int:
    return each.summary.passed + each.summary.failed + each.summary.skipped


def _ran_whole_suite(each: MergedJob, paths: Mapping[int, str]) -> bool:
    if each.names_all_passes or each.summary.problems:
        return False
    return len(each.covered) == 1 and paths[each.covered[0]] == WHOLE_SUITE


def _is_unread_on_default_branch(each: MergedJob) -> bool:
    summary = each.summary
    unread = bool(summary.gap or summary.outage or summary.problems)
    return unread and summary.on_default_branch and each.job.origin is Origin.CI


def _places_by_test(sets: Iterable[FrozenBitMap], wanted: AbstractBitMap) -> dict[int, BitMap]:
    """Turns "the tests of each job" into "the jobs of each test". Jobs repeat their sets, so each is walked once."""
    alike: dict[FrozenBitMap, BitMap] = defaultdict(BitMap)
    for place, tests in enumerate(sets):
        alike[tests & wanted].add(place)
    by_test: dict[int, BitMap] = defaultdict(BitMap)
    for tests, places in alike.items():
        for test in tests:
            by_test[test] |= places
    return by_test


class _CoveredFiles:
    """Which jobs ran a test file whole: one job for each attempt."""

    def __init__(self, jobs: list[MergedJob], paths: Mapping[int, str]) -> None:
        self._by_name: dict[Parts, dict[Parts, BitMap]] = defaultdict(lambda: defaultdict(BitMap))
        seen: dict[tuple[str, int], FrozenBitMap] = defaultdict(FrozenBitMap)
        firsts, everything = [], BitMap()
        for each in jobs:
            attempt = each.job.run, each.job.attempt
            firsts.append(each.covered - seen[attempt] if each.job.origin is Origin.CI else FrozenBitMap())
            seen[attempt] |= each.covered
            everything |= each.covered
        for path, places in _places_by_test(firsts, everything).items():
            parts = holder_parts(paths[path])
            self._by_name[parts[-1:]][parts] |= places

    def places(self, file: Parts) -> BitMap:
        namesakes = self._by_name[file[-1:]]
        fitting = [file] if file in namesakes else [path for path in namesakes if one_ends_the_other(path, file)]
        return namesakes[fitting[0]] if len(fitting) == 1 else BitMap()
