"""`History`, through which every command reads and writes. Names, links and notes are masked on their way in."""

import os
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from bot.history import note_table, rows, schema, writing
from bot.history.copies import copies_in_job, copy_of_loose_file
from bot.history.database import Database
from bot.history.loading import load_excerpts, load_snapshot
from bot.history.location import history_location
from bot.history.loose_files import drop_copies_with_fewer_facts, is_stored_with_more_facts, stored_digests
from bot.history.numbering import Numbering, next_id
from bot.history.texts import drop_unused_texts
from bot.support.strict_json import plain
from bot.verdicts.snapshot import Snapshot
from collectors.errors import UserError
from collectors.masking.records import masked_document
from collectors.masking.text import mask_link, mask_name
from collectors.records import READING, Job, JobKey, Origin, ParsedFile, latest_believable_time

# The kinds and keys of the history's own notes.
_REPOSITORY = ("repository", "name")
_DEFAULT_BRANCH = ("repository", "default_branch")
_NOTE_CHANGES = ("notes", "changes")
_REMOVALS = ("jobs", "removals")  # a deleted row's id can be given out again, so ids alone do not show every change


class History:
    """The stored jobs and notes of one repository. It is safe to share between threads.

    Each method that writes is one transaction.
    """

    def __init__(self, database: Database) -> None:
        self.database = database
        self._tests = Numbering(schema.test)
        self._paths = Numbering(schema.path)
        self._adding = threading.Lock()

    # Adding jobs

    def add(self, job: Job, reports: Iterable[ParsedFile], workflow: str | None = None) -> int:
        """Store the job with those of the files that it does not have yet, and return how many those were.

        A file that an older release stored is replaced, since this one keeps more of it.
        """
        with self._writing_files() as connection:
            return self._add(connection, job, reports, workflow)

    def add_all(self, jobs: Iterable[tuple[Job, Iterable[ParsedFile]]]) -> list[int]:
        """Do as `add` for each job, in one transaction, which for small jobs is far quicker."""
        with self._writing_files() as connection:
            return [self._add(connection, job, reports, None) for job, reports in jobs]

    def _add(self, connection: sa.Connection, job: Job, reports: Iterable[ParsedFile], workflow: str | None) -> int:
        given = list(reports)
        files: dict[str, ParsedFile] = {}
        for file in given:
            files.setdefault(file.digest, file)
        job_row = rows.job_to_row(job)
        known = stored_digests(connection, list(files))  # of any job; nearly every file is new
        if job.is_loose_file and len(files) == 1:
            [digest] = files
            if digest in known and is_stored_with_more_facts(connection, job, job_row, digest):
                if copy := copy_of_loose_file(connection, files[digest]):
                    self._put_copies(connection, writing.put_job(connection, job_row), job.origin, [copy])
                return 0
        writing.update_seconds(connection, job, job_row, given)
        job_id = writing.put_job(connection, job_row, workflow=workflow)
        readings = writing.readings_of_files(connection, job_id) if known else {}
        self._replace_outdated(connection, job_id, job.origin, files.values(), readings)
        new_digests = [digest for digest in files if digest not in readings]
        for digest in new_digests:
            writing.put_file(connection, job_id, job.origin, files[digest], self._tests, self._paths)
        if len(new_digests) < len(given):
            self._put_copies(connection, job_id, job.origin, copies_in_job(connection, job_id, given))
        in_other_jobs = [digest for digest in new_digests if digest in known]
        counted_before = drop_copies_with_fewer_facts(connection, job, job_row, job_id, in_other_jobs)
        return len(new_digests) - counted_before

    def _put_copies(self, connection: sa.Connection, job_id: int, origin: Origin, copies: list[ParsedFile]) -> None:
        for copy in copies:
            if copy.digest not in writing.readings_of_files(connection, job_id):
                writing.put_file(connection, job_id, origin, copy, self._tests, self._paths)

    def refresh(self, job: Job, reports: Iterable[ParsedFile], workflow: str | None = None) -> None:
        """Replace those of the job's files that an older release stored, and add no job or file."""
        job_row = rows.job_to_row(job)
        with self._writing_files() as connection:
            was_read = sa.select(schema.job.c.id).where(writing.IS_JOB, schema.job.c.gap.is_(None))
            if connection.scalar(was_read, writing.key_of(job_row)) is None:
                return
            job_id = writing.put_job(connection, job_row, workflow=workflow)
            readings = writing.readings_of_files(connection, job_id)
            self._replace_outdated(connection, job_id, job.origin, reports, readings)

    def add_gap(self, job: Job, reason: str) -> None:
        """Record that the job was listed but not read, unless it has been read before."""
        with self.database.writing() as connection:
            writing.put_job(connection, rows.job_to_row(job), gap=reason or "not read")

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
        self,
        connection: sa.Connection,
        job_id: int,
        origin: Origin,
        files: Iterable[ParsedFile],
        readings: dict[str, int],
    ) -> None:
        for file in files:
            if file.digest in readings and readings[file.digest] < READING:
                writing.drop_file(connection, job_id, file.digest)
                writing.put_file(connection, job_id, origin, file, self._tests, self._paths)
                note_table.count_up(connection, *_REMOVALS)

    # Removing jobs

    def remove(self, jobs: Iterable[Job]) -> None:
        with self.database.writing() as connection:
            for job in jobs:
                connection.execute(schema.job.delete().where(writing.IS_JOB), writing.key_of(rows.job_to_row(job)))
            _after_removal(connection)

    def drop_gap(self, job: Job) -> None:
        """Forget the job if it is still a gap."""
        is_the_gap = writing.IS_JOB & schema.job.c.gap.is_not(None)
        with self.database.writing() as connection:
            connection.execute(schema.job.delete().where(is_the_gap), writing.key_of(rows.job_to_row(job)))

    def prune(self, keep_days: int) -> int:
        """Delete the jobs that are more than `keep_days` older than the newest CI job, and return their number.

        The days are not counted from today, since a stalled collector must not empty the history.
        """
        job = schema.job.c
        with self.database.writing() as connection:
            is_dated_rightly = job.time <= rows.microseconds(latest_believable_time())
            query = sa.select(sa.func.max(job.time)).where(job.origin == str(Origin.CI), is_dated_rightly)
            newest = connection.scalar(query)
            if newest is None:
                return 0
            oldest_kept = newest - timedelta(days=keep_days) // timedelta(microseconds=1)
            deleted = connection.execute(schema.job.delete().where(job.time < oldest_kept)).rowcount
            if deleted:
                _after_removal(connection)
            return deleted

    # Reading jobs

    def snapshot(self) -> Snapshot:
        """Return every job as plain values, for judging."""
        default_branch = self.note(*_DEFAULT_BRANCH)
        with self.database.reading() as connection:
            return load_snapshot(connection, default_branch, latest_believable_time())

    def excerpts(self, failure_ids: Iterable[int]) -> dict[int, str]:
        """Return the excerpts of failures, by `Occurrence.failure_id`."""
        with self.database.reading() as connection:
            return load_excerpts(connection, list(failure_ids))

    def job_states(self, since: datetime) -> dict[JobKey, str | None]:
        """Return for each job since then None if it was read, and else why it is a gap."""
        job = schema.job.c
        query = sa.select(job.run, job.attempt, job.platform, job.name, job.gap)
        with self.database.reading() as connection:
            found = connection.execute(query.where(job.time >= rows.microseconds(since)))
            return {JobKey(run, attempt, platform, name): gap for run, attempt, platform, name, gap in found}

    def outdated_runs(self, since: datetime) -> set[str]:
        """Return the runs since then that have a file which an older release stored."""
        job = schema.job.c
        file = schema.file.c
        query = sa.select(job.run).where(file.job_id == job.id, file.reading < READING)
        with self.database.reading() as connection:
            return set(connection.scalars(query.where(job.time >= rows.microseconds(since))))

    def times_of_runs(self, runs: Sequence[str]) -> dict[str, datetime]:
        """Return when each run began. A run of which no job was read is left out."""
        job = schema.job.c
        times = {}
        with self.database.reading() as connection:
            for batch in rows.in_batches(runs):
                query = sa.select(job.run, sa.func.min(job.time)).where(job.run.in_(batch), job.gap.is_(None))
                for run, time in connection.execute(query.group_by(job.run)):
                    times[run] = rows.time_from(time)
        return times

    def find_jobs(self, name: str) -> list[Job]:
        """Return the jobs of the run of that name, or else those with that link, or else those with that file."""
        job = schema.job.c
        file = schema.file.c
        stored_name = rows.storable(mask_name(name))
        stored_link = rows.storable(mask_link(name))
        with_that_file = job.id.in_(sa.select(file.job_id).where(file.name == stored_name))
        with self.database.reading() as connection:
            for is_meant in (job.run == stored_name, job.url == stored_link, with_that_file):
                found = connection.execute(sa.select(schema.job).where(is_meant).order_by(job.id)).mappings().all()
                if found:
                    return [rows.job_from_row(row) for row in found]
        return []

    def version(self, notes: bool = True) -> tuple[int, ...]:
        """Return a cheap key for caching what was judged. It changes with any job or file, and any note if `notes`."""
        with self.database.reading() as connection:
            jobs, gaps = connection.execute(sa.select(sa.func.count(), sa.func.count(schema.job.c.gap))).one()
            next_job = next_id(connection, schema.job)
            next_file = next_id(connection, schema.file)
            removals = note_table.read_count(connection, *_REMOVALS)
            note_changes = note_table.read_count(connection, *_NOTE_CHANGES) if notes else 0
        return jobs, gaps, next_job, next_file, removals, note_changes

    # Whose history this is

    def repository(self) -> str | None:
        """Return the name of the repository that has claimed the history, if one has."""
        name: str | None = self.note(*_REPOSITORY)
        return name

    def claim(self, repository: str) -> None:
        """Bind the history to one repository, and refuse any other from then on."""
        with self.database.writing() as connection:
            owner = note_table.read(connection, *_REPOSITORY)
            if owner is None:
                note_table.write(connection, *_REPOSITORY, repository)
            elif owner.lower() != repository.lower():
                raise UserError(
                    f"{self.database.name} is the history of {owner}, not of {repository}. Set FLAKEWARDEN_DB to "
                    f"another database or, if the repository was renamed, run: flakewarden history rename {repository}"
                )

    def rename(self, repository: str) -> None:
        self.put_note(*_REPOSITORY, repository)

    def set_default_branch(self, name: str) -> None:
        self.put_note(*_DEFAULT_BRANCH, name)

    # Notes as plain JSON. Other packages use the typed records of `notes.py`, which call these.

    def notes(self, kind: str) -> dict[str, Any]:
        with self.database.reading() as connection:
            return note_table.read_all(connection, kind)

    def note(self, kind: str, key: str) -> Any:
        with self.database.reading() as connection:
            return note_table.read(connection, kind, key)

    def put_note(self, kind: str, key: str, value: object) -> None:
        value = masked_document(plain(value))
        with self.database.writing() as connection:
            if note_table.read(connection, kind, key) != value:
                note_table.write(connection, kind, key, value)
                note_table.count_up(connection, *_NOTE_CHANGES)

    def drop_note(self, kind: str, key: str) -> None:
        with self.database.writing() as connection:
            if note_table.delete(connection, kind, key):
                note_table.count_up(connection, *_NOTE_CHANGES)


def _after_removal(connection: sa.Connection) -> None:
    drop_unused_texts(connection)
    note_table.count_up(connection, *_REMOVALS)


def default_location() -> str:
    """Return `history_location`. The project's `.flakewarden` folder is made if the history is to be in it."""
    location = history_location()
    if not os.environ.get("FLAKEWARDEN_DB"):
        folder = Path(location).parent
        folder.mkdir(exist_ok=True)
        if not (folder / ".gitignore").exists():
            (folder / ".gitignore").write_text("*\n")
    return location


@contextmanager
def open_history(where: str | os.PathLike[str] | None = None) -> Iterator[History]:
    """Open the history at a file's path or a database URL, and make or upgrade it as needed."""
    database = Database(os.fspath(where) if where else default_location())
    try:
        yield History(database)
    finally:
        database.close()
