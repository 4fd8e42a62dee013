"""A skip as its reader found it: what `Skip` tells, and how to take it out."""

import ast
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

from bot.skips.analysis.conditions import ConditionEdit
from bot.skips.analysis.marks import SkipMark
from bot.skips.analysis.syntax import is_test
from bot.skips.edit.python_removal import Step
from bot.skips.model import ELSEWHERE, EVERYWHERE, SIGNATURE, Effect, Idiom
from bot.skips.vocabulary import Vocabulary
from bot.sourcecode.cuts import Cuts
from bot.sourcecode.python import Definition, Function

SILENT = "it reports a pass, not a skip, so no trial can tell what it holds back: make it a real skip, or delete it"
COMPUTED = "a function works out its reason, so what it stands for cannot be read: check that, and delete it by hand"
ENTANGLED = "other code shares its block or its condition: take the skip out by hand"
INVERSE = "it holds everywhere but on some platform, or nowhere, so it is no one platform's skip: change it by hand"
UNCONDITIONAL = "it skips on every platform, whatever its reason says: give it a condition, or delete it by hand"


@dataclass(frozen=True)
class SkipLocation:
    idiom: Idiom
    lines: tuple[int, int]  # of the skip itself
    code: str
    tests: tuple[str, ...] = ()
    scope: str = ""  # what tells it from others with the same code
    entry: tuple[int, int] | None = None  # the lines of the table entry that it is in
    platform: str = ""
    effect: Effect = Effect.SKIP
    reason: str = ""
    issue: str | None = None
    gate: bool = False
    refusal: str | None = None
    steps: tuple[Step, ...] = ()  # in Python
    cut: Callable[[Cuts, Sequence["SkipLocation"]], None] | None = (
        None  # elsewhere; it is told all that go from the file
    )
    parts: tuple[str, ...] = ()
    narrow: Callable[[Sequence[str]], Sequence[Step]] | None = None  # takes only some of the parts out
    hints: tuple[str, ...] = ()  # the name of every test that it holds back has all of these in it


@dataclass(frozen=True)
class Scope:
    """The classes and functions around a statement, outermost first."""

    owners: tuple[Definition, ...] = ()

    def inside(self, owner: Definition) -> "Scope":
        return Scope((*self.owners, owner))

    @property
    def name(self) -> str:
        return "::".join(owner.name for owner in self.owners)

    @property
    def function(self) -> Function | None:
        return next((owner for owner in reversed(self.owners) if isinstance(owner, Function)), None)

    @property
    def test(self) -> Function | None:
        outermost = next((owner for owner in self.owners if isinstance(owner, Function)), None)
        return outermost if outermost and is_test(outermost) else None

    @property
    def tests(self) -> tuple[str, ...]:
        """A test; the tests of a class, for the class or its set-up; else the helper's own name."""
        if self.test:
            return (Scope(self.owners[: self.owners.index(self.test) + 1]).name,)
        classes = Scope(tuple(owner for owner in self.owners if isinstance(owner, ast.ClassDef)))
        function = self.function
        if classes.owners and (not function or function.name.lower().startswith("setup")):
            methods = [one.name for one in classes.owners[-1].body if isinstance(one, Function) and is_test(one)]
            return tuple(f"{classes.name}::{method}" for method in methods) or (classes.name,)
        return (self.name,) if self.owners else ()

    def site(self, idiom: Idiom, lines: tuple[int, int], code: str) -> SkipLocation:
        return SkipLocation(idiom, lines, code, self.tests, self.name, hints=(self.test.name,) if self.test else ())


def with_fate(site: SkipLocation, platform: str, fate: ConditionEdit, whole: Sequence[Step]) -> SkipLocation:
    """`whole` takes all of the skip away."""
    refusal = site.refusal
    if fate.shared and not refusal:
        refusal = f"{platform} is only a part of {fate.shared}: take it out there by hand, or give it a skip of its own"
    steps = tuple(whole) if fate.whole else fate.drops
    return replace(site, platform=platform, gate=site.gate or fate.gate, refusal=refusal, steps=steps)


def from_mark(
    site: SkipLocation, mark: SkipMark, whole: Sequence[Step], vocabulary: Vocabulary
) -> Iterator[SkipLocation]:
    site = replace(site, effect=mark.effect, reason=mark.reason)
    is_ours = mark.reason.startswith(SIGNATURE)
    if mark.computed:
        site = replace(site, refusal=site.refusal or COMPUTED)
    if not mark.fates:
        yield replace(site, platform=ELSEWHERE, gate=True, refusal=INVERSE)
    for platform, fate in mark.fates.items():
        blamed = vocabulary.mentioned(mark.reason) if platform == EVERYWHERE and not is_ours else []
        for other in blamed:
            yield replace(site, platform=other, refusal=UNCONDITIONAL)
        if not blamed:
            yield with_fate(site, platform, fate, whole)
