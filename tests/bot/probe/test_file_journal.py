"""The journal is given each event by hand, since an audit hook could never be removed from this process."""

import os
import shutil
from pathlib import Path
from unittest import mock

import pytest

from bot.probe.file_journal import FileJournal, undo_all


@pytest.fixture
def scratch(tmp_path):
    return str(tmp_path / "trial" / "1")


@pytest.fixture
def journal(tmp_path, scratch, monkeypatch):
    os.makedirs(scratch)
    (tmp_path / "project" / "data").mkdir(parents=True, mode=0o700)
    monkeypatch.chdir(tmp_path / "project")
    Path("data/mine").write_text("mine")
    return FileJournal(scratch, ".")


def write(journal, path):
    journal.on_event("open", (path, "w", os.O_WRONLY))
    with os.fdopen(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_TRUNC), "w") as stream:
        stream.write("theirs")


def contents():
    return {str(path): path.read_text() for path in Path().rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    ("target", "replacement"),
    [
        ("os.path.isdir", lambda path: True),
        ("os.path.isfile", lambda path: False),
        ("os.getcwd", lambda: "/elsewhere"),
        ("builtins.open", mock.mock_open()),
    ],
)
def test_a_mock_in_the_test_does_not_mislead_the_journal(journal, scratch, target, replacement):
    with mock.patch(target, replacement):
        write(journal, "data/mine")
    assert undo_all(scratch) == []
    assert contents() == {"data/mine": "mine"}


def test_a_folder_in_place_of_a_link_does_not_cost_the_files_behind_the_link(journal, scratch):
    os.symlink("data", "current")
    journal.on_event("os.remove", ("current", -1))
    os.remove("current")
    os.mkdir("current")
    write(journal, "current/mine")
    undo_all(scratch)
    assert Path("current/mine").read_text() == "mine"


def test_a_folder_that_another_replaced_comes_back_as_it_was(journal, scratch):
    os.mkdir("other")
    Path("other/file").write_text("other")
    journal.on_event("shutil.rmtree", ("data", None))
    shutil.rmtree("data")
    journal.on_event("os.rename", ("other", "data", -1, -1))
    os.rename("other", "data")
    undo_all(scratch)
    assert contents() == {"data/mine": "mine", "other/file": "other"}
    assert os.stat("data").st_mode & 0o777 == 0o700


def test_what_a_command_made_is_removed_unless_it_may_be_all_that_is_left_of_a_file(journal, scratch):
    journal.on_event("subprocess.Popen", ("cp", ["cp", "mine", "new"], "data", None))
    shutil.copy("data/mine", "data/new")
    assert undo_all(scratch) == []
    assert contents() == {"data/mine": "mine"}

    journal.on_event("os.system", (b"mv data/mine moved",))
    os.rename("data/mine", "moved")
    [problem] = undo_all(scratch)
    assert "data/mine" in problem
    assert contents() == {"moved": "mine"}

    journal.on_event("os.rename", ("moved", "data/mine", -1, -1))
    os.rename("moved", "data/mine")
    undo_all(scratch)
    assert contents() == {"data/mine": "mine"}


def test_a_database_is_put_back_without_the_log_that_a_crash_left(journal, scratch):
    journal.on_event("sqlite3.connect", ("file:data/mine?mode=rw",))
    Path("data/mine").write_text("theirs")
    Path("data/mine-wal").write_text("theirs")
    undo_all(scratch)
    assert contents() == {"data/mine": "mine"}


def test_the_copy_of_a_file_that_cannot_be_put_back_is_kept(journal, scratch, tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    write(journal, "data/mine")
    shutil.rmtree("data")
    [problem] = undo_all(scratch)
    shutil.rmtree(scratch)
    assert Path(problem.rpartition("Its copy is ")[2].rstrip(".")).read_text() == "mine"
