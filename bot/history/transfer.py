"""The whole history as one gzipped JSON Lines file, to back it up or to move it between SQLite and PostgreSQL.

The first line names the format, each further one is a table's name and a batch of its rows, and the last is the
number of rows, so that a file that was cut short is never taken as whole.
"""

import base64
import gzip
import json
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from bot.history import schema
from bot.history.database import Database
from collectors.errors import UserError

_HEADER = {"flakewarden_history": 1, "schema": schema.REVISION}
_BATCH = 1000


def export_history(database: Database, path: Path) -> int:
    """Returns the number of jobs."""
    partial, rows = path.with_name(f".{path.name}.partial"), dict.fromkeys(schema.metadata.tables, 0)
    try:
        with database.reading() as connection, gzip.open(partial, "wt", compresslevel=5) as out:
            print(json.dumps(_HEADER), file=out)
            for table in schema.metadata.sorted_tables:
                query = sa.select(table).order_by(*table.primary_key).execution_options(yield_per=_BATCH)
                for batch in connection.execute(query).mappings().partitions():
                    print(json.dumps([table.name, [dict(row) for row in batch]], default=_as_base64), file=out)
                    rows[table.name] += len(batch)
            print(json.dumps(["end", sum(rows.values())]), file=out)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
    return rows[schema.job.name]


def import_history(database: Database, path: Path) -> int:
    """Into a history with no jobs: stored sets hold test numbers, which mean nothing beside another history's."""
    with database.writing() as connection:
        if connection.scalar(sa.select(sa.func.count()).select_from(schema.job)):
            raise UserError(f"{database.name} already has jobs: import needs an empty database")
        for table in reversed(schema.metadata.sorted_tables):
            connection.execute(table.delete())
        for table, batch in _batches(path):
            connection.execute(table.insert(), batch)
        return connection.scalar(sa.select(sa.func.count()).select_from(schema.job)) or 0


def _as_base64(data: bytes) -> str:
    return base64.b64encode(data).decode()


def _batches(path: Path) -> Iterator[tuple[sa.Table, list[dict[str, Any]]]]:
    rows = 0
    try:
        with gzip.open(path, "rt") as lines:
            if json.loads(lines.readline(1000)) != _HEADER:
                raise UserError(f"{path} is not an export in this flakewarden's format, {schema.REVISION}")
            for name, batch in map(json.loads, lines):
                if (name, batch) == ("end", rows):
                    return
                table = schema.metadata.tables[name]
                binary = [column.name for column in table.columns if isinstance(column.type, sa.LargeBinary)]
                rows += len(batch)
                yield table, [row | {column: base64.b64decode(row[column]) for column in binary} for row in batch]
    except (gzip.BadGzipFile, zlib.error, EOFError, ValueError, KeyError, TypeError) as error:
        raise UserError(f"{path} is damaged, or is not from `flakewarden history export`: {error}") from error
    raise UserError(f"{path} is cut short: export it again")
