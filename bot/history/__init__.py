"""The history of jobs: the only SQL in flakewarden."""

import json
import os
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta
from typing import Any

import sqlalchemy as sa

from bot.history import rows, schema, writing
from bot.history.database import Database
from bot.history.loading import load_snapshot
from bot.jsontext import plain, to_json
from bot.settings import project_root
from bot.verdicts.snapshot import Snapshot
from collectors.errors import UserError
from collectors.records import Job, Origin, Report

_ABOUT = "repository"  # the kind of the notes that say whose history this is
_NOTE_CHANGES = ("notes", "changes")


class History:
    """Safe to share between threads. Each method is one transaction."""

    def __init__(self, database: Database) -> None:
        self.database = database
        self._tests, self._paths = writing.Numbering(schema.test), writing.Numbering(schema.path)
        self._adding = threading.Lock()

    def add(self, job: Job, reports: Iterable[Report]) -> int:
        """Stores the job with those of the files that it does not have yet, and says how many those were."""
        with self._adding:
            try:
                with self.database.writing() as connection:
                    job_id = writing.put_job(connection, job, gap=None)
                    new = writing.new_reports(connection, job_id, reports)
                    for report in new:
                        writing.put_file(connection, job_id, job.origin, report, self._tests, self._paths)
            except BaseException:
                self._tests.forget()  # ids given out in that transaction were rolled back with it
                self._paths.forget()
                raise
        return len(new)

    def add_gap(self, job: Job, reason: str) -> None:
        with self.database.writing() as connection:
            writing.put_job(connection, job, gap=reason or "not read")

    def drop_gap(self, job: Job) -> None:
        """Forgets the job if it is still a gap."""
        with self.database.writing() as connection:
            connection.execute(schema.job.delete().where(writing.is_job(job), schema.job.c.gap.is_not(None)))

    def job_states(self, since: datetime) -> dict[tuple[str, int, str, str], str | None]:
        """By `Job.key`: None for a job that was read, and else why it is a gap."""
        column = schema.job.c
        query = sa.select(column.run, column.attempt, column.platform, column.name, column.gap)
        with self.database.reading() as connection:
            found = connection.execute(query.where(column.time >= rows.microseconds(since)))
            return {(run, attempt, platform, name): gap for run, attempt, platform, name, gap in found}

    def snapshot(self) -> Snapshot:
        default_branch = self.note(_ABOUT, "default_branch")
        with self.database.reading() as connection:
            return load_snapshot(connection, default_branch)

    def version(self, notes: bool = True) -> tuple[int, ...]:
        """Changes whenever a job or a file does, and a note if `notes`: a cheap key for caching what was judged."""
        with self.database.reading() as connection:
            jobs = connection.execute(sa.select(sa.func.count(), sa.func.count(schema.job.c.gap))).one()
            ids = writing.next_id(connection, schema.job), writing.next_id(connection, schema.file)
            return (*jobs, *ids, (notes and _read_note(connection, *_NOTE_CHANGES)) or 0)

    def excerpts(self, result_ids: Iterable[int]) -> dict[int, str]:
        """By `Sighting.result_id`."""
        wanted, column, found = list(result_ids), schema.failure.c, dict[int, str]()
        with self.database.reading() as connection:
            for start in range(0, len(wanted), 10_000):
                query = sa.select(column.id, column.excerpt).where(column.id.in_(wanted[start : start + 10_000]))
                found.update(connection.execute(query).all())
        return found

    def prune(self, keep_days: int) -> int:
        """Drops jobs so much older than the newest CI job. Not than today: a stalled collector must not empty it."""
        column = schema.job.c
        with self.database.writing() as connection:
            newest = connection.scalar(sa.select(sa.func.max(column.time)).where(column.origin == str(Origin.CI)))
            if newest is None:
                return 0
            newest = min(newest, rows.microseconds(datetime.now().astimezone()))  # nor may one job with a wrong date
            oldest = newest - timedelta(days=keep_days) // timedelta(microseconds=1)
            return connection.execute(schema.job.delete().where(column.time < oldest)).rowcount

    def claim(self, repository: str) -> None:
        """Binds the history to one repository, and refuses any other from then on."""
        with self.database.writing() as connection:
            owner = _read_note(connection, _ABOUT, "name")
            if owner is None:
                _write_note(connection, _ABOUT, "name", repository)
            elif owner.lower() != repository.lower():
                raise UserError(
                    f"{self.database.name} is the history of {owner}, not of {repository}. Set FLAKEWARDEN_DB to "
                    f"another database or, if the repository was renamed, run: flakewarden history rename {repository}"
                )

    def rename(self, repository: str) -> None:
        self.put_note(_ABOUT, "name", repository)

    def set_default_branch(self, name: str) -> None:
        self.put_note(_ABOUT, "default_branch", name)

    def notes(self, kind: str) -> dict[str, Any]:
        query = sa.select(schema.note.c.key, schema.note.c.value).where(schema.note.c.kind == kind)
        with self.database.reading() as connection:
            return {key: json.loads(value) for key, value in connection.execute(query.order_by(schema.note.c.key))}

    def note(self, kind: str, key: str) -> Any:
        with self.database.reading() as connection:
            return _read_note(connection, kind, key)

    def put_note(self, kind: str, key: str, value: object) -> None:
        with self.database.writing() as connection:
            if _read_note(connection, kind, key) != plain(value):
                _write_note(connection, kind, key, value)
                _count_note_change(connection)

    def drop_note(self, kind: str, key: str) -> None:
        with self.database.writing() as connection:
            if connection.execute(schema.note.delete().where(_is_note(kind, key))).rowcount:
                _count_note_change(connection)


def _is_note(kind: str, key: str) -> sa.ColumnElement[bool]:
    return (schema.note.c.kind == kind) & (schema.note.c.key == rows.storable(key, rows.NAME_BYTES))


def _read_note(connection: sa.Connection, kind: str, key: str) -> Any:
    return json.loads(connection.scalar(sa.select(schema.note.c.value).where(_is_note(kind, key))) or "null")


def _write_note(connection: sa.Connection, kind: str, key: str, value: object) -> None:
    connection.execute(schema.note.delete().where(_is_note(kind, key)))
    row = {"kind": kind, "key": rows.storable(key, rows.NAME_BYTES), "value": to_json(value)}
    connection.execute(schema.note.insert(), row)


def _count_note_change(connection: sa.Connection) -> None:
    _write_note(connection, *_NOTE_CHANGES, (_read_note(connection, *_NOTE_CHANGES) or 0) + 1)


def default_location() -> str:
    if given := os.environ.get("FLAKEWARDEN_DB"):
        return given
    folder = project_root() / ".flakewarden"
    folder.mkdir(exist_ok=True)
    if not (folder / ".gitignore").exists():
        (folder / ".gitignore").write_text("*\n")
    return str(folder / "history.db")


@contextmanager
def open_history(where: str | os.PathLike[str] | None = None) -> Iterator[History]:
    """The history at a file's path or a database URL, made or upgraded as needed."""
    database = Database(os.fspath(where) if where else default_location())
    try:
        yield History(database)
    finally:
        database.close()
