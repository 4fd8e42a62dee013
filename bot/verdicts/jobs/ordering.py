"""Which jobs are the default branch's, and the order in which jobs count: that of their code, not of their running."""

import re
from collections.abc import Hashable, Iterable
from datetime import datetime

from bot.verdicts.snapshot import StoredJob
from collectors.records import Job, Origin

_DIGITS = 20  # to which numbers are padded, so that they sort as text


def on_default(job: Job, default_branch: str) -> bool:
    """Say whether the job ran the default branch's code. A job that names no branch is taken to have done so."""
    return job.pr is None and not job.fork and job.branch in (None, default_branch)


def in_order_of_code(jobs: Iterable[StoredJob], default_branch: str) -> list[StoredJob]:
    """Sort jobs by when CI first ran their commit: a late rerun of an old commit says nothing about the newest."""

    def commit_on_branch(job: Job) -> Hashable:
        commit = job.commit or job.run
        if on_default(job, default_branch):
            return commit
        return job.branch, job.pr, job.fork, commit

    by_time = sorted(jobs, key=lambda stored: (stored.job.time, _tie_breaker(stored), stored.job.key))
    first_seen: dict[Hashable, datetime] = {}
    for stored in by_time:
        if stored.job.origin is Origin.CI:
            first_seen.setdefault(commit_on_branch(stored.job), stored.job.time)
    return sorted(by_time, key=lambda stored: first_seen.get(commit_on_branch(stored.job), stored.job.time))


def _tie_breaker(stored: StoredJob) -> str:
    """Order the jobs of one time: run 9 comes before run 10, and a file that has no run goes by its name."""
    name = stored.job.run
    if stored.job.is_loose_file and stored.files:
        name = stored.files[0].name
    if name.isdecimal():  # as most are, which spares the pattern
        return name.zfill(_DIGITS)
    return re.sub(r"\d+", lambda number: number[0].zfill(_DIGITS), name)
