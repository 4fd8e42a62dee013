"""Finds the Python that the project's tests run in."""

import os
import shutil
import sys
from pathlib import Path

from bot.settings.files import project_root
from collectors.errors import UserError


def find_python(folder: Path, given: str | None = None, configured: str | None = None) -> str:
    """Returns the one given, the settings', the active environment's, the project's `.venv`, or the one on PATH."""
    root = project_root(folder)
    if given:
        return _named_python(given, relative_to=Path())
    if configured:
        return _named_python(configured, relative_to=root)
    for environment in [*_active_environments(), folder / ".venv", root / ".venv", root / "venv"]:
        if found := _python_at(environment):
            return os.path.abspath(found)
    return shutil.which("python") or shutil.which("python3") or sys.executable


def _named_python(name: str, relative_to: Path) -> str:
    """The name is an interpreter's path, its environment's folder, or a program on PATH."""
    found = _python_at(relative_to / os.path.expanduser(name)) or shutil.which(name)
    if not found:
        raise UserError(f"{name} is no Python interpreter. Give that of the tests' environment with --python PATH")
    return os.path.abspath(found)


def _active_environments() -> list[Path]:
    environments = []
    if virtual := os.environ.get("VIRTUAL_ENV"):
        environments.append(Path(virtual))
    conda = os.environ.get("CONDA_PREFIX")
    if conda and os.environ.get("CONDA_DEFAULT_ENV") != "base":  # that one is active in every shell, so it says little
        environments.append(Path(conda))
    return environments


def _python_at(path: Path) -> str | None:
    if path.is_dir():
        path = path / "bin" / "python"
    # Links are not followed: a virtual environment's python is one.
    return shutil.which(os.path.abspath(path))
