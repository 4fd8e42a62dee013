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
    """Jobs dated after `latest` are set aside."""
    spellings, paths = _names(connection, schema.test), _names(connection, schema.path)
    files = _files_by_job(connection)
    every_file = [file for own in files.values() for file in own]
    _require_names({numbers for file in every_file for numbers in (file.passed, file.skipped)}, spellings)
    _require_names([FrozenBitMap([result.spelling for file in every_file for result in file.results])], spellings)
    _require_names({file.covered for file in every_file}, paths)
    jobs = [
        StoredJob(rows.job_from_row(row), tuple(files.get(row["id"], ())), row["gap"], row["workflow"])
        for row in connection.execute(sa.select(schema.job)).mappings()
    ]
    jobs = with_full_commits(jobs)
    return Snapshot(
        jobs=tuple(stored for stored in jobs if stored.job.time <= latest),
        spellings=spellings,
        paths=paths,
        default_branch=default_branch,
        future_jobs=tuple(stored.job for stored in jobs if stored.job.time > latest),
    )


def load_excerpts(connection: sa.Connection, failure_ids: Sequence[int]) -> dict[int, str]:
    """A failure whose excerpt was not kept has an empty one."""
    failure, result = schema.failure.c, schema.result.c
    found: dict[int, str] = {}
    places_by_file: dict[int, dict[int, int]] = defaultdict(dict)
    for batch in rows.in_batches(failure_ids):
        is_wanted = failure.id.in_(batch)
        query = sa.select(failure.id, failure.excerpt, result.file_id).where(is_wanted, failure.result_id == result.id)
        for failure_id, place, file_id in connection.execute(query):
            found[failure_id] = ""
            if place is not None:
                places_by_file[file_id][failure_id] = place
    for batch in rows.in_batches(list(places_by_file)):
        is_wanted = schema.excerpts.c.file_id.in_(batch)
        for file_id, data in connection.execute(sa.select(schema.excerpts).where(is_wanted)):
            texts = rows.excerpts_from_bytes(data)
            found.update({failure_id: texts[place] for failure_id, place in places_by_file[file_id].items()})
    return found


def _names(connection: sa.Connection, table: sa.Table) -> dict[int, str]:
    return dict(connection.execute(sa.select(table.c.id, table.c.name)).all())


def _require_names(sets: Iterable[FrozenBitMap], names: dict[int, str]) -> None:
    """So that damage shows here, and not half-way through judging."""
    named = BitMap(list(names))
    if not all(numbers <= named for numbers in sets):
        raise LookupError("a set holds a number that names nothing")


def _files_by_job(connection: sa.Connection) -> dict[int, list[StoredFile]]:
    results, files = _results_by_file(connection), defaultdict(list)
    environments = dict(connection.execute(sa.select(schema.environment.c.id, schema.environment.c.text)).all())
    for text in environments.values():
        dict(from_json(text))  # so that damage shows here; only the text is kept, which takes less memory
    # Most of these repeat, job after job.
    bitmap, problems = cache(FrozenBitMap.deserialize), cache(rows.problems_from_text)
    selection = cache(rows.selection_from_text)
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
    failures, results, table = _failures_by_result(connection), defaultdict(list), schema.result
    found = connection.execute(sa.select(table).order_by(table.c.id)).all()
    for result_id, file_id, test_id, outcome, passes, failed_tries, seconds in found:
        ways = tuple(failures.pop(result_id, ()))
        if failed_tries and not ways:
            raise LookupError("a failed result has lost its failures")
        result = StoredResult(test_id, outcome == Outcome.FAILED, int(passes), int(failed_tries), ways, seconds)
        results[file_id].append(result)
    return results


def _failures_by_result(connection: sa.Connection) -> dict[int, list[StoredFailure]]:
    texts = sa.select(schema.signature.c.id, schema.signature.c.text, schema.signature.c.fingerprint)
    signatures = {
        signature_id: (rows.signature_from_text(text), fingerprint)
        for signature_id, text, fingerprint in connection.execute(texts).all()
    }
    failures, column = defaultdict(list), schema.failure.c
    seeds_in = cache(lambda text: tuple(json.loads(text)))
    query = sa.select(column.id, column.result_id, column.signature_id, column.tries, column.seeds).order_by(column.id)
    for failure_id, result_id, signature_id, tries, seeds in connection.execute(query).all():
        failures[result_id].append(StoredFailure(failure_id, *signatures[signature_id], int(tries), seeds_in(seeds)))
    return failures
