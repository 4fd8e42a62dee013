import bz2
import gzip
import io
import lzma
import os
import pickle
import tarfile
import zipfile
from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from collectors.errors import UserError
from collectors.records import Flaw
from collectors.sources.local import files
from collectors.sources.local.files import expand, read_file

XML = b'<testsuite><testcase classname="m" name="a"/></testsuite>'
TIME = datetime(2026, 3, 14, 10, tzinfo=UTC)


def zipped(members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in members.items():
            archive.writestr(zipfile.ZipInfo(name, TIME.timetuple()[:6]), content, zipfile.ZIP_DEFLATED)
    return buffer.getvalue()


def tarred(members):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:gz") as archive:
        for name, content in members.items():
            info = tarfile.TarInfo(name)
            info.size, info.mtime = len(content), TIME.timestamp()
            archive.addfile(info, io.BytesIO(content))
    return buffer.getvalue()


def listed(tmp_path, content, name="logs"):
    (tmp_path / name).write_bytes(content)
    return list(expand([tmp_path / name]))


def content_of(log):
    with pickle.loads(pickle.dumps(log)).open() as stream:
        return stream.read()


def test_a_folder_gives_its_logs_in_order(tmp_path):
    for name in ("b.log", "a/consoleText", "a/junit.xml", "a/plot.png", "jobs.jsonl", ".git/config", ".hidden"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(XML)
    os.mkfifo(tmp_path / "pipe.log")
    (tmp_path / "loop").symlink_to(tmp_path)
    assert [os.path.relpath(log.name, tmp_path) for log in expand([tmp_path])] == [
        "b.log",
        "a/consoleText",
        "a/junit.xml",
    ]
    assert len(list(expand([tmp_path / "a/plot.png"]))) == 1


def test_a_missing_path_is_refused_before_anything_is_read(tmp_path):
    with pytest.raises(UserError, match="gone does not exist"):
        expand([tmp_path, tmp_path / "gone"])


@pytest.mark.parametrize("pack", [bytes, gzip.compress, bz2.compress, lzma.compress])
def test_a_file_is_known_by_its_content(tmp_path, pack):
    (log,) = listed(tmp_path, pack(XML))
    assert read_file(log).passed == ("m::a",)


@pytest.mark.parametrize("outer", [zipped, tarred])
def test_archives_within_archives(tmp_path, outer):
    inner = {"b.log.gz": gzip.compress(b"b"), "c.zip": zipped({"c.log": b"c"}), "d.tgz": tarred({"d.log": b"d"})}
    logs = listed(tmp_path, outer({"../a.log": b"a", "plot.png": b"", "__MACOSX/._a.log": b"", **inner}))
    assert [content_of(log) for log in logs] == [b"a", b"b", b"c", b"d"]
    assert [content_of(log) for log in reversed(logs)] == [b"d", b"c", b"b", b"a"]
    assert {log.modified for log in logs} == {TIME}
    assert logs[2].name.endswith("logs/c.zip/c.log")
    assert os.listdir(tmp_path) == ["logs"]


def test_the_zip_of_an_actions_run_gives_each_job_once(tmp_path):
    members = {"0_test.txt": b"whole", "test/1_Run.txt": b"step", "lint/1_Run.txt": b"only steps"}
    assert [content_of(log) for log in listed(tmp_path, zipped(members))] == [b"whole", b"only steps"]


def nested(depth):
    return zipped({"inner.zip": nested(depth - 1)} if depth else {"a.xml": XML})


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (zipped({"a.xml": XML})[:-30], "not a zip"),
        (zipped({"a.xml": XML}).replace(b"a.xml", b"b.xml", 1), "differ"),
        (gzip.compress(XML * 100)[:-12], "ended before"),
        (zipped({}), "no logs"),
        (nested(8), "nested"),
        (zipped({f"{number}.log": b"" for number in range(11)}), "more than 10 files"),
        (zipped({"a.log": bytes(2**23)}), "unpacks to more"),
        (tarred({"a.log": bytes(2**23)}), "unpacks to more"),
        (gzip.compress(b"\n" * 2**23), "unpacks to more"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_corrupt_archive_or_a_bomb_is_a_problem(tmp_path, monkeypatch, content, words):
    monkeypatch.setattr(files, "ALWAYS_ALLOWED", 2**20)
    monkeypatch.setattr(files, "MAX_MEMBERS", 10)
    (log,) = listed(tmp_path, content)
    (problem,) = read_file(log).problems
    assert problem.flaw is Flaw.UNREADABLE and words in problem.detail


@pytest.mark.slow
@pytest.mark.parametrize("pack", [zipped, tarred])
@given(data=st.data())
def test_any_damage_gives_reports(tmp_path_factory, pack, data):
    content = bytearray(pack({"a.xml": XML, "b.xml.gz": gzip.compress(XML, mtime=0)}))
    content[data.draw(st.integers(0, 400)) % len(content)] ^= data.draw(st.integers(1, 255))
    reports = [read_file(log) for log in listed(tmp_path_factory.mktemp("damaged"), content)]
    assert reports and all(report.passed or report.problems for report in reports)


def test_what_is_passed_over_is_named(tmp_path):
    (tmp_path / ".reports").mkdir()
    (tmp_path / "results.json").touch()
    with zipfile.ZipFile(tmp_path / "run.zip", "w") as archive:
        archive.writestr(".junit.xml", "")
        archive.writestr("test.log", "")
    passed_over = []
    assert [file.name for file in expand([tmp_path], passed_over.append)] == [f"{tmp_path}/run.zip/test.log"]
    assert passed_over == [f"{tmp_path}/{name}" for name in (".reports", "results.json", "run.zip/.junit.xml")]
