import gzip
import json
import os
import zipfile

import pytest

from bot.collect import ingest
from bot.history.store import open_history
from collectors.sources.local.files import expand
from collectors.sources.local.manifest import Facts

pytestmark = pytest.mark.slow


FAILURE = """\
=== FAILURES ===
___ test_matmul ___
tests/test_ops.py:12: in test_matmul
    assert_allclose(got, want, rtol=1e-5)
E   AssertionError:
E   Not equal to tolerance rtol=1e-05, atol=0
E   password=hunter2hunter2
E   Mismatched elements: 1 / 12 (8.33%)
E   Max absolute difference among violations: 2.1e-08
E   Max relative difference among violations: 0.0004
"""


def log(fails, seconds=1):
    lines = [
        "=== test session starts ===",
        "tests/test_ops.py::test_add PASSED",
        f"tests/test_ops.py::test_matmul {'FAILED' if fails else 'PASSED'}",
        FAILURE if fails else "",
        f"=== {'1 failed, 1 passed' if fails else '2 passed'} in {seconds}.00s ===\n",
    ]
    return "\n".join(lines)


def manifest(folder, *lines):
    (folder / "jobs.jsonl").write_text("".join(json.dumps(line) + "\n" for line in lines))


def test_from_logs_to_a_verdict_and_its_cause(flakewarden, tmp_path):
    (tmp_path / "1.log").write_text(log(fails=True))
    (tmp_path / "2.log").write_text(log(fails=False))
    job = {"commit": "a" * 40, "run": 7, "job": "test (rocm, 1/2)", "time": "2026-03-04T10:00:00Z"}
    manifest(
        tmp_path, job | {"file": "1.log", "url": "https://ci.example.org/7"}, job | {"file": "2.log", "attempt": 2}
    )
    assert flakewarden.json("ingest", "--manifest", "jobs.jsonl")["new_files"] == 2
    assert flakewarden.json("ingest", "--manifest", "jobs.jsonl")["new_files"] == 0
    (row,) = flakewarden.json("status")["tests"]
    assert (row["platform"], row["verdict"], row["runs"], row["rate"]) == ("test (rocm)", "flaky", 2, 0.5)
    shown = flakewarden("show", "matmul").stdout
    assert "both failed and passed on the same code at aaaaaaaaaa" in shown
    assert "atol is 0" in shown
    assert "https://ci.example.org/7" in shown
    assert flakewarden.json("show", "test_matmul")["causes"][0]["signature"]["max_abs"] == 2.1e-08
    assert b"hunter2" not in (tmp_path / ".flakewarden/history.db").read_bytes()


def test_folders_and_archives_give_each_log_once(flakewarden, tmp_path):
    logs = tmp_path / "logs"
    logs.mkdir()
    (logs / "1.log").write_text(log(True))
    (logs / "1.log.gz").write_bytes(gzip.compress(log(True).encode()))
    (logs / "build.log").write_text("make: nothing to be done\n")
    with zipfile.ZipFile(logs / "run.zip", "w") as archive:
        archive.writestr("test/2.txt", log(False))
    done = flakewarden("ingest", "logs")
    assert "build.log: no test results were found" in done.stderr
    done = flakewarden("status", "--all")
    assert "suspect  default   1/2" in done.stdout
    assert "1 job had no tests" in done.stderr


@pytest.mark.parametrize(
    ("line", "words"),
    [({"file": "gone.log"}, "gone.log"), ({"file": "1.log", "run": "1", "commit": "b" * 40}, "two commits")],
)
def test_a_bad_manifest_stores_nothing(flakewarden, tmp_path, line, words):
    (tmp_path / "1.log").write_text(log(True))
    manifest(tmp_path, {"file": "1.log", "run": "1", "commit": "a" * 40}, line)
    assert words in flakewarden("ingest", "--manifest", "jobs.jsonl", status=2).stderr
    assert not (tmp_path / ".flakewarden").exists()


def test_workers_give_the_jobs_in_order(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(ingest, "BATCH_BYTES", 1)
    for number in range(40):
        (path := tmp_path / f"{number:02}.log").write_text(log(number % 2, seconds=number + 1))
        os.utime(path, (number, number))
    groups = ingest.group_by_job([(file, Facts()) for file in expand([tmp_path])])
    assert ingest.ingest(groups, [], Facts(), lambda steps: None).failed == 20
    with open_history() as history:
        jobs = history.snapshot().jobs
    assert [(stored.job.time.timestamp(), stored.job.seconds) for stored in jobs] == [(n, n + 1) for n in range(40)]


def test_show_keeps_the_message_in_sight_above_many_locals(tmp_path, flakewarden):
    failure = ["_____ test_a _____", "", ">       load()", "E       ValueError: the cause", ""]
    failure += [*(f"local{number} = 1" for number in range(30)), "", "test_a.py:3: ValueError"]
    lines = ["===== test session starts =====", "test_a.py F", "===== FAILURES =====", *failure]
    (tmp_path / "ci.log").write_text("\n".join([*lines, "===== 1 failed in 0.10s =====", ""]))
    flakewarden("ingest", "ci.log")
    assert "ValueError: the cause" in flakewarden("show", "test_a").stdout


def write_logs(folder, letters, modified):
    for number, letter in enumerate(letters, 1):
        (path := folder / f"{number}.log").write_text(log(letter == "F", seconds=number))
        os.utime(path, (modified(number),) * 2)


def test_files_given_again_with_more_facts_or_fewer_count_once(flakewarden, tmp_path):
    (logs := tmp_path / "logs").mkdir()
    write_logs(logs, "..F..", lambda number: 1_770_000_000 + 3600 * number)
    flakewarden("ingest", "logs")
    flakewarden("ingest", "logs", "--platform", "rocm")
    manifest(
        tmp_path, *({"file": f"logs/{n}.log", "run": n, "commit": f"c{n}", "platform": "rocm"} for n in range(1, 6))
    )
    assert flakewarden.json("ingest", "--manifest", "jobs.jsonl")["new_files"] == 0
    assert flakewarden.json("ingest", "logs")["new_files"] == 0
    (row,) = flakewarden.json("status")["tests"]
    assert (row["platform"], row["failures"], row["runs"]) == ("rocm", 1, 5)
    assert "at c3" in row["reason"]


@pytest.mark.parametrize("facts", [("commit", "a", "b"), ("platform", "a", "b"), ("time", "2026-03-01", "2026-03-02")])
def test_equal_files_of_different_jobs_count_twice(flakewarden, tmp_path, facts):
    (tmp_path / "1.log").write_text(log(fails=True))
    key, *values = facts
    manifest(tmp_path, *({"file": "1.log", key: value} for value in values))
    assert flakewarden.json("ingest", "--manifest", "jobs.jsonl")["new_files"] == 2


@pytest.mark.parametrize(
    "modified", [lambda number: 1_770_000_000, lambda number: 1_770_000_000 + number * 7 % 12 / 100]
)
def test_files_that_were_copied_at_once_go_by_their_names(flakewarden, tmp_path, modified):
    write_logs(tmp_path, "......FFFFFF", modified)
    assert "in the order of their names" in flakewarden("ingest", ".").stderr
    assert [row["verdict"] for row in flakewarden.json("status")["tests"]] == ["broken"]


def test_a_date_in_the_future_is_refused_or_set_aside_and_its_job_can_be_removed(flakewarden, tmp_path):
    write_logs(tmp_path, "F", lambda number: 4_000_000_000)
    assert "in the future" in flakewarden("ingest", "1.log", "--time", "2099-01-01", status=2).stderr
    for platform in ("cuda", "rocm"):
        assert "Set aside" in flakewarden("ingest", "1.log", "--run", "7", "--platform", platform).stderr
    assert "2 jobs, such as run 7, dated 2096" in flakewarden("status").stderr
    assert "2 jobs fit" in flakewarden("history", "remove", "7", status=2).stderr
    assert flakewarden.json("history", "remove", "7", "--platform", "cuda") == {"jobs": 1}
    assert flakewarden.json("history", "remove", "1.log") == {"jobs": 1}
    assert "no job in the history fits" in flakewarden("history", "remove", "7", status=2).stderr


def test_an_empty_history_never_replaces_a_backup(flakewarden, tmp_path):
    (tmp_path / "backup.gz").write_text("the only copy")
    assert "no history at" in flakewarden("history", "export", "backup.gz", status=2, FLAKEWARDEN_DB="typo.db").stderr
    flakewarden("status", FLAKEWARDEN_DB="typo.db")
    assert "has no jobs" in flakewarden("history", "export", "backup.gz", status=2, FLAKEWARDEN_DB="typo.db").stderr
    assert (tmp_path / "backup.gz").read_text() == "the only copy"
