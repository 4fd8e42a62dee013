"""From the paths and lines that people type to the skips that they mean."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from bot.settings import load_settings, project_root
from bot.skips.listing import list_tree
from bot.skips.model import ELSEWHERE, EVERYWHERE, CannotEdit, Listing, Skip
from bot.skips.tree import Tree
from bot.skips.vocabulary import WORDS
from collectors.errors import UserError


@dataclass(frozen=True)
class Choice:
    tree: Tree
    listing: Listing  # only the skips that were meant
    named: frozenset[str]  # the keys of those that were named by their line


def split_line(place: str) -> tuple[str, int | None]:
    found = None if os.path.exists(place) else re.fullmatch(r"(.+):(\d{1,9})", place)
    return (found[1], int(found[2])) if found else (place, None)


def root_of(paths: Sequence[str]) -> Path:
    """The current project's, unless the paths lead out of that."""
    root, absolute = project_root(), [Path(path).resolve() for path in paths]
    if all(path.is_relative_to(root) for path in absolute):
        return root
    common = Path(os.path.commonpath(absolute))
    return project_root(common if common.is_dir() else common.parent)


def inside(root: Path, path: str) -> str:
    return Path(path).resolve().relative_to(root).as_posix()


def from_here(root: Path, file: str) -> str:
    return Path(os.path.relpath(root / file)).as_posix()


def choose(places: Sequence[str], platform: str | None) -> Choice:
    """`places` are folders, files and `FILE:LINE`s, from the current folder."""
    wanted = [split_line(place) for place in places]
    for path, _ in wanted:
        if not os.path.exists(path):
            raise UserError(f"{path} does not exist: name a folder, a file or FILE:LINE")
    root = root_of([path for path, _ in wanted])
    tree = Tree(root, load_settings(root))
    if platform:
        _check_platform(tree, platform)
    wanted = [(inside(root, path), line) for path, line in wanted]
    listing = list_tree(tree, platform, [path for path, _ in wanted])
    whole = [path for path, line in wanted if line is None]
    named = frozenset(skip.key for path, line in wanted if line is not None for skip in _at(listing, path, line))
    skips = tuple(
        skip
        for skip in listing.skips
        if skip.key in named or any(path in (".", skip.file) or skip.file.startswith(f"{path}/") for path in whole)
    )
    return Choice(tree, Listing(skips, listing.unread, listing.unmatched), named)


def _check_platform(tree: Tree, platform: str) -> None:
    """A misspelt platform would otherwise look like one with no skips."""
    family = tree.vocabulary.family(platform)
    if not tree.vocabulary.knows(family) and family not in (EVERYWHERE, ELSEWHERE):
        raise UserError(
            f"no skips can be told for platform {platform!r}: use one of {', '.join(WORDS)}, {EVERYWHERE} or "
            f"{ELSEWHERE}, or describe it under [skips.platforms] in flakewarden.toml"
        )


def _at(listing: Listing, file: str, line: int) -> list[Skip]:
    for unread in listing.unread:
        if unread.file == file:
            raise CannotEdit(f"cannot read {file}: {unread.reason}")
    own = [skip for skip in listing.skips if skip.file == file]
    around = [skip for skip in own if skip.line <= line <= skip.end_line]
    found = [skip for skip in around if skip.own_line == line] or [skip for skip in around if skip.line == line]
    if not found and not around:
        lines = ", ".join(str(line) for line in sorted({skip.line for skip in own})[:20])
        raise CannotEdit(f"{file}:{line} is no such skip: " + (f"choose from lines {lines}" if own else "it has none"))
    return found or [min(around, key=lambda skip: skip.end_line - skip.line)]
