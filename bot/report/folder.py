"""Writes the static report into a folder that may hold other people's files.

Each of our files says so in its first bytes. A list of them would be simpler, but uploads drop hidden files, and a list
cannot tell that someone has put a page of their own where ours was.
"""

import os
import re
from collections.abc import Callable, Collection, Iterable
from pathlib import Path

from bot.report import csv_export
from collectors.errors import UserError

OWN_FOLDER = "flakewarden-report"
_NOTICE = "Written by flakewarden report, which replaces or removes this file."
_STAMPS = {
    ".html": f"<!-- {_NOTICE} -->\n".encode(),
    ".css": f"/* {_NOTICE} */\n".encode(),
    ".js": f"/* {_NOTICE} */\n".encode(),
    ".csv": csv_export.START,
}
_PAGE_FOLDERS = ("tests", "incidents", "causes")  # only release 0.1 wrote the last
_PAGE_NAME = re.compile(r"(?:[0-9a-f]{8}){1,2}\.html")
_DRAFT = re.compile(r"\.flakewarden-\d+\.draft")


def write_files(
    out: Path, names: Collection[str], files: Iterable[tuple[str, bytes]], on_file: Callable[[], None]
) -> None:
    """Write the files, and remove the pages that are gone. Write nothing if any of the names is taken."""
    _require_free(out, names)
    for folder in {name.rpartition("/")[0] for name in names}:
        (out / folder).mkdir(parents=True, exist_ok=True)
    ignore = out / ".gitignore"
    if out.name == OWN_FOLDER and not os.path.lexists(ignore):
        ignore.write_text("*\n")  # or git calls the checkout edited, and its trials no longer count for the commit
    # Each file is written under this name and then moved, so that a reader, or a kill, meets only whole files.
    draft = out / f".flakewarden-{os.getpid()}.draft"
    try:
        for name, content in files:
            path = out / name
            stamp = _STAMPS[path.suffix]
            draft.write_bytes(content if content.startswith(stamp) else stamp + content)
            draft.replace(path)
            on_file()
    finally:
        draft.unlink(missing_ok=True)
    _remove_stale(out, set(names))


def _require_free(out: Path, names: Collection[str]) -> None:
    if out.exists() and not out.is_dir():
        raise UserError(f"{out} is a file: give --out a folder")
    for name in names:
        path = out / name
        if os.path.lexists(path) and not _is_ours(path):
            raise UserError(
                f"{path} is not part of a flakewarden report, so it is left alone: give --out another folder"
            )


def _is_ours(path: Path) -> bool:
    if path.is_symlink() or not path.is_file():
        return False
    stamp = _STAMPS[path.suffix]
    with path.open("rb") as file:
        return file.read(len(stamp)) == stamp


def _remove_stale(out: Path, current: set[str]) -> None:
    for folder in _PAGE_FOLDERS:
        for path in (out / folder).glob("*.html"):
            if f"{folder}/{path.name}" not in current and _PAGE_NAME.fullmatch(path.name) and _is_ours(path):
                path.unlink()
    for path in out.glob(".flakewarden-*.draft"):  # left by a run that was killed
        if _DRAFT.fullmatch(path.name):
            path.unlink(missing_ok=True)
