"""Every skip of a tree."""

import gc
import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from bot.settings.load import Settings
from bot.skips.model import Skip, SkipListing, Unmatched, Unread
from bot.skips.project import SkipProject
from bot.skips.test_index import LISTED, SourceTestIndex
from bot.sourcecode.modules import UNREADABLE
from collectors.errors import UserError


def find_skips(root: Path, settings: Settings, platform: str | None = None, paths: Sequence[str] = ()) -> SkipListing:
    """`paths` are files and folders under `root`; with none, all of it is read."""
    return list_tree(SkipProject(root, settings), platform, paths)


def list_tree(tree: SkipProject, platform: str | None = None, paths: Sequence[str] = ()) -> SkipListing:
    family = platform and tree.vocabulary.family(platform)
    skips: list[Skip] = []
    unread = []
    with _rare_collections():
        for file in _files(tree, paths):
            try:
                skips += [skip for skip in tree.read(file).sites if family in (None, skip.platform)]
            except UNREADABLE as error:
                unread.append(Unread(file, why_unread(error)))
    catalog = SourceTestIndex(tree)
    unmatched = [
        Unmatched(skip.file, skip.line, skip.tests[0])
        for skip in skips
        if skip.idiom in LISTED and not catalog.matches(skip)
    ]
    return SkipListing(tuple(skips), tuple(unread), tuple(dict.fromkeys(unmatched)))


def why_unread(error: BaseException) -> str:
    if isinstance(error, json.JSONDecodeError):
        return f"it is not valid JSON: {error}"
    if isinstance(error, SyntaxError):
        return f"line {error.lineno}: {error.msg} (if that is newer syntax, run flakewarden with a newer Python)"
    return "it is nested too deeply" if isinstance(error, RecursionError | MemoryError) else str(error)


def _files(tree: SkipProject, paths: Sequence[str]) -> list[str]:
    chosen = set()
    for path in paths or ["."]:
        if (tree.root / path).is_file():
            chosen.add(path)
        elif (tree.root / path).is_dir():
            inside = [file for file in tree.files if path == "." or file.startswith(f"{path}/")]
            files = inside or tree.walk(tree.root / path)  # asked for by name, though git ignores it
            chosen.update(file for file in files if tree.may_hold_skips(file) and not tree.is_excluded(file))
        else:
            raise UserError(f"{tree.root / path} does not exist: name a test file or a folder")
    return sorted(chosen)


@contextmanager
def _rare_collections() -> Iterator[None]:
    """Syntax trees have no cycles, yet their many nodes keep the collector busy for a third of the time."""
    thresholds = gc.get_threshold()
    gc.set_threshold(1_000_000)
    try:
        yield
    finally:
        gc.set_threshold(*thresholds)
