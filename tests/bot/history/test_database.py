"""Opening a database, its format, and what is said when it cannot be used."""

import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from bot.history import database, schema
from bot.history.store import open_history
from collectors.errors import UserError
from collectors.records import Job, ParsedFile
from tests.support.timeline import START, Timeline, failed

JOB = Job("7", START, platform="rocm", name="test (1/2)", commit="a" * 40, url="https://ci.example.org/7")
REPORT = ParsedFile(passed=("a.py::test_one",), skipped=("a.py::test_two",), results=(failed(),), digest="log")


@pytest.mark.slow
def test_several_collectors_can_start_and_write_at_once(where):
    def collect(worker):
        with open_history(where) as own:
            for run in range(10):
                own.add(
                    replace(JOB, run=str(run)), [ParsedFile(passed=(f"a::t{run}", f"a::w{worker}"), digest=str(worker))]
                )

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(collect, range(4)))
    with open_history(where) as history:
        snapshot = history.snapshot()
    assert [len(stored.files) for stored in snapshot.jobs] == [4] * 10
    assert sorted(snapshot.spellings) == list(range(1, 15))


@pytest.mark.slow
def test_the_migrations_make_the_schema(history):
    with history.database.writing() as connection:
        schema.metadata.drop_all(connection)
        schema.version.drop(connection)
        database.migrate(connection)
        context = MigrationContext.configure(connection, opts={"version_table": schema.VERSION_TABLE})
        assert compare_metadata(context, schema.metadata) == []
        assert context.get_current_revision() == schema.REVISION
    assert Timeline(history).play(".F.").verdict().runs == 3


@pytest.mark.slow
def test_a_newer_format_is_named_and_left_alone(history, where):
    with history.database.writing() as connection:
        connection.execute(schema.version.update().values(version_num="9000"))
    with pytest.raises(UserError, match="format 9000, from a newer flakewarden"), open_history(where):
        pass


@pytest.mark.parametrize(
    "damage",
    [
        "UPDATE file SET passed = substr(passed, 1, 3)",
        "UPDATE file SET problems = '[3]'",
        "UPDATE file SET unnamed_passed = 'many'",
        "UPDATE job SET time = 'noon'",
        "UPDATE job SET origin = 'elsewhere'",
        "UPDATE signature SET text = '{\"kind\": 3'",
        "UPDATE environment SET text = '{'",
        "UPDATE excerpts SET texts = x'00'",
        "UPDATE note SET value = '{'",
        "DELETE FROM test",
        "DELETE FROM failure",
    ],
)
def test_a_damaged_value_gives_a_message(tmp_path, damage):
    with open_history(tmp_path / "history.db") as history:
        history.add(JOB, [replace(REPORT, environment={"ROCm": "4.2"})])
        history.set_default_branch("main")
        with closing(sqlite3.connect(tmp_path / "history.db")) as other, other:
            other.execute(damage)
        with pytest.raises(UserError, match="holds a damaged value"):
            history.excerpts([history.snapshot().jobs[0].files[0].results[0].failures[0].id])


def test_a_locked_file_gives_a_message(tmp_path, monkeypatch):
    monkeypatch.setattr(database, "LOCK_SECONDS", 0)
    with open_history(tmp_path / "history.db") as history:
        other = sqlite3.connect(tmp_path / "history.db")
        other.execute("BEGIN IMMEDIATE")
        with pytest.raises(UserError, match="database is locked"):
            history.add(JOB, [REPORT])
        assert history.snapshot().jobs == ()
        other.close()
        assert history.add(JOB, [REPORT]) == 1


def test_a_full_database_gives_a_message_and_keeps_what_it_had(tmp_path):
    with open_history(tmp_path / "history.db") as history:
        history.add(JOB, [REPORT])
        before = history.snapshot()
        with history.database.writing() as connection:
            connection.exec_driver_sql("PRAGMA max_page_count = 1")
        with pytest.raises(UserError, match="disk is full"):
            history.add(
                replace(JOB, run="8"), [ParsedFile(passed=tuple(f"a::t{n}" for n in range(9000)), digest="big")]
            )
        assert history.snapshot() == before


def test_other_files_and_databases_are_refused_untouched(tmp_path):
    (tmp_path / "notes.txt").write_text("not a database, " * 100)
    sqlite3.connect(tmp_path / "shop.db").execute("CREATE TABLE orders (id)").connection.close()
    for name, words in [("notes.txt", "not a database"), ("shop.db", "another program's")]:
        before = (tmp_path / name).read_bytes()
        with pytest.raises(UserError, match=words), open_history(tmp_path / name):
            pass
        assert (tmp_path / name).read_bytes() == before


def test_a_server_out_of_reach_is_named_without_its_password(tmp_path):
    with pytest.raises(UserError) as caught, open_history(f"postgresql://warden:hunter2@/history?host={tmp_path}"):
        pass
    assert "warden" in str(caught.value)
    assert "hunter2" not in str(caught.value)
