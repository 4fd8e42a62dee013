"""The order in which jobs count: that of their code, which is not always the order in which they ran."""

import re
from collections.abc import Iterable
from datetime import datetime

from bot.verdicts.snapshot import StoredJob
from collectors.records import Job, Origin


def on_default(job: Job, default_branch: str) -> bool:
    """Say whether the job ran the default branch's code. A job that names no branch is taken to have done so."""
    return job.pr is None and not job.fork and job.branch in (None, default_branch)


def in_order_of_code(jobs: Iterable[StoredJob], default_branch: str) -> list[StoredJob]:
    """By when CI first ran each commit: a late rerun of an old commit says nothing about the newest."""

    def code(job: Job) -> tuple[object, ...]:
        return on_default(job, default_branch) or job.branch, job.pr, job.fork, job.commit or job.run

    by_time = sorted(jobs, key=lambda stored: (stored.job.time, _among_equals(stored), stored.job.key))
    first_seen: dict[tuple[object, ...], datetime] = {}
    for stored in by_time:
        if stored.job.origin is Origin.CI:
            first_seen.setdefault(code(stored.job), stored.job.time)
    return sorted(by_time, key=lambda stored: first_seen.get(code(stored.job), stored.job.time))


def _among_equals(stored: StoredJob) -> str:
    """For jobs of one time: run 9 comes before run 10, and a file that has no run goes by its name."""
    name = stored.files[0].name if stored.job.is_loose_file and stored.files else stored.job.run
    return name.zfill(20) if name.isdecimal() else re.sub(r"\d+", lambda number: number[0].zfill(20), name)
