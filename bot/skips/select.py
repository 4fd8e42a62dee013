"""Goes from the paths, lines, keys and names that people type to the skips that they mean."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from bot.settings.files import project_root
from bot.settings.load import load_settings
from bot.skips.keys import KEY_DIGITS, PIN_DIGITS
from bot.skips.listing import list_project
from bot.skips.model import ELSEWHERE, EVERYWHERE, Skip, SkipListing, Stance
from bot.skips.project import SkipProject
from bot.skips.vocabulary import WORDS, Vocabulary
from bot.sourcecode.errors import CannotEdit
from bot.support.environment import named_platform
from collectors.errors import UserError
from collectors.test_ids import own_name

MAX_OFFERED_LINES = 20

_PATH_AND_LINE = re.compile(r"(?P<path>.+):(?P<line>\d{1,9})")
_KEY = re.compile(rf"(?s)(?P<file>.+)#(?P<digest>[0-9a-f]{{{KEY_DIGITS}}})(?:@(?P<pin>[0-9a-f]{{{PIN_DIGITS}}}))?")
_LIST_AGAIN = "Nothing was changed: list the skips again"


@dataclass(frozen=True)
class ChosenSkips:
    project: SkipProject
    listing: SkipListing  # only the skips that were meant
    named: frozenset[str]  # the keys of those that were named by their line or key


@dataclass(frozen=True)
class _Place:
    """One argument: a folder or a file, perhaps with a line or the rest of a key."""

    path: str
    line: int | None = None
    digest: str | None = None
    pin: str | None = None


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


def is_key(argument: str) -> bool:
    return _KEY.fullmatch(argument) is not None and not os.path.exists(argument)


def _place_of(argument: str) -> _Place:
    key = _KEY.fullmatch(argument)
    if key is None or os.path.exists(argument):
        path, line = split_line(argument)
        if not os.path.exists(path):
            raise UserError(f"{path} does not exist: name a folder, a file, FILE:LINE or a skip's key")
        return _Place(path, line=line)
    # A key names its file from the project's root, so that it can be pasted in any folder.
    file = project_root() / key["file"]
    if not os.path.isfile(file):
        raise CannotEdit(f"the skip {argument} has gone with its file, or is another project's. {_LIST_AGAIN}")
    return _Place(str(file), digest=key["digest"], pin=key["pin"])


def choose(arguments: Sequence[str], platform: str | None) -> ChosenSkips:
    """Finds a platform's skips in some folders, files and `FILE:LINE`s, given from the current folder, or by key."""
    typed = [_place_of(argument) for argument in arguments]
    root = root_of([place.path for place in typed])
    project = SkipProject(root, load_settings(root))
    if platform:
        _check_platform(project.vocabulary, platform)

    places = [replace(place, path=inside(root, place.path)) for place in typed]
    everything = list_project(project, paths=[place.path for place in places])
    family = project.vocabulary.family(platform) if platform else None
    listing = everything.with_only([skip for skip in everything.skips if family in (None, skip.platform)])
    whole_paths = []
    named: set[str] = set()
    for place in places:
        if place.digest:
            skip = _skip_with_key(everything, place)
            if family and skip.platform != family:
                raise CannotEdit(f"the skip at {skip.place} is for {skip.platform}, and not for {platform}")
            named.add(skip.key)
        elif place.line is not None:
            named.update(skip.key for skip in _skips_at(listing, place.path, place.line))
        else:
            whole_paths.append(place.path)
    skips = [skip for skip in listing.skips if skip.key in named or _is_under(skip.file, whole_paths)]
    return ChosenSkips(project, listing.with_only(skips), frozenset(named))


def _skip_with_key(listing: SkipListing, place: _Place) -> Skip:
    """Finds the skip that a key was given for, wherever it has moved. It refuses if that skip may be another."""
    _require_read(listing, place.path)
    key = f"{place.path}#{place.digest}"
    skip = next((skip for skip in listing.skips if skip.key == key), None)
    if skip is None:
        raise CannotEdit(f"the skip {key} has changed or gone. {_LIST_AGAIN}")
    if place.pin and place.pin != skip.pin:
        raise CannotEdit(f"the skip {key} has changed, or an identical one has come or gone. {_LIST_AGAIN}")
    if skip.has_twins and not place.pin:
        raise CannotEdit(
            f"{place.path} has several identical skips, which only a pinned key tells apart: "
            f"the one at line {skip.own_line} is {skip.pinned_key}"
        )
    return skip


def _require_read(listing: SkipListing, file: str) -> None:
    for unread in listing.unread:
        if unread.file == file:
            raise CannotEdit(f"cannot read {file}: {unread.reason}")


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
    _require_read(listing, file)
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
        return "its reason does not speak of a defect: to try it anyway, name it by its key or as FILE:LINE"
    if skip.tried_only_by_name and skip.key not in choice.named:
        return "its condition names no platform: to try it anyway, name it by its key or as FILE:LINE"
    return None


def parts_named(skips: Sequence[Skip], names: Sequence[str]) -> dict[str, list[str]]:
    """Gives, by each skip's key, the types and methods that were named. A method may come with its class."""
    parts: dict[str, list[str]] = {}
    for name in names:
        part = own_name(name)
        if not any(part in skip.parts for skip in skips):
            part = part.removeprefix("torch.")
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
