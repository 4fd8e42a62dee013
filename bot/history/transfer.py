"""The whole history as one gzipped JSON Lines file, to back it up or to move it between SQLite and PostgreSQL.

The first line names the format and the schema's revision, each further one is a table's name and a batch of its rows,
and the last is the number of rows, so that a file that was cut short is never taken as whole.
"""

import base64
import gzip
import json
import os
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

import sqlalchemy as sa

from bot.history import schema
from bot.history.database import Database, migrate
from collectors.errors import UserError

FORMAT = 1
_BATCH = 1000


def export_history(database: Database, path: Path) -> int:
    """Write the export, which replaces any file at the path only once it is whole. Return the number of jobs."""
    partial = path.with_name(f".{path.name}.partial")
    try:
        with database.reading() as connection, gzip.open(partial, "wt", compresslevel=5) as out:
            _dump(connection, out)
            jobs = _count_jobs(connection)
        if not jobs and path.exists():
            raise UserError(f"{database.name} has no jobs, so {path} is left as it was. Check FLAKEWARDEN_DB")
        with partial.open("rb+") as written:
            os.fsync(written.fileno())  # or a power cut could leave an empty file in place of the last backup
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
    return jobs


def _dump(connection: sa.Connection, out: TextIO) -> None:
    print(json.dumps({"flakewarden_history": FORMAT, "schema": schema.REVISION}), file=out)
    rows = 0
    for table in schema.metadata.sorted_tables:
        query = sa.select(table).order_by(*table.primary_key).execution_options(yield_per=_BATCH)
        for batch in connection.execute(query).mappings().partitions():
            print(json.dumps([table.name, [dict(row) for row in batch]], default=_as_base64), file=out)
            rows += len(batch)
    print(json.dumps(["end", rows]), file=out)


def import_history(database: Database, path: Path) -> int:
    """Load an export, and return the number of jobs.

    The history must have no jobs: stored sets hold test numbers, which mean nothing beside another history's.
    An older release's export is loaded into the tables that it was made from, which are then migrated.
    """
    with _opened(path) as lines, database.altering() as connection:
        if _count_jobs(connection):
            raise UserError(f"{database.name} already has jobs: import needs an empty database")
        revision = _revision_of(path, lines)
        if revision == schema.REVISION:
            _load(path, lines, _empty_tables(connection), connection)
        else:
            _load(path, lines, _make_tables_of(revision, connection), connection)
            migrate(connection)
        jobs = _count_jobs(connection)
    database.compact()
    return jobs


def _count_jobs(connection: sa.Connection) -> int:
    return connection.scalar(sa.select(sa.func.count()).select_from(schema.job)) or 0


def _as_base64(data: bytes) -> str:
    return base64.b64encode(data).decode()


@contextmanager
def _opened(path: Path) -> Iterator[TextIO]:
    try:
        with gzip.open(path, "rt") as lines:
            yield lines
    except (gzip.BadGzipFile, zlib.error, EOFError, ValueError, KeyError, TypeError, sa.exc.StatementError) as error:
        cause = str(error).partition("\n")[0]
        raise UserError(f"{path} is damaged, or is not from `flakewarden history export`: {cause}") from error


def _revision_of(path: Path, lines: TextIO) -> str:
    header = json.loads(lines.readline(1000))
    revision = str(header["schema"])
    if header["flakewarden_history"] > FORMAT or int(revision) > int(schema.REVISION):
        raise UserError(f"{path} is from a newer flakewarden: upgrade this one to import it")
    return revision


def _empty_tables(connection: sa.Connection) -> Mapping[str, sa.Table]:
    for table in reversed(schema.metadata.sorted_tables):
        connection.execute(table.delete())
    return schema.metadata.tables


def _make_tables_of(revision: str, connection: sa.Connection) -> Mapping[str, sa.Table]:
    schema.metadata.drop_all(connection)
    connection.execute(schema.version.delete())
    others = set(sa.inspect(connection).get_table_names())  # on PostgreSQL, another program may have tables here
    migrate(connection, revision)
    made = sa.MetaData()
    made.reflect(connection, only=lambda name, _: name not in others)
    return made.tables


def _load(path: Path, lines: TextIO, tables: Mapping[str, sa.Table], connection: sa.Connection) -> None:
    rows = 0
    for name, batch in map(json.loads, lines):
        if name == "end" and batch == rows:
            if lines.read(1):  # gzip compares its checksum only at the end
                raise ValueError("it goes on after its last line")
            return
        table = tables[name]
        binary = [column.name for column in table.columns if isinstance(column.type, sa.LargeBinary)]
        decoded = [row | {column: base64.b64decode(row[column]) for column in binary} for row in batch]
        connection.execute(table.insert(), decoded)
        rows += len(batch)
    raise UserError(f"{path} is cut short: export it again")
