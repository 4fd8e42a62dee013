import sys

import pytest

from bot.trials.interpreter import find_python
from bot.trials.project import code_of
from bot.trials.selection import normalize, select
from collectors.errors import UserError


def test_the_code_changes_with_uncommitted_work_and_edits(tmp_path, commit_all):
    assert code_of(tmp_path) == (None, "")
    (tmp_path / "a.py").write_text("1")
    commit = commit_all(tmp_path)
    (tmp_path / "__pycache__").mkdir()
    (tmp_path / "__pycache__/a.pyc").write_text("x")
    assert code_of(tmp_path) == (commit, "")
    edited = code_of(tmp_path, {"a.py": "2"})
    (tmp_path / "a.py").write_text("2")
    assert code_of(tmp_path) == edited
    (tmp_path / "new.py").write_text("")
    added = code_of(tmp_path)
    (tmp_path / "a.py").unlink()
    assert len({(commit, ""), edited, added, code_of(tmp_path)}) == 4


def test_which_interpreter_is_used(tmp_path, monkeypatch):
    for name in (".venv", "active", "configured", "given"):
        (tmp_path / name / "bin").mkdir(parents=True)
        (tmp_path / name / "bin/python").symlink_to(sys.executable)
    monkeypatch.delenv("VIRTUAL_ENV", raising=False)
    monkeypatch.delenv("CONDA_PREFIX", raising=False)
    assert find_python(tmp_path) == f"{tmp_path}/.venv/bin/python"
    monkeypatch.setenv("VIRTUAL_ENV", str(tmp_path / "active"))
    assert find_python(tmp_path) == f"{tmp_path}/active/bin/python"
    assert find_python(tmp_path, None, "configured/bin/python") == f"{tmp_path}/configured/bin/python"
    assert find_python(tmp_path, str(tmp_path / "given"), "configured") == f"{tmp_path}/given/bin/python"
    with pytest.raises(UserError, match="gone is no Python interpreter"):
        find_python(tmp_path, "gone")


@pytest.mark.parametrize(
    ("typed", "chosen"),
    [
        ("./tests/", [0, 1, 2]),
        ("{folder}/tests/test_a.py::T", [1, 2]),
        ("tests.test_a.T.test_y", [1, 2]),
        ("tests/test_a.py::T::test_y[a/b.c]", [1]),
        ("tests/test_a.py::test", []),
        (".", [0, 1, 2, 3]),
    ],
)
def test_names_as_people_type_them(tmp_path, typed, chosen):
    (tmp_path / "tests").mkdir()
    (tmp_path / "tests/test_a.py").touch()
    found = [f"tests/test_a.py::{rest}" for rest in ("test_x", "T::test_y[a/b.c]", "T::test_y[2]")] + ["tests2/b.py::t"]
    tests, missing = select([normalize(typed.format(folder=tmp_path), tmp_path)], found)
    assert tests == [found[number] for number in chosen] and bool(missing) == (not chosen)
