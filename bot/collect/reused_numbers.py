"""A Jenkins build is known by its job's path and its number. A job that is made anew counts from 1 again."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import timedelta

from bot.history.store import History
from collectors.records import Job

SAME_BUILD = timedelta(seconds=1)


def apart_from_namesakes(history: History, jobs: Sequence[Job]) -> list[Job]:
    """Each job, with its time added to its run if the history has a build of that name from another time."""
    builds = [job for job in jobs if job.source.startswith("http")]
    times = history.times_of_runs([run for job in builds for run in (job.run, _dated(job))])
    own = []
    for job in jobs:
        has_a_namesake = abs(times.get(job.run, job.time) - job.time) > SAME_BUILD
        had_one = _dated(job) in times  # which may have been pruned since
        own.append(replace(job, run=_dated(job)) if has_a_namesake or had_one else job)
    return own


def _dated(job: Job) -> str:
    return f"{job.run}@{job.time:%Y%m%dT%H%M%S}"
