"""A machine that is out of order: the command says so, and spoils nothing."""

import os
import sqlite3
import subprocess
from contextlib import closing

import pytest

from tests.support.logs import write
from tests.support.scenes import RED, Ingest

pytestmark = pytest.mark.slow


SKIPPED = "import pytest\n\n\n@pytest.mark.skipif(IS_ROCM, reason='slow')\ndef test_a():\n    pass\n" + "# more\n" * 500
REMOVE = ("skips", "remove", "test_a.py", "--platform", "rocm", "--write")


def test_a_locked_history_can_be_read_but_not_written(warm):
    with Ingest(warm) as scene:
        scene.run()
        with closing(sqlite3.connect(scene.database)) as other:
            other.execute("BEGIN IMMEDIATE")
            ended = scene.run(constants={"bot.history.database:LOCK_SECONDS": 0})
            assert (ended.status, ended.crashed) == (2, False)
            assert "database is locked" in ended.stderr
            assert "test_b" in warm.run(["status"], scene.folder, scene.variables).stdout


@pytest.mark.parametrize("arguments", [("ingest", "red.log"), REMOVE])
def test_a_read_only_folder(warm, tmp_path, arguments):
    write(tmp_path, {"red.log": RED, "test_a.py": SKIPPED}).chmod(0o555)
    ended = warm.run(arguments, tmp_path, unprivileged=True)
    assert (ended.status, ended.crashed) == (2, False)
    assert "Permission denied" in ended.stderr


def test_a_full_disk_leaves_a_source_file_as_it_was(warm, tmp_path):
    ended = warm.run(REMOVE, write(tmp_path, {"test_a.py": SKIPPED}), largest_file=1000)
    assert (ended.status, "left as it was" in ended.stderr) == (2, True)
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"test_a.py": SKIPPED}


def test_a_gate_that_cannot_keep_the_output_neither_hangs_nor_excuses(flakewarden, call, tmp_path):
    log = "noise\n" * 100_000 + RED.replace("assert 3 == 4", "ConnectionResetError: no luck")
    write(tmp_path, {"red.log": log, "program": "cat red.log\nexit 1\n"})
    assert "refused" not in call("quarantine", "add", "test_b", "--log", "red.log", "--write")
    script = 'ulimit -f {}; exec "$0" gate -- sh program'
    roomy, full = (
        subprocess.run(["sh", "-c", script.format(blocks), flakewarden.path], capture_output=True, text=True)
        for blocks in ("unlimited", 20)
    )
    assert (roomy.returncode, full.returncode, full.stderr) == (0, 1, "")
    assert "could not all be kept" in full.stdout


def test_output_that_nobody_reads(flakewarden, tmp_path, monkeypatch):
    monkeypatch.delenv("PYTHONUNBUFFERED", raising=False)
    reading, writing = os.pipe()
    os.close(reading)
    with open(writing, "wb") as closed:
        command = [flakewarden.path, "parse", write(tmp_path, {"red.log": RED}) / "red.log"]
        done = subprocess.run(command, stdout=closed, stderr=subprocess.PIPE)
    assert (done.returncode, done.stderr) == (0, b"")


def test_a_name_that_the_locale_cannot_spell(flakewarden):
    said = flakewarden("parse", "-", input=RED.replace("test_b", "test_größe"), PYTHONIOENCODING="ascii").stdout
    assert r"test_gr\xf6\xdfe" in said
