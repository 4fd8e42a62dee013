"""Signatures and environments. Jobs repeat these texts, so each is stored once, and found by its digest."""

from collections.abc import Sequence
from functools import cache
from itertools import count

import sqlalchemy as sa

from bot.history import rows, schema
from bot.history.numbering import next_id


def store_once(connection: sa.Connection, table: sa.Table, wanted: Sequence[rows.Row]) -> list[int]:
    """Insert the rows whose `text` the table lacks, and return the id of each row's text."""
    digests = [rows.digest_of(row["text"]) for row in wanted]
    by_digest = dict(zip(digests, wanted, strict=True))
    ids: dict[bytes, int] = {}
    for batch in rows.in_batches(list(by_digest)):
        ids.update(connection.execute(_ids_by_digest(table), {"digests": batch}).all())
    new_digests = [digest for digest in by_digest if digest not in ids]
    if new_digests:
        ids.update(zip(new_digests, count(next_id(connection, table))))
        new_rows = [by_digest[digest] | {"id": ids[digest], "digest": digest} for digest in new_digests]
        connection.execute(table.insert(), new_rows)
    return [ids[digest] for digest in digests]


@cache
def _ids_by_digest(table: sa.Table) -> sa.Executable:
    return sa.select(table.c.digest, table.c.id).where(table.c.digest.in_(sa.bindparam("digests")))


def drop_unused_texts(connection: sa.Connection) -> None:
    """Delete the texts that only deleted jobs had."""
    signature_is_used = sa.exists().where(schema.failure.c.signature_id == schema.signature.c.id)
    connection.execute(schema.signature.delete().where(~signature_is_used))
    used = sa.select(schema.file.c.environment_id).where(schema.file.c.environment_id.is_not(None))
    connection.execute(schema.environment.delete().where(schema.environment.c.id.not_in(used)))
