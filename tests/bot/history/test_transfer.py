"""Exporting and importing the whole history."""

import gzip
from dataclasses import replace

import pytest

from bot.history.store import open_history
from bot.history.transfer import export_history, import_history
from collectors.errors import UserError
from collectors.records import Job, ParsedFile
from tests.support.timeline import START, Timeline, failed

pytestmark = pytest.mark.slow


JOB = Job("7", START, platform="rocm", name="test (1/2)", commit="a" * 40, url="https://ci.example.org/7")
REPORT = ParsedFile(passed=("a.py::test_one",), skipped=("a.py::test_two",), results=(failed(),), digest="log")


def test_an_export_from_sqlite_imports_whole(history, tmp_path):
    with open_history(tmp_path / "old.db") as old:
        Timeline(old).play(".F,gRs")
        old.claim("acme/shop")
        assert export_history(old.database, tmp_path / "export.gz") == 6
        assert import_history(history.database, tmp_path / "export.gz") == 6
        assert history.snapshot() == old.snapshot()
    assert history.note("repository", "name") == "acme/shop"
    assert history.add(replace(JOB, run="next"), [REPORT]) == 1
    with pytest.raises(UserError, match="already has jobs"):
        import_history(history.database, tmp_path / "export.gz")


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: data[:-30],
        lambda data: gzip.compress(gzip.decompress(data).rpartition(b'["end"')[0]),
        lambda data: gzip.compress(gzip.decompress(data), 0).replace(b"commit2", b"commit9"),  # only its checksum tells
        lambda _: b"no",
    ],
)
def test_a_damaged_export_imports_nothing(history, tmp_path, damage):
    export = tmp_path / "export.gz"
    with open_history(tmp_path / "old.db") as old:
        Timeline(old).play(".F.")
        export_history(old.database, export)
    export.write_bytes(damage(export.read_bytes()))
    with pytest.raises(UserError, match=r"damaged|cut short"):
        import_history(history.database, export)
    assert history.snapshot().jobs == ()
