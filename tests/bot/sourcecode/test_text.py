"""`--write` changes a file's text, and nothing else about it."""

import errno
import os
import stat

import pytest

from bot.sourcecode import text as edits
from bot.sourcecode.text import write_atomically
from collectors.errors import UserError

OLD = b"the old text\n"
TEXTS = [b"short\n", b"a text that is longer than the old one\n"]


@pytest.fixture
def file(tmp_path):
    path = tmp_path / "a.py"
    path.write_bytes(OLD)
    return path


@pytest.mark.skipif(os.getuid() != 0, reason="only root can give a file away")
def test_the_owner_group_and_mode_stay(file):
    os.chown(file, 1234, 4321)
    file.chmod(0o2750)
    write_atomically(file, b"new\n")
    status = file.stat()
    assert (status.st_uid, status.st_gid, stat.S_IMODE(status.st_mode)) == (1234, 4321, 0o2750)
    assert file.read_bytes() == b"new\n"


def test_a_file_that_cannot_be_given_back_to_its_owner_is_written_in_place(file, monkeypatch):
    def refuse(*_):
        raise PermissionError(errno.EPERM, "Operation not permitted")

    monkeypatch.setattr(os, "chown", refuse)
    inode = file.stat().st_ino
    write_atomically(file, b"new\n")
    assert (file.stat().st_ino, file.read_bytes()) == (inode, b"new\n")


def test_extended_attributes_stay_and_the_time_moves_on(file):
    try:
        os.setxattr(file, "user.origin", b"kept")
    except OSError:
        pytest.skip("this file system has no extended attributes")
    os.utime(file, (1000, 1000))
    write_atomically(file, b"new\n")
    assert os.getxattr(file, "user.origin") == b"kept"
    assert file.stat().st_mtime > 1000


@pytest.mark.parametrize("text", TEXTS)
def test_links_stay_links(file, tmp_path, text):
    (tmp_path / "hard.py").hardlink_to(file)
    (tmp_path / "soft.py").symlink_to("a.py")
    write_atomically(tmp_path / "soft.py", text)
    assert (tmp_path / "soft.py").is_symlink()
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == dict.fromkeys(
        ["a.py", "hard.py", "soft.py"], text
    )


@pytest.mark.parametrize("failing_step", [1, 2])
@pytest.mark.parametrize("text", TEXTS)
def test_a_linked_file_is_whole_at_every_step_and_after_a_failure(file, tmp_path, monkeypatch, text, failing_step):
    (tmp_path / "hard.py").hardlink_to(file)
    write_at, seen = edits._write_at, []

    def fail_half_way(opened, offset, data):
        seen.append(file.read_bytes())
        if len(seen) == failing_step:
            write_at(opened, offset, data[: len(data) // 2])
            raise OSError(errno.ENOSPC, "No space left on device")
        write_at(opened, offset, data)

    monkeypatch.setattr(edits, "_write_at", fail_half_way)
    with pytest.raises(UserError, match="left as it was"):
        write_atomically(file, text)
    assert {one.rstrip() for one in seen[:failing_step]} == {OLD.rstrip()}
    assert file.read_bytes() == OLD
