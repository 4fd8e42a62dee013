"""From the paths and lines that people type to the skips that they mean."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from bot.settings.load import load_settings, project_root
from bot.skips.listing import list_tree
from bot.skips.model import ELSEWHERE, EVERYWHERE, CannotEdit, Skip, SkipListing, Stance
from bot.skips.project import SkipProject
from bot.skips.vocabulary import WORDS
from bot.support.environment import named_platform
from bot.support.strict_json import plain
from collectors.errors import UserError


@dataclass(frozen=True)
class ChosenSkips:
    tree: SkipProject
    listing: SkipListing  # only the skips that were meant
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


def choose(places: Sequence[str], platform: str | None) -> ChosenSkips:
    """`places` are folders, files and `FILE:LINE`s, from the current folder."""
    wanted = [split_line(place) for place in places]
    for path, _ in wanted:
        if not os.path.exists(path):
            raise UserError(f"{path} does not exist: name a folder, a file or FILE:LINE")
    root = root_of([path for path, _ in wanted])
    tree = SkipProject(root, load_settings(root))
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
    return ChosenSkips(tree, SkipListing(skips, listing.unread, listing.unmatched), named)


def _check_platform(tree: SkipProject, platform: str) -> None:
    """A misspelt platform would otherwise look like one with no skips."""
    family = tree.vocabulary.family(platform)
    if not tree.vocabulary.knows(family) and family not in (EVERYWHERE, ELSEWHERE):
        raise UserError(
            f"no skips can be told for platform {platform!r}: use one of {', '.join(WORDS)}, {EVERYWHERE} or "
            f"{ELSEWHERE}, or describe it under [skips.platforms] in flakewarden.toml"
        )


def _at(listing: SkipListing, file: str, line: int) -> list[Skip]:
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


def check_machine(choice: ChosenSkips, platform: str) -> None:
    family, machine = choice.tree.vocabulary.family, named_platform()
    speaks_of_it = machine and family(platform) in [family(machine), *choice.tree.vocabulary.mentioned(machine)]
    if machine and not speaks_of_it and choice.tree.vocabulary.knows(family(platform)):
        raise UserError(f"FLAKEWARDEN_PLATFORM says that this machine is {machine}: run the trial on {platform}")


def why_not_try(skip: Skip, choice: ChosenSkips) -> str | None:
    if skip.refusal:
        return skip.refusal
    if skip.stance is Stance.CAPABILITY:
        return "it states a capability or warns of harm: to try it anyway, put `flakewarden: trial` in its comment"
    if skip.stance is Stance.UNCLEAR and skip.key not in choice.named:
        return "its reason does not speak of a defect: to try it anyway, name it as FILE:LINE"
    return None


def parts_named(skips: Sequence[Skip], names: Sequence[str]) -> dict[str, list[str]]:
    """By each skip's key, the types and methods that were named. A method may come with its class."""
    parts: dict[str, list[str]] = {}
    for name in names:
        part = name.rpartition("::")[2].removeprefix("torch.")
        owners = [skip for skip in skips if part in skip.parts and ("::" not in name or name in skip.tests)]
        if not owners:
            known = ", ".join(dict.fromkeys(part for skip in skips for part in skip.parts))
            raise CannotEdit(
                f"no skip there has a part {name}: " + (f"choose from {known}" if known else "name its line")
            )
        for skip in owners:
            parts.setdefault(skip.key, []).append(part)
    return parts


def oldest_first(choice: ChosenSkips, whole: bool) -> list[Skip]:
    """`whole` says that these are all the project's skips, which a history that exists then keeps."""
    from bot.skips.ages import with_ages  # only `--age` needs it

    now = datetime.now(UTC)
    skips = sorted(with_ages(choice.tree.root, choice.listing.skips), key=lambda skip: skip.since or now)
    if whole and Path.cwd() == choice.tree.root:
        from bot.history.notes import SKIP_LISTING
        from bot.history.store import default_location, open_history

        if "://" in default_location() or os.path.exists(default_location()):
            with open_history() as history:  # for a report that is written where there is no checkout
                SKIP_LISTING.write(history, {"time": now.isoformat(), "skips": plain(skips)})
    return skips
