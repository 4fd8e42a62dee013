"""Goes from the paths, lines and names that people type to the skips that they mean."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path

from bot.settings.files import project_root
from bot.settings.load import load_settings
from bot.skips.ages import with_ages
from bot.skips.listing import list_project
from bot.skips.model import ELSEWHERE, EVERYWHERE, Skip, SkipListing, Stance
from bot.skips.project import SkipProject
from bot.skips.vocabulary import WORDS, Vocabulary
from bot.sourcecode.errors import CannotEdit
from bot.support.environment import named_platform
from bot.support.strict_json import plain
from collectors.errors import UserError
from collectors.test_ids import own_name

MAX_OFFERED_LINES = 20

_PATH_AND_LINE = re.compile(r"(?P<path>.+):(?P<line>\d{1,9})")


@dataclass(frozen=True)
class ChosenSkips:
    project: SkipProject
    listing: SkipListing  # only the skips that were meant
    named: frozenset[str]  # the keys of those that were named by their line


def split_line(argument: str) -> tuple[str, int | None]:
    """Splits `FILE:LINE`. Any other argument is a path, and has no line."""
    found = _PATH_AND_LINE.fullmatch(argument)
    if found is None or os.path.exists(argument):
        return argument, None
    return found["path"], int(found["line"])


def root_of(paths: Sequence[str]) -> Path:
    """Gives the root of the current project, or that of another if the paths lead out of the current one."""
    root = project_root()
    absolute = [Path(path).resolve() for path in paths]
    if all(path.is_relative_to(root) for path in absolute):
        return root
    common = Path(os.path.commonpath(absolute))
    return project_root(common if common.is_dir() else common.parent)


def inside(root: Path, path: str) -> str:
    """Turns a path from the current folder into one from the project's root."""
    return Path(path).resolve().relative_to(root).as_posix()


def from_here(root: Path, file: str) -> str:
    """Turns a path from the project's root into one from the current folder."""
    return Path(os.path.relpath(root / file)).as_posix()


def choose(arguments: Sequence[str], platform: str | None) -> ChosenSkips:
    """Finds a platform's skips in some folders, files and `FILE:LINE`s, which are given from the current folder."""
    typed = [split_line(argument) for argument in arguments]
    for path, _ in typed:
        if not os.path.exists(path):
            raise UserError(f"{path} does not exist: name a folder, a file or FILE:LINE")
    root = root_of([path for path, _ in typed])
    project = SkipProject(root, load_settings(root))
    if platform:
        _check_platform(project.vocabulary, platform)

    from_root = [(inside(root, path), line) for path, line in typed]
    listing = list_project(project, platform, [path for path, _ in from_root])
    whole_paths = []
    named: set[str] = set()
    for path, line in from_root:
        if line is None:
            whole_paths.append(path)
        else:
            named.update(skip.key for skip in _skips_at(listing, path, line))
    skips = tuple(skip for skip in listing.skips if skip.key in named or _is_under(skip.file, whole_paths))
    return ChosenSkips(project, replace(listing, skips=skips), frozenset(named))


def _is_under(file: str, paths: list[str]) -> bool:
    return any(path in (".", file) or file.startswith(f"{path}/") for path in paths)


def _check_platform(vocabulary: Vocabulary, platform: str) -> None:
    """Refuses a misspelt platform, which would otherwise look like one with no skips."""
    family = vocabulary.family(platform)
    if not vocabulary.knows(family) and family not in (EVERYWHERE, ELSEWHERE):
        raise UserError(
            f"no skips can be told for platform {platform!r}: use one of {', '.join(WORDS)}, {EVERYWHERE} or "
            f"{ELSEWHERE}, or describe it under [skips.platforms] in flakewarden.toml"
        )


def _skips_at(listing: SkipListing, file: str, line: int) -> list[Skip]:
    """Gives the skips that are written on a line, else those whose entry begins there, else the smallest around it."""
    for unread in listing.unread:
        if unread.file == file:
            raise CannotEdit(f"cannot read {file}: {unread.reason}")
    in_file = [skip for skip in listing.skips if skip.file == file]
    if not in_file:
        raise CannotEdit(f"{file}:{line} is no such skip: it has none")
    around = [skip for skip in in_file if skip.line <= line <= skip.end_line]
    if not around:
        numbers = sorted({skip.line for skip in in_file})
        offered = ", ".join(str(number) for number in numbers[:MAX_OFFERED_LINES])
        raise CannotEdit(f"{file}:{line} is no such skip: choose from lines {offered}")
    if written_there := [skip for skip in around if skip.own_line == line]:
        return written_there
    if beginning_there := [skip for skip in around if skip.line == line]:
        return beginning_there
    return [min(around, key=lambda skip: skip.end_line - skip.line)]


def check_machine(choice: ChosenSkips, platform: str) -> None:
    """Refuses a trial for a platform that FLAKEWARDEN_PLATFORM says this machine is not."""
    vocabulary = choice.project.vocabulary
    machine = named_platform()
    family = vocabulary.family(platform)
    if not machine or not vocabulary.knows(family):
        return
    if family != vocabulary.family(machine) and family not in vocabulary.mentioned(machine):
        raise UserError(f"FLAKEWARDEN_PLATFORM says that this machine is {machine}: run the trial on {platform}")


def why_not_try(skip: Skip, choice: ChosenSkips) -> str | None:
    """Says why `skips trial` passes a skip over, or gives None if it tries it."""
    if skip.refusal:
        return skip.refusal
    if skip.stance is Stance.CAPABILITY:
        return "it states a capability or warns of harm: to try it anyway, put `flakewarden: trial` in its comment"
    if skip.stance is Stance.UNCLEAR and skip.key not in choice.named:
        return "its reason does not speak of a defect: to try it anyway, name it as FILE:LINE"
    return None


def parts_named(skips: Sequence[Skip], names: Sequence[str]) -> dict[str, list[str]]:
    """Gives, by each skip's key, the types and methods that were named. A method may come with its class."""
    parts: dict[str, list[str]] = {}
    for name in names:
        part = own_name(name).removeprefix("torch.")
        matching = [skip for skip in skips if part in skip.parts]
        if "::" in name:
            matching = [skip for skip in matching if name in skip.tests]
        if not matching:
            known = dict.fromkeys(known_part for skip in skips for known_part in skip.parts)
            advice = f"choose from {', '.join(known)}" if known else "name its line"
            raise CannotEdit(f"no skip there has a part {name}: {advice}")
        for skip in matching:
            parts.setdefault(skip.key, []).append(part)
    return parts


def oldest_first(choice: ChosenSkips, whole: bool) -> list[Skip]:
    """Gives the skips with their ages. `whole` says that they are all the project's, and so worth storing."""
    now = datetime.now(UTC)
    skips = with_ages(choice.project.root, choice.listing.skips)
    skips.sort(key=lambda skip: skip.since or now)
    if whole and Path.cwd() == choice.project.root:
        _store_listing(skips, now)
    return skips


def _store_listing(skips: list[Skip], now: datetime) -> None:
    """Keeps the skips in the history, if there is one, for a report that is written where there is no checkout."""
    # The history is slow to import, and `skips list` needs it only here.
    from bot.history.notes import SKIP_LISTING
    from bot.history.store import default_location, open_history

    location = default_location()
    if "://" in location or os.path.exists(location):
        with open_history() as history:
            SKIP_LISTING.write(history, {"time": now.isoformat(), "skips": plain(skips)})
