"""The columns of an incident's grid: one platform's runs. The shards of one run share a column."""

from collections.abc import Iterable
from dataclasses import dataclass

from pyroaring import BitMap

from bot.report.details.limits import Limits
from bot.verdicts.jobs.platform import PlatformJobs
from bot.verdicts.jobs.positions import union_of
from collectors.records import Job


@dataclass(frozen=True, slots=True, kw_only=True)
class Column:
    run: int  # its number in `PlatformRuns`
    job: Job  # any of the run's, for its date and commit
    left_out_before: int  # runs between this column and the one before


class PlatformRuns:
    """Numbers each attempt of a run, in the order of the platform's jobs."""

    def __init__(self, platform: PlatformJobs) -> None:
        self.platform = platform
        self.index_of = {merged.job.key: index for index, merged in enumerate(platform.jobs)}
        numbers: dict[tuple[str, int], int] = {}
        self.run_of = [numbers.setdefault(merged.attempt, len(numbers)) for merged in platform.jobs]
        self._jobs_in = [BitMap() for _ in numbers]
        for index, run in enumerate(self.run_of):
            self._jobs_in[run].add(index)
        self.unread_job_in = {self.run_of[index]: index for index in platform.unread}
        self.with_unread_jobs = BitMap(self.unread_job_in)

    def job(self, index: int) -> Job:
        return self.platform.jobs[index].job

    def run_with(self, job: Job) -> int:
        return self.run_of[self.index_of[job.key]]

    def runs_with(self, indexes: Iterable[int]) -> BitMap:
        return BitMap([self.run_of[index] for index in indexes])

    def jobs_in(self, columns: Iterable[Column]) -> BitMap:
        return union_of(self._jobs_in[column.run] for column in columns)

    def columns(self, runs: BitMap, start: int, last_good: int | None, limits: Limits) -> list[Column]:
        """Choose among `runs` those around the start, the last good one, and the newest."""
        at_start = runs.rank(start) - 1
        around = limits.runs_around_start
        first = max(at_start - around, 0)
        room = 2 * around + limits.newest_runs
        positions = set(range(first, len(runs)))
        if len(positions) > room:
            positions = {*range(first, first + 2 * around), *range(len(runs) - limits.newest_runs, len(runs))}
        else:
            positions.update(range(max(len(runs) - limits.newest_runs, 0), len(runs)))
        if last_good is not None:
            positions.add(runs.rank(last_good) - 1)

        columns = []
        previous = min(positions) - 1
        for position in sorted(positions):
            run = runs[position]
            job = self.job(self._jobs_in[run].min())
            columns.append(Column(run=run, job=job, left_out_before=position - previous - 1))
            previous = position
        return columns
