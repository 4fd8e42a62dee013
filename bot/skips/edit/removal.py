"""Taking skips out: the smallest edit that is right."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from bot.settings.load import Settings
from bot.skips.analysis.locations import SkipLocation
from bot.skips.edit.python_removal import Drop, Step, prune
from bot.skips.edit.unused_imports import without_orphans
from bot.skips.listing import why_unread
from bot.skips.model import CannotEdit, Idiom, Skip
from bot.skips.project import FileSkips, SkipProject
from bot.sourcecode.cuts import Cuts
from bot.sourcecode.modules import UNREADABLE
from bot.sourcecode.soundness import harm_done
from bot.sourcecode.text import SourceFile, Splice

Parts = Mapping[str, Sequence[str]]  # by a skip's key: the only methods or types to take out of it

_MARKER_LINE = re.compile(r"\s*# flakewarden: .*\s*")
_LINK_LINE = re.compile(r"\s*# *https?://\S+\s*")


def remove_skips(root: Path, skips: Iterable[Skip], settings: Settings, parts: Parts | None = None) -> dict[str, str]:
    """The new text of each file that changes."""
    return Remover(SkipProject(root, settings)).edits(skips, parts or {})


class Remover:
    def __init__(self, tree: SkipProject) -> None:
        self.tree = tree
        self._readings: dict[str, FileSkips] = {}

    def reading(self, file: str) -> FileSkips:
        if file not in self._readings:
            try:
                self._readings[file] = self.tree.read(file)
            except UNREADABLE as error:
                raise CannotEdit(f"cannot read {file}: {why_unread(error)}") from error
        return self._readings[file]

    def site(self, skip: Skip) -> SkipLocation:
        for current, site in self.reading(skip.file).sites.items():
            if current.key == skip.key:
                return site
        raise CannotEdit(f"the skip at {skip.place} has changed or gone: list the skips again")

    def edits(self, skips: Iterable[Skip], parts: Parts) -> dict[str, str]:
        by_file = defaultdict(list)
        for skip in skips:
            if skip.refusal:
                raise CannotEdit(f"{skip.place}: {skip.refusal}")
            by_file[skip.file].append(skip)
        return {file: self._edit(file, skips, parts) for file, skips in by_file.items()}

    def what_can_go(self, skips: Iterable[Skip], parts: Parts) -> tuple[dict[str, str], list[Skip]]:
        """As `edits`, but a skip whose edit fails holds up no other: it comes back with a refusal."""
        by_file = defaultdict(list)
        for skip in skips:
            by_file[skip.file].append(skip)
        edits: dict[str, str] = {}
        outcomes = []
        for own in by_file.values():
            try:
                edits |= self.edits([skip for skip in own if skip.editable], parts)
                outcomes += own
            except CannotEdit:
                going: list[Skip] = []
                for skip in own:
                    try:
                        edits |= self.edits([*going, skip], parts)
                        going.append(skip)
                        outcomes.append(skip)
                    except CannotEdit as error:
                        outcomes.append(replace(skip, refusal=skip.refusal or str(error)))
        return edits, outcomes

    def _edit(self, file: str, skips: list[Skip], parts: Parts) -> str:
        reading = self.reading(file)
        known = {skip.key: site for skip, site in reading.sites.items()}
        sites = [known.get(skip.key) or self.site(skip) for skip in skips]
        if reading.module is None:
            cuts = Cuts(reading.source, "#" if skips[0].idiom is Idiom.LIST else "//")
            for skip, site in zip(skips, sites, strict=True):
                _check_parts(skip, parts.get(skip.key, ()))
                assert site.cut
                site.cut(cuts, sites)
            return cuts.apply()
        steps = [
            step
            for skip, site in zip(skips, sites, strict=True)
            for step in _steps(skip, site, parts.get(skip.key, ()), reading.source)
        ]
        places = ", ".join(skip.place for skip in skips[:5])
        try:
            can_drop = self.tree.effects.can_drop_in(reading.module)
            text = prune(reading.source, reading.module.tree, dict.fromkeys(steps), can_drop)
            text = without_orphans(reading.module, text, self.tree)
        except (SyntaxError, ValueError) as error:
            raise CannotEdit(
                f"the code at {places} is laid out in a way that cannot be edited: do it by hand"
            ) from error
        if harm := harm_done(reading.source.text, text):
            raise CannotEdit(f"without the skip at {places}, {harm}: take it out by hand")
        return text


def _check_parts(skip: Skip, parts: Sequence[str]) -> None:
    for part in parts:
        if part not in skip.parts:
            offer = f"choose from {', '.join(skip.parts)}" if skip.parts else "it can only be removed whole"
            raise CannotEdit(f"the skip at {skip.place} has no part {part}: {offer}")


def _steps(skip: Skip, site: SkipLocation, parts: Sequence[str], source: SourceFile) -> Iterator[Step]:
    _check_parts(skip, parts)
    if parts and site.narrow and set(parts) != set(skip.parts):
        yield from site.narrow(parts)
        return
    yield from site.steps
    first, last = site.lines
    if first > 1 and _goes_whole(site, source):
        above, below = source.lines[first - 2], "".join(source.lines[last : last + 1])
        # In a table, a link left behind would seem to be about the next entry, unless that shares it.
        is_own_link = site.idiom is Idiom.DECORATE_INFO and _LINK_LINE.fullmatch(above) and "DecorateInfo" not in below
        if _MARKER_LINE.fullmatch(above) or is_own_link:
            yield Splice(source.line_starts[first - 2], source.line_starts[first - 1])


def _goes_whole(site: SkipLocation, source: SourceFile) -> bool:
    """Not just an operand of its condition."""
    drops = [step for step in site.steps if isinstance(step, Drop)]
    return all(source.code(drop.member) == site.code for drop in drops)
