"""Reading one source's runs: whole runs, newest first, with downloads side by side.

Runs are never picked by their outcome: reading only the red ones would make a flake look broken.
"""

from collections import defaultdict, deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, replace
from multiprocessing.pool import AsyncResult, ThreadPool
from typing import Any

from bot.collect.checkpoints import Checkpoints
from bot.collect.summary import SourceSummary
from collectors.masking.text import mask
from collectors.sources.http import Gone, OutOfQuota, ServiceError, TooLarge, Unauthorized
from collectors.sources.source import CiRun, CiSource, Download, FetchedJob, holds_tests

Progress = Callable[[str, int], AbstractContextManager[Callable[[int], None]]]

FAILURES_IN_A_ROW = 10  # then it is the service that is failing, and not some jobs
PATIENCE = 3  # collections for which a run's artifacts wait for a log that cannot be read


@contextmanager
def no_progress(what: str, total: int) -> Iterator[Callable[[int], None]]:
    yield lambda steps: None


@dataclass
class _OpenRun:
    run: CiRun
    steps_left: int
    failed: bool = False
    lacks_a_log: bool = False


class Collection:
    def __init__(self, source: CiSource, memory: Checkpoints, summary: SourceSummary, downloads: int) -> None:
        self._source, self._memory, self._summary, self._downloads = source, memory, summary, downloads
        self._flying: deque[tuple[_OpenRun, Download, AsyncResult[Any]]] = deque()
        self._failures_in_a_row = 0
        self._forbidden: ServiceError | None = None
        self._jobs: set[object] = set()
        self._groups: dict[str, dict[str, set[object]]] = defaultdict(lambda: defaultdict(set))

    def read(self, runs: Sequence[CiRun], progress: Progress = no_progress) -> None:
        memory, summary = self._memory, self._summary
        new = [run for run in runs if memory.note(run).complete < run.job.attempt]
        for run in new:  # first, so that even a kill leaves no hole unmarked
            memory.open_gap(run)
        # What failed before goes last, where it cannot hold up the rest.
        ready = [run for run in new if run.finished]
        ready.sort(key=lambda run: (memory.note(run).failures, -run.job.time.timestamp()))
        summary.listed, summary.running, summary.unread = len(runs), len(new) - len(ready), len(ready)
        try:
            # Its threads are daemons, so Ctrl-C does not wait for a download that hangs.
            with ThreadPool(self._downloads) as pool, progress(self._source.name, len(ready)) as advance:
                self._read_all(ready, pool, advance)
        finally:
            self._wind_up()

    def _read_all(self, runs: Sequence[CiRun], pool: "ThreadPool", advance: Callable[[int], None]) -> None:
        stop: ServiceError | None = None
        try:
            for run in runs:
                self._begin(run, pool)
                advance(1)
        except ServiceError as error:
            stop = error
        while self._flying:  # what is on its way has been paid for
            try:
                self._settle_next()
            except ServiceError as error:
                stop = stop or error
        if stop:
            raise stop
        if self._forbidden and not self._jobs:  # not one bad job, then, but a permission that is missing
            raise self._forbidden

    def _begin(self, run: CiRun, pool: "ThreadPool") -> None:
        self._afford(run.job.attempt + 2)
        try:
            steps = self._source.steps(replace(run, learnt=self._memory.note(run).learnt))
        except ServiceError as error:
            self._fail(_OpenRun(run, 0), None, error)
            return
        steps = self._memory.left_to_do(run, steps)
        self._afford(len(steps))
        opened = _OpenRun(run, len(steps))
        if not steps:
            self._finish(opened)
        for step in steps:
            while len(self._flying) >= 2 * self._downloads:
                self._settle_next()
            self._flying.append((opened, step, pool.apply_async(step.fetch)))

    def _afford(self, requests: int) -> None:
        """A run that is larger than the whole quota is read in parts, when it is the first."""
        on_their_way = sum(not result.ready() for _, _, result in self._flying)
        if not self._source.affords(requests + on_their_way):
            while self._flying:
                self._settle_next()
            if not self._source.affords(requests if self._summary.runs else 1):
                raise OutOfQuota("the hour's quota of requests is nearly used up")

    def _settle_next(self) -> None:
        opened, step, result = self._flying[0]
        result.wait()
        self._flying.popleft()
        opened.steps_left -= 1
        note = self._memory.note(opened.run)
        if not step.job and opened.lacks_a_log and note.failures <= PATIENCE:
            self._memory.save(opened.run)  # without that log, an artifact could be given to the wrong job for good
            return
        try:
            readings = step.settle(result.get())
        except (Gone, TooLarge) as error:
            readings = [FetchedJob(step.job or opened.run.job, gap=str(error))] if step.job else []
            self._summary.warn(f"{_name(opened.run, step)}: {error}")
        except ServiceError as error:
            self._fail(opened, step, error)
            return
        self._failures_in_a_row = 0
        for reading in readings:
            self._store(reading)
        (note.read if any(not reading.gap for reading in readings) else note.passed_over).append(step.key)
        if not opened.steps_left:
            self._finish(opened)

    def _store(self, reading: FetchedJob) -> None:
        self._summary.files += self._memory.store(reading)
        if reading.gap:
            self._summary.gaps += 1
            return
        self._jobs.add(reading.job.key)
        if any(map(holds_tests, reading.reports)):
            self._groups[reading.job.platform][reading.group].add(reading.job.key)

    def _fail(self, opened: _OpenRun, step: Download | None, error: ServiceError) -> None:
        """One bad job does not stop the rest. It is a gap, and is tried again next time."""
        note, was_whole, opened.failed = self._memory.note(opened.run), not opened.failed, True
        opened.lacks_a_log |= bool(step and step.job)
        ends_it_all = isinstance(error, OutOfQuota | Unauthorized)
        note.failures += was_whole and not ends_it_all
        self._memory.save(opened.run)
        if ends_it_all:
            raise error
        if step and step.job:
            self._store(FetchedJob(step.job, gap=mask(str(error))))
        self._summary.warn(f"{_name(opened.run, step)} will be tried again: {error}")
        self._failures_in_a_row += 1
        if error.status == 403:
            self._forbidden = error
        if self._failures_in_a_row >= FAILURES_IN_A_ROW:
            raise ServiceError(f"stopped after {FAILURES_IN_A_ROW} failures in a row. The last: {error}")
        if step and step.job and not opened.steps_left:
            self._finish(opened)

    def _finish(self, opened: _OpenRun) -> None:
        if not opened.failed:
            self._memory.close_gap(opened.run)
            self._memory.note(opened.run).complete = opened.run.job.attempt
            self._summary.runs += 1
            self._summary.unread -= 1
        self._memory.save(opened.run)

    def _wind_up(self) -> None:
        for run in {opened.run.job.run: opened.run for opened, _, _ in self._flying}.values():
            self._memory.save(run)
        self._summary.jobs = len(self._jobs)
        self._summary.jobs_with_tests = sum(len(jobs) for groups in self._groups.values() for jobs in groups.values())
        for warning in self._source.warnings:
            self._summary.warn(warning)
        for platform, groups in self._groups.items():
            if len(groups) > 1:
                self._summary.warn(
                    f"The jobs of {' and '.join(sorted(groups))} count as one platform, {platform}. If their machines "
                    f'differ, give each its own under [platforms], with jobs = ["{min(groups)} / *"].'
                )


def _name(run: CiRun, step: Download | None) -> str:
    return f"Job {step.job.name} of run {run.job.run}" if step and step.job else f"Run {run.job.run}"
