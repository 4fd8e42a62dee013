"""A file given with no run is a job of its own. Given again with more facts, or fewer, it still counts once."""

import hashlib
from collections.abc import Sequence
from datetime import datetime
from itertools import product

import sqlalchemy as sa

from bot.history import rows, schema
from bot.history.writing import is_job
from collectors.masking.text import mask_link, mask_name
from collectors.records import LOOSE_RUN, NO_PLATFORM, Job


def run_of_loose_file(
    digest: str, commit: str | None, branch: str | None, time: datetime | None, pr: int | None, url: str | None
) -> str:
    """The same wherever the file lies, unless the facts that it was given with differ. Histories store this."""
    commit, branch, url = commit and mask_name(commit), branch and mask_name(branch), url and mask_link(url)
    told = (digest, commit, branch, time and time.timestamp(), pr, url)
    return LOOSE_RUN + hashlib.sha256(ascii(told).encode()).hexdigest()[:16]


def is_stored_with_more_facts(connection: sa.Connection, job: Job, digest: str) -> bool:
    """Whether another job has this loose file, and agrees with every fact that it is given with now."""
    column, row = schema.job.c, rows.job_to_row(job)
    given = [name for name in ("commit", "branch", "pr", "url", "name", "fork") if row[name]]
    if job.platform != NO_PLATFORM:
        given.append("platform")
    if job.attempt != 1:
        given.append("attempt")
    if job.run != run_of_loose_file(digest, job.commit, job.branch, None, job.pr, job.url):
        given.append("time")
    agrees = [column[name] == row[name] for name in given]
    has_the_file = sa.and_(schema.file.c.job_id == column.id, schema.file.c.digest == digest)
    return connection.scalar(sa.select(column.id).where(has_the_file, ~is_job(job), *agrees).limit(1)) is not None


def drop_copies_with_fewer_facts(connection: sa.Connection, job: Job, job_id: int, digests: Sequence[str]) -> int:
    """Deletes the jobs that these files made when they were given loose, with only some of this job's facts.

    Says how many of the files had such a job.
    """
    column, row = schema.job.c, rows.job_to_row(job)
    is_loose = column.run.between(f"{LOOSE_RUN}0", f"{LOOSE_RUN}g")
    if connection.scalar(sa.select(column.id).where(is_loose, column.id != job_id).limit(1)) is None:
        return 0  # as in most histories
    facts = list(product({None, job.commit}, {None, job.branch}, {None, job.time}, {None, job.pr}, {None, job.url}))
    had_copies = 0
    for digest in digests:
        copies = schema.job.delete().where(
            column.id != job_id,
            column.run.in_([run_of_loose_file(digest, *fewer) for fewer in facts]),
            column.attempt.in_([1, job.attempt]),
            column.platform.in_([NO_PLATFORM, row["platform"]]),
            column.name.in_(["", row["name"]]),
            column.fork.in_([False, job.fork]),
        )
        had_copies += bool(connection.execute(copies).rowcount)
    return had_copies
