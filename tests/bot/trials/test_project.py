"""The state of a project's code."""

from bot.trials.project import code_of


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
