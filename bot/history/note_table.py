"""Reading and writing the `note` table inside a transaction. `notes.py` says what the notes hold."""

import json
from typing import Any

import sqlalchemy as sa

from bot.history import rows, schema
from bot.support.strict_json import to_json
from collectors.masking.text import mask_name


def read(connection: sa.Connection, kind: str, key: str) -> Any:
    """Return the note's JSON value, or None if there is no such note."""
    text = connection.scalar(sa.select(schema.note.c.value).where(_is_note(kind, key)))
    return json.loads(text) if text else None


def read_all(connection: sa.Connection, kind: str) -> dict[str, Any]:
    note = schema.note.c
    query = sa.select(note.key, note.value).where(note.kind == mask_name(kind)).order_by(note.key)
    return {key: json.loads(value) for key, value in connection.execute(query)}


def write(connection: sa.Connection, kind: str, key: str, value: object) -> None:
    delete(connection, kind, key)
    connection.execute(schema.note.insert(), {"kind": mask_name(kind), "key": _stored(key), "value": to_json(value)})


def delete(connection: sa.Connection, kind: str, key: str) -> bool:
    """Delete the note, and say whether there was one."""
    return bool(connection.execute(schema.note.delete().where(_is_note(kind, key))).rowcount)


def read_count(connection: sa.Connection, kind: str, key: str) -> int:
    """Return the value of a note that is a counter."""
    count: int = read(connection, kind, key) or 0
    return count


def count_up(connection: sa.Connection, kind: str, key: str) -> None:
    write(connection, kind, key, read_count(connection, kind, key) + 1)


def _is_note(kind: str, key: str) -> sa.ColumnElement[bool]:
    return sa.and_(schema.note.c.kind == mask_name(kind), schema.note.c.key == _stored(key))


def _stored(key: str) -> str:
    return rows.storable(mask_name(key), rows.MAX_NAME_BYTES)
