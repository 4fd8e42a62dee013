"""Reading the whole history into a snapshot, and its excerpts when they are asked for."""

import json
from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import datetime
from functools import cache

import sqlalchemy as sa
from pydantic_core import from_json
from pyroaring import BitMap, FrozenBitMap

from bot.history import rows, schema
from bot.history.commits import with_full_commits
from bot.verdicts.snapshot import Snapshot, StoredFailure, StoredFile, StoredJob, StoredResult
from collectors.records import Outcome


def load_snapshot(connection: sa.Connection, default_branch: str | None, latest: datetime) -> Snapshot:
    """Read every job. Those dated after `latest` are set aside."""
    spellings = _names(connection, schema.test)
    paths = _names(connection, schema.path)
    files = _files_by_job(connection)
    every_file = [file for of_one_job in files.values() for file in of_one_job]
    _check_numbers(every_file, spellings, paths)
    jobs = [
        StoredJob(rows.job_from_row(row), tuple(files.get(row["id"], ())), gap=row["gap"], workflow=row["workflow"])
        for row in connection.execute(sa.select(schema.job)).mappings()
    ]
    jobs = with_full_commits(jobs)
    believable = tuple(stored for stored in jobs if stored.job.time <= latest)
    future = tuple(stored.job for stored in jobs if stored.job.time > latest)
    return Snapshot(believable, spellings, paths, default_branch=default_branch, future_jobs=future)


def load_excerpts(connection: sa.Connection, failure_ids: Sequence[int]) -> dict[int, str]:
    """Return the excerpts by failure id. A failure whose excerpt was not kept has an empty one."""
    failure = schema.failure.c
    result = schema.result.c
    excerpts: dict[int, str] = {}
    positions_by_file: dict[int, dict[int, int]] = defaultdict(dict)
    for batch in rows.in_batches(failure_ids):
        is_wanted = failure.id.in_(batch)
        query = sa.select(failure.id, failure.excerpt, result.file_id).where(is_wanted, failure.result_id == result.id)
        for failure_id, position, file_id in connection.execute(query):
            excerpts[failure_id] = ""
            if position is not None:
                positions_by_file[file_id][failure_id] = position
    for batch in rows.in_batches(list(positions_by_file)):
        is_wanted = schema.excerpts.c.file_id.in_(batch)
        for file_id, data in connection.execute(sa.select(schema.excerpts).where(is_wanted)):
            texts = rows.excerpts_from_bytes(data)
            for failure_id, position in positions_by_file[file_id].items():
                excerpts[failure_id] = texts[position]
    return excerpts


def _names(connection: sa.Connection, table: sa.Table) -> dict[int, str]:
    return dict(connection.execute(sa.select(table.c.id, table.c.name)).all())


def _check_numbers(files: list[StoredFile], spellings: dict[int, str], paths: dict[int, str]) -> None:
    """Raise an error if a file holds a number with no name, so that damage shows here and not during judging."""
    _require_names({file.passed for file in files}, spellings)
    _require_names({file.skipped for file in files}, spellings)
    _require_names([FrozenBitMap([result.spelling for file in files for result in file.results])], spellings)
    _require_names({file.covered for file in files}, paths)


def _require_names(sets: Iterable[FrozenBitMap], names: dict[int, str]) -> None:
    named = BitMap(list(names))
    if not all(numbers <= named for numbers in sets):
        raise LookupError("a set holds a number that names nothing")


def _environments(connection: sa.Connection) -> dict[int, str]:
    environments = dict(connection.execute(sa.select(schema.environment.c.id, schema.environment.c.text)).all())
    for text in environments.values():
        dict(from_json(text))  # so that damage shows here; only the text is kept, which takes less memory
    return environments


def _files_by_job(connection: sa.Connection) -> dict[int, list[StoredFile]]:
    results = _results_by_file(connection)
    environments = _environments(connection)
    # Most of these repeat, job after job.
    bitmap = cache(FrozenBitMap.deserialize)
    problems = cache(rows.problems_from_text)
    selection = cache(rows.selection_from_text)
    files = defaultdict(list)
    for row in connection.execute(sa.select(schema.file).order_by(schema.file.c.digest)):
        file = StoredFile(
            name=row.name,
            passed=bitmap(row.passed),
            skipped=bitmap(row.skipped),
            covered=bitmap(row.covered),
            results=tuple(results.get(row.id, ())),
            unnamed_passed=int(row.unnamed_passed),
            unnamed_skipped=int(row.unnamed_skipped),
            unnamed_failed=int(row.unnamed_failed),
            problems=problems(row.problems),
            gated=row.gated,
            selection=selection(row.selection),
            environment=environments.get(row.environment_id),
        )
        files[row.job_id].append(file)
    return files


def _results_by_file(connection: sa.Connection) -> dict[int, list[StoredResult]]:
    failures = _failures_by_result(connection)
    results = defaultdict(list)
    found = connection.execute(sa.select(schema.result).order_by(schema.result.c.id)).all()
    for result_id, file_id, test_id, outcome, passes, failed_tries, seconds in found:
        ways = tuple(failures.pop(result_id, ()))
        if failed_tries and not ways:
            raise LookupError("a failed result has lost its failures")
        result = StoredResult(
            spelling=test_id,
            failed=outcome == Outcome.FAILED,
            passes=int(passes),
            failed_tries=int(failed_tries),
            failures=ways,
            seconds=seconds,
        )
        results[file_id].append(result)
    return results


def _failures_by_result(connection: sa.Connection) -> dict[int, list[StoredFailure]]:
    texts = sa.select(schema.signature.c.id, schema.signature.c.text, schema.signature.c.fingerprint)
    signatures = {
        signature_id: (rows.signature_from_text(text), fingerprint)
        for signature_id, text, fingerprint in connection.execute(texts).all()
    }
    failures = defaultdict(list)
    column = schema.failure.c
    seeds_in = cache(lambda text: tuple(json.loads(text)))
    query = sa.select(column.id, column.result_id, column.signature_id, column.tries, column.seeds).order_by(column.id)
    for failure_id, result_id, signature_id, tries, seeds in connection.execute(query).all():
        signature, fingerprint = signatures[signature_id]
        failures[result_id].append(StoredFailure(failure_id, signature, fingerprint, int(tries), seeds_in(seeds)))
    return failures
