"""A job's files, merged by test. A log and a JUnit file of one job often tell of the same tests."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from typing import Protocol

from pyroaring import BitMap, FrozenBitMap

from bot.verdicts.identity.renumbering import Renumbering
from bot.verdicts.jobs.ordering import on_default
from bot.verdicts.jobs.problems import (
    has_failed,
    hides_failures,
    may_name_false_passes,
    problems_of_files,
    unexplained_end,
)
from bot.verdicts.model import JobSummary
from bot.verdicts.snapshot import StoredFile, StoredJob, StoredResult, union
from collectors.records import Job, Selection


class NumberedTests(Protocol):
    """Says which test each stored spelling is, as the `Catalog` does."""

    renumber: Renumbering

    def number(self, spelling: int) -> int: ...


@dataclass(frozen=True, slots=True, kw_only=True)
class MergedJob:
    """What all the files of one job say, with tests known by their numbers in the `Catalog`."""

    job: Job
    summary: JobSummary
    ran: FrozenBitMap  # tests that it names as passed or failed, and is believed about
    skipped: FrozenBitMap
    covered: FrozenBitMap  # paths whose other tests passed, if the job selected them
    selection: Selection | None
    results: dict[int, StoredResult]
    names_all_passes: bool
    is_whole: bool  # it ran tests, to their end, and names each that failed
    environments: tuple[str, ...]  # of its files, as stored
    workflow: str | None

    @property
    def failed(self) -> BitMap:
        """The tests whose last try failed."""
        return BitMap([test for test, result in self.results.items() if result.failed])

    @property
    def tests_run(self) -> int:
        """How many tests passed or failed, named or not."""
        return self.summary.passed + self.summary.failed

    @property
    def attempt(self) -> tuple[str, int]:
        """The run and its attempt, which the jobs that ran side by side share."""
        return self.job.run, self.job.attempt


def code_of(job: Job) -> Hashable:
    """Return a value that is equal for two jobs that ran the same code: the commit, and any uncommitted change."""
    if job.commit:
        return job.commit, job.edit
    # An unknown commit equals no other, except within the attempts of one run.
    return None, job.edit, job.run


def merge_job(stored: StoredJob, catalog: NumberedTests, default_branch: str) -> MergedJob:
    files = stored.files
    results = _merge_results(files, catalog)
    tried = BitMap([test for test, result in results.items() if result.passes or result.failures])
    ran = union([catalog.renumber(file.passed) for file in files]) | tried
    skipped = union([catalog.renumber(file.skipped) for file in files]) - ran
    named_failed = sum(result.failed for result in results.values())

    # What one file only counted, another may have named. So the larger number stands, and not their sum.
    counted_passed, counted_failed, counted_skipped = _counts_of_runners(files)
    passed = max(len(ran) - named_failed, counted_passed)
    failed = max(named_failed, counted_failed)
    skipped_count = max(len(skipped), counted_skipped)
    tests_run = passed + failed

    problems = problems_of_files(stored, has_tests=tests_run + skipped_count > 0)
    is_unexplained = has_failed(stored) and not failed and not stored.gap
    # What ended the job may be in the part that was not read, and be another run of a test that had passed.
    ended_in_unread_part = is_unexplained and bool(problems)
    has_only_unnamed_failures = failed > 0 and named_failed == 0
    if ended_in_unread_part or may_name_false_passes(problems, has_only_unnamed_failures):
        ran = FrozenBitMap([test for test, result in results.items() if result.failures])
    elif is_unexplained:
        problems.append(unexplained_end(stored.job))
    may_hide_failures = is_unexplained or any(map(hides_failures, files))

    summary = JobSummary(
        job=stored.job,
        on_default_branch=on_default(stored.job, default_branch),
        passed=passed,
        failed=failed,
        skipped=skipped_count,
        gated=any(file.gated for file in files),
        gap=stored.gap,
        problems=tuple(problems),
        files=tuple([file.name for file in files]),
    )
    return MergedJob(
        job=stored.job,
        summary=summary,
        ran=ran,
        skipped=skipped,
        covered=FrozenBitMap() if may_hide_failures else union([file.covered for file in files]),
        selection=_selection_of(files),
        results=results,
        names_all_passes=tests_run <= len(ran),
        is_whole=tests_run > 0 and not problems and not may_hide_failures,
        environments=tuple([file.environment for file in files if file.environment]),
        workflow=stored.workflow,
    )


def _counts_of_runners(files: Sequence[StoredFile]) -> tuple[int, int, int]:
    """Return the numbers of passed, failed and skipped tests in the files that count more than they name."""
    passed = failed = skipped = 0
    for file in files:
        if file.unnamed_passed:
            passed += len(file.passed) + file.unnamed_passed
        if file.unnamed_skipped:
            skipped += len(file.skipped) + file.unnamed_skipped
        if file.unnamed_failed:
            failed = max(failed, file.unnamed_failed + sum(result.failed for result in file.results))
    return passed, failed, skipped


def _selection_of(files: Sequence[StoredFile]) -> Selection | None:
    selection = None
    for file in files:
        if file.selection:
            selection = selection + file.selection if selection else file.selection
    return selection


def _merge_results(files: Iterable[StoredFile], catalog: NumberedTests) -> dict[int, StoredResult]:
    """Return the results by test. Where two files tell of one test, the worse and fuller account stands for both."""
    merged: dict[int, StoredResult] = {}
    for file in files:
        for result in file.results:
            test = catalog.number(result.spelling)
            if test not in merged or _weight(result) > _weight(merged[test]):
                merged[test] = result
    return merged


def _weight(result: StoredResult) -> tuple[bool, int, int, int]:
    signatures = [failure.signature for failure in result.failures]
    with_error = sum(signature.max_abs is not None for signature in signatures)
    with_file = sum(signature.file is not None for signature in signatures)
    return result.failed, result.failed_tries, result.passes, with_error + with_file
