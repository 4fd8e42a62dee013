"""Gives out the ids of new rows, and the numbers that stand for the names of tests and of their files."""

from collections.abc import Collection, Sequence
from itertools import count

import sqlalchemy as sa

from bot.history import rows
from collectors.masking.text import mask_names


def next_id(connection: sa.Connection, table: sa.Table) -> int:
    """Return the lowest id above all in the table. Only the write lock keeps another process from taking it too."""
    highest = connection.scalar(sa.select(sa.func.max(table.c.id)))
    return (highest or 0) + 1


class Numbering:
    """The ids of the names in one table. Only names that are asked for get looked up, however large it is."""

    def __init__(self, table: sa.Table) -> None:
        self._table = table
        self._ids: dict[str, int] = {}

    def forget(self) -> None:
        self._ids = {}

    def ids(self, connection: sa.Connection, names: Sequence[str]) -> list[int]:
        """Return the id of each name, and store the names that are new."""
        # Every pass of every job comes through here, and nearly all are known: so no test of each, and no Python loop.
        try:
            return list(map(self._ids.__getitem__, names))
        except KeyError:
            self._learn(connection, [name for name in names if name not in self._ids])
            return list(map(self._ids.__getitem__, names))

    def _learn(self, connection: sa.Connection, names: list[str]) -> None:
        stored_as = {name: rows.storable(name, rows.MAX_NAME_BYTES) for name in names}
        ids = self._look_up(connection, stored_as.values())

        # A name that is stored as it stands holds no secret, so only new ones are searched.
        masked = mask_names([name for name, stored in stored_as.items() if stored not in ids])
        masked = {name: rows.storable(masked_name, rows.MAX_NAME_BYTES) for name, masked_name in masked.items()}
        ids |= self._look_up(connection, masked.values())
        stored_as |= masked

        missing = dict.fromkeys(stored for stored in stored_as.values() if stored not in ids)
        ids.update(self._insert(connection, missing))
        self._ids.update((name, ids[stored]) for name, stored in stored_as.items())

    def _look_up(self, connection: sa.Connection, names: Collection[str]) -> dict[str, int]:
        table = self._table
        ids: dict[str, int] = {}
        if not names or next_id(connection, table) == 1:  # the table is empty
            return ids
        query = sa.select(table.c.name, table.c.id).where(table.c.name.in_(sa.bindparam("names", expanding=True)))
        for batch in rows.in_batches(list(names)):
            ids.update(connection.execute(query, {"names": batch}).all())
        return ids

    def _insert(self, connection: sa.Connection, names: Collection[str]) -> list[tuple[str, int]]:
        if not names:
            return []
        new_rows = list(zip(names, count(next_id(connection, self._table))))
        # Straight to the driver: SQLAlchemy's own work on each row would double the time of a first ingest.
        mark = "?" if connection.dialect.paramstyle == "qmark" else "%s"
        connection.exec_driver_sql(f"INSERT INTO {self._table.name} (name, id) VALUES ({mark}, {mark})", new_rows)
        return new_rows
