"""Adding a job and its files, inside a write transaction.

A `job_row` is what `rows.job_to_row` gives. That masks the job, which is slow, so it is done once and handed on.
"""

import json
from collections.abc import Sequence

import sqlalchemy as sa

from bot.history import rows, schema
from bot.history.job_time import seconds_with_more_files
from bot.history.numbering import Numbering, next_id
from bot.history.results import put_results
from bot.history.texts import store_once
from bot.support.strict_json import to_json
from collectors.masking.records import with_masked_failures
from collectors.masking.text import mask, mask_name
from collectors.records import READING, Job, JobKey, Origin, ParsedFile

# To build a statement takes several times as long as to run it, so those that every job needs are built once.
# This condition selects the stored job whose key is in the parameters. `key_of` gives those.
IS_JOB = sa.and_(*(schema.job.c[name] == sa.bindparam(f"key_{name}") for name in JobKey._fields))
_STORED_JOB = sa.select(schema.job).where(IS_JOB)
_READINGS = sa.select(schema.file.c.digest, schema.file.c.reading).where(schema.file.c.job_id == sa.bindparam("job_id"))
_RUNNERS = sa.select(schema.file.c.digest, schema.file.c.runners).where(schema.file.c.job_id == sa.bindparam("job_id"))
_ADD_JOB = schema.job.insert()
_ADD_FILE = schema.file.insert()


def key_of(job_row: rows.Row) -> rows.Row:
    return {f"key_{name}": job_row[name] for name in JobKey._fields}


def put_job(connection: sa.Connection, job_row: rows.Row, gap: str | None = None, workflow: str | None = None) -> int:
    """Add the job, or add to what is known of it, and return its id."""
    table = schema.job
    row = dict(job_row)
    row["gap"] = gap and rows.storable(mask(gap))
    row["workflow"] = workflow and rows.storable(mask_name(workflow), rows.MAX_NAME_BYTES)
    old = connection.execute(_STORED_JOB, key_of(job_row)).mappings().first()
    if old is None:
        job_id = next_id(connection, table)
        connection.execute(_ADD_JOB, row | {"id": job_id})
        return job_id

    if old["gap"] is None:
        # What is known of a job that was read stands, and it never becomes a gap.
        row.update({name: old[name] for name in row if old[name] not in (None, "")})
        row["gap"] = None
        row["time"] = min(old["time"], job_row["time"])
    row["fork"] = old["fork"] or job_row["fork"]  # once untrusted, always untrusted
    if any(old[name] != value for name, value in row.items()):
        connection.execute(table.update().where(table.c.id == old["id"]), row)
    return int(old["id"])


def readings_of_files(connection: sa.Connection, job_id: int) -> dict[str, int]:
    """Return the files that the job has, by digest, each with the `READING` at which it was stored."""
    return dict(connection.execute(_READINGS, {"job_id": job_id}).all())


def update_seconds(connection: sa.Connection, job: Job, job_row: rows.Row, given: Sequence[ParsedFile]) -> None:
    """Add the time of the files that a stored job is about to gain, or time it anew if all its files are given."""
    if job.source or not job.seconds:  # a CI service says itself how long its job took
        return
    old = connection.execute(_STORED_JOB, key_of(job_row)).mappings().first()
    if old is None or old["source"] or not old["seconds"]:
        return
    stored = dict(connection.execute(_RUNNERS, {"job_id": old["id"]}).all())
    if stored.keys() <= {file.digest for file in given}:
        seconds = job.seconds
    else:
        earlier_runners = [tuple(json.loads(runners)) for runners in stored.values()]
        new_files = [file for file in given if file.digest not in stored]
        seconds = seconds_with_more_files(old["seconds"], earlier_runners, new_files)
    connection.execute(schema.job.update().where(schema.job.c.id == old["id"]), {"seconds": seconds})


def drop_file(connection: sa.Connection, job_id: int, digest: str) -> None:
    connection.execute(schema.file.delete().where(schema.file.c.job_id == job_id, schema.file.c.digest == digest))


def put_file(
    connection: sa.Connection, job_id: int, origin: Origin, file: ParsedFile, tests: Numbering, paths: Numbering
) -> None:
    file_id = next_id(connection, schema.file)
    row = {
        "id": file_id,
        "job_id": job_id,
        "digest": file.digest,
        "name": rows.storable(mask_name(file.name), rows.MAX_NAME_BYTES),
        "runners": to_json(file.runners),
        "passed": tests.stored_set(connection, file.passed),
        "skipped": tests.stored_set(connection, file.skipped),
        "covered": paths.stored_set(connection, file.covered),
        "unnamed_passed": rows.bounded(file.unnamed_passed),
        "unnamed_skipped": rows.bounded(file.unnamed_skipped),
        "unnamed_failed": rows.bounded(file.unnamed_failed),
        "problems": to_json(file.problems),
        "gated": file.gated,
        "reading": READING,
        "selection": to_json(file.selection) if file.selection else None,
        "environment_id": _environment_id(connection, file),
    }
    connection.execute(_ADD_FILE, row)
    results = file.results
    if origin is not Origin.CI:  # a trial's failures may have been read on another machine, by another release
        results = tuple(map(with_masked_failures, results))
    if results:
        test_ids = tests.ids(connection, [result.test for result in results])
        put_results(connection, file_id, origin, results, test_ids)


def _environment_id(connection: sa.Connection, file: ParsedFile) -> int | None:
    if not file.environment:
        return None
    [environment_id] = store_once(connection, schema.environment, [{"text": to_json(file.environment)}])
    return environment_id
