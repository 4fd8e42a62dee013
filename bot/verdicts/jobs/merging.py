"""A job's files, merged by test."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass

from pyroaring import BitMap, FrozenBitMap

from bot.verdicts.identity.catalog import Catalog
from bot.verdicts.jobs.ordering import on_default
from bot.verdicts.model import JobSummary
from bot.verdicts.snapshot import StoredFile, StoredJob, StoredResult, union
from collectors.records import Flaw, Job, Selection

_HIDES_FAILURES = {Flaw.COUNTS_DISAGREE, Flaw.UNREADABLE}
_UNFINISHED = {Flaw.CUT_SHORT, Flaw.STOPPED_EARLY, Flaw.COLLECTION_ERROR, *_HIDES_FAILURES}


@dataclass(frozen=True, slots=True, kw_only=True)
class MergedJob:
    job: Job
    summary: JobSummary
    ran: FrozenBitMap  # tests that it names as passed or failed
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
    def attempt(self) -> tuple[str, int]:
        """Shared by the jobs that ran side by side."""
        return self.job.run, self.job.attempt


def code_of(job: Job) -> Hashable:
    """Equal for two jobs that ran the same code. Attempts of one run did, even if its commit is unknown."""
    return (job.commit, job.edit) if job.commit else (None, job.edit, job.run)


def merge_job(stored: StoredJob, catalog: Catalog, default_branch: str) -> MergedJob:
    job, files = stored.job, stored.files
    results = _merge_results(files, catalog)
    tried = BitMap([test for test, result in results.items() if result.passes or result.failures])
    ran = union([catalog.renumber(file.passed) for file in files]) | tried
    skipped = union([catalog.renumber(file.skipped) for file in files]) - ran
    failed = sum(result.failed for result in results.values())
    passed, not_run = len(ran) - failed, len(skipped)
    counted_passes = counted_skips = 0
    covered, selection, is_whole = [], None, True
    for file in files:
        # What one file only counted, another may have named.
        if file.unnamed_passed:
            counted_passes += len(file.passed) + file.unnamed_passed
        if file.unnamed_skipped:
            counted_skips += len(file.skipped) + file.unnamed_skipped
        if file.unnamed_failed:
            failed = max(failed, file.unnamed_failed + sum(result.failed for result in file.results))
        if file.selection:
            selection = selection + file.selection if selection else file.selection
        flaws = {problem.flaw for problem in file.problems}
        if not file.unnamed_failed and flaws.isdisjoint(_HIDES_FAILURES):
            covered.append(file.covered)
        if file.unnamed_failed or flaws & _UNFINISHED:
            is_whole = False
    summary = JobSummary(
        job=job,
        on_default_branch=on_default(job, default_branch),
        passed=max(passed, counted_passes),
        failed=failed,
        skipped=max(not_run, counted_skips),
        gated=any(file.gated for file in files),
        gap=stored.gap,
        problems=tuple([(file.name, problem) for file in files for problem in file.problems]),
        files=tuple([file.name for file in files]),
    )
    return MergedJob(
        job=job,
        summary=summary,
        ran=ran,
        skipped=skipped,
        covered=union(covered),
        selection=selection,
        results=results,
        names_all_passes=summary.passed + failed <= len(ran),
        is_whole=is_whole and summary.passed + failed > 0,
        environments=tuple([file.environment for file in files if file.environment]),
        workflow=stored.workflow,
    )


def _merge_results(files: Iterable[StoredFile], catalog: Catalog) -> dict[int, StoredResult]:
    """Where two files tell of one test, the worse and fuller account stands for both."""
    merged: dict[int, StoredResult] = {}
    for file in files:
        for result in file.results:
            test = catalog.number(result.spelling)
            merged[test] = max(merged[test], result, key=_weight) if test in merged else result
    return merged


def _weight(result: StoredResult) -> tuple[bool, int, int, int]:
    told = sum((each.signature.max_abs is not None) + (each.signature.file is not None) for each in result.failures)
    return result.failed, result.failed_tries, result.passes, told
