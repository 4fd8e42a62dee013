"""Lists the skips of a project. Nothing of the project is imported, and no symbolic link is followed."""

import gc
import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from bot.settings.load import Settings
from bot.skips.model import Skip, SkipListing, Unmatched
from bot.skips.project import SkipProject
from bot.skips.test_index import LIST_IDIOMS, SourceTestIndex
from bot.sourcecode.errors import Unread
from bot.sourcecode.modules import UNREADABLE
from collectors.errors import UserError


def find_skips(root: Path, settings: Settings, platform: str | None = None, paths: Sequence[str] = ()) -> SkipListing:
    """Lists the skips in some files and folders under `root`. With no paths, all of it is read."""
    return list_project(SkipProject(root, settings), platform, paths)


def list_project(project: SkipProject, platform: str | None = None, paths: Sequence[str] = ()) -> SkipListing:
    """Does the same as `find_skips`, for a project that the caller goes on to use."""
    skips: list[Skip] = []
    unread = []
    with _rare_garbage_collection():
        for file in _files_under(project, paths or ["."]):
            try:
                skips += project.read(file).locations
            except UNREADABLE as error:
                unread.append(Unread(file, why_unread(error)))
    if platform is not None:
        family = project.vocabulary.family(platform)
        skips = [skip for skip in skips if skip.platform == family]
    return _with_lists_matched(project, skips, unread)


def why_unread(error: BaseException) -> str:
    """Puts one of the `UNREADABLE` errors into words."""
    if isinstance(error, json.JSONDecodeError):
        return f"it is not valid JSON: {error}"
    if isinstance(error, SyntaxError):
        return f"line {error.lineno}: {error.msg} (if that is newer syntax, run flakewarden with a newer Python)"
    if isinstance(error, RecursionError | MemoryError):
        return "it is nested too deeply"
    return str(error)


def _with_lists_matched(project: SkipProject, skips: list[Skip], unread: list[Unread]) -> SkipListing:
    """Looks up the tests of each list's entry, which are in other files than the entry."""
    index = SourceTestIndex(project)
    counted = []
    unmatched = []
    for skip in skips:
        if skip.idiom not in LIST_IDIOMS:
            counted.append(skip)
        elif index.matches(skip):
            counted.append(replace(skip, held=index.held_by(skip)))
        else:
            counted.append(skip)
            unmatched.append(Unmatched(skip.file, skip.line, skip.tests[0]))
    # An entry for two platforms is two skips.
    return SkipListing(tuple(counted), tuple(unread), tuple(dict.fromkeys(unmatched)))


def _files_under(project: SkipProject, paths: Sequence[str]) -> list[str]:
    files = set()
    for path in paths:
        if (project.root / path).is_file():
            files.add(path)
        elif (project.root / path).is_dir():
            files.update(_files_in_folder(project, path))
        else:
            raise UserError(f"{project.root / path} does not exist: name a test file or a folder")
    return sorted(files)


def _files_in_folder(project: SkipProject, folder: str) -> list[str]:
    files = [file for file in project.files if folder == "." or file.startswith(f"{folder}/")]
    if not files:
        # The folder was asked for by name, though git ignores it.
        files = project.walk(project.root / folder)
    return [file for file in files if project.may_hold_skips(file) and not project.is_excluded(file)]


@contextmanager
def _rare_garbage_collection() -> Iterator[None]:
    """Holds the collector back. Syntax trees have no cycles, yet their nodes keep it busy for a third of the time."""
    thresholds = gc.get_threshold()
    gc.set_threshold(1_000_000)
    try:
        yield
    finally:
        gc.set_threshold(*thresholds)
