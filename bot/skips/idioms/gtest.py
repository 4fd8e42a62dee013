"""Skips in GoogleTest: disabled names, and `GTEST_SKIP()` under `#ifdef` or `if`."""

import ast
import re
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import replace

from bot.skips.analysis.conditions import ConditionEdit, looks_like_gate
from bot.skips.analysis.locations import ENTANGLED, INVERSE, UNCONDITIONAL, SkipLocation
from bot.skips.analysis.side_effects import Effects
from bot.skips.model import ELSEWHERE, EVERYWHERE, SIGNATURE, Effect, Idiom
from bot.sourcecode.cpp import Cut, Layout, cutting
from bot.sourcecode.cuts import SeparatedItems, Span
from bot.sourcecode.modules import Module
from bot.sourcecode.text import SourceFile

SUFFIXES = (".cc", ".cpp", ".cxx", ".cu", ".hip", ".mm", ".h", ".hpp", ".cuh")
TEST = re.compile(
    r"\b(?:\w+_)?TEST(?:_[FP])?\s*\(\s*(?P<suite>(?:\w+\(\s*)*\w+\s*\)*)\s*,\s*(?P<name>[\w\s()]+)\)\s*\{"
)
_DISABLING_MACRO = re.compile(r"(DISABLED_\w+)\s*\(\s*")
_SET_UP = re.compile(r"\bSetUp\w*\s*\(\s*\)[\w\s]*\{")
_SKIP = re.compile(r"\bGTEST_SKIP\s*\(\s*\)[^;]*;")
_IF = re.compile(r"\bif\s*\(")
_BRACE = re.compile(r"\s*\{")
_ACTS = "its condition calls something that may do more than decide on the skip: take the skip out by hand"
_IN_HELPER = "GTEST_SKIP() in a helper only leaves the helper, and the test goes on: move or delete it by hand"


class GoogleTests(Layout):
    def __init__(self, source: SourceFile, effects: Effects) -> None:
        super().__init__(source)
        self.effects = effects
        self.conditions = effects.marks.conditions
        self.vocabulary = effects.vocabulary
        self.tests = list(TEST.finditer(self.code))
        self._set_ups = list(_SET_UP.finditer(self.code))

    def sites(self) -> Iterator[SkipLocation]:
        for test in self.tests:
            yield from self._disabled(test)
            yield from self._compiled_out(test)
        for skip in _SKIP.finditer(self.code):
            yield from self._skip(skip)
        for found in re.finditer(r"#\s*define\s+\w+\s+DISABLED_(\w+)", self.code):
            refusal = "a macro gives the test its disabled name: delete that #define and its #if by hand"
            site = replace(self._site(Idiom.GTEST_DISABLED, found.span()), tests=(found[1],), refusal=refusal)
            yield from (replace(site, platform=key) for key in self._guards(found.start(), True))

    def _site(self, idiom: Idiom, span: Span, test: re.Match[str] | None = None) -> SkipLocation:
        first, last = self.source.line_at(span[0]), self.source.line_at(span[1] - 1)
        tests = (name_of(test),) if test else ()
        return SkipLocation(idiom, (first, last), self.source.text[span[0] : span[1]], tests, "".join(tests))

    def _disabled(self, test: re.Match[str]) -> Iterator[SkipLocation]:
        site = self._site(Idiom.GTEST_DISABLED, (test.start(), test.end("name") + 1), test)
        for macro in _DISABLING_MACRO.finditer(self.code, test.start("suite"), test.end("name")):
            if close := self.partners.get(self.code.index("(", macro.start())):
                named = self.vocabulary.decorator(macro[1])
                refusal = (
                    f"{macro[1]} means more than one platform: edit it by hand" if named and named.shared else None
                )
                if named and not named.platforms:
                    yield replace(site, platform=ELSEWHERE, gate=True, refusal=INVERSE)
                for platform in named.platforms if named else [ELSEWHERE]:
                    cut = cutting(macro.span(), (close, close + 1))
                    yield replace(site, platform=platform, refusal=refusal, cut=cut, gate=bool(named and named.gate))
        prefixes = re.compile(r"\bDISABLED_(?!\w+\s*\()").finditer(self.code, test.start("suite"), test.end("name"))
        for prefix in prefixes:
            blamed = self.vocabulary.mentioned(self.source.lines[site.lines[0] - 2].partition("//")[2])
            refusal = "its whole suite is disabled: rename that by hand" if prefix.start() < test.end("suite") else None
            yield from (replace(site, platform=platform, refusal=UNCONDITIONAL) for platform in blamed)
            if not blamed:
                yield replace(site, platform=EVERYWHERE, refusal=refusal, cut=cutting(prefix.span()))

    def _compiled_out(self, test: re.Match[str]) -> Iterator[SkipLocation]:
        refusal = "the test is not compiled there, and may not compile: move it out of the #if by hand"
        for platform in self._guards(test.start(), False):
            site = self._site(Idiom.GTEST_DISABLED, (test.start(), test.end("name") + 1), test)
            yield replace(site, platform=platform, effect=Effect.SILENT, refusal=refusal)

    def _guards(self, offset: int, present: bool) -> list[str]:
        """The platforms for which the `#if`s around a place turn it on, or off."""
        platforms: list[str] = []
        for conditional in self.conditionals:
            if (branch := conditional.branch_at(offset)) is not None:
                directive = conditional.directives[branch]
                sign = present != (directive[1] == "else")
                directive = conditional.directives[branch - 1] if directive[1] == "else" else directive
                platforms += self._fates(directive.span(2), sign != (directive[1] == "ifndef"))
        return list(dict.fromkeys(platforms))

    def _fates(self, span: Span, sign: bool) -> dict[str, ConditionEdit]:
        return self.conditions.fates(self.as_python(span), sign, Module.empty())

    def _holder(self, heads: list[re.Match[str]], skip: re.Match[str]) -> re.Match[str] | None:
        """Functions do not nest, so only the last to begin before the skip can hold it."""
        before = bisect_right(heads, skip.start(), key=re.Match.end)
        return heads[before - 1] if before and self.holds(heads[before - 1], skip) else None

    def _skip(self, skip: re.Match[str]) -> Iterator[SkipLocation]:
        test = self._holder(self.tests, skip)
        in_helper = not test and not self._holder(self._set_ups, skip)
        reason = " ".join(re.findall(r'"((?:\\.|[^"\\])*)"', self.source.text[skip.start() : skip.end()]))
        span, is_listed, is_inverse = skip.span(), False, False
        acts = False
        while guard := self.if_around(span) or self.directive_around(span):
            span, condition, sign, cut = guard
            site = replace(self._site(Idiom.GTEST_SKIP, span, test), reason=reason)
            fates = self._fates(condition, sign)
            is_listed = is_listed or bool(fates)
            is_inverse = is_inverse or bool(self._fates(condition, not sign))
            acts = acts or self.effects.first(self.as_python(condition), Module.empty(), is_question=True) is not None
            for platform, fate in fates.items():
                edit = cut if fate.whole else self._without_operands(condition, sign, platform)
                refusal = None if edit else ENTANGLED
                if in_helper or acts:
                    refusal = _IN_HELPER if in_helper else _ACTS
                gate = fate.gate or looks_like_gate(ast.Constant(self.code[condition[1] : skip.start()]))
                yield replace(site, platform=platform, gate=gate, cut=edit, refusal=refusal)
        if is_listed:
            return
        site = replace(self._site(Idiom.GTEST_SKIP, span, test), reason=reason)
        if is_inverse:
            yield replace(site, platform=ELSEWHERE, gate=True, refusal=INVERSE)
        else:
            yield from self._unguarded(site, skip, test)

    def _unguarded(self, site: SkipLocation, skip: re.Match[str], test: re.Match[str] | None) -> Iterator[SkipLocation]:
        """A skip that is not all there is under a platform's condition."""
        is_first = test is not None and not self.code[test.end() : skip.start()].strip()
        blamed = self.vocabulary.mentioned(site.reason) if is_first and not site.reason.startswith(SIGNATURE) else []
        if is_first and not blamed:
            yield replace(site, platform=EVERYWHERE, cut=lambda cuts, _: cuts.cut(*skip.span()))
            return
        blamed += self._guards(skip.start(), True)
        for found in _IF.finditer(self.code, test.end() if test else max(0, skip.start() - 2000), skip.start()):
            close = self.partners.get(found.end() - 1, skip.start())
            if (brace := _BRACE.match(self.code, close + 1)) and self.holds(brace, skip):
                blamed += self._fates((found.end(), close), True)
        for platform in dict.fromkeys(blamed or [ELSEWHERE]):
            yield replace(site, platform=platform, refusal=UNCONDITIONAL if is_first else ENTANGLED)

    def _without_operands(self, condition: Span, sign: bool, platform: str) -> Cut | None:
        """`A || ROCM` becomes `A`."""
        start, end = condition
        separators, at = [], start
        while at < end:
            if self.code.startswith("||" if sign else "&&", at):
                separators.append((at, at + 2))
            at = max(at, self.partners.get(at, at)) + 1
        limits = [start, *(offset for separator in separators for offset in separator), end]
        items = [self.trimmed(*limits[index : index + 2]) for index in range(0, len(limits), 2)]
        fates = [self._fates(item, sign).get(platform) for item in items]
        doomed = {index for index, fate in enumerate(fates) if fate}
        if not doomed or not all(fate.whole for fate in fates if fate):
            return None
        return lambda cuts, _: cuts.drop(SeparatedItems(items, separators, may_trail=False), doomed)


def name_of(test: re.Match[str]) -> str:
    """As it runs once nothing disables it."""
    return "::".join(re.findall(r"\w+", test[part])[-1].removeprefix("DISABLED_") for part in ("suite", "name"))
