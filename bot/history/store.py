"""The history of jobs: the only SQL in flakewarden. Names, links and notes are masked on their way in."""

import json
import os
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime, timedelta
from typing import Any

import sqlalchemy as sa

from bot.history import rows, schema, writing
from bot.history.database import Database
from bot.history.loading import load_excerpts, load_snapshot
from bot.history.loose_files import drop_copies_with_fewer_facts, is_stored_with_more_facts
from bot.settings.load import project_root
from bot.support.strict_json import plain, to_json
from bot.verdicts.snapshot import Snapshot
from collectors.errors import UserError
from collectors.masking.records import masked_document
from collectors.masking.text import mask_link, mask_name
from collectors.records import READING, Job, JobKey, Origin, ParsedFile, latest_believable_time

_ABOUT = "repository"  # the kind of the notes that say whose history this is
_NOTE_CHANGES = ("notes", "changes")
_REMOVALS = ("jobs", "removals")  # a deleted row's id can be given out again, so ids alone do not show every change


class History:
    """Safe to share between threads. Each method is one transaction."""

    def __init__(self, database: Database) -> None:
        self.database = database
        self._tests, self._paths = writing.Numbering(schema.test), writing.Numbering(schema.path)
        self._adding = threading.Lock()

    def add(self, job: Job, reports: Iterable[ParsedFile], workflow: str | None = None) -> int:
        """Stores the job with those of the files that it does not have yet, and says how many those were.

        A file that an older release stored is replaced, since this one keeps more of it.
        """
        by_digest = {report.digest: report for report in reports}
        with self._writing_files() as connection:
            if job.is_loose_file and len(by_digest) == 1 and is_stored_with_more_facts(connection, job, *by_digest):
                return 0
            job_id = writing.put_job(connection, job, gap=None, workflow=workflow)
            known = self._replace_outdated(connection, job_id, job, by_digest.values())
            new = [digest for digest in by_digest if digest not in known]
            for digest in new:
                writing.put_file(connection, job_id, job.origin, by_digest[digest], self._tests, self._paths)
            return len(new) - drop_copies_with_fewer_facts(connection, job, job_id, new)

    def refresh(self, job: Job, reports: Iterable[ParsedFile], workflow: str | None = None) -> None:
        """Replaces those of the job's files that an older release stored, and adds no job or file."""
        with self._writing_files() as connection:
            was_read = writing.is_job(job) & schema.job.c.gap.is_(None)
            if connection.scalar(sa.select(schema.job.c.id).where(was_read)) is not None:
                job_id = writing.put_job(connection, job, gap=None, workflow=workflow)
                self._replace_outdated(connection, job_id, job, reports)

    @contextmanager
    def _writing_files(self) -> Iterator[sa.Connection]:
        with self._adding:
            try:
                with self.database.writing() as connection:
                    yield connection
            except BaseException:
                self._tests.forget()  # ids given out in that transaction were rolled back with it
                self._paths.forget()
                raise

    def _replace_outdated(
        self, connection: sa.Connection, job_id: int, job: Job, reports: Iterable[ParsedFile]
    ) -> set[str]:
        """Gives the digests of all the files that the job has."""
        readings = writing.readings_of_files(connection, job_id)
        for report in reports:
            if readings.get(report.digest, READING) < READING:
                writing.drop_file(connection, job_id, report.digest)
                writing.put_file(connection, job_id, job.origin, report, self._tests, self._paths)
                _count_change(connection, _REMOVALS)
        return set(readings)

    def outdated_runs(self, since: datetime) -> set[str]:
        """Those with a file that an older release stored."""
        job, file = schema.job.c, schema.file.c
        query = sa.select(job.run).where(file.job_id == job.id, file.reading < READING)
        with self.database.reading() as connection:
            return set(connection.scalars(query.where(job.time >= rows.microseconds(since))))

    def times_of_runs(self, runs: Sequence[str]) -> dict[str, datetime]:
        """When each began, of those of which a job was read."""
        job, found = schema.job.c, {}
        with self.database.reading() as connection:
            for batch in rows.in_batches(runs):
                query = sa.select(job.run, sa.func.min(job.time)).where(job.run.in_(batch), job.gap.is_(None))
                for run, time in connection.execute(query.group_by(job.run)):
                    found[run] = rows.time_from(time)
        return found

    def find_jobs(self, name: str) -> list[Job]:
        """Those of the run of that name, or else the ones with that link or file."""
        job, file = schema.job.c, schema.file.c
        link, name = rows.storable(mask_link(name)), rows.storable(mask_name(name))
        with_that_file = job.id.in_(sa.select(file.job_id).where(file.name == name))
        with self.database.reading() as connection:
            for is_meant in (job.run == name, job.url == link, with_that_file):
                found = connection.execute(sa.select(schema.job).where(is_meant).order_by(job.id)).mappings().all()
                if found:
                    return [rows.job_from_row(row) for row in found]
        return []

    def remove(self, jobs: Iterable[Job]) -> None:
        with self.database.writing() as connection:
            for job in jobs:
                connection.execute(schema.job.delete().where(writing.is_job(job)))
            _after_removal(connection)

    def add_gap(self, job: Job, reason: str) -> None:
        with self.database.writing() as connection:
            writing.put_job(connection, job, gap=reason or "not read")

    def drop_gap(self, job: Job) -> None:
        """Forgets the job if it is still a gap."""
        with self.database.writing() as connection:
            connection.execute(schema.job.delete().where(writing.is_job(job), schema.job.c.gap.is_not(None)))

    def job_states(self, since: datetime) -> dict[JobKey, str | None]:
        """By `Job.key`: None for a job that was read, and else why it is a gap."""
        column = schema.job.c
        query = sa.select(column.run, column.attempt, column.platform, column.name, column.gap)
        with self.database.reading() as connection:
            found = connection.execute(query.where(column.time >= rows.microseconds(since)))
            return {JobKey(run, attempt, platform, name): gap for run, attempt, platform, name, gap in found}

    def snapshot(self) -> Snapshot:
        default_branch = self.note(_ABOUT, "default_branch")
        with self.database.reading() as connection:
            return load_snapshot(connection, default_branch, latest_believable_time())

    def version(self, notes: bool = True) -> tuple[int, ...]:
        """Changes whenever a job or a file does, and a note if `notes`: a cheap key for caching what was judged."""
        with self.database.reading() as connection:
            jobs = connection.execute(sa.select(sa.func.count(), sa.func.count(schema.job.c.gap))).one()
            ids = writing.next_id(connection, schema.job), writing.next_id(connection, schema.file)
            removals = _read_note(connection, *_REMOVALS) or 0
            return (*jobs, *ids, removals, (notes and _read_note(connection, *_NOTE_CHANGES)) or 0)

    def excerpts(self, result_ids: Iterable[int]) -> dict[int, str]:
        """By `Sighting.result_id`."""
        with self.database.reading() as connection:
            return load_excerpts(connection, list(result_ids))

    def prune(self, keep_days: int) -> int:
        """Drops jobs so much older than the newest CI job. Not than today: a stalled collector must not empty it."""
        column = schema.job.c
        with self.database.writing() as connection:
            is_dated_rightly = column.time <= rows.microseconds(latest_believable_time())
            query = sa.select(sa.func.max(column.time)).where(column.origin == str(Origin.CI), is_dated_rightly)
            newest = connection.scalar(query)
            if newest is None:
                return 0
            oldest = newest - timedelta(days=keep_days) // timedelta(microseconds=1)
            deleted = connection.execute(schema.job.delete().where(column.time < oldest)).rowcount
            if deleted:
                _after_removal(connection)
            return deleted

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

    def repository(self) -> str | None:
        """Return the name of the repository that has claimed the history, if one has."""
        name: str | None = self.note(_ABOUT, "name")
        return name

    def rename(self, repository: str) -> None:
        self.put_note(_ABOUT, "name", repository)

    def set_default_branch(self, name: str) -> None:
        self.put_note(_ABOUT, "default_branch", name)

    def notes(self, kind: str) -> dict[str, Any]:
        query = sa.select(schema.note.c.key, schema.note.c.value).where(schema.note.c.kind == mask_name(kind))
        with self.database.reading() as connection:
            return {key: json.loads(value) for key, value in connection.execute(query.order_by(schema.note.c.key))}

    def note(self, kind: str, key: str) -> Any:
        with self.database.reading() as connection:
            return _read_note(connection, kind, key)

    def put_note(self, kind: str, key: str, value: object) -> None:
        value = masked_document(plain(value))
        with self.database.writing() as connection:
            if _read_note(connection, kind, key) != value:
                _write_note(connection, kind, key, value)
                _count_change(connection, _NOTE_CHANGES)

    def drop_note(self, kind: str, key: str) -> None:
        with self.database.writing() as connection:
            if connection.execute(schema.note.delete().where(_is_note(kind, key))).rowcount:
                _count_change(connection, _NOTE_CHANGES)


def _is_note(kind: str, key: str) -> sa.ColumnElement[bool]:
    return sa.and_(*(schema.note.c[column] == name for column, name in _name_of_note(kind, key).items()))


def _name_of_note(kind: str, key: str) -> rows.Row:
    return {"kind": mask_name(kind), "key": rows.storable(mask_name(key), rows.NAME_BYTES)}


def _read_note(connection: sa.Connection, kind: str, key: str) -> Any:
    return json.loads(connection.scalar(sa.select(schema.note.c.value).where(_is_note(kind, key))) or "null")


def _write_note(connection: sa.Connection, kind: str, key: str, value: object) -> None:
    connection.execute(schema.note.delete().where(_is_note(kind, key)))
    connection.execute(schema.note.insert(), _name_of_note(kind, key) | {"value": to_json(value)})


def _count_change(connection: sa.Connection, counter: tuple[str, str]) -> None:
    _write_note(connection, *counter, (_read_note(connection, *counter) or 0) + 1)


def _after_removal(connection: sa.Connection) -> None:
    writing.drop_unused_texts(connection)
    _count_change(connection, _REMOVALS)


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
