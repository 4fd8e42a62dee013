"""The source files under a path."""

import os
from pathlib import Path

NOT_THE_PROJECT = frozenset(("__pycache__", "node_modules", "site-packages"))


def source_files(top: Path, suffixes: tuple[str, ...] = ("",)) -> list[Path]:
    """Hidden folders and environments are left out, unless the path itself is inside one."""
    if top.is_file():
        return [top]
    files = []
    for folder, folders, names in os.walk(top):
        folders[:] = [name for name in folders if _is_own(Path(folder, name))]
        files += [Path(folder, name) for name in names if name.endswith(suffixes)]
    return sorted(file for file in files if file.is_file())


def _is_own(folder: Path) -> bool:
    is_environment = os.path.exists(folder / "pyvenv.cfg") or os.path.exists(folder / "conda-meta")
    return not (folder.name.startswith(".") or folder.name in NOT_THE_PROJECT or is_environment)
