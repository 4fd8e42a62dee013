"""Follows the jobs that cannot collect their tests. They name no failing test, yet are broken."""

from collections import defaultdict

from bot.verdicts.weekly.runs import Run
from collectors.records import Flaw, JobKey


class Halts:
    """Finds the jobs that have had a collection error for `broken_after` runs in a row."""

    def __init__(self, broken_after: int) -> None:
        self.lasting: set[JobKey] = set()
        self._broken_after = broken_after
        self._in_a_row: dict[tuple[str | None, str], list[JobKey]] = defaultdict(list)  # by branch and job name

    def add(self, run: Run) -> None:
        for merged in run.jobs:
            job = merged.job
            if any(problem.flaw is Flaw.COLLECTION_ERROR for _, problem in merged.summary.problems):
                in_a_row = self._in_a_row[job.branch, job.name]
                in_a_row.append(job.key)
                if len(in_a_row) >= self._broken_after:
                    self.lasting.update(in_a_row[-self._broken_after :])
            elif merged.tests_run:
                self._in_a_row.pop((job.branch, job.name), None)
