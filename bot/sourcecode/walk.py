"""The source files under a path."""

import os
from pathlib import Path

NOT_THE_PROJECT = frozenset(("__pycache__", "node_modules", "site-packages"))


def source_files(top: Path, suffixes: tuple[str, ...] = ("",)) -> list[Path]:
    """Lists the files with these suffixes, but none in a hidden folder or an environment below `top`."""
    if top.is_file():
        return [top]
    files = []
    for folder, folders, names in os.walk(top):
        folders[:] = [name for name in folders if _is_own(Path(folder, name))]
        files += [Path(folder, name) for name in names if name.endswith(suffixes)]
    return sorted(file for file in files if file.is_file())


def _is_own(folder: Path) -> bool:
    if folder.name.startswith(".") or folder.name in NOT_THE_PROJECT:
        return False
    is_environment = os.path.exists(folder / "pyvenv.cfg") or os.path.exists(folder / "conda-meta")
    return not is_environment
