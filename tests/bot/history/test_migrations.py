"""Migrations 0002 and 0003 call live code. These fixed values fail if a change there alters what they do.

If one does, give the migration its own copy of the old code. Do not change the values.
"""

import json
import zlib

import pytest
import sqlalchemy as sa

from bot.history.database import migrate

SECRET = "ghp_" + "a1B2c3D4e5" * 3 + "f6G7h8"
TOLERANCE = {
    "kind": "tolerance",
    "family": "numpy.assert_allclose",
    "exception": "AssertionError",
    "message": "Not equal to tolerance rtol=1e-05, atol=0",
    "file": "tests/test_ops.py",
    "line": 12,
    "function": "test_matmul",
    "max_rel": "inf",
}
LEAK = {"exception": "OSError", "message": "login --password *** horse' was refused", "file": "a.py", "line": 3}
JOB = {
    "id": 1,
    "run": "file-a67361a344a1b6b8",
    "url": "https://me:hunter2@ci.example.org/7",
    "branch": "main",
    "platform": "rocm",
    "origin": "ci",
    "attempt": 1,
    "time": 0,
    "fork": False,
} | dict.fromkeys(("name", "edit", "source", "source_id"), "")
FILE = {"id": 1, "job_id": 1, "digest": "ab", "name": "test.log", "runners": "[]", "problems": "[]", "gated": False}
FILE |= dict.fromkeys(("passed", "skipped", "covered"), b"")
FILE |= dict.fromkeys(("unnamed_passed", "unnamed_skipped", "unnamed_failed"), 0)
FAILURE = {"result_id": 1, "tries": 1, "seeds": "[]"}
FIRST_SCHEMA_ROWS = {
    "test": [{"id": 1, "name": f"a.py::test_login[{SECRET}]"}],
    "job": [JOB],
    "file": [FILE],
    "result": [{"id": 1, "file_id": 1, "test_id": 1, "outcome": "failed", "passes": 0, "failures": 3}],
    "failure": [
        FAILURE | {"id": 1, "signature": json.dumps(TOLERANCE), "excerpt": "E  too far"},
        FAILURE | {"id": 2, "signature": json.dumps(TOLERANCE), "excerpt": ""},
        FAILURE | {"id": 3, "signature": json.dumps(LEAK), "excerpt": f"E  sent {SECRET}"},
    ],
    "note": [{"kind": "collect", "key": "last", "value": json.dumps({"errors": [f"bad {SECRET}"]})}],
}


@pytest.fixture
def connection():
    """A history of the first schema, with a loose file that has a secret in each kind of text."""
    engine = sa.create_engine("sqlite://")
    with engine.begin() as connection:
        migrate(connection, "0001")
        tables = sa.MetaData()
        tables.reflect(connection)
        for name, rows in FIRST_SCHEMA_ROWS.items():
            connection.execute(tables.tables[name].insert(), rows)
        yield connection
    engine.dispose()


def select(connection, query):
    return [tuple(row) for row in connection.exec_driver_sql(f"SELECT {query}")]


def excerpts(connection):
    [(texts,)] = select(connection, "texts FROM excerpts")
    return json.loads(zlib.decompress(texts))


def test_0002_stores_each_signature_once_with_its_fingerprint(connection):
    migrate(connection, "0002")
    assert select(connection, "hex(digest), fingerprint FROM signature ORDER BY id") == [
        ("571B127092FBB619276F84195C8D8687", "a81b22d095806cea"),
        ("4A31DAB7F991D8A809F467B5EBEEE819", "f9709064aed00309"),
    ]
    assert select(connection, "signature_id, excerpt FROM failure ORDER BY id") == [(1, 0), (1, None), (2, 1)]
    assert excerpts(connection) == ["E  too far", f"E  sent {SECRET}"]


@pytest.mark.slow
def test_0003_masks_each_kind_of_text(connection):
    migrate(connection, "0003")
    assert select(connection, "name FROM test") == [("a.py::test_login[***a9df18]",)]
    assert select(connection, "run, url FROM job") == [("file-81059d3e09bbec7a", "https://ci.example.org/7")]
    assert select(connection, "value FROM note") == [('{"errors": ["bad ***a9df18"]}',)]
    assert excerpts(connection) == ["E  too far", "E  sent ***"]
    assert select(connection, "hex(digest), fingerprint FROM signature ORDER BY id") == [
        ("571B127092FBB619276F84195C8D8687", "a81b22d095806cea"),
        ("77840219E170975A51C19000DB95F053", "3219cc37f8a1b22a"),
    ]
    [(text,)] = select(connection, "text FROM signature WHERE id = 2")
    assert json.loads(text) == {
        "exception": "OSError",
        "message": "login --password *** was refused",
        "file": "a.py",
        "line": 3,
        "details": {"former_fingerprint": "fe819d2235d62e76"},
    }
