"""Skips in GoogleTest: disabled names, and `GTEST_SKIP()` under `#ifdef` or `if`.

A C++ condition is translated, and then read by the same rule as Python's.
"""

import ast
import re
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import replace

from bot.skips.analysis.condition_edits import Platforms, looks_like_capability
from bot.skips.analysis.locations import ENTANGLED, UNCONDITIONAL, SkipLocation, blamed_platforms
from bot.skips.analysis.side_effects import SideEffects
from bot.skips.idioms.base import FileIdiom
from bot.skips.model import ELSEWHERE, EVERYWHERE, UNKNOWN_TESTS, Effect, HeldTests, Idiom
from bot.sourcecode import cpp
from bot.sourcecode.cpp import Cut, Guard, Layout, cutting
from bot.sourcecode.cuts import SeparatedItems, Span
from bot.sourcecode.modules import Module
from bot.sourcecode.text import SourceFile

MAX_IF_DISTANCE = 2000  # characters before a skip outside a test that are searched for the `if`s around it

TEST = re.compile(
    r"\b(?:\w+_)?TEST(?:_[FP])?\s*\(\s*(?P<suite>(?:\w+\(\s*)*\w+\s*\)*)\s*,\s*(?P<name>[\w\s()]+)\)\s*\{"
)
_DISABLING_MACRO = re.compile(r"(DISABLED_\w+)\s*\(\s*")
_DISABLING_PREFIX = re.compile(r"\bDISABLED_(?!\w+\s*\()")
_DISABLING_DEFINE = re.compile(r"#\s*define\s+\w+\s+DISABLED_(\w+)")
_SET_UP = re.compile(r"\bSetUp\w*\s*\(\s*\)[\w\s]*\{")
_SKIP = re.compile(r"\bGTEST_SKIP\s*\(\s*\)[^;]*;")
_STRING = re.compile(r'"((?:\\.|[^"\\])*)"')
_IF = re.compile(r"\bif\s*\(")
_BRACE = re.compile(r"\s*\{")

_ACTS = "its condition calls something that may do more than decide on the skip: take the skip out by hand"
_IN_HELPER = "GTEST_SKIP() in a helper only leaves the helper, and the test goes on: move or delete it by hand"
_BY_DEFINE = "a macro gives the test its disabled name: delete that #define and its #if by hand"
_WHOLE_SUITE = "its whole suite is disabled: rename that by hand"
_NOT_COMPILED = "the test is not compiled there, and may not compile: move it out of the #if by hand"


def suite_and_name(test: re.Match[str]) -> list[str]:
    """Gives the two names of a `TEST`, as it runs once nothing disables it."""
    names = []
    for argument in (test["suite"], test["name"]):
        inside_macros = re.findall(r"\w+", argument)[-1]
        names.append(inside_macros.removeprefix("DISABLED_"))
    return names


def id_of(test: re.Match[str]) -> str:
    return "::".join(suite_and_name(test))


class GoogleTests(FileIdiom):
    SUFFIXES = cpp.SUFFIXES
    COMMENT_MARK = "//"

    def find(self) -> Iterator[SkipLocation]:
        if "TEST" in self.source.text:  # most C++ files have no tests, and need not be laid out
            yield from GoogleTestFile(self.source, self.side_effects).skips()


class GoogleTestFile:
    """The tests of one C++ file, and their skips."""

    def __init__(self, source: SourceFile, side_effects: SideEffects) -> None:
        self.source = source
        self.side_effects = side_effects
        self.vocabulary = side_effects.vocabulary
        self.layout = Layout(source)
        self.code = self.layout.code  # with comments and strings blanked out
        self.tests = list(TEST.finditer(self.code))
        self._set_ups = list(_SET_UP.finditer(self.code))

    def skips(self) -> Iterator[SkipLocation]:
        for test in self.tests:
            head = self._location(Idiom.GTEST_DISABLED, (test.start(), test.end("name") + 1), test)
            yield from self._disabled_by_macro(test, head)
            yield from self._disabled_by_prefix(test, head)
            for platform in self._platforms_of_directives(test.start(), is_compiled=False):
                yield replace(head, platform=platform, effect=Effect.SILENT, refusal=_NOT_COMPILED)
        for skip in _SKIP.finditer(self.code):
            yield from self._skip_statement(skip)
        for define in _DISABLING_DEFINE.finditer(self.code):
            location = self._location(Idiom.GTEST_DISABLED, define.span(), test=None)
            for platform in self._platforms_of_directives(define.start(), is_compiled=True):
                yield replace(location, platform=platform, tests=(define[1],), refusal=_BY_DEFINE)

    def _disabled_by_macro(self, test: re.Match[str], head: SkipLocation) -> Iterator[SkipLocation]:
        """Reads `TEST(Suite, DISABLED_ON_GPU_ROCM(Name))`."""
        for macro in _DISABLING_MACRO.finditer(self.code, test.start("suite"), test.end("name")):
            closing = self.layout.partners.get(self.code.index("(", macro.start()))
            if closing is None:
                continue
            location = replace(head, cut=cutting(macro.span(), (closing, closing + 1)))
            named = self.vocabulary.decorator(macro[1])
            if named is None:
                yield replace(location, platform=ELSEWHERE)
                continue
            if not named.platforms:
                yield head.as_inverse()
            if named.is_shared:
                location = replace(location, refusal=f"{macro[1]} means more than one platform: edit it by hand")
            for platform in named.platforms:
                yield replace(location, platform=platform, is_capability=named.is_capability)

    def _disabled_by_prefix(self, test: re.Match[str], head: SkipLocation) -> Iterator[SkipLocation]:
        """Reads `TEST(Suite, DISABLED_Name)`, which skips everywhere, whichever platform the comment above blames."""
        for prefix in _DISABLING_PREFIX.finditer(self.code, test.start("suite"), test.end("name")):
            line_above = self.source.lines[head.lines[0] - 2]
            _, _, comment = line_above.partition("//")
            blamed = self.vocabulary.mentioned(comment)
            for platform in blamed:
                yield replace(head, platform=platform, refusal=UNCONDITIONAL)
            if not blamed:
                refusal = _WHOLE_SUITE if prefix.start() < test.end("suite") else None
                yield replace(head, platform=EVERYWHERE, refusal=refusal, cut=cutting(prefix.span()))

    def _skip_statement(self, skip: re.Match[str]) -> Iterator[SkipLocation]:
        """Reads a `GTEST_SKIP()`. Each `if` or `#if` that holds nothing else is the skip of the platforms it names."""
        test = self._function_around(skip, self.tests)
        reason = " ".join(_STRING.findall(self.source.text[skip.start() : skip.end()]))
        guards = self._guards_around(skip.span())
        refusal = None
        if test is None and self._function_around(skip, self._set_ups) is None:
            refusal = _IN_HELPER

        locations: list[SkipLocation] = []
        for guard in guards:
            if refusal is None and self._acts(guard.condition):
                # The guards further out would take this one with them, so the refusal holds for those too.
                refusal = _ACTS
            location = replace(self._location(Idiom.GTEST_SKIP, guard.whole, test), reason=reason, refusal=refusal)
            locations += self._under_guard(location, guard, skip)
        if locations:
            yield from locations
            return

        outermost = guards[-1].whole if guards else skip.span()
        location = replace(self._location(Idiom.GTEST_SKIP, outermost, test), reason=reason)
        if any(self._platforms_in(guard.condition, not guard.sign) for guard in guards):
            yield location.as_inverse()
        else:
            yield from self._unguarded(location, skip, test)

    def _guards_around(self, span: Span) -> list[Guard]:
        """Lists the `if`s and `#if`s that hold nothing but a statement, innermost first."""
        guards = []
        while guard := self.layout.if_around(span) or self.layout.directive_around(span):
            guards.append(guard)
            span = guard.whole
        return guards

    def _under_guard(self, location: SkipLocation, guard: Guard, skip: re.Match[str]) -> Iterator[SkipLocation]:
        inner_guards = ast.Constant(self.code[guard.condition[1] : skip.start()])
        for platform, edit in self._platforms_in(guard.condition, guard.sign).items():
            cut = guard.cut if edit.goes_whole else self._cutting_operands(guard, platform)
            refusal = location.refusal
            if refusal is None and cut is None:
                refusal = ENTANGLED
            is_capability = edit.is_capability or looks_like_capability(inner_guards)
            yield replace(location, platform=platform, is_capability=is_capability, cut=cut, refusal=refusal)

    def _unguarded(
        self, location: SkipLocation, skip: re.Match[str], test: re.Match[str] | None
    ) -> Iterator[SkipLocation]:
        """Reads a skip that has no condition, or is not all there is under a platform's condition."""
        blamed = []
        refusal = ENTANGLED
        is_first_in_test = test is not None and not self.code[test.end() : skip.start()].strip()
        if is_first_in_test:
            blamed = blamed_platforms(location.reason, self.vocabulary)
            refusal = UNCONDITIONAL
            if not blamed:
                yield replace(location, platform=EVERYWHERE, cut=lambda cuts, _: cuts.cut(*skip.span()))
                return
        blamed += self._platforms_of_directives(skip.start(), is_compiled=True)
        blamed += self._platforms_of_ifs(skip, test)
        for platform in dict.fromkeys(blamed or [ELSEWHERE]):
            yield replace(location, platform=platform, refusal=refusal)

    def _platforms_of_ifs(self, skip: re.Match[str], test: re.Match[str] | None) -> Iterator[str]:
        """Finds the platforms of the `if`s whose braces hold a skip."""
        start = test.end() if test else max(0, skip.start() - MAX_IF_DISTANCE)
        for keyword in _IF.finditer(self.code, start, skip.start()):
            closing = self.layout.partners.get(keyword.end() - 1, skip.start())
            brace = _BRACE.match(self.code, closing + 1)
            if brace and self.layout.holds(brace, skip):
                yield from self._platforms_in((keyword.end(), closing), True)

    def _platforms_of_directives(self, offset: int, is_compiled: bool) -> list[str]:
        """Lists the platforms on which the `#if`s around an offset have its code compiled, or else left out."""
        platforms: Platforms = {}
        for conditional in self.layout.conditionals:
            branch = conditional.branch_at(offset)
            if branch is None:
                continue
            directive = conditional.directives[branch]
            value = is_compiled
            if directive[1] == "else":
                directive = conditional.directives[branch - 1]
                value = not value
            if directive[1] == "ifndef":
                value = not value
            platforms |= self._platforms_in(directive.span(2), value)
        return list(platforms)

    def _cutting_operands(self, guard: Guard, platform: str) -> Cut | None:
        """Gives the cut that turns `A || ROCM` into `A`, or None if the platform lies deeper in the condition."""
        operands = self._operands(guard.condition, "||" if guard.sign else "&&")
        going = set()
        for index, operand in enumerate(operands.items):
            edit = self._platforms_in(operand, guard.sign).get(platform)
            if edit is None:
                continue
            if not edit.goes_whole:
                return None
            going.add(index)
        if not going:
            return None
        return lambda cuts, _: cuts.drop(operands, going)

    def _operands(self, condition: Span, operator: str) -> SeparatedItems:
        start, end = condition
        items = []
        separators = []
        offset = start
        while offset < end:
            if self.code.startswith(operator, offset):
                items.append(self.layout.trimmed(start, offset))
                start = offset + len(operator)
                separators.append((offset, start))
            # An operator inside brackets belongs to one operand.
            offset = max(offset, self.layout.partners.get(offset, offset)) + 1
        items.append(self.layout.trimmed(start, end))
        return SeparatedItems(items, separators, may_trail=False)

    def _platforms_in(self, condition: Span, value: bool) -> Platforms:
        conditions = self.side_effects.marks.conditions
        return conditions.platforms_in(self.layout.as_python(condition), value, Module.empty())

    def _acts(self, condition: Span) -> bool:
        expression = self.layout.as_python(condition)
        return self.side_effects.in_expression(expression, Module.empty(), is_question=True) is not None

    def _function_around(self, skip: re.Match[str], heads: list[re.Match[str]]) -> re.Match[str] | None:
        # Functions do not nest, so only the last to begin before the skip can hold it.
        earlier = bisect_right(heads, skip.start(), key=re.Match.end)
        if earlier and self.layout.holds(heads[earlier - 1], skip):
            return heads[earlier - 1]
        return None

    def _location(self, idiom: Idiom, span: Span, test: re.Match[str] | None) -> SkipLocation:
        start, end = span
        test_id = id_of(test) if test else ""
        function_start = test.start() if test else self.code.rfind("\n}", 0, start) + 1
        return SkipLocation(
            idiom=idiom,
            lines=(self.source.line_at(start), self.source.line_at(end - 1)),
            code=self.source.text[start:end],
            tests=(test_id,) if test else (),
            scope=test_id,
            lead_in=self.code[function_start:start],
            held=_held_by(test) if test else UNKNOWN_TESTS,
        )


def _held_by(test: re.Match[str]) -> HeldTests:
    """Any macro but the two plain ones makes a test for each parameter or type."""
    macro = test[0].partition("(")[0].strip()
    return HeldTests(cases=((id_of(test), 1),), is_exact=macro in ("TEST", "TEST_F"))
