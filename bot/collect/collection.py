"""Reads one source's runs: whole runs, newest first, with downloads side by side.

Runs are never picked by their outcome: reading only the red ones would make a flake look broken.

- A log that has expired or is too large is a gap, and is not asked for again.
- After any other failure the job is a gap for now, and the next collection tries its run after the new ones.
- Many failures in a row, refused credentials or a used-up quota stop the source. What was read is kept.
"""

from collections import defaultdict, deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, replace
from multiprocessing.pool import AsyncResult, ThreadPool
from typing import Any, NamedTuple

from bot.collect.checkpoints import Checkpoints
from bot.collect.summary import SourceSummary
from bot.collect.unexplained import UnexplainedJobs
from collectors.masking.text import mask
from collectors.records import JobKey, holds_tests
from collectors.sources.http import Gone, OutOfQuota, ServiceError, TooLarge, Unauthorized
from collectors.sources.source import CiRun, CiSource, Download, FetchedJob

Advance = Callable[[int], None]
Progress = Callable[[str, int], AbstractContextManager[Advance]]  # takes a title and a total

MAX_FAILURES_IN_A_ROW = 10  # then it is the service that is failing, and not some jobs
MAX_WAITS_FOR_A_LOG = 3  # collections for which a run's artifacts wait for a log that cannot be read


@contextmanager
def no_progress(title: str, total: int) -> Iterator[Advance]:
    yield lambda count: None


@dataclass
class _OpenRun:
    """A run that is being read."""

    run: CiRun
    downloads_left: int = 0
    failed: bool = False
    lacks_a_log: bool = False


class _Pending(NamedTuple):
    """A download that has been started, and not yet settled."""

    open_run: _OpenRun
    download: Download
    result: AsyncResult[Any]


class Collection:
    """One pass over a source's runs. Threads only fetch: all else happens in the caller's thread, in order."""

    def __init__(self, source: CiSource, checkpoints: Checkpoints, summary: SourceSummary, threads: int) -> None:
        self._source = source
        self._checkpoints = checkpoints
        self._summary = summary
        self._threads = threads
        self._pending: deque[_Pending] = deque()
        self._downloads_started = 0
        self._unexplained = UnexplainedJobs()
        self._failures_in_a_row = 0
        self._last_forbidden: ServiceError | None = None
        self._jobs_read: set[JobKey] = set()
        # By platform, and then by workflow or Jenkins project.
        self._jobs_with_tests: dict[str, dict[str, set[JobKey]]] = defaultdict(lambda: defaultdict(set))

    def read(self, runs: Sequence[CiRun], progress: Progress = no_progress) -> None:
        unread = [run for run in runs if self._checkpoints.note(run).complete < run.job.attempt]
        for run in unread:  # first, so that even a kill leaves no unread run unmarked
            self._checkpoints.open_gap(run)
        finished = sorted((run for run in unread if run.finished), key=self._place_in_queue)
        self._summary.listed = len(runs)
        self._summary.running = len(unread) - len(finished)
        self._summary.unread = len(finished)
        try:
            # Its threads are daemons, so Ctrl-C does not wait for a download that hangs.
            with ThreadPool(self._threads) as pool, progress(self._source.name, len(finished)) as advance:
                self._read_runs(finished, pool, advance)
        finally:
            self._save_interrupted_runs()
            self._complete_summary()

    def _place_in_queue(self, run: CiRun) -> tuple[int, float]:
        """Puts the newest first. But what failed before goes last, where it cannot hold up the rest."""
        return self._checkpoints.note(run).failures, -run.job.time.timestamp()

    def _read_runs(self, runs: Sequence[CiRun], pool: ThreadPool, advance: Advance) -> None:
        errors: list[ServiceError] = []
        try:
            for run in runs:
                self._start_run(run, pool)
                advance(1)
        except ServiceError as error:
            errors.append(error)
        while self._pending:  # what is on its way has been paid for
            try:
                self._settle_next()
            except ServiceError as error:
                errors.append(error)
        if errors:
            raise errors[0]
        if self._last_forbidden and not self._jobs_read:  # not one bad job, then, but a permission that is missing
            raise self._last_forbidden

    def _start_run(self, run: CiRun, pool: ThreadPool) -> None:
        open_run = _OpenRun(run)
        self._require_quota(run.job.attempt + 2)  # to list each attempt's jobs and the artifacts, and a pull request
        try:
            downloads = self._source.downloads(replace(run, learnt=self._checkpoints.note(run).learnt))
        except ServiceError as error:
            self._fail(open_run, None, error)
            return
        downloads = self._checkpoints.left_to_do(run, downloads)
        # A run is begun only if it can be finished. But one that no collection has room for is read in parts.
        fits_in_a_collection = self._source.affords(len(downloads) - self._downloads_started)
        if fits_in_a_collection:
            self._require_quota(len(downloads))
        open_run.downloads_left = len(downloads)
        if not downloads:
            self._finish_run(open_run)
        try:
            for download in downloads:
                self._start_download(open_run, download, pool)
        except OutOfQuota:
            self._checkpoints.save(run)  # with the part that was read
            raise

    def _start_download(self, open_run: _OpenRun, download: Download, pool: ThreadPool) -> None:
        while len(self._pending) >= 2 * self._threads:
            self._settle_next()
        self._require_quota(1)
        self._pending.append(_Pending(open_run, download, pool.apply_async(download.fetch)))
        self._downloads_started += 1

    def _require_quota(self, requests: int) -> None:
        on_their_way = sum(not pending.result.ready() for pending in self._pending)
        if self._source.affords(requests + on_their_way):
            return
        while self._pending:  # after which the quota is known exactly
            self._settle_next()
        if not self._source.affords(requests):
            raise OutOfQuota("its share of the hour's quota of requests is used up (see collect.quota_share)")

    def _settle_next(self) -> None:
        """Waits for the oldest pending download, and stores what it gave."""
        open_run, download, result = self._pending[0]
        result.wait()  # while it is still pending, so that its run's note is saved after Ctrl-C
        self._pending.popleft()
        open_run.downloads_left -= 1
        note = self._checkpoints.note(open_run.run)

        if download.job is None and open_run.lacks_a_log and note.failures <= MAX_WAITS_FOR_A_LOG:
            # Without that log, an artifact could be given to the wrong job for good.
            self._checkpoints.save(open_run.run)
            return
        try:
            fetched_jobs = download.settle(result.get())
        except (Gone, TooLarge) as error:
            fetched_jobs = [FetchedJob(download.job, gap=str(error))] if download.job else []
            self._summary.warn(f"{_subject(open_run.run, download)}: {error}")
        except ServiceError as error:
            self._fail(open_run, download, error)
            return

        self._failures_in_a_row = 0
        for fetched in fetched_jobs:
            self._store(fetched)
            self._unexplained.add(fetched, download.has_logs)
        if all(fetched.gap for fetched in fetched_jobs):
            note.passed_over.append(download.key)
        else:
            note.read.append(download.key)
        if open_run.downloads_left == 0:
            self._finish_run(open_run)

    def _store(self, fetched: FetchedJob) -> None:
        self._summary.files += self._checkpoints.store(fetched)
        if fetched.gap:
            self._summary.gaps += 1
            return
        job = fetched.job
        self._jobs_read.add(job.key)
        if any(map(holds_tests, fetched.files)):
            self._jobs_with_tests[job.platform][fetched.group].add(job.key)

    def _fail(self, open_run: _OpenRun, download: Download | None, error: ServiceError) -> None:
        """Leaves a run for the next collection. One bad job does not stop the rest."""
        job = download.job if download else None
        stops_the_source = isinstance(error, OutOfQuota | Unauthorized)
        if not open_run.failed and not stops_the_source:  # counted once in a collection, and only if it is this run's
            self._checkpoints.note(open_run.run).failures += 1
        open_run.failed = True
        if job:
            open_run.lacks_a_log = True
        self._checkpoints.save(open_run.run)
        if stops_the_source:
            raise error

        if job:
            self._store(FetchedJob(job, gap=mask(str(error))))
        self._summary.warn(f"{_subject(open_run.run, download)} will be tried again: {error}")
        if error.status == 403:
            self._last_forbidden = error
        self._failures_in_a_row += 1
        if self._failures_in_a_row >= MAX_FAILURES_IN_A_ROW:
            raise ServiceError(f"stopped after {MAX_FAILURES_IN_A_ROW} failures in a row. The last: {error}")

    def _finish_run(self, open_run: _OpenRun) -> None:
        run = open_run.run
        if not open_run.failed:
            self._checkpoints.close_gap(run)
            self._checkpoints.note(run).complete = run.job.attempt
            self._summary.runs += 1
            self._summary.unread -= 1
        self._checkpoints.save(run)

    def _save_interrupted_runs(self) -> None:
        runs = {pending.open_run.run.job.run: pending.open_run.run for pending in self._pending}
        for run in runs.values():
            self._checkpoints.save(run)

    def _complete_summary(self) -> None:
        summary = self._summary
        summary.jobs = len(self._jobs_read)
        for warning in self._source.warnings:
            summary.warn(warning)
        for platform, jobs_by_group in self._jobs_with_tests.items():
            summary.jobs_with_tests += sum(map(len, jobs_by_group.values()))
            groups = sorted(jobs_by_group)
            if len(groups) > 1:
                summary.warn(
                    f"The jobs of {' and '.join(groups)} count as one platform, {platform}. If their machines "
                    f'differ, give each its own under [platforms], with jobs = ["{groups[0]} / *"].'
                )
        if unexplained := self._unexplained.warning():
            summary.warnings.append(mask(unexplained))  # however many others there are


def _subject(run: CiRun, download: Download | None) -> str:
    if download and download.job:
        return f"Job {download.job.name} of run {run.job.run}"
    return f"Run {run.job.run}"
