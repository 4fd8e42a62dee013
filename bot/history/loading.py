"""Reading the whole history into a snapshot, less the excerpts."""

import json
from collections import defaultdict
from functools import cache

import sqlalchemy as sa
from pyroaring import FrozenBitMap

from bot.history import rows, schema
from bot.verdicts.snapshot import Snapshot, StoredFailure, StoredFile, StoredJob, StoredResult
from collectors.records import Outcome, Signature
from collectors.signatures import fingerprint


def load_snapshot(connection: sa.Connection, default_branch: str | None) -> Snapshot:
    files = _files_by_job(connection)
    jobs = tuple(
        StoredJob(rows.job_from_row(row), tuple(files.get(row["id"], ())), row["gap"])
        for row in connection.execute(sa.select(schema.job)).mappings()
    )
    return Snapshot(jobs, _names(connection, schema.test), _names(connection, schema.path), default_branch)


def _names(connection: sa.Connection, table: sa.Table) -> dict[int, str]:
    return dict(connection.execute(sa.select(table.c.id, table.c.name)).all())


def _files_by_job(connection: sa.Connection) -> dict[int, list[StoredFile]]:
    results, files = _results_by_file(connection), defaultdict(list)
    bitmap, problems = cache(FrozenBitMap.deserialize), cache(rows.problems_from_text)  # most repeat, job after job
    for row in connection.execute(sa.select(schema.file).order_by(schema.file.c.digest)):
        sets = bitmap(row.passed), bitmap(row.skipped), bitmap(row.covered)
        unnamed = row.unnamed_passed, row.unnamed_skipped, row.unnamed_failed
        files[row.job_id].append(
            StoredFile(row.name, *sets, tuple(results.get(row.id, ())), *unnamed, problems(row.problems), row.gated)
        )
    return files


def _results_by_file(connection: sa.Connection) -> dict[int, list[StoredResult]]:
    failures, results, table = _failures_by_result(connection), defaultdict(list), schema.result
    found = connection.execute(sa.select(table).order_by(table.c.id))
    for result_id, file_id, test_id, outcome, passes, failed_tries, seconds in found:
        ways = tuple(failures.pop(result_id, ()))
        results[file_id].append(StoredResult(test_id, outcome == Outcome.FAILED, passes, failed_tries, ways, seconds))
    return results


def _failures_by_result(connection: sa.Connection) -> dict[int, list[StoredFailure]]:
    @cache
    def read(text: str) -> tuple[Signature, str | None]:
        signature = rows.signature_from_text(text)
        return signature, fingerprint(signature)

    failures, column = defaultdict(list), schema.failure.c
    seeds_in = cache(lambda text: tuple(json.loads(text)))
    query = sa.select(column.id, column.result_id, column.signature, column.tries, column.seeds).order_by(column.id)
    for failure_id, result_id, signature, tries, seeds in connection.execute(query):
        failures[result_id].append(StoredFailure(failure_id, *read(signature), tries, seeds_in(seeds)))
    return failures
