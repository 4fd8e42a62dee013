"""Secrets are planted at each door of the history, and looked for in all that it stores and shows."""

import gzip
import json
import sqlite3
import subprocess
import sys
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from random import Random

import pytest
import sqlalchemy as sa

from bot.history import database, loose_files, rows, schema
from bot.history.store import open_history
from bot.history.transfer import export_history, import_history
from bot.settings.load import Settings
from bot.verdicts.assessment import Assessment
from collectors.masking import text
from collectors.masking.text import is_masked, mask_test_id
from collectors.reading import read_text
from collectors.records import Failure, Job, Origin, Outcome, ParsedFile, Result, Signature
from collectors.signatures import fingerprint
from collectors.signatures.former_fingerprints import had_fingerprint
from tests.support import secrets
from tests.support.timeline import START, Timeline, failed

pytestmark = pytest.mark.slow


class Planter:
    def __init__(self, seed):
        self.random, self.planted = Random(seed), []

    def __call__(self, forms=secrets.FORMS):
        self.planted.append(secrets.long_secret(self.random))
        return self.random.choice(forms).format(self.planted[-1])

    def found_in(self, data):
        data = data if isinstance(data, bytes) else data.encode()
        return [secret for secret in self.planted if secret[:12].encode() in data or secret[-12:].encode() in data]


def log_with(plant):
    failing, passing = f"test_x[{plant()}]", f"test_x[{plant()}]"
    return f"""\
Build Version: {plant()}
+ pytest -v -k '{plant(["token={}"])}'
=== test session starts ===
collected 4 items / 1 deselected / 3 selected

tests/test_a.py::{failing} FAILED
tests/test_a.py::{passing} PASSED
tests/test_a.py::test_y[{plant()}] SKIPPED ({plant()})

=== FAILURES ===
____ {failing} ____

given = {plant()}

>       run({plant()})
E       RuntimeError: {plant()}

tests/test_a.py:7: RuntimeError
=== 1 failed, 1 passed, 1 skipped, 1 deselected in 0.12s ===
"""


def fill(history, plant, jobs=12):
    for number in range(jobs):
        names = {name: f"{number} {plant()}" for name in ("run", "platform", "name", "branch", "source")}
        job = Job(time=START, url=plant(secrets.LINKS), **names)
        history.add(job, [replace(read_text(log_with(plant)), name=plant())])
        history.add_gap(replace(job, attempt=2), f"no answer from {plant()}")
        history.put_note(f"collected {plant()}", plant(), {plant(): [{"reason": plant()}]})
        tried = Result(f"a.py::t[{plant()}]", Outcome.FAILED, (Failure(Signature(message=plant()), plant()),))
        history.add(replace(job, attempt=3, origin=Origin.TRIAL), [ParsedFile(results=(tried,))])


def everything_in(history):
    """The rows, with their compressed texts unpacked, and the bytes of SQLite's files."""
    with history.database.reading() as connection:
        tables = [connection.execute(sa.select(table)).all() for table in schema.metadata.sorted_tables]
        excerpts = list(map(rows.excerpts_from_bytes, connection.scalars(sa.select(schema.excerpts.c.texts))))
    stored = repr(([list(map(tuple, table)) for table in tables], excerpts)).encode()
    path = Path(history.database.name)
    files = path.parent.glob(f"{path.name}*") if history.database.is_sqlite else ()
    return stored + b"".join(file.read_bytes() for file in files)


@pytest.fixture
def as_before(monkeypatch):
    """Calls a function on a history as it was written before names and argument lists were masked."""

    def write(where, function):
        with monkeypatch.context() as patch, open_history(where) as history:
            patch.setattr(text, "FORMS", ())
            for module in ("collectors.masking.records", "bot.history.loose_files"):
                patch.setattr(f"{module}.mask_link", lambda url: url)
            patch.setattr(schema, "REVISION", "0002")
            function(history)
            stored = everything_in(history)
            secrets.as_revision_0002(history)
            return stored

    return write


def test_no_door_lets_one_in(history, tmp_path):
    fill(history, plant := Planter(1))
    export_history(history.database, tmp_path / "export.gz")
    assert plant.found_in(everything_in(history) + gzip.decompress((tmp_path / "export.gz").read_bytes())) == []
    assert len(history.snapshot().jobs) == 36 and len(plant.planted) > 250


def test_an_older_database_and_its_export_lose_them_and_nothing_else(where, as_before, tmp_path):
    plant = Planter(2)

    def fill_and_export(history):
        fill(history, plant)
        history.remove(history.snapshot().jobs[index].job for index in range(3))  # which leaves free pages
        export_history(history.database, old := tmp_path / "old.gz")
        old.write_bytes(gzip.compress(gzip.decompress(old.read_bytes()).replace(b', "workflow": null', b"")))

    assert len(plant.found_in(as_before(where, fill_and_export))) > 150
    with open_history(tmp_path / "imported.db") as imported:
        import_history(imported.database, tmp_path / "old.gz")
        assert plant.found_in(everything_in(imported)) == []
    with open_history(where) as history:
        assert plant.found_in(everything_in(history)) == []
        migrated = history.snapshot()
        assert len(migrated.jobs) == 33
        fill(history, Planter(2))  # the same jobs are known again, and so are their tests
        assert (len(history.snapshot().jobs), history.snapshot().spellings) == (36, migrated.spellings)


def test_a_file_that_a_reader_kept_from_being_rewritten_is_rewritten_later(tmp_path, as_before, monkeypatch):
    monkeypatch.setattr(database, "LOCK_SECONDS", 0)
    plant, where = Planter(3), tmp_path / "history.db"
    as_before(where, lambda history: fill(history, plant, jobs=2))
    with closing(sqlite3.connect(where, isolation_level=None)) as reader:
        reader.execute("BEGIN")
        reader.execute("SELECT * FROM job").fetchall()
        with open_history(where) as history:
            assert len(history.snapshot().jobs) == 6
        reader.execute("COMMIT")
        with open_history(where) as history:
            assert plant.found_in(everything_in(history)) == []


def test_a_migrated_failure_joins_new_ones_and_knows_its_former_fingerprint(where, as_before):
    message = f"Command '['tool', '--password', '{secrets.password(Random(4))}']' returned non-zero exit status 1."
    old = Signature(exception="CalledProcessError", message=message)
    as_before(where, lambda history: Timeline(history).add({"results": (failed(signature=old),)}))
    with open_history(where) as history:
        (failure,) = history.snapshot().jobs[0].files[0].results[0].failures
    assert failure.fingerprint == fingerprint(replace(old, message=text.mask(message))) != fingerprint(old)
    assert had_fingerprint(failure.signature, fingerprint(old)) and not had_fingerprint(failure.signature, "0" * 16)
    assert fingerprint(old) not in repr(failure)


def test_a_loose_file_with_a_secret_in_its_link_still_counts_once(where, as_before):
    url = Planter(5)(secrets.LINKS)

    def add(history):
        run = loose_files.run_of_loose_file("digest", None, "main", None, None, url)
        return history.add(Job(run, START, branch="main", url=url), [ParsedFile(digest="digest", passed=("a::b",))])

    as_before(where, add)
    with open_history(where) as history:
        assert add(history) == 0
        assert [job.run for job in history.find_jobs(url)] == [history.snapshot().jobs[0].job.run]
        assert history.find_jobs(url)[0].run == loose_files.run_of_loose_file("digest", None, "main", None, None, url)


@pytest.mark.parametrize("side_by_side", [True, False])
def test_tests_that_differ_only_in_a_secret_keep_their_own_records(history, side_by_side):
    bad, good = (f"tests/test_a.py::test_login[password={secrets.password(Random(seed))}]" for seed in (6, 7))
    timeline = Timeline(history)
    for commit in "abcd":
        timeline.add({"results": (failed(bad),), "passed": (good,) if side_by_side else ()}, commit=commit)
        timeline.add({"passed": (good,)}, commit=commit)
    assessment = Assessment(history.snapshot(), Settings())
    (verdict,) = assessment.verdicts
    assert (verdict.test, verdict.state, verdict.runs, verdict.failures) == (mask_test_id(bad), "broken", 4, 4)
    assert assessment.verdict(good, "rocm").state == "stable" and assessment.find(bad) == [verdict.test]


def test_no_command_shows_one_and_a_masked_id_is_refused_with_its_reason(tmp_path, monkeypatch):
    def run(*arguments):
        done = subprocess.run([sys.executable, "-m", "bot", *arguments], cwd=tmp_path, capture_output=True, text=True)
        return done.stdout + done.stderr

    monkeypatch.delenv("FLAKEWARDEN_DB", raising=False)
    plant, lines = Planter(8), []
    (tmp_path / "flakewarden.toml").touch()
    (tmp_path / "test_a.py").write_text(f"import pytest\n@pytest.mark.skip(reason={plant()!r})\ndef test_a(): pass\n")
    for number in range(4):
        (tmp_path / f"{number}.log").write_text(log_with(plant))
        lines.append({"file": f"{number}.log", "job": plant(), "url": plant(secrets.LINKS[:2])})
    (tmp_path / "jobs.jsonl").write_text("\n".join(map(json.dumps, lines)))
    shown = run("ingest", "--manifest", "jobs.jsonl") + run("parse", "0.log", "--all") + run("report", "--out", "site")
    shown += run("skips", "list", "--json") + run("ingest", plant(["password={}"]))
    status = run("status", "--json")
    test = json.loads(status)["tests"][0]["test"]
    shown += status + run("show", test, "--json")
    shown += "".join(page.read_text() for page in (tmp_path / "site").rglob("*.*"))
    assert plant.found_in(shown) == [] and is_masked(test) and "test_a.py" in shown
    assert "no test runner knows it by that name" in run("stress", test)
