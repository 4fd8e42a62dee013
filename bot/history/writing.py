"""Adding a job, inside a write transaction."""

import json
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import count

import sqlalchemy as sa

from bot.history import rows, schema
from bot.jsontext import to_json
from collectors.masking import mask
from collectors.records import Failure, Job, Origin, Report, Result
from collectors.signatures import fingerprint, severity

EXCERPTS_PER_FILE = 200  # an outage fails thousands of tests with the same words
EXCERPT_BYTES = 8000
SEEDS_PER_FAILURE = 100
_LOOKUP_BATCH = 10_000


def next_id(connection: sa.Connection, table: sa.Table) -> int:
    return (connection.scalar(sa.select(sa.func.max(table.c.id))) or 0) + 1


class Numbering:
    """The ids of the names in one table. Only names that are asked for get looked up, however large it is."""

    def __init__(self, table: sa.Table) -> None:
        self._table = table
        self._ids: dict[str, int] = {}

    def forget(self) -> None:
        self._ids = {}

    def ids(self, connection: sa.Connection, names: Sequence[str]) -> list[int]:
        try:
            return list(map(self._ids.__getitem__, names))
        except KeyError:
            self._learn(
                connection, {name: rows.storable(name, rows.NAME_BYTES) for name in names if name not in self._ids}
            )
            return list(map(self._ids.__getitem__, names))

    def _learn(self, connection: sa.Connection, stored_as: dict[str, str]) -> None:
        table, wanted, first = self._table, list(dict.fromkeys(stored_as.values())), next_id(connection, self._table)
        found: dict[str, int] = {}
        query = sa.select(table.c.name, table.c.id).where(table.c.name.in_(sa.bindparam("names", expanding=True)))
        for start in range(0, len(wanted) if first > 1 else 0, _LOOKUP_BATCH):
            found.update(connection.execute(query, {"names": wanted[start : start + _LOOKUP_BATCH]}).all())
        if new := list(zip((name for name in wanted if name not in found), count(first))):
            # Straight to the driver: SQLAlchemy's own work on each row would double the time of a first ingest.
            mark = "?" if connection.dialect.paramstyle == "qmark" else "%s"
            connection.exec_driver_sql(f"INSERT INTO {table.name} (name, id) VALUES ({mark}, {mark})", new)
            found.update(new)
        self._ids.update((name, found[stored]) for name, stored in stored_as.items())


def is_job(job: Job) -> sa.ColumnElement[bool]:
    row = rows.job_to_row(job)
    return sa.and_(*(schema.job.c[name] == row[name] for name in ("run", "attempt", "platform", "name")))


def put_job(connection: sa.Connection, job: Job, gap: str | None) -> int:
    """Adds the job, or adds to what is known of it. A job that was read never becomes a gap."""
    table, row = schema.job, rows.job_to_row(job) | {"gap": gap and rows.storable(mask(gap))}
    old = connection.execute(sa.select(table).where(is_job(job))).mappings().first()
    if old is None:
        job_id = next_id(connection, table)
        connection.execute(table.insert(), row | {"id": job_id})
        return job_id
    if old["gap"] is None:
        known = {name: old[name] for name in row if old[name] not in (None, "")}
        row |= known | {"gap": None, "time": min(old["time"], row["time"])}
    row["fork"] = old["fork"] or job.fork
    if any(old[name] != value for name, value in row.items()):
        connection.execute(table.update().where(table.c.id == old["id"]), row)
    return int(old["id"])


def new_reports(connection: sa.Connection, job_id: int, reports: Iterable[Report]) -> list[Report]:
    had = set(connection.scalars(sa.select(schema.file.c.digest).where(schema.file.c.job_id == job_id)))
    return list({report.digest: report for report in reports if report.digest not in had}.values())


def put_file(
    connection: sa.Connection, job_id: int, origin: Origin, report: Report, tests: Numbering, paths: Numbering
) -> None:
    file_id = next_id(connection, schema.file)
    row = {
        "id": file_id,
        "job_id": job_id,
        "digest": report.digest,
        "name": rows.storable(report.name, rows.NAME_BYTES),
        "runners": to_json(report.runners),
        "passed": rows.set_to_bytes(tests.ids(connection, report.passed)),
        "skipped": rows.set_to_bytes(tests.ids(connection, report.skipped)),
        "covered": rows.set_to_bytes(paths.ids(connection, report.covered)),
        "unnamed_passed": _bounded(report.unnamed_passed),
        "unnamed_skipped": _bounded(report.unnamed_skipped),
        "unnamed_failed": _bounded(report.unnamed_failed),
        "problems": to_json(report.problems),
        "gated": report.gated,
    }
    connection.execute(schema.file.insert(), row)
    if report.results:
        test_ids = tests.ids(connection, [result.test for result in report.results])
        _put_results(connection, file_id, origin, report.results, test_ids)


def _bounded(claimed: int) -> int:
    """A log can claim any count."""
    return max(0, min(claimed, 2**31 - 1))


def _put_results(
    connection: sa.Connection, file_id: int, origin: Origin, results: Sequence[Result], test_ids: list[int]
) -> None:
    result_rows: list[rows.Row] = []
    failure_rows: list[rows.Row] = []
    first_failure = next_id(connection, schema.failure)
    for result_id, result, test_id in zip(count(next_id(connection, schema.result)), results, test_ids):
        about = {"outcome": str(result.outcome), "passes": _bounded(result.passes), "seconds": result.seconds}
        ways = _by_cause(result.failures)
        # In a log, several subtests of one try can fail; in a trial each failure is a run of its own.
        about["failures"] = max(map(len, ways), default=0) if origin is Origin.CI else len(result.failures)
        result_rows.append({"id": result_id, "file_id": file_id, "test_id": test_id, **about})
        for alike in ways:
            row = _failure_row(alike, with_excerpt=len(failure_rows) < EXCERPTS_PER_FILE)
            failure_rows.append({"id": first_failure + len(failure_rows), "result_id": result_id, **row})
    connection.execute(schema.result.insert(), result_rows)
    if failure_rows:
        connection.execute(schema.failure.insert(), failure_rows)


def _by_cause(failures: Sequence[Failure]) -> list[Sequence[Failure]]:
    """A rare NaN among a trial's many small errors must keep a row of its own."""
    if len(failures) == 1:
        return [failures]
    told = [failure.signature for failure in failures if failure != Failure()]
    groups = defaultdict(list)
    for failure in failures:
        signature = told[-1] if told and failure == Failure() else failure.signature  # a retry that printed nothing
        groups[signature.kind, signature.exception, fingerprint(signature)].append(failure)
    return list(groups.values())


def _failure_row(alike: Sequence[Failure], with_excerpt: bool) -> rows.Row:
    worst = max(reversed(alike), key=lambda failure: (severity(failure.signature), failure != Failure()))
    seeds = dict.fromkeys(failure.seed for failure in (worst, *alike) if failure.seed is not None)
    return {
        "tries": len(alike),
        "seeds": json.dumps(list(seeds)[:SEEDS_PER_FAILURE]),
        "signature": rows.signature_to_text(worst.signature),
        "excerpt": rows.storable(worst.excerpt, EXCERPT_BYTES) if with_excerpt else "",
    }
