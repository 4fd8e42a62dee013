import os

import pytest

from bot.support.git import git
from bot.verify.difference import ChangedFile, changed_files
from collectors.errors import UserError
from tests.support.trial_project import Sample


def test_every_kind_of_change_is_found_from_a_subfolder_and_the_index_is_left_alone(tmp_path, commit_all):
    names = ("committed.py", "edited.py", "old name.py", "reverted.py", "touched.py", "tests/test_a.py")
    sample = Sample(tmp_path).write(dict.fromkeys(names, "old") | {".gitignore": "*.so"})
    base = commit_all(tmp_path)
    commit_all(sample.write({"committed.py": "new", "reverted.py": "new"}).folder)
    sample.write({"edited.py": "new", "reverted.py": "old", "ignored.so": "", "env/site-packages/lib.py": ""})
    (tmp_path / "old name.py").rename(tmp_path / "new name.py")
    os.utime(tmp_path / "touched.py", (1, 1))
    index = (tmp_path / ".git/index").read_bytes()

    assert [(file.name, file.old, file.new) for file in changed_files(tmp_path / "tests", base)] == [
        ("committed.py", b"old", b"new"),
        ("edited.py", b"old", b"new"),
        ("new name.py", None, b"old"),
        ("old name.py", b"old", None),
    ]
    assert (tmp_path / ".git/index").read_bytes() == index


def test_a_base_must_be_a_commit(tmp_path, commit_all):
    with pytest.raises(UserError, match="needs a git repository"):
        changed_files(tmp_path, "main")
    commit_all(Sample(tmp_path).write({"a.py": ""}).folder)
    for base in ("nowhere", "--output=written", "--all", "", "HEAD:a.py", "HEAD..HEAD", "^HEAD"):
        with pytest.raises(UserError, match="names no commit"):
            changed_files(tmp_path, base)
    assert sorted(os.listdir(tmp_path)) == [".git", "a.py"]

    base = git(tmp_path, "rev-parse", "HEAD")
    git(tmp_path, "checkout", "--orphan", "empty")
    with pytest.raises(UserError, match="has no commit yet"):
        changed_files(tmp_path, base)


def test_only_pytests_own_section_configures_it(tmp_path):
    old = "[project]\nversion = '1'\n\n[tool.pytest.ini_options]\naddopts = '-q'\n"
    for new, configures in ((old.replace("'1'", "'2'"), False), (old.replace("-q", "-k x"), True)):
        (tmp_path / "pyproject.toml").write_text(new)
        assert ChangedFile(tmp_path, "pyproject.toml", old.encode()).configures_pytest == configures
