"""Takes skips out, with the smallest edit that is right.

Last of all, an edited Python file must compile, and none of its names may have become undefined or changed its scope.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from bot.settings.load import Settings
from bot.skips.analysis.locations import SkipLocation
from bot.skips.analysis.steps import Drop, Step
from bot.skips.edit.python_removal import prune
from bot.skips.edit.unused_imports import without_unused_imports
from bot.skips.listing import why_unread
from bot.skips.model import Idiom, Skip
from bot.skips.project import FileSkips, SkipProject
from bot.sourcecode.cuts import Cuts
from bot.sourcecode.errors import CannotEdit
from bot.sourcecode.modules import UNREADABLE, Module
from bot.sourcecode.soundness import harm_done
from bot.sourcecode.text import SourceFile, Splice

Parts = Mapping[str, Sequence[str]]  # by a skip's key: the only methods or types to take out of it

MAX_NAMED_SKIPS = 5  # in one message

_MARKER_LINE = re.compile(r"\s*# flakewarden: .*\s*")
_LINK_LINE = re.compile(r"\s*# *https?://\S+\s*")


def remove_skips(root: Path, skips: Iterable[Skip], settings: Settings, parts: Parts | None = None) -> dict[str, str]:
    """Gives the new text of each file that changes."""
    return Remover(SkipProject(root, settings)).edits(skips, parts or {})


class Remover:
    """Makes any number of removals from one state of a project, and reads each file once."""

    def __init__(self, project: SkipProject) -> None:
        self.project = project
        self._files: dict[str, FileSkips] = {}
        self._locations: dict[str, SkipLocation] = {}  # by `Skip.key`

    def read(self, file: str) -> FileSkips:
        if file not in self._files:
            try:
                self._files[file] = self.project.read(file)
            except UNREADABLE as error:
                raise CannotEdit(f"cannot read {file}: {why_unread(error)}") from error
            for skip, location in self._files[file].locations.items():
                self._locations[skip.key] = location
        return self._files[file]

    def locate(self, skip: Skip) -> SkipLocation:
        """Finds a skip again, wherever it has moved in its file since it was listed."""
        self.read(skip.file)
        if skip.key not in self._locations:
            raise CannotEdit(f"the skip at {skip.place} has changed or gone: list the skips again")
        return self._locations[skip.key]

    def edits(self, skips: Iterable[Skip], parts: Parts) -> dict[str, str]:
        """Gives the new text of each file that changes. It raises CannotEdit unless all the skips can go."""
        skips = list(skips)
        for skip in skips:
            if skip.refusal:
                raise CannotEdit(f"{skip.place}: {skip.refusal}")
        return {file: self._new_text(file, own, parts) for file, own in _by_file(skips).items()}

    def what_can_go(self, skips: Iterable[Skip], parts: Parts) -> tuple[dict[str, str], list[Skip]]:
        """Gives the edits for as many skips as can go, and all the skips again. Those that stay have a refusal."""
        edits: dict[str, str] = {}
        outcomes = []
        for own in _by_file(skips).values():
            try:
                file_edits = self.edits([skip for skip in own if skip.editable], parts)
            except CannotEdit:
                file_edits, own = self._one_by_one(own, parts)
            edits |= file_edits
            outcomes += own
        return edits, outcomes

    def _one_by_one(self, skips: list[Skip], parts: Parts) -> tuple[dict[str, str], list[Skip]]:
        """Does the same for one file whose skips cannot all go, so that a failed edit holds up no other."""
        edits: dict[str, str] = {}
        going: list[Skip] = []
        outcomes = []
        for skip in skips:
            try:
                edits = self.edits([*going, skip], parts)
            except CannotEdit as error:
                outcomes.append(replace(skip, refusal=skip.refusal or str(error)))
            else:
                going.append(skip)
                outcomes.append(skip)
        return edits, outcomes

    def _new_text(self, file: str, skips: list[Skip], parts: Parts) -> str:
        contents = self.read(file)
        locations = [self.locate(skip) for skip in skips]
        for skip in skips:
            _check_parts(skip, parts.get(skip.key, ()))
        if contents.module is None:
            return _after_cuts(contents, locations)
        steps = []
        for skip, location in zip(skips, locations, strict=True):
            steps += _steps(skip, location, parts.get(skip.key, ()), contents.source)
        return self._after_steps(contents.module, steps, skips)

    def _after_steps(self, module: Module, steps: list[Step], skips: list[Skip]) -> str:
        where = ", ".join(skip.place for skip in skips[:MAX_NAMED_SKIPS])
        side_effects = self.project.side_effects
        can_drop = partial(side_effects.can_drop, module=module)
        try:
            # One decorator can be the skip of two platforms, and then its step comes twice.
            text = prune(module.source, module.tree, dict.fromkeys(steps), can_drop)
            text = without_unused_imports(module, text, side_effects)
        except (SyntaxError, ValueError) as error:
            message = f"the code at {where} is laid out in a way that cannot be edited: do it by hand"
            raise CannotEdit(message) from error
        if harm := harm_done(module.source.text, text):
            raise CannotEdit(f"without the skip at {where}, {harm}: take it out by hand")
        return text


def _by_file(skips: Iterable[Skip]) -> dict[str, list[Skip]]:
    by_file = defaultdict(list)
    for skip in skips:
        by_file[skip.file].append(skip)
    return by_file


def _check_parts(skip: Skip, parts: Sequence[str]) -> None:
    for part in parts:
        if part not in skip.parts:
            advice = f"choose from {', '.join(skip.parts)}" if skip.parts else "it can only be removed whole"
            raise CannotEdit(f"the skip at {skip.place} has no part {part}: {advice}")


def _after_cuts(contents: FileSkips, locations: list[SkipLocation]) -> str:
    cuts = Cuts(contents.source, contents.comment_mark)
    for location in locations:
        assert location.cut
        location.cut(cuts, locations)
    return cuts.apply()


def _steps(skip: Skip, location: SkipLocation, parts: Sequence[str], source: SourceFile) -> list[Step]:
    is_partial = bool(parts) and set(parts) != set(skip.parts)
    if is_partial and location.steps_for_parts:
        return list(location.steps_for_parts(parts))
    steps = list(location.steps)
    if _goes_whole(location, source) and _has_own_comment_above(location, source):
        first, _ = location.lines
        steps.append(Splice(source.line_starts[first - 2], source.line_starts[first - 1]))
    return steps


def _goes_whole(location: SkipLocation, source: SourceFile) -> bool:
    """Whether all of a skip goes, and not just an operand of its condition."""
    drops = [step for step in location.steps if isinstance(step, Drop)]
    return all(source.code(drop.member) == location.code for drop in drops)


def _has_own_comment_above(location: SkipLocation, source: SourceFile) -> bool:
    """Whether the line above a skip is a comment that must go with it."""
    first, last = location.lines
    if first == 1:
        return False
    above = source.lines[first - 2]
    if _MARKER_LINE.fullmatch(above):
        return True
    if location.idiom is not Idiom.DECORATE_INFO or not _LINK_LINE.fullmatch(above):
        return False
    # In a table, a link left behind would seem to be about the next entry. It stays only if that entry shares it.
    below = source.lines[last] if last < len(source.lines) else ""
    return "DecorateInfo" not in below
