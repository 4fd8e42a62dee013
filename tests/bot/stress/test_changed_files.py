"""Which files of tests a branch has changed."""

import subprocess

import pytest

from bot.stress.changed_files import changed_files
from collectors.errors import UserError
from tests.support.changed_module import SOURCE


def test_files_are_compared_with_where_the_branch_left_its_base(tmp_path, commit_all):
    def git(*arguments):
        subprocess.run(["git", *arguments], cwd=tmp_path, check=True, capture_output=True)

    for name in ("test_moved.py", "test_gone.py", "test_main.py", "test_edited.py"):
        (tmp_path / name).write_text(SOURCE + f"NAME = {name * 30!r}")
    commit_all(tmp_path)
    git("branch", "work")
    (tmp_path / "test_main.py").write_text("def test_on_main(): pass")
    commit_all(tmp_path)
    git("switch", "work")
    git("mv", "test_moved.py", "test_renamed.py")
    git("rm", "test_gone.py")
    (tmp_path / "test_edited.py").write_text(SOURCE.replace("return 8", "return 9"))
    (tmp_path / "né w_test.py").write_text("")
    (tmp_path / "ops.py").write_text("")
    assert list(changed_files(tmp_path, "main")) == ["né w_test.py", "test_edited.py"]
    with pytest.raises(UserError, match="cannot tell where this branch left --output=x"):
        changed_files(tmp_path, "--output=x")
