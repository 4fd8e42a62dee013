"""One platform's jobs, week by week, as runs with the failures in them."""

from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date

from pyroaring import BitMap

from bot.settings.verdicts import VerdictSettings
from bot.verdicts.jobs.merging import MergedJob
from bot.verdicts.jobs.surges import find_surges, is_far_above
from bot.verdicts.snapshot import StoredResult
from collectors.records import JobKey, Kind, Origin

Way = tuple[Kind, str | None]  # in which a test fails: the kind of failure, and its exception


@dataclass(slots=True, eq=False)
class FailedTest:
    """A test with a failed try in one job."""

    test: int
    result: StoredResult
    merged: MergedJob
    in_surge: bool  # the job failed far more than usual

    @property
    def way(self) -> Way:
        signature = self.result.failures[-1].signature
        return signature.kind, signature.exception


class Run:
    """The jobs of one attempt that ran side by side."""

    def __init__(self, jobs: Sequence[MergedJob], surges: set[JobKey]) -> None:
        self.jobs = jobs
        self.job = jobs[0].job  # for what they share: the code, the branch and the origin
        self.workflow = jobs[0].workflow
        self.by_job = [(merged, _failures_in(merged, merged.job.key in surges)) for merged in jobs]
        self.failures = [failure for _, failures in self.by_job for failure in failures]
        self._failing = BitMap([failure.test for failure in self.failures if not failure.result.passes])

    def named_passes(self, tests: BitMap) -> BitMap:
        """Return those of the tests that some job names as passed."""
        passed = BitMap()
        for merged in self.jobs:
            passed |= tests & merged.ran
        return passed - self._failing

    @property
    def jobs_that_imply_passes(self) -> list[MergedJob]:
        """The jobs that do not name their passes. If any job was cut short, a test may have failed there instead."""
        if not all(merged.is_whole for merged in self.jobs if merged.tests_run):
            return []
        return [merged for merged in self.jobs if merged.is_whole and not merged.names_all_passes]

    def unnamed(self, tests: BitMap) -> BitMap:
        """Return those of the tests that no job names as failed or skipped."""
        tests = tests - self._failing
        for merged in self.jobs:
            tests -= merged.skipped
        return tests


def _failures_in(merged: MergedJob, is_surge: bool) -> list[FailedTest]:
    return [FailedTest(test, result, merged, is_surge) for test, result in merged.results.items() if result.failures]


def command_of(merged: MergedJob) -> tuple[str, str]:
    """Return the job's name, and the options that chose its tests."""
    return merged.job.name, merged.selection.filters if merged.selection else ""


def suite_size(merged: MergedJob) -> int:
    return merged.tests_run + merged.summary.skipped


def runs_by_week(
    weeks: Mapping[date, Sequence[MergedJob]], test_names: Mapping[int, str], settings: VerdictSettings
) -> dict[date, list[Run]]:
    """Group each week's jobs, which come in order."""
    in_ci = [merged for jobs in weeks.values() for merged in jobs if merged.job.origin is Origin.CI]
    surges = _surges([merged for merged in in_ci if merged.tests_run], test_names, settings)
    runs = {}
    for monday, jobs in weeks.items():
        side_by_side: dict[Hashable, list[MergedJob]] = defaultdict(list)
        for merged in jobs:
            job = merged.job
            side_by_side[merged.attempt, job.commit, job.branch, job.pr, merged.workflow].append(merged)
        runs[monday] = [Run(together, surges) for together in side_by_side.values()]
    return runs


def _surges(jobs: Sequence[MergedJob], test_names: Mapping[int, str], settings: VerdictSettings) -> set[JobKey]:
    """Return the jobs that failed far more than those before them."""
    if all(merged.summary.failed < settings.outage_failures for merged in jobs):
        return set()
    by_index = dict(enumerate(jobs))
    failed = {index: merged.failed for index, merged in by_index.items()}
    set_the_usual = {index for index, merged in by_index.items() if merged.is_whole and merged.job.pr is None}
    found = find_surges(by_index, failed, set_the_usual, test_names, settings)

    # `find_surges` holds the jobs that have no past to those after them. Here they are held to no failure at all.
    first = min(set_the_usual, default=len(jobs))
    opening = {merged.job.key for merged in jobs[: first + 1] if is_far_above(merged, 0, settings)}
    return opening | {jobs[index].job.key for index in found if index > first}
