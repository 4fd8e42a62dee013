"""Adding a job, inside a write transaction."""

import json
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from itertools import count

import sqlalchemy as sa

from bot.history import rows, schema
from bot.support.strict_json import to_json
from collectors.masking.records import with_masked_failures
from collectors.masking.text import mask, mask_name, mask_names
from collectors.records import READING, Failure, Job, Origin, ParsedFile, Result
from collectors.signatures import fingerprint, severity

EXCERPTS_PER_FILE = 2000
EXCERPTS_PER_CAUSE = 200  # in one file: an outage fails thousands of tests with the same words
EXCERPT_BYTES = 8000
SEEDS_PER_FAILURE = 100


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
            self._learn(connection, [name for name in names if name not in self._ids])
            return list(map(self._ids.__getitem__, names))

    def _learn(self, connection: sa.Connection, names: list[str]) -> None:
        stored_as = {name: rows.storable(name, rows.NAME_BYTES) for name in names}
        found = self._look_up(connection, stored_as.values())
        # A name that is stored as it stands holds no secret, so only new ones are searched.
        masked = mask_names([name for name, stored in stored_as.items() if stored not in found])
        masked = {name: rows.storable(new, rows.NAME_BYTES) for name, new in masked.items()}
        found |= self._look_up(connection, masked.values())
        stored_as |= masked
        missing = dict.fromkeys(stored for stored in stored_as.values() if stored not in found)
        if new := list(zip(missing, count(next_id(connection, self._table)))):
            # Straight to the driver: SQLAlchemy's own work on each row would double the time of a first ingest.
            mark = "?" if connection.dialect.paramstyle == "qmark" else "%s"
            connection.exec_driver_sql(f"INSERT INTO {self._table.name} (name, id) VALUES ({mark}, {mark})", new)
            found.update(new)
        self._ids.update((name, found[stored]) for name, stored in stored_as.items())

    def _look_up(self, connection: sa.Connection, names: Collection[str]) -> dict[str, int]:
        table = self._table
        found: dict[str, int] = {}
        if not names or next_id(connection, table) == 1:
            return found
        query = sa.select(table.c.name, table.c.id).where(table.c.name.in_(sa.bindparam("names", expanding=True)))
        for batch in rows.in_batches(list(names)):
            found.update(connection.execute(query, {"names": batch}).all())
        return found


def is_job(job: Job) -> sa.ColumnElement[bool]:
    row = rows.job_to_row(job)
    return sa.and_(*(schema.job.c[name] == row[name] for name in ("run", "attempt", "platform", "name")))


def put_job(connection: sa.Connection, job: Job, gap: str | None, workflow: str | None = None) -> int:
    """Adds the job, or adds to what is known of it. A job that was read never becomes a gap."""
    table, row = schema.job, rows.job_to_row(job) | {"gap": gap and rows.storable(mask(gap))}
    row["workflow"] = workflow and rows.storable(mask_name(workflow), rows.NAME_BYTES)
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


def readings_of_files(connection: sa.Connection, job_id: int) -> dict[str, int]:
    """The files that the job has, by digest, each with the `READING` at which it was stored."""
    column = schema.file.c
    return dict(connection.execute(sa.select(column.digest, column.reading).where(column.job_id == job_id)).all())


def drop_file(connection: sa.Connection, job_id: int, digest: str) -> None:
    connection.execute(schema.file.delete().where(schema.file.c.job_id == job_id, schema.file.c.digest == digest))


def drop_unused_texts(connection: sa.Connection) -> None:
    """For after jobs were deleted."""
    signature_is_used = sa.exists().where(schema.failure.c.signature_id == schema.signature.c.id)
    connection.execute(schema.signature.delete().where(~signature_is_used))
    used = sa.select(schema.file.c.environment_id).where(schema.file.c.environment_id.is_not(None))
    connection.execute(schema.environment.delete().where(schema.environment.c.id.not_in(used)))


def _store_once(connection: sa.Connection, table: sa.Table, wanted: Sequence[rows.Row]) -> list[int]:
    """The id of each row, for a table that holds no `text` twice."""
    digests = [rows.digest_of(row["text"]) for row in wanted]
    by_digest = dict(zip(digests, wanted, strict=True))
    distinct = list(by_digest)
    ids: dict[bytes, int] = {}
    for batch in rows.in_batches(distinct):
        is_wanted = table.c.digest.in_(batch)
        ids.update(connection.execute(sa.select(table.c.digest, table.c.id).where(is_wanted)).all())
    new = [digest for digest in distinct if digest not in ids]
    if new:
        ids.update(zip(new, count(next_id(connection, table))))
        connection.execute(
            table.insert(), [by_digest[digest] | {"id": ids[digest], "digest": digest} for digest in new]
        )
    return [ids[digest] for digest in digests]


def put_file(
    connection: sa.Connection, job_id: int, origin: Origin, report: ParsedFile, tests: Numbering, paths: Numbering
) -> None:
    file_id = next_id(connection, schema.file)
    row = {
        "id": file_id,
        "job_id": job_id,
        "digest": report.digest,
        "name": rows.storable(mask_name(report.name), rows.NAME_BYTES),
        "runners": to_json(report.runners),
        "passed": rows.set_to_bytes(tests.ids(connection, report.passed)),
        "skipped": rows.set_to_bytes(tests.ids(connection, report.skipped)),
        "covered": rows.set_to_bytes(paths.ids(connection, report.covered)),
        "unnamed_passed": _bounded(report.unnamed_passed),
        "unnamed_skipped": _bounded(report.unnamed_skipped),
        "unnamed_failed": _bounded(report.unnamed_failed),
        "problems": to_json(report.problems),
        "gated": report.gated,
        "reading": READING,
        "selection": report.selection and to_json(report.selection),
        "environment_id": _environment_id(connection, report),
    }
    connection.execute(schema.file.insert(), row)
    results = report.results
    if origin is not Origin.CI:  # a trial's failures may have been read on another machine, by another release
        results = tuple(map(with_masked_failures, results))
    if results:
        test_ids = tests.ids(connection, [result.test for result in results])
        _put_results(connection, file_id, origin, results, test_ids)


def _environment_id(connection: sa.Connection, report: ParsedFile) -> int | None:
    if not report.environment:
        return None
    return _store_once(connection, schema.environment, [{"text": to_json(report.environment)}])[0]


def _bounded(claimed: int) -> int:
    """A log can claim any count."""
    return max(0, min(claimed, 2**31 - 1))


def _put_results(
    connection: sa.Connection, file_id: int, origin: Origin, results: Sequence[Result], test_ids: list[int]
) -> None:
    result_rows: list[rows.Row] = []
    causes: list[tuple[int, Sequence[Failure]]] = []
    for result_id, result, test_id in zip(count(next_id(connection, schema.result)), results, test_ids):
        about = {"outcome": str(result.outcome), "passes": _bounded(result.passes), "seconds": result.seconds}
        ways = _by_cause(result.failures)
        # In a log, several subtests of one try can fail; in a trial each failure is a run of its own.
        about["failures"] = max(map(len, ways), default=0) if origin is Origin.CI else len(result.failures)
        result_rows.append({"id": result_id, "file_id": file_id, "test_id": test_id, **about})
        causes += [(result_id, alike) for alike in ways]
    connection.execute(schema.result.insert(), result_rows)
    if causes:
        _put_failures(connection, file_id, causes)


def _put_failures(connection: sa.Connection, file_id: int, causes: list[tuple[int, Sequence[Failure]]]) -> None:
    """One row for each of the causes, which are the id of a result and its tries that failed alike."""
    failure_rows: list[rows.Row] = []
    signature_rows: list[rows.Row] = []
    excerpts = _Excerpts()
    for failure_id, (result_id, alike) in enumerate(causes, next_id(connection, schema.failure)):
        worst = max(reversed(alike), key=lambda failure: (severity(failure.signature), failure != Failure()))
        seeds = dict.fromkeys(failure.seed for failure in (worst, *alike) if failure.seed is not None)
        cause = fingerprint(worst.signature)
        signature_rows.append({"text": rows.signature_to_text(worst.signature), "fingerprint": cause})
        failure_rows.append(
            {
                "id": failure_id,
                "result_id": result_id,
                "tries": len(alike),
                "seeds": json.dumps(list(seeds)[:SEEDS_PER_FAILURE]),
                "excerpt": excerpts.add(worst.excerpt, cause),
            }
        )
    for row, signature_id in zip(failure_rows, _store_once(connection, schema.signature, signature_rows), strict=True):
        row["signature_id"] = signature_id
    connection.execute(schema.failure.insert(), failure_rows)
    if excerpts.texts:
        connection.execute(
            schema.excerpts.insert(), {"file_id": file_id, "texts": rows.excerpts_to_bytes(excerpts.texts)}
        )


class _Excerpts:
    """Those of one file that are kept."""

    def __init__(self) -> None:
        self.texts: list[str] = []
        self._by_cause: Counter[str | None] = Counter()

    def add(self, excerpt: str, cause: str | None) -> int | None:
        """Its place in `texts`, or None if it is not kept."""
        if not excerpt or len(self.texts) >= EXCERPTS_PER_FILE or self._by_cause[cause] >= EXCERPTS_PER_CAUSE:
            return None
        self._by_cause[cause] += 1
        self.texts.append(rows.storable(excerpt, EXCERPT_BYTES))
        return len(self.texts) - 1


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
