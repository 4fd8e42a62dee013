"""One platform's jobs in order, and which of them say what about each test."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from pyroaring import BitMap

from bot.verdicts.identity.catalog import Catalog
from bot.verdicts.identity.renames import Rename
from bot.verdicts.jobs.implied import ImpliedPasses
from bot.verdicts.jobs.merging import MergedJob, code_of
from bot.verdicts.jobs.positions import grouped, jobs_by_member, jobs_where
from bot.verdicts.jobs.selections import Selections
from bot.verdicts.jobs.workflows import Workflows
from bot.verdicts.model import JobMark, MassFailure
from bot.verdicts.snapshot import StoredResult, union
from collectors.records import Flaw, Origin


@dataclass(frozen=True, slots=True, kw_only=True)
class JobsOfTest:
    """The indexes of the jobs that tell of one test."""

    test: str
    passed: BitMap  # by name, and with no failed try
    implied: BitMap
    skipped: BitMap
    unclear: BitMap  # whole jobs of the default branch that usually run it, but do not say whether it passed
    results: Mapping[int, StoredResult]  # where it failed at least once, or was run many times
    renames: Sequence[Rename]

    def by_mark(self) -> dict[JobMark, BitMap]:
        """Return the jobs by what they say, whether that counts or not. Where a job has two marks, the later stands."""
        failed = BitMap([index for index, result in self.results.items() if result.failures])
        return {
            JobMark.SKIPPED: self.skipped,
            JobMark.IMPLIED: self.implied,
            JobMark.PASSED: self.passed,
            JobMark.FAILED: failed,
            JobMark.RETRIED: BitMap([index for index in failed if self.results[index].passes]),
        }


class PlatformJobs:
    """One platform's jobs in the order of their code, and sets of their indexes by what kind of job each is."""

    outages: BitMap  # pending ones too
    lasting_mass_failures: BitMap
    trusted: BitMap  # jobs that were read, and are neither a fork's nor an outage
    ci: BitMap  # of the trusted jobs, those that are no trials
    default: BitMap  # of CI's, those on the default branch
    branches: list[BitMap]  # CI's by branch, the default one first; pull requests are left out
    on_code_of: dict[int, BitMap]  # for each trusted job, all those that ran the same code
    whole_runs: BitMap  # the first whole job of each run on the default branch
    unexplained: BitMap  # jobs that failed although their tests ran to the end, and none failed
    unread: BitMap  # CI's jobs on the default branch that are gaps or outages, or have a problem

    def __init__(
        self, name: str, jobs: Sequence[MergedJob], selections: Selections, catalog: Catalog, paths: Mapping[int, str]
    ) -> None:
        self.name = name
        self.jobs = jobs
        self._catalog = catalog

        self.outages = jobs_where(jobs, lambda merged: merged.summary.outage)
        self.lasting_mass_failures = jobs_where(jobs, lambda merged: merged.summary.mass_failure is MassFailure.LASTING)
        self.trusted = jobs_where(jobs, lambda merged: not merged.job.fork and not merged.summary.gap) - self.outages
        self.ci = self.trusted & jobs_where(jobs, lambda merged: merged.job.origin is Origin.CI)
        self.default = self.ci & jobs_where(jobs, lambda merged: merged.summary.on_default_branch)
        self.unexplained = jobs_where(jobs, _is_unexplained)
        self.unread = jobs_where(jobs, _is_unread_on_default_branch)

        others = grouped(jobs, self.ci - self.default, lambda job: job.pr or job.branch).values()
        self.branches = [branch for branch in (self.default, *others) if branch and jobs[branch[0]].job.pr is None]
        by_code = grouped(jobs, self.trusted, code_of)
        self.on_code_of = {index: same_code for same_code in by_code.values() for index in same_code}

        whole = self.default & jobs_where(jobs, lambda merged: merged.is_whole)
        self.whole_by_name = grouped(jobs, whole, lambda job: job.name)
        self.whole_runs = BitMap([run.min() for run in grouped(jobs, whole, lambda job: job.run).values()])

        # The tests, not jobs, that the platform is known to have. A fork's log can name any test.
        own_jobs = [merged for merged in jobs if not merged.job.fork]
        self.known = BitMap(union([tests for merged in own_jobs for tests in (merged.ran, merged.skipped)]))

        self._workflows = Workflows(jobs, self.on_code_of, self.default)
        self._implied_passes = ImpliedPasses(jobs, selections, paths, self.ci, self.default)

    def failing_tests(self, in_outages: bool = False) -> BitMap:
        """Return the tests that failed outside an outage, or those that failed in one."""
        jobs = [merged for index, merged in enumerate(self.jobs) if (index in self.outages) == in_outages]
        return BitMap([test for merged in jobs for test, result in merged.results.items() if result.failures])

    def jobs_of(self, tests: BitMap) -> Iterator[JobsOfTest]:
        """Yield the jobs that tell of each of the tests. One pass over the jobs serves them all."""
        ran = jobs_by_member((merged.ran for merged in self.jobs), tests)
        skipped = jobs_by_member((merged.skipped for merged in self.jobs), tests)
        results: dict[int, dict[int, StoredResult]] = defaultdict(dict)
        for index, merged in enumerate(self.jobs):
            for test, result in merged.results.items():
                if test in tests and (result.failures or result.passes):
                    results[test][index] = result
        for test in tests:
            yield self._jobs_of_one(test, ran[test], skipped[test], results.pop(test, {}))

    def _jobs_of_one(self, test: int, ran: BitMap, skipped: BitMap, results: dict[int, StoredResult]) -> JobsOfTest:
        name = self._catalog.names[test]
        renames = self._catalog.renames.get(test, ())
        failed = BitMap([index for index, result in results.items() if result.failures])
        if test in self.known:
            implied, unclear = self._implied_passes.of(name, renames, named=ran | skipped, failed=failed)
        else:
            implied = unclear = BitMap()
        other_workflows = self._workflows.jobs_to_ignore(failed, ran | implied)
        return JobsOfTest(
            test=name,
            passed=ran - failed - other_workflows,
            implied=implied - other_workflows,
            skipped=skipped,
            unclear=unclear - other_workflows,
            results=results,
            renames=renames,
        )


def _is_unread_on_default_branch(merged: MergedJob) -> bool:
    summary = merged.summary
    is_unread = bool(summary.gap or summary.outage or summary.problems)
    return is_unread and summary.on_default_branch and merged.job.origin is Origin.CI


def _is_unexplained(merged: MergedJob) -> bool:
    return any(problem.flaw is Flaw.FAILED_JOB for _, problem in merged.summary.problems)
