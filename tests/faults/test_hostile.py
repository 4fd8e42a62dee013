"""What benchmarks/hostile.py sends, at a small size, and the limits that it meets at its full one."""

import gzip
import json
import random
import zipfile

import pytest

from bot.settings.load import Settings
from bot.settings.section import SettingsTable
from bot.sourcecode import text as edits
from bot.support import toml
from collectors.reading import read_text
from collectors.runners.core import session
from collectors.runners.junit import reader
from collectors.sources.local import archives, files
from tests.support import hostile
from tests.support.logs import junit_xml, write
from tests.support.scenes import GREEN, RED

CASES = {name: rest for name, *rest in hostile.cases()}


@pytest.mark.slow
@pytest.mark.parametrize("name", CASES)
def test_a_result_or_a_refusal(call, tmp_path, monkeypatch, name):
    file, make, commands = CASES[name]
    (tmp_path / "project").mkdir()
    (tmp_path / "project" / file).write_bytes(make(50_000))
    monkeypatch.chdir(tmp_path / "project")
    monkeypatch.setattr(files, "ALWAYS_ALLOWED", 2**18)
    monkeypatch.setattr(files, "MAX_RATIO", 10)
    for arguments in commands[:2]:
        assert call(*arguments).strip()
    assert [path.name for path in tmp_path.iterdir()] == ["project"]


@pytest.mark.parametrize(
    ("name", "content", "words"),
    [
        ("a.tar.gz", lambda: hostile.tar_header_bomb(2**20 + 1), "headers is larger than 1 MB"),
        ("a.zip", lambda: hostile.zipped({"a.log": RED}, zipfile.ZIP_BZIP2), "not packed with deflate"),
    ],
)
def test_what_an_archive_would_hold_in_memory_is_refused(call, tmp_path, name, content, words):
    (tmp_path / name).write_bytes(content())
    assert words in call("parse", name)


def test_a_bomb_is_stopped_by_what_has_been_read_of_it(call, tmp_path, monkeypatch):
    monkeypatch.setattr(archives, "ALWAYS_ALLOWED", 2**20)
    monkeypatch.setattr(archives, "MAX_RATIO", 5)
    ballast = gzip.compress(random.Random(0).randbytes(2**21), 0)
    (tmp_path / "a.log.gz").write_bytes(gzip.compress(bytes(2**21)) + ballast)
    assert "more than 5 times its size" in call("parse", "a.log.gz")


def test_junit_xml_is_bounded_as_a_log_is(monkeypatch):
    monkeypatch.setattr(reader, "MAX_CASES", 4)
    monkeypatch.setattr(session, "MAX_EXPLAINED", 1)
    monkeypatch.setattr(session, "MAX_FAILURES", 2)
    assert [bool(one.failures[0].excerpt) for one in read_text(junit_xml("ab", "cd")).results] == [True, False]
    assert "failures" in read_text(junit_xml("", "abc")).problems[0].detail
    assert "test cases" in read_text(junit_xml("abcde")).problems[0].detail


@pytest.mark.parametrize("command", [("audit",), ("skips", "list")])
def test_a_source_file_of_too_many_tokens_is_not_parsed(call, tmp_path, monkeypatch, command):
    monkeypatch.setattr(edits, "MAX_TOKENS", 100)
    write(tmp_path, {"test_table.py": "1," * 51, "test_words.py": "long_name_" * 50})
    said = call(*command, ".")
    assert "test_table.py: it has more than 100 words" in said
    assert "test_words.py" not in said


@pytest.mark.parametrize("file", ["flakewarden.toml", "flakewarden-quarantine.toml"])
@pytest.mark.parametrize(
    ("text", "words"),
    [("a." * 100 + "a = 1", "nested too deeply"), ("a = " + "[" * 2000, "nested too deeply"), ("#" * 5001, "larger")],
    ids=["keys", "arrays", "size"],
)
def test_toml_past_a_limit(call, tmp_path, monkeypatch, file, text, words):
    monkeypatch.setattr(toml, "MAX_BYTES", 5000)
    write(tmp_path, {file: text})
    assert words in call("quarantine", "list")


def test_an_invisible_mistake_in_toml_is_shown(call, tmp_path):
    write(tmp_path, {"flakewarden.toml": "# Ours\nkeep_days =\u00a090\n"})
    assert r"'keep_days =\xa090'" in call("quarantine", "list")


def test_a_pyproject_whose_tool_is_no_table(call, tmp_path):
    write(tmp_path, {"pyproject.toml": 'tool = "flakewarden"'})
    assert "refused" not in call("quarantine", "list")


@pytest.mark.parametrize("year", ["0001", "1970", "2100", "9999"])
def test_no_job_ran_in_an_absurd_year(call, tmp_path, year):
    time = f"{year}-12-31T23:59:59Z"
    assert read_text("".join(f"{time} {line}\n" for line in RED.splitlines())).time is None
    assert read_text(junit_xml().replace('name="pytest"', f'timestamp="{time}"')).time is None
    write(tmp_path, {"red.log": RED, "manifest": json.dumps({"file": "red.log", "time": time})})
    assert "1971 to 2099" in call("ingest", "--manifest", "manifest")


def numeric_settings(section=Settings, path=()):
    for name, field in section.model_fields.items():
        if isinstance(field.annotation, type) and issubclass(field.annotation, SettingsTable):
            yield from numeric_settings(field.annotation, (*path, name))
        elif type(field.default) in (int, float) or name == "keep_days":
            yield ".".join((*path, name))


@pytest.mark.slow
def test_huge_numbers_in_the_settings(call, tmp_path):
    write(tmp_path, {"red.log": RED, "green.log": GREEN})
    for run_id, log in enumerate(["red.log", "green.log"]):
        call("ingest", log, "--commit", "abc1234", "--run", str(run_id))
    lines = [f"{name} = {2**63 - 1}\n" for name in numeric_settings()]
    allowed = [line for line in lines if write(tmp_path, {"flakewarden.toml": line}) and is_valid(call)]
    assert not [line for line in allowed if "days" in line]
    write(tmp_path, {"flakewarden.toml": "".join(allowed)})
    assert "test_b" in call("status")
    assert "refused" not in call("act", "--digest") + call("report", "--out", "site")


def is_valid(call):
    return "refused" not in call("quarantine", "list")
