"""Puts back what the first release stored. `tests/formats/README.md` describes the files."""

import json
import sqlite3
from contextlib import closing
from datetime import UTC, datetime
from itertools import count
from pathlib import Path

import psycopg

from bot.history.transfer import import_history
from bot.policy import ledger
from tests.support.bot import LIST

RELEASED = Path(__file__).parent.parent / "formats" / "0.1.0"


def restore_database(where):
    if "://" in where:
        with psycopg.connect(where) as connection:
            connection.execute((RELEASED / "history.postgresql.sql").read_bytes())
        return
    Path(where).parent.mkdir(exist_ok=True)
    with closing(sqlite3.connect(where)) as connection:
        connection.execute("PRAGMA journal_mode = WAL")
        connection.executescript((RELEASED / "history.sqlite.sql").read_text(encoding="utf-8"))


def restore_repository(world, with_ledger=True):
    """The history, and all that the bot had written to GitHub."""
    github, said = world.github, json.loads((RELEASED / "github.json").read_text(encoding="utf-8"))
    import_history(world.history.database, RELEASED / "history.jsonl.gz")
    github.threads = {thread["number"]: thread for thread in said["threads"]}
    github.comments = said["comments"]
    github.push({LIST: (RELEASED / "quarantine.toml").read_text()})
    for thread in github.threads.values():
        if "head" in thread:
            github.push({"change.txt": "A change"}, thread["head"]["ref"])
    if with_ledger:
        github.push({ledger.FILE: (RELEASED / "ledger.json").read_text()}, ledger.BRANCH)
    world.now, world.numbers = datetime(2026, 3, 3, 2, tzinfo=UTC), count(100)
