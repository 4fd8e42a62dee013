"""Which of the jobs that GitHub lists for a run's attempts really ran."""

from collections import Counter
from collections.abc import Iterable, Iterator
from datetime import datetime, timedelta
from typing import NamedTuple

from collectors.sources.actions.replies import JobReply
from collectors.sources.actions.runs import parse_timestamp

MAX_TIME_TO_END = timedelta(days=1)  # a job that is still running so long after its start never will end


class JobThatRan(NamedTuple):
    attempt: int
    name: str  # its own within the attempt: the second job called `test` is `test #2`
    reply: JobReply


def jobs_that_ran(attempts: Iterable[Iterable[JobReply]]) -> Iterator[JobThatRan]:
    """Yields each job that ran, once.

    A partial rerun lists the jobs that it left alone again, under new ids but with their old times.
    """
    of_earlier_attempts: set[tuple[str | None, ...]] = set()
    for attempt, listed in enumerate(attempts, start=1):
        by_id = {int(job["id"]): job for job in listed}  # a job can be on two pages
        jobs = [by_id[job_id] for job_id in sorted(by_id)]
        name_counts: Counter[str] = Counter()
        for job in jobs:
            name = str(job["name"])
            name_counts[name] += 1
            if name_counts[name] > 1:
                name = f"{name} #{name_counts[name]}"
            if _has_run(job) and _name_and_times(job) not in of_earlier_attempts:
                yield JobThatRan(attempt, name, job)
        of_earlier_attempts.update(_name_and_times(job) for job in jobs if job.get("started_at"))


def is_still_ending(job: JobReply, now: datetime) -> bool:
    """Whether a job has no result yet. A run can be listed as over before its last job is."""
    return job.get("status") == "in_progress" and now - parse_timestamp(job["started_at"]) < MAX_TIME_TO_END


def _name_and_times(job: JobReply) -> tuple[str | None, ...]:
    return job["name"], job.get("started_at"), job.get("completed_at")


def _has_run(job: JobReply) -> bool:
    conclusion = job.get("conclusion")
    if conclusion == "cancelled":
        was_still_queued = job.get("steps") == [] and not job.get("runner_name")
        return not was_still_queued
    return conclusion not in (None, "skipped", "action_required")
