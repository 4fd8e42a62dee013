"""Listing a whole project."""

from tests.support.skips import Project


def test_files_that_cannot_be_read_are_named(tmp_path):
    files = {"a.py": "def (:", "b.py": b"x = '\xff'", "c.py": b"\0", "d.py": "x = " + "-" * 9999 + "1"}
    files |= {"rocm_skips.json": "[", "rocm_skips.txt": "test_a".encode("utf-16")}
    listing = Project(tmp_path, files | {"test_a.py": "@skipIfRocm\ndef test_a(): ..."}).listing()
    assert [unread.file for unread in listing.unread] == list(files)
    assert len(listing.skips) == 1
