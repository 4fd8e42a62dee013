"""One platform's jobs in order, and which of them say what about each test."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from pyroaring import BitMap

from bot.verdicts.identity.renames import Rename
from bot.verdicts.jobs.implied import UnnamedResults
from bot.verdicts.jobs.merging import MergedJob, code_of
from bot.verdicts.jobs.positions import grouped, places_by_member, places_where
from bot.verdicts.jobs.workflows import Workflows
from bot.verdicts.model import MassFailure
from bot.verdicts.snapshot import StoredResult, union
from collectors.records import Origin


@dataclass(frozen=True, slots=True, kw_only=True)
class JobsOfTest:
    """The places of the jobs that tell of one test."""

    test: str
    passed: BitMap  # by name, and with no failed try
    implied: BitMap
    skipped: BitMap
    unclear: BitMap  # whole jobs of the default branch that usually run it, but do not say whether it passed
    results: Mapping[int, StoredResult]  # where it failed at least once, or was run many times
    renames: Sequence[Rename]


class PlatformJobs:
    def __init__(
        self,
        name: str,
        jobs: Sequence[MergedJob],
        names: Mapping[int, str],
        renames: Mapping[int, Sequence[Rename]],
        paths: Mapping[int, str],
    ) -> None:
        self.name, self.jobs, self._names, self._renames = name, jobs, names, renames
        self.outages = places_where(jobs, lambda each: each.summary.outage)
        self.lasting_mass_failures = places_where(jobs, lambda each: each.summary.mass_failure is MassFailure.LASTING)
        self.trusted = places_where(jobs, lambda each: not each.job.fork and not each.summary.gap) - self.outages
        self.ci = self.trusted & places_where(jobs, lambda each: each.job.origin is Origin.CI)
        self.default = self.ci & places_where(jobs, lambda each: each.summary.on_default_branch)
        others = grouped(jobs, self.ci - self.default, lambda job: job.pr or job.branch).values()
        self.branches = [places for places in (self.default, *others) if places and jobs[places[0]].job.pr is None]
        same_code = grouped(jobs, self.trusted, code_of)
        self.on_code_of = {place: places for places in same_code.values() for place in places}
        whole = self.default & places_where(jobs, lambda each: each.is_whole)
        self.whole_by_name = grouped(jobs, whole, lambda job: job.name)
        self.whole_runs = BitMap([places.min() for places in grouped(jobs, whole, lambda job: job.run).values()])
        self.unread = places_where(jobs, _is_unread_on_default_branch)
        self.known = BitMap(union([tests for each in jobs if not each.job.fork for tests in (each.ran, each.skipped)]))
        self._workflows = Workflows(jobs, self.on_code_of, self.default)
        self._unnamed = UnnamedResults(jobs, paths, self.ci, self.default)

    def failing_tests(self, in_outages: bool = False) -> BitMap:
        """Those that failed outside an outage, or those that failed in one."""
        jobs = (each for place, each in enumerate(self.jobs) if (place in self.outages) == in_outages)
        return BitMap([test for each in jobs for test, result in each.results.items() if result.failures])

    def evidence(self, tests: BitMap) -> Iterator[JobsOfTest]:
        ran = places_by_member((each.ran for each in self.jobs), tests)
        skipped = places_by_member((each.skipped for each in self.jobs), tests)
        results: dict[int, dict[int, StoredResult]] = defaultdict(dict)
        for place, each in enumerate(self.jobs):
            for test, result in each.results.items():
                if test in tests and (result.failures or result.passes):
                    results[test][place] = result
        for test in tests:
            name, named, not_run = self._names[test], ran[test], skipped[test]
            failed = BitMap([place for place, result in results[test].items() if result.failures])
            renames = self._renames.get(test, ())
            implied = unclear = BitMap()
            if test in self.known:
                implied, unclear = self._unnamed.of(name, renames, named | not_run, failed)
            elsewhere = self._workflows.elsewhere(failed, named | implied)
            yield JobsOfTest(
                test=name,
                passed=named - failed - elsewhere,
                implied=implied - elsewhere,
                skipped=not_run,
                unclear=unclear - elsewhere,
                results=results.pop(test),
                renames=renames,
            )


def _is_unread_on_default_branch(each: MergedJob) -> bool:
    summary = each.summary
    unread = bool(summary.gap or summary.outage or summary.problems)
    return unread and summary.on_default_branch and each.job.origin is Origin.CI
