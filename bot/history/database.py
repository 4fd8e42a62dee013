"""Connections, transactions and the schema's version, alike on SQLite and PostgreSQL."""

import os
import sqlite3
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import sqlalchemy as sa

from bot.history import schema
from collectors.errors import UserError

LOCK_SECONDS = 60
MIGRATIONS = Path(__file__).with_name("migrations")
_WRITE_LOCK = 0x666C616B65  # any number that no other program picks: "flake"
_NOT_COMPACTED = 1  # in SQLite's `user_version`, from a migration until the file has been rewritten


class Database:
    """An open database whose tables are of the current revision."""

    def __init__(self, where: str) -> None:
        url = _url_of(where)
        self.is_sqlite = url.get_backend_name() == "sqlite"
        if self.is_sqlite:
            self.name = str(url.database)
            self._engine = _sqlite_engine(url)
        else:
            self.name = url.set(query={}).render_as_string(hide_password=True)  # for messages
            self._engine = _postgres_engine(url)
        self._has_written = False
        try:
            self._prepare()
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        """Disconnect. What was written now outlasts a power cut, even if another process has the file open."""
        self._engine.dispose()
        if self.is_sqlite and self._has_written:
            with suppress(FileNotFoundError), open(f"{self.name}-wal", "rb+") as log:
                os.fsync(log.fileno())

    @contextmanager
    def reading(self) -> Iterator[sa.Connection]:
        """Begin a transaction with one unchanging view, whatever others write meanwhile."""
        with (
            self.decoding(),
            self._transaction("BEGIN", "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ") as connection,
        ):
            yield connection

    @contextmanager
    def writing(self) -> Iterator[sa.Connection]:
        """Begin a write transaction. Writers take turns, so what one has looked up stays true until it commits."""
        with self._transaction("BEGIN IMMEDIATE", f"SELECT pg_advisory_xact_lock({_WRITE_LOCK})") as connection:
            yield connection
        self._has_written = True

    @contextmanager
    def _transaction(self, on_sqlite: str, on_postgres: str) -> Iterator[sa.Connection]:
        try:
            with self._engine.begin() as connection:
                connection.exec_driver_sql(on_sqlite if self.is_sqlite else on_postgres)
                yield connection
        except sa.exc.DBAPIError as error:
            cause = " ".join(str(error.orig).split())
            raise UserError(f"cannot use the history at {self.name}: {cause}") from error

    @contextmanager
    def decoding(self) -> Iterator[None]:
        """Turn an error in decoding into a message: a failing disk or an edit by hand can leave values in any shape."""
        try:
            yield
        except (ValueError, TypeError, LookupError, AttributeError, OverflowError, zlib.error) as error:
            raise UserError(
                f"the history at {self.name} holds a damaged value ({error!r:.100}). Set FLAKEWARDEN_DB to a new "
                "database, and fill it with `flakewarden history import`, `collect` or `ingest`"
            ) from error

    @contextmanager
    def altering(self) -> Iterator[sa.Connection]:
        """Begin a transaction that writes, and may change the tables."""
        with self._without_cascades(), self.writing() as connection:
            yield connection

    def compact(self) -> None:
        """Rewrite a migrated SQLite file, whose free pages and write-ahead log still hold what was masked.

        With no room or no turn for that, it is tried again whenever the history is opened.
        """
        if not self.is_sqlite:
            return
        with suppress(sa.exc.OperationalError), self._engine.connect() as connection:
            if connection.exec_driver_sql("PRAGMA user_version").scalar() != _NOT_COMPACTED:
                return
            connection.exec_driver_sql("VACUUM")
            is_busy = connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").scalar()
            if not is_busy:
                connection.exec_driver_sql("PRAGMA user_version = 0")

    def _prepare(self) -> None:
        """Make or upgrade the tables if they are not current."""
        with self.reading() as connection:
            is_current = _revision(connection) == schema.REVISION
        if not is_current:
            with self.altering() as connection:
                # It is read again under the write lock: another process may have been quicker.
                if found := _revision(connection):
                    self._upgrade(connection, found)
                else:
                    self._create(connection)
        self.compact()

    @contextmanager
    def _without_cascades(self) -> Iterator[None]:
        """Turn SQLite's foreign keys off for a while.

        SQLite alters a table by copying and dropping it, and the drop would delete every row that refers to it.
        """

        def turn_off(connection: sqlite3.Connection, *_: object) -> None:
            if self.is_sqlite:
                connection.execute("PRAGMA foreign_keys = OFF")  # has no effect once a transaction has begun

        sa.event.listen(self._engine, "checkout", turn_off)
        try:
            yield
        finally:
            sa.event.remove(self._engine, "checkout", turn_off)
            self._engine.dispose()

    def _create(self, connection: sa.Connection) -> None:
        """Make what the migrations would (a test holds them equal), without the time that Alembic takes to load."""
        in_the_way = set(sa.inspect(connection).get_table_names())
        if not self.is_sqlite:
            in_the_way &= set(schema.metadata.tables)  # a server's database can be shared, unless the names clash
        if in_the_way:
            raise UserError(f"{self.name} is another program's database: point FLAKEWARDEN_DB at a new one")
        schema.metadata.create_all(connection, checkfirst=False)
        schema.version.create(connection)
        connection.execute(schema.version.insert().values(version_num=schema.REVISION))

    def _upgrade(self, connection: sa.Connection, found: str) -> None:
        if found > schema.REVISION:
            raise UserError(f"{self.name} has format {found}, from a newer flakewarden: upgrade this one to open it")
        with self.decoding():
            migrate(connection)


def migrate(connection: sa.Connection, revision: str = "head") -> None:
    """Run the migrations up to that revision, inside the connection's transaction."""
    from alembic import command, config, util  # slow to import, and seldom needed

    settings = config.Config(attributes={"connection": connection})
    settings.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
    try:
        command.upgrade(settings, revision)
    except util.CommandError as error:
        raise UserError(f"cannot upgrade the history, which is left as it was: {error}") from error
    except sa.exc.PendingRollbackError as error:  # Alembic tidies up on the connection that Ctrl-C has just ended
        raise error.__context__ or error from None
    if connection.dialect.name == "sqlite":
        connection.exec_driver_sql(f"PRAGMA user_version = {_NOT_COMPACTED}")


def _url_of(where: str) -> sa.URL:
    try:
        url = sa.make_url(where) if "://" in where else sa.URL.create("sqlite", database=where)
    except (sa.exc.ArgumentError, ValueError) as error:
        raise UserError("FLAKEWARDEN_DB is neither a file's path nor a database URL") from error
    if "@" in f"{url.host}{url.database}" and url.get_backend_name() != "sqlite":  # errors would show a part of it
        raise UserError("FLAKEWARDEN_DB has a password with `@` or `/` in it: write those as %40 and %2F")
    return url


def _revision(connection: sa.Connection) -> str | None:
    if not sa.inspect(connection).has_table(schema.VERSION_TABLE):
        return None
    return str(connection.scalar(sa.select(schema.version.c.version_num)))


def _sqlite_engine(url: sa.URL) -> sa.Engine:
    Path(url.database or ".").parent.mkdir(parents=True, exist_ok=True)
    # With no isolation level the driver begins no transactions of its own, and ours cover schema changes too.
    engine = sa.create_engine(url, connect_args={"timeout": LOCK_SECONDS, "isolation_level": None})

    @sa.event.listens_for(engine, "connect")
    def configure(connection: sqlite3.Connection, _record: object) -> None:
        if connection.execute("PRAGMA page_count").fetchone() == (0,):  # a new file; an old one may not be ours
            with suppress(sqlite3.OperationalError):  # fails at once if another process is making the same switch
                connection.execute("PRAGMA journal_mode = WAL")
        connection.execute("PRAGMA synchronous = NORMAL")  # `close` syncs: a sync for each job would slow `ingest`
        connection.execute("PRAGMA foreign_keys = ON")
        connection.execute("PRAGMA cache_size = -32000")  # kilobytes; a large suite's names overflow the default

    return engine


def _postgres_engine(url: sa.URL) -> sa.Engine:
    if url.get_backend_name() not in ("postgres", "postgresql"):
        raise UserError(f"FLAKEWARDEN_DB names a {url.get_backend_name()} database: use SQLite or PostgreSQL")
    try:
        url = url.set(drivername="postgresql+psycopg")
        return sa.create_engine(url, pool_pre_ping=True, connect_args={"connect_timeout": 15})
    except ImportError as error:
        raise UserError("PostgreSQL needs its driver: install flakewarden with the extra [postgres]") from error
