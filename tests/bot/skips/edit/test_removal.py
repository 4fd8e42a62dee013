"""What holds for the removal of a skip in any idiom."""

import pytest

from bot.sourcecode.errors import CannotEdit
from tests.support.skips import NEWLINES, Project, assert_removal, cases

REMOVALS = cases("""
=== a marker goes with its skip
-# flakewarden: trial
-@skipIfRocm
 def test_a(): ...
""")


@pytest.mark.parametrize("newline", NEWLINES)
@pytest.mark.parametrize("name", REMOVALS)
def test_removal_makes_just_this_diff(tmp_path, name, newline):
    assert_removal(tmp_path, REMOVALS[name], newline)


@pytest.mark.parametrize(
    ("head", "encoding"), [("", "utf-8-sig"), ("# coding: latin-1\n", "latin-1"), ("#\f \u2028\n", "utf-8")]
)
def test_the_encoding_and_a_missing_last_newline_stay(tmp_path, head, encoding):
    project = Project(tmp_path)
    text = head + 'rows = [("é", f, g, "", types, False{})]\r\nx = "é"'
    project.write("test_a.py", text.format(', "skipIfRocm:A"').encode(encoding))
    (tmp_path / "test_a.py").chmod(0o755)
    project.remove()
    assert (tmp_path / "test_a.py").read_bytes() == text.format("").encode(encoding)
    assert (tmp_path / "test_a.py").stat().st_mode & 0o777 == 0o755


def test_a_skip_is_found_again_after_it_moves_but_not_after_it_changes(tmp_path):
    text = "@skipIfRocm\ndef test_a(): ...\n@skipIfRocm\ndef test_b(): ...\n"
    project = Project(tmp_path, {"test_a.py": text})
    first, second = project.skips()
    project.remove([first])
    assert [skip.key for skip in project.skips()] == [second.key]
    with pytest.raises(CannotEdit, match="has changed or gone"):
        project.remove([first])
