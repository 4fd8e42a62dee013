"""Which Python the tests run in."""

import sys

import pytest

from bot.trials.interpreter import find_python
from collectors.errors import UserError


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
