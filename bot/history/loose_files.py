"""A file given with no run is a job of its own. Given again with more facts, or fewer, it still counts once."""

import hashlib
from collections.abc import Sequence
from datetime import datetime
from itertools import product

import sqlalchemy as sa

from bot.history import rows, schema
from bot.history.writing import IS_JOB, key_of
from collectors.masking.text import mask_link, mask_name
from collectors.records import LOOSE_RUN, NO_PLATFORM, Job

_STORED_DIGESTS = sa.select(schema.file.c.digest).where(schema.file.c.digest.in_(sa.bindparam("digests")))


def run_of_loose_file(
    digest: str, commit: str | None, branch: str | None, time: datetime | None, pr: int | None, url: str | None
) -> str:
    """Return the run's name for a file with those facts, wherever it lies. Histories store this: never change it."""
    commit = commit and mask_name(commit)
    branch = branch and mask_name(branch)
    url = url and mask_link(url)
    timestamp = time.timestamp() if time else None
    facts = (digest, commit, branch, timestamp, pr, url)
    return LOOSE_RUN + hashlib.sha256(ascii(facts).encode()).hexdigest()[:16]


def stored_digests(connection: sa.Connection, digests: Sequence[str]) -> set[str]:
    """Return those of the digests whose file some job has."""
    stored: set[str] = set()
    for batch in rows.in_batches(digests):
        stored.update(connection.scalars(_STORED_DIGESTS, {"digests": batch}))
    return stored


def is_stored_with_more_facts(connection: sa.Connection, job: Job, job_row: rows.Row, digest: str) -> bool:
    """Say whether another job has this loose file, and agrees with every fact that it is given with now."""
    column = schema.job.c
    given = [name for name in ("commit", "branch", "pr", "url", "name", "fork") if job_row[name]]
    if job.platform != NO_PLATFORM:
        given.append("platform")
    if job.attempt != 1:
        given.append("attempt")
    if job.run != run_of_loose_file(digest, job.commit, job.branch, None, job.pr, job.url):
        given.append("time")  # every job has a time, and only its run's name shows that this one was given
    agrees = [column[name] == job_row[name] for name in given]
    has_the_file = sa.and_(schema.file.c.job_id == column.id, schema.file.c.digest == digest)
    other_job = sa.select(column.id).where(has_the_file, ~IS_JOB, *agrees).limit(1)
    return connection.scalar(other_job, key_of(job_row)) is not None


def drop_copies_with_fewer_facts(
    connection: sa.Connection, job: Job, job_row: rows.Row, job_id: int, digests: Sequence[str]
) -> int:
    """Delete the jobs that these files made when they were given loose, with only some of this job's facts.

    Return how many of the files had such a job.
    """
    column = schema.job.c
    # Each fact may have been given or left out.
    earlier_facts = list(
        product({None, job.commit}, {None, job.branch}, {None, job.time}, {None, job.pr}, {None, job.url})
    )
    had_copies = 0
    for digest in digests:
        copies = schema.job.delete().where(
            column.id != job_id,
            column.run.in_([run_of_loose_file(digest, *facts) for facts in earlier_facts]),
            column.attempt.in_([1, job.attempt]),
            column.platform.in_([NO_PLATFORM, job_row["platform"]]),
            column.name.in_(["", job_row["name"]]),
            column.fork.in_([False, job.fork]),
        )
        if connection.execute(copies).rowcount:
            had_copies += 1
    return had_copies
