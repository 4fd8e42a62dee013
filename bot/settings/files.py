"""Finds the project's folder and the file with its settings. It needs no pydantic, which is slow to import."""

from pathlib import Path
from typing import Any

from bot.support.toml import parse_toml, read_toml_text

FILE_NAME = "flakewarden.toml"


def project_root(start: Path | None = None) -> Path:
    """The nearest folder, going up, that has settings or is a repository's top; else the folder itself."""
    start = (start or Path()).resolve()
    for folder in (start, *start.parents):
        if (folder / ".git").exists() or has_settings(folder):
            return folder
    return start


def has_settings(folder: Path) -> bool:
    return find_table(folder) is not None


def find_table(folder: Path) -> tuple[Path, dict[str, Any]] | None:
    """Gives the file in this folder that holds the settings, and its table of them."""
    own_file = folder / FILE_NAME
    if own_file.is_file():
        return own_file, _read_toml(own_file)
    pyproject = folder / "pyproject.toml"
    # A mistake in a pyproject.toml that does not mention us is not ours to report.
    if not pyproject.is_file() or b"flakewarden" not in pyproject.read_bytes():
        return None
    tools = _read_toml(pyproject).get("tool")
    if isinstance(tools, dict) and "flakewarden" in tools:
        return pyproject, tools["flakewarden"]
    return None


def _read_toml(path: Path) -> dict[str, Any]:
    return parse_toml(read_toml_text(path), str(path))
