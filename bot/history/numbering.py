"""Gives out the ids of new rows, and the numbers that stand for the names of tests and of their files."""

from collections.abc import Collection, Sequence
from functools import cache
from itertools import chain, count, filterfalse

import sqlalchemy as sa

from bot.history import rows
from collectors.masking.text import mask_names

_VALUES_IN_A_STATEMENT = 998  # an old SQLite takes no more than 999
_SETS_REMEMBERED = 2  # a file's passes, and its skips


def next_id(connection: sa.Connection, table: sa.Table) -> int:
    """Return the lowest id above all in the table. Only the write lock keeps another process from taking it too."""
    return (connection.scalar(_highest_id(table)) or 0) + 1


@cache
def _highest_id(table: sa.Table) -> sa.Executable:
    return sa.select(sa.func.max(table.c.id))


class Numbering:
    """The ids of the names in one table. Only names that are asked for get looked up, however large it is."""

    def __init__(self, table: sa.Table) -> None:
        self._table = table
        self._ids: dict[str, int] = {}
        self._last_sets: list[tuple[tuple[str, ...], bytes]] = []  # the newest first

    def forget(self) -> None:
        self._ids = {}
        self._last_sets = []

    def stored_set(self, connection: sa.Connection, names: tuple[str, ...]) -> bytes:
        """Return the set of the names' ids, as it is stored. Most jobs have the same as the job before."""
        for known, stored in self._last_sets:
            if known is names or known == names:
                return stored
        stored = rows.set_to_bytes(self.ids(connection, names))
        self._last_sets = [(names, stored), *self._last_sets][:_SETS_REMEMBERED]
        return stored

    def ids(self, connection: sa.Connection, names: Sequence[str]) -> list[int]:
        """Return the id of each name, and store the names that are new."""
        # Every pass of every job comes through here, and nearly all are known: so no test of each, and no Python loop.
        try:
            return list(map(self._ids.__getitem__, names))
        except KeyError:
            self._learn(connection, [name for name in names if name not in self._ids])
            return list(map(self._ids.__getitem__, names))

    def _learn(self, connection: sa.Connection, names: list[str]) -> None:
        stored = rows.storable_names(names)
        ids = self._look_up(connection, stored)

        # A name that is stored as it stands holds no secret, so only new ones are searched.
        new = [name for name, stored_name in zip(names, stored, strict=True) if stored_name not in ids]
        if masked := mask_names(new):
            masked = dict(zip(masked, rows.storable_names(list(masked.values())), strict=True))
            ids |= self._look_up(connection, masked.values())
            stored = [masked.get(name, stored_name) for name, stored_name in zip(names, stored, strict=True)]

        missing = dict.fromkeys(filterfalse(ids.__contains__, stored))
        ids.update(self._insert(connection, missing))
        self._ids.update(zip(names, map(ids.__getitem__, stored), strict=True))

    def _look_up(self, connection: sa.Connection, names: Collection[str]) -> dict[str, int]:
        table = self._table
        ids: dict[str, int] = {}
        if not names or next_id(connection, table) == 1:  # the table is empty
            return ids
        query = sa.select(table.c.name, table.c.id).where(table.c.name.in_(sa.bindparam("names", expanding=True)))
        for batch in rows.in_batches(list(names)):
            ids.update(connection.execute(query, {"names": batch}).all())
        return ids

    def _insert(self, connection: sa.Connection, names: Collection[str]) -> dict[str, int]:
        if not names:
            return {}
        ids = dict(zip(names, count(next_id(connection, self._table))))
        values = tuple(chain.from_iterable(ids.items()))
        # Straight to the driver, and many rows to a statement: work on each row would double a first ingest's time.
        row = "(?, ?)" if connection.dialect.paramstyle == "qmark" else "(%s, %s)"
        for start in range(0, len(values), _VALUES_IN_A_STATEMENT):
            batch = values[start : start + _VALUES_IN_A_STATEMENT]
            marks = ", ".join([row] * (len(batch) // 2))
            connection.exec_driver_sql(f"INSERT INTO {self._table.name} (name, id) VALUES {marks}", batch)
        return ids
