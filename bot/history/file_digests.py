"""The names and digests of the files that jobs were read from, by which a file on disk can be recognised."""

from collections import defaultdict
from typing import NamedTuple

import sqlalchemy as sa

from bot.history import schema
from bot.history.database import Database
from collectors.records import JobKey


class FileDigest(NamedTuple):
    name: str  # as `ingest` was given it
    sha256: str


def files_of_jobs_with_no_link(database: Database) -> dict[JobKey, list[FileDigest]]:
    job = schema.job.c
    file = schema.file.c
    query = sa.select(job.run, job.attempt, job.platform, job.name, file.name, file.digest)
    query = query.where(file.job_id == job.id, job.url.is_(None)).order_by(file.name)
    files = defaultdict(list)
    with database.reading() as connection:
        for run, attempt, platform, job_name, file_name, digest in connection.execute(query):
            files[JobKey(run, attempt, platform, job_name)].append(FileDigest(file_name, digest))
    return dict(files)
