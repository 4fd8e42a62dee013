"""A skip as its idiom found it: what a `Skip` tells about it, and how to take it out."""

import ast
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

from bot.skips.analysis.condition_edits import ConditionEdit
from bot.skips.analysis.marks import SkipMark
from bot.skips.analysis.steps import Step
from bot.skips.analysis.syntax import is_test, tests_defined_in
from bot.skips.model import ELSEWHERE, EVERYWHERE, OWN_REASON_PREFIX, UNKNOWN_TESTS, Effect, HeldTests, Idiom
from bot.skips.vocabulary import Vocabulary
from bot.sourcecode.cuts import Cuts
from bot.sourcecode.python import Definition, Function
from bot.sourcecode.scopes import Turn

# The refusals that several idioms share.
COMPUTED = "a function works out its reason, so what it stands for cannot be read: check that, and delete it by hand"
ENTANGLED = "other code shares its block or its condition: take the skip out by hand"
INVERSE = "it holds everywhere but on some platform, or nowhere, so it is no one platform's skip: change it by hand"
JOINED = "it is several strings side by side, probably for want of a comma: add the commas, or join them, by hand"
UNCONDITIONAL = "it skips on every platform, whatever its reason says: give it a condition, or delete it by hand"

# Takes one skip out of a file that is not Python. It is told of all the skips that go from that file.
TextCut = Callable[[Cuts, Sequence["SkipLocation"]], None]


@dataclass(frozen=True, kw_only=True)
class SkipLocation:
    """One skip on one platform. Its platform, idiom, scope, code and reason make up the stored `Skip.key`."""

    idiom: Idiom
    lines: tuple[int, int]  # of the skip itself
    code: str
    tests: tuple[str, ...] = ()
    scope: str = ""  # what tells it from others with the same code
    entry_lines: tuple[int, int] | None = None  # of the table entry that it is in
    platform: str = ""
    effect: Effect = Effect.SKIP
    reason: str = ""
    issue: str | None = None
    is_capability: bool = False  # it holds only for some versions, hardware or features
    refusal: str | None = None  # why it is left to a person, and what they should do
    steps: tuple[Step, ...] = ()  # what takes it out of a Python file
    cut: TextCut | None = None  # what takes it out of any other file
    parts: tuple[str, ...] = ()  # the methods or types that can be taken out one by one
    steps_for_parts: Callable[[Sequence[str]], Sequence[Step]] | None = None  # what takes only some of them out
    name_hints: tuple[str, ...] = ()  # the name of every test that it holds back has all of these in it
    owners: tuple[Definition, ...] = ()  # the classes and functions around it, outermost first
    path: tuple[Turn, ...] = ()  # for a statement: the `if`s and other blocks around it, within the last of those
    lead_in: str = ""  # outside Python: the code before it that holds its conditions
    held: HeldTests = UNKNOWN_TESTS  # outside Python; for Python, `held_tests` counts them

    def on_platform(self, platform: str, edit: ConditionEdit, whole_removal: Sequence[Step]) -> "SkipLocation":
        """Gives this skip for one of the platforms in its condition. `whole_removal` takes all of the skip away."""
        refusal = self.refusal
        if edit.part_of and not refusal:
            refusal = (
                f"{platform} is only a part of {edit.part_of}: take it out there by hand, or give it a skip of its own"
            )
        return replace(
            self,
            platform=platform,
            is_capability=self.is_capability or edit.is_capability,
            refusal=refusal,
            steps=tuple(whole_removal) if edit.goes_whole else edit.drops,
        )

    def as_inverse(self) -> "SkipLocation":
        """Gives this skip as one that holds everywhere but on some platform. Such a skip is never removed."""
        return replace(self, platform=ELSEWHERE, is_capability=True, refusal=INVERSE)

    def with_mark(
        self, mark: SkipMark, whole_removal: Sequence[Step], vocabulary: Vocabulary
    ) -> Iterator["SkipLocation"]:
        """Gives this skip once for each platform of its mark."""
        location = replace(self, effect=mark.effect, reason=mark.reason.text)
        if mark.reason.is_computed and not location.refusal:
            location = replace(location, refusal=COMPUTED)
        if not mark.platforms:
            yield location.as_inverse()
        for platform, edit in mark.platforms.items():
            blamed = blamed_platforms(location.reason, vocabulary) if platform == EVERYWHERE else []
            if not blamed:
                yield location.on_platform(platform, edit, whole_removal)
            for blamed_platform in blamed:
                yield replace(location, platform=blamed_platform, refusal=UNCONDITIONAL)


def blamed_platforms(reason: str, vocabulary: Vocabulary) -> list[str]:
    """Finds the platforms that the reason of an unconditional skip speaks of. It is listed under those."""
    if reason.startswith(OWN_REASON_PREFIX):
        # The bot meant its skip to hold everywhere, whichever platform showed the failure.
        return []
    return vocabulary.mentioned(reason)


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
        """The innermost function."""
        for owner in reversed(self.owners):
            if isinstance(owner, Function):
                return owner
        return None

    @property
    def test(self) -> Function | None:
        """The outermost function, if that is a test."""
        for owner in self.owners:
            if isinstance(owner, Function):
                return owner if is_test(owner) else None
        return None

    @property
    def statement_idiom(self) -> Idiom:
        """The idiom under which a statement that skips is listed here."""
        return Idiom.BODY if self.owners else Idiom.MODULE

    @property
    def tests(self) -> tuple[str, ...]:
        """The tests that a skip here holds back, as far as the source tells. In a helper, that is the helper's name."""
        if not self.owners:
            return ()
        if test := self.test:
            down_to_test = self.owners[: self.owners.index(test) + 1]
            return (Scope(down_to_test).name,)
        classes = Scope(tuple(owner for owner in self.owners if isinstance(owner, ast.ClassDef)))
        function = self.function
        is_in_helper = function is not None and not function.name.lower().startswith("setup")
        if is_in_helper or not classes.owners:
            return (self.name,)
        # A skip on a class, or in its set-up, holds back all of its tests.
        methods = tests_defined_in(classes.owners[-1])
        return tuple(f"{classes.name}::{method.name}" for method in methods) or (classes.name,)

    def location(self, idiom: Idiom, lines: tuple[int, int], code: str) -> SkipLocation:
        """Begins the record of a skip that stands here. It has no platform yet."""
        test = self.test
        return SkipLocation(
            idiom=idiom,
            lines=lines,
            code=code,
            tests=self.tests,
            scope=self.name,
            name_hints=(test.name,) if test else (),
            owners=self.owners,
        )
