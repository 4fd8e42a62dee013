"""A Jenkins build is known by its job's path and its number. But a job that is made anew counts from 1 again."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import timedelta

from bot.history.store import History
from collectors.records import Job

MAX_TIME_DIFFERENCE = timedelta(seconds=1)  # between two readings of one build


def with_unique_runs(history: History, jobs: Sequence[Job]) -> list[Job]:
    """Adds its time to the run of each job whose build has the name of another in the history."""
    jenkins_jobs = [job for job in jobs if job.source.startswith("http")]
    stored_times = history.times_of_runs([run for job in jenkins_jobs for run in (job.run, _dated_run(job))])
    unique = []
    for job in jobs:
        name_is_taken = abs(stored_times.get(job.run, job.time) - job.time) > MAX_TIME_DIFFERENCE
        was_taken = _dated_run(job) in stored_times  # by a build that may have been pruned since
        if name_is_taken or was_taken:
            job = replace(job, run=_dated_run(job))
        unique.append(job)
    return unique


def _dated_run(job: Job) -> str:
    return f"{job.run}@{job.time:%Y%m%dT%H%M%S}"
