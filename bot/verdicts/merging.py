"""A job's files, merged by test."""

from array import array
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache

from pyroaring import BitMap, FrozenBitMap

from bot.settings.verdicts import VerdictSettings
from bot.verdicts.identity import has_path, merge_spellings
from bot.verdicts.model import JobSummary
from bot.verdicts.snapshot import Snapshot, StoredFile, StoredJob, StoredResult
from collectors.records import Flaw, Job, Origin

_NOTHING = FrozenBitMap()
_HIDES_FAILURES = {Flaw.COUNTS_DISAGREE, Flaw.UNREADABLE}


@dataclass(frozen=True, slots=True)
class MergedJob:
    summary: JobSummary
    ran: FrozenBitMap  # tests that it names as passed or failed
    skipped: FrozenBitMap
    covered: FrozenBitMap  # paths whose other tests may be taken to have passed
    results: dict[int, StoredResult]
    names_all_passes: bool

    @property
    def job(self) -> Job:
        return self.summary.job


def _union(sets: list[FrozenBitMap]) -> FrozenBitMap:
    return FrozenBitMap.union(*sets) if len(sets) > 1 else sets[0] if sets else _NOTHING


def _named_in(file: StoredFile) -> FrozenBitMap:
    return FrozenBitMap.union(file.passed, file.skipped, FrozenBitMap([result.spelling for result in file.results]))


class Tests:
    """The tests of a snapshot, each under the number of its fullest spelling."""

    def __init__(self, snapshot: Snapshot) -> None:
        trusted = {_named_in(file) for stored in snapshot.jobs if not stored.job.fork for file in stored.files}
        forked = {_named_in(file) for stored in snapshot.jobs if stored.job.fork for file in stored.files}
        known = _union(list(trusted))
        untrusted = set(_union(list(forked)) - known)
        self.spellings = {number: snapshot.spellings[number] for number in (*known, *untrusted)}
        self._merge(merge_spellings(self.spellings, untrusted, set()))
        if apart := {number for named in trusted for number in self._side_by_side(named)}:
            self._merge(merge_spellings(self.spellings, untrusted, apart))
        self.count = len(known - self._aliases)

    def _merge(self, fullest: dict[int, int]) -> None:
        self._fullest, self._aliases = fullest, FrozenBitMap(fullest)
        self._table = array("I", (fullest.get(n, n) for n in range(max(fullest, default=0) + 1)))
        self.renumber = cache(self._renumber)

    def number(self, spelling: int) -> int:
        return self._fullest.get(spelling, spelling)

    def _renumber(self, spellings: FrozenBitMap) -> FrozenBitMap:
        if not (aliases := spellings & self._aliases):
            return spellings
        import numpy  # only a history with two spellings of a test pays for the import

        fullest = numpy.asarray(self._table)[numpy.asarray(aliases.to_array())]
        return (spellings - aliases) | FrozenBitMap(array("I", fullest.tobytes()))

    def _side_by_side(self, named: FrozenBitMap) -> Iterable[int]:
        """`test_a.py::test_x` beside `old/test_a.py::test_x` in one file is another test, not a shorter spelling."""
        if len(self.renumber(named)) == len(named):
            return ()
        alike = defaultdict(list)
        for number in named:
            alike[self.number(number), has_path(self.spellings[number])].append(number)
        return (number for numbers in alike.values() if len(numbers) > 1 for number in numbers)


def merge_job(stored: StoredJob, tests: Tests, default_branch: str, settings: VerdictSettings) -> MergedJob:
    job, files = stored.job, stored.files
    results = _merge_results(files, tests)
    tried = BitMap([test for test, result in results.items() if result.passes or result.failures])
    ran = _union([tests.renumber(file.passed) for file in files]) | tried
    skipped = _union([tests.renumber(file.skipped) for file in files]) - ran
    failed = sum(result.failed for result in results.values())
    passed, not_run = len(ran) - failed, len(skipped)
    # What one file only counted, another may have named.
    passed = max(passed, sum(len(file.passed) + file.unnamed_passed for file in files if file.unnamed_passed))
    not_run = max(not_run, sum(len(file.skipped) + file.unnamed_skipped for file in files if file.unnamed_skipped))
    failed = max([failed, *(file.unnamed_failed + sum(each.failed for each in file.results) for file in files)])
    summary = JobSummary(
        job=job,
        on_default_branch=job.pr is None and not job.fork and job.branch in (None, default_branch),
        passed=passed,
        failed=failed,
        skipped=not_run,
        outage=job.origin is Origin.CI
        and failed >= max(settings.outage_failures, settings.outage_share * (passed + failed)),
        gated=any(file.gated for file in files),
        gap=stored.gap,
        problems=tuple((file.name, problem) for file in files for problem in file.problems),
        files=tuple(file.name for file in files),
    )
    covered = _union([file.covered for file in files if _names_all_failures(file)])
    return MergedJob(summary, ran, skipped, covered, results, passed + failed <= len(ran))


def _names_all_failures(file: StoredFile) -> bool:
    return not file.unnamed_failed and not any(problem.flaw in _HIDES_FAILURES for problem in file.problems)


def _merge_results(files: Iterable[StoredFile], tests: Tests) -> dict[int, StoredResult]:
    """Where two files tell of one test, the worse and fuller account stands for both."""
    merged: dict[int, StoredResult] = {}
    for file in files:
        for result in file.results:
            test = tests.number(result.spelling)
            merged[test] = max(merged[test], result, key=_weight) if test in merged else result
    return merged


def _weight(result: StoredResult) -> tuple[bool, int, int, int]:
    told = sum((each.signature.max_abs is not None) + (each.signature.file is not None) for each in result.failures)
    return result.failed, result.failed_tries, result.passes, told
