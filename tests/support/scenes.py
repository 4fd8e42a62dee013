"""Small worlds in which a command has work to do. However it is disturbed, its next run must leave the same `state`."""

import gzip
import json
import re
import shutil
import sys
import tempfile
import zipfile
from contextlib import ExitStack
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from pathlib import Path

import sqlalchemy as sa
from pyroaring import BitMap

from bot.history import database, rows
from bot.history.store import open_history
from collectors.reading import read_text
from collectors.records import Job
from tests.support.actions import Actions
from tests.support.bot import FILES, LIST, World
from tests.support.github import GitHub
from tests.support.jenkins import Jenkins, suite
from tests.support.logs import junit_xml, pytest_log, sha, write
from tests.support.postgres import new_postgres_database
from tests.support.released import RELEASED, restore_database
from tests.support.timeline import NOISE, failed

TEXTS = ("signature", "environment")
EARLIER = datetime.now(UTC).replace(microsecond=0) - timedelta(hours=3)
GREEN, RED = pytest_log(["test_a", "test_b"]), pytest_log(["test_a"], ["test_b"])


class Scene(ExitStack):
    arguments = ()
    services = ()

    def __init__(self, warm, postgres=False):
        super().__init__()
        self.warm, self.constants = warm, {}
        self.folder = Path(self.enter_context(tempfile.TemporaryDirectory()), "project")
        self.folder.mkdir()
        self.database = self.enter_context(new_postgres_database()) if postgres else f"{self.folder}.db/history.db"
        self.variables = {"FLAKEWARDEN_DB": self.database}
        self.set_up()

    def serve(self, service):
        self.variables |= self.enter_context(service).environment
        self.services += (service,)
        return service

    def start(self, constants=None, **trouble):
        constants = self.constants | (constants or {})
        return self.warm.start(self.arguments, self.folder, self.variables, constants=constants, **trouble)

    def run(self, **trouble):
        return self.start(**trouble)()

    def state(self):
        return self.portless(contents(self.database))

    def portless(self, value):
        return json.loads(re.sub(r"127\.0\.0\.1:\d+", "host", json.dumps(value, default=str)))


def contents(where):
    """Every row but the notes, with names in the place of ids, which depend on the order of arrival."""
    url = where.replace("postgresql:", "postgresql+psycopg:") if "://" in where else f"sqlite:///{where}"
    with sa.create_engine(url, poolclass=sa.NullPool).connect() as connection:
        names = sorted(set(sa.inspect(connection).get_table_names()) - {"note"})
        tables = {
            name: list(map(dict, connection.exec_driver_sql(f"SELECT * FROM {name}").mappings())) for name in names
        }
    tests, paths = ({row["id"]: row["name"] for row in tables.pop(name)} for name in ("test", "path"))
    for row in tables["file"]:
        for column, named in (("passed", tests), ("skipped", tests), ("covered", paths)):
            row[column] = sorted(named[number] for number in BitMap.deserialize(row[column]))
    signatures, environments = ({row["id"]: row["text"] for row in tables.pop(name)} for name in TEXTS)
    excerpts = {row["file_id"]: rows.excerpts_from_bytes(row["texts"]) for row in tables.pop("excerpts")}
    file_of = {row["id"]: row["file_id"] for row in tables["result"]}
    for row in tables["file"]:
        row["environment_id"] = environments.get(row["environment_id"])
    for row in tables["failure"]:
        row["signature_id"] = signatures[row["signature_id"]]
        row["excerpt"] = None if row["excerpt"] is None else excerpts[file_of[row["result_id"]]][row["excerpt"]]
    for row in tables["result"]:
        row["test_id"] = tests[row["test_id"]]
    for parent, child in (("result", "failure"), ("file", "result"), ("job", "file")):
        owners = {row["id"]: row.setdefault(child, []) for row in tables[parent]}
        for row in tables.pop(child):
            del row["id"]
            owners[row.pop(f"{parent}_id")].append(row)
        for owned in owners.values():
            owned.sort(key=str)
    return {name: sorted((row | {"id": None} for row in table), key=str) for name, table in tables.items()}


class Ingest(Scene):
    """Into a history that does not exist yet, so that the schema is made too. It is read by a pool of workers."""

    arguments = ("ingest", "--manifest", "manifest.jsonl")

    def set_up(self):
        self.constants["bot.collect.ingest:BATCH_BYTES"] = 1
        write(self.folder, {"green.log": GREEN, "red.log": RED, "red.xml": junit_xml(["test_c"], ["test_b"])})
        (self.folder / "more.log.gz").write_bytes(gzip.compress(pytest_log(["test_d"], ["test_e"]).encode()))
        with zipfile.ZipFile(self.folder / "both.zip", "w") as archive:
            archive.writestr("one.log", GREEN)
            archive.writestr("two.xml", junit_xml(["test_f"]))
        runs = [("1", "red.log"), ("1", "red.xml"), ("2", "green.log"), ("3", "both.zip"), (None, "more.log.gz")]
        lines = [{"file": file, "run": run, "commit": sha(run), "time": EARLIER.isoformat()} for run, file in runs]
        (self.folder / "manifest.jsonl").write_text("\n".join(map(json.dumps, lines)))


class Collect(Scene):
    def set_up(self):
        github, jenkins = self.serve(Actions()), self.serve(Jenkins())
        self.services += (github.blobs,)
        self.arguments = ("collect", "--github", github.repository, "--jenkins", jenkins.link("shop"))
        github.rerun(github.add_run({"a": RED, "b": GREEN}, EARLIER), {"a": GREEN})
        run = github.add_run({"a": GREEN + "Artifact ID 1007\n", "b": 410}, EARLIER + timedelta(hours=1))
        github.add_artifact(run, "junit-a", {"a.xml": junit_xml(["test_c"], ["test_d"])})
        github.add_artifact(run, "junit-other", {"b.xml": junit_xml(["test_e"])})
        fork = {"event": "pull_request", "fork": "stranger/shop", "branch": "topic"}
        github.add_pull(7, "stranger/shop", "topic", github.add_run({"a": RED}, EARLIER, **fork).commit)
        jenkins.add_build("shop", RED, time=EARLIER, suites=[suite({"test_a": "PASSED", "test_b": "FAILED"})])
        jenkins.add_build("shop", GREEN, time=EARLIER + timedelta(hours=1))


class Act(Scene):
    """Every kind of write that makes something: an issue, a pull request, a trial, comments and the digest."""

    arguments = ("act", "--apply", "--digest")
    settings = '[policy]\ntolerance_prs = false\ntrial_shards = 1\n[trials]\nexecutor = "github"\n'

    def set_up(self):
        self.github = self.serve(GitHub(self.folder.with_name("origin.git"), FILES))
        (self.folder / "flakewarden.toml").write_text(self.settings)
        world = World(self.github, self.folder)
        world.close()
        world.now = EARLIER
        with open_history(self.database) as world.history:
            self.play(world)
        self.github.clock = lambda: datetime.now(UTC)

    def play(self, world):
        self.github.open_issue("[Flaky Test] test_adopted")
        pull = self.github.open_pull("topic")
        world.play("RR.")
        world.play("R.", "tests/test_ops.py::test_adopted", replace(NOISE, function="test_adopted"))
        world.play(".F", "tests/test_ops.py::test_suspect", replace(NOISE, function="test_suspect"))
        world.add(failed(), pr=pull["number"], branch="topic")
        self.github.comment(pull["number"], "/flakewarden dance")

    def state(self):
        """The history, and what people see on GitHub, less the day and the numbers that GitHub hands out."""

        def text(body):
            return re.sub(r"<!--.*?-->|#\d+|\d+ minutes|\d{4}-\d\d-\d\d", "", body)

        github = self.github
        threads = sorted((one["title"], one["state"], text(one["body"])) for one in github.threads.values())
        lists = sorted(text(github.read(LIST, one["head"]["ref"])) for one in github.ours("quarantine"))
        comments = sorted(text(one["body"]) for one in github.comments)
        seen = {"threads": threads, "lists": lists, "comments": comments, "trials": len(github.runs)}
        return super().state() | self.portless(seen)


class Cure(Act):
    """The writes that end something: a test that has an issue and an open quarantine has stopped failing."""

    arguments = ("act", "--apply", "--no-digest")
    settings = "[policy]\ntolerance_prs = false\n"

    def play(self, world):
        world.play(".R.R.R.R")
        assert self.run().status == 0
        world.play("." * 60)


class Fix(Scene):
    arguments = ("fix", "test_sum.py::Sums::test_sum", "--write", "-n", 20, "-j", 1, "--python", sys.executable)
    source = """\
        import math
        import random
        import unittest


        class Sums(unittest.TestCase):
            def test_sum(self):
                terms = [random.uniform(1, 2) for _ in range(50)]
                assert math.isclose(sum(terms), sum(reversed(terms)), rel_tol=2e-16)
    """
    settings = '[trials]\nhash_seeds = 1\nrunner = "unittest"\n'  # which starts in half the time of pytest

    def set_up(self):
        write(self.folder, {"test_sum.py": self.source, "flakewarden.toml": self.settings})

    def state(self):
        return {
            str(path.relative_to(self.folder)): path.is_dir() or path.read_text() for path in self.folder.rglob("*")
        }


class Upgrade(Scene):
    """The first command on a database of the first release."""

    arguments = ("status",)

    def set_up(self):
        restore_database(self.database)


class ImportOld(Scene):
    """An export of the first release, which is loaded into its own tables and migrated."""

    arguments = ("history", "import", str(RELEASED / "history.jsonl.gz"))

    def set_up(self):
        with open_history(self.database):
            pass  # so that the kills come in the import, and not while the empty tables are made

    def run(self, **trouble):
        ended = super().run(**trouble)
        return replace(ended, status=0) if "already has jobs" in ended.stderr else ended  # the run before got through


class Migrate(Scene):
    """A further revision, which has SQLite rebuild a table that others refer to."""

    arguments = ("status",)
    revision = """\
        import sqlalchemy as sa
        from alembic import op

        revision, down_revision = "9999", "{now}"


        def upgrade():
            with op.batch_alter_table("job") as job:
                job.add_column(sa.Column("label", sa.Text, nullable=False, server_default=""))
                job.alter_column("source", nullable=True)
            op.execute("UPDATE job SET label = label || run")
            op.create_table("extra", sa.Column("id", sa.Integer))
    """

    def set_up(self):
        with open_history(self.database) as history:
            for number, log in enumerate((RED, GREEN, RED)):
                history.add(Job(str(number), EARLIER), [read_text(log)])
        scripts = shutil.copytree(database.MIGRATIONS, self.folder / "migrations")
        write(scripts, {"versions/next.py": self.revision.format(now=database.schema.REVISION)})
        self.constants = {"bot.history.database:MIGRATIONS": scripts, "bot.history.schema:REVISION": "9999"}
