"""Skips in GoogleTest: disabled names, and `GTEST_SKIP()` under `#ifdef` or `if`."""

import ast
import re
from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace

from bot.edits import Source
from bot.skips.conditions import Conditions, Fate, looks_like_gate
from bot.skips.cuts import Cuts, Series, Span
from bot.skips.model import ELSEWHERE, EVERYWHERE, Effect, Idiom
from bot.skips.modules import Module
from bot.skips.sites import UNCONDITIONAL, Site

SUFFIXES = (".cc", ".cpp", ".cxx", ".cu", ".hip", ".mm", ".h", ".hpp", ".cuh")
TEST = re.compile(
    r"\b(?:\w+_)?TEST(?:_[FP])?\s*\(\s*(?P<suite>(?:\w+\(\s*)*\w+\s*\)*)\s*,\s*(?P<name>[\w\s()]+)\)\s*\{"
)
_DISABLING_MACRO = re.compile(r"(DISABLED_\w+)\s*\(\s*")
_SET_UP = re.compile(r"\bSetUp\w*\s*\(\s*\)[\w\s]*\{")
_DIRECTIVE = re.compile(r"^[ \t]*#[ \t]*(if|ifdef|ifndef|elif|else|endif)\b((?:\\\r?\n|[^\r\n])*)", re.MULTILINE)
_NOT_CODE = re.compile(
    r"""//[^\r\n]*|/\*.*?(?:\*/|\Z)|R"(\w*)\(.*?(?:\)\1"|\Z)|"(?:\\.|[^"\\\n])*"|(?<!\w)'(?:\\.|[^'\\\n])*'""",
    re.DOTALL,
)
_SKIP = re.compile(r"\bGTEST_SKIP\s*\(\s*\)[^;]*;")
_IN_HELPER = "GTEST_SKIP() in a helper only leaves the helper, and the test goes on: move or delete it by hand"
_ENTANGLED = "other code shares its block or its condition: take the skip out by hand"

Cut = Callable[[Cuts, Sequence[Site]], None]


def code_only(text: str) -> str:
    """Comments and the insides of strings become spaces, so that offsets stay true."""

    def blank(found: re.Match[str]) -> str:
        spaces = re.sub(r"[^\r\n]", " ", found[0])
        return spaces if found[0][0] == "/" else f'"{spaces[2:]}"'

    return _NOT_CODE.sub(blank, text)


@dataclass
class _Conditional:
    """An `#if` up to its `#endif`."""

    directives: list[re.Match[str]] = field(default_factory=list)

    def branch_at(self, offset: int) -> int | None:
        inside = self.directives[0].start() < offset < self.directives[-1].start()
        return sum(one.start() < offset for one in self.directives) - 1 if inside else None


class GoogleTests:
    def __init__(self, source: Source, conditions: Conditions) -> None:
        self.source = source
        self.conditions = conditions
        self.vocabulary = conditions.vocabulary
        self.code = code_only(source.text)
        self.partners = _partners(self.code)
        self.conditionals = _conditionals(self.code)
        self.tests = list(TEST.finditer(self.code))

    def sites(self) -> Iterator[Site]:
        for test in self.tests:
            yield from self._disabled(test)
            yield from self._compiled_out(test)
        for skip in _SKIP.finditer(self.code):
            yield from self._skip(skip)
        for found in re.finditer(r"#\s*define\s+\w+\s+DISABLED_(\w+)", self.code):
            refusal = "a macro gives the test its disabled name: delete that #define and its #if by hand"
            site = replace(self._site(Idiom.GTEST_DISABLED, found.span()), tests=(found[1],), refusal=refusal)
            yield from (replace(site, platform=key) for key in self._guards(found.start(), True))

    def _site(self, idiom: Idiom, span: Span, test: re.Match[str] | None = None) -> Site:
        first, last = (bisect_right(self.source.line_starts, offset) for offset in (span[0], span[1] - 1))
        tests = (name_of(test),) if test else ()
        return Site(idiom, (first, last), self.source.text[span[0] : span[1]], tests, "".join(tests))

    def _disabled(self, test: re.Match[str]) -> Iterator[Site]:
        site = self._site(Idiom.GTEST_DISABLED, (test.start(), test.end("name") + 1), test)
        for macro in _DISABLING_MACRO.finditer(self.code, test.start("suite"), test.end("name")):
            if close := self.partners.get(self.code.index("(", macro.start())):
                named = self.vocabulary.decorator(macro[1])
                refusal = (
                    f"{macro[1]} means more than one platform: edit it by hand" if named and named.shared else None
                )
                for platform in named.platforms if named else [ELSEWHERE]:
                    cut = _cutting(macro.span(), (close, close + 1))
                    yield replace(site, platform=platform, refusal=refusal, cut=cut, gate=bool(named and named.gate))
        prefixes = re.compile(r"\bDISABLED_(?!\w+\s*\()").finditer(self.code, test.start("suite"), test.end("name"))
        for prefix in prefixes:
            blamed = self.vocabulary.mentioned(self.source.lines[site.lines[0] - 2].partition("//")[2])
            refusal = "its whole suite is disabled: rename that by hand" if prefix.start() < test.end("suite") else None
            yield from (replace(site, platform=platform, refusal=UNCONDITIONAL) for platform in blamed)
            if not blamed:
                yield replace(site, platform=EVERYWHERE, refusal=refusal, cut=_cutting(prefix.span()))

    def _compiled_out(self, test: re.Match[str]) -> Iterator[Site]:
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

    def _fates(self, span: Span, sign: bool) -> dict[str, Fate]:
        return self.conditions.fates(self._as_python(span), sign, Module.empty())

    def _as_python(self, span: Span) -> ast.expr:
        text = _NOT_CODE.sub(lambda found: "" if found[0][0] == "/" else found[0], self.source.text[slice(*span)])
        text = re.sub(r"\bdefined\b|[\\\r\n]", " ", text)
        text = re.sub(r"\b\w*(?:holds_alternative|is)<(?:\w+::)*(\w+?)ComputeCapability>", r"is_\1", text)
        for cpp, python in (("||", " or "), ("&&", " and "), ("::", "."), ("->", "."), ("nullptr", "None")):
            text = text.replace(cpp, python)
        text = re.sub(r"\b_*HIP\w*__", "HIP", re.sub(r"!(?!=)", " not ", text))
        try:
            return ast.parse(text.strip(), mode="eval").body
        except (SyntaxError, ValueError):
            return ast.Name("unknown")

    def _skip(self, skip: re.Match[str]) -> Iterator[Site]:
        test = next((one for one in self.tests if self._holds(one, skip)), None)
        in_set_up = any(self._holds(one, skip) for one in _SET_UP.finditer(self.code))
        reason = " ".join(re.findall(r'"((?:\\.|[^"\\])*)"', self.source.text[skip.start() : skip.end()]))
        found = False
        span = skip.span()
        while guard := self._if_around(span) or self._directive_around(span):
            span, condition, sign, cut = guard
            site = replace(self._site(Idiom.GTEST_SKIP, span, test), reason=reason)
            found = found or bool(self._fates(condition, not sign))
            for platform, fate in self._fates(condition, sign).items():
                found = True
                edit = cut if fate.whole else self._without_operands(condition, sign, platform)
                refusal = _IN_HELPER if not (test or in_set_up) else None if edit else _ENTANGLED
                gate = fate.gate or looks_like_gate(ast.Constant(self.code[condition[1] : skip.start()]))
                yield replace(site, platform=platform, gate=gate, cut=edit, refusal=refusal)
        if not found:
            site = replace(self._site(Idiom.GTEST_SKIP, span, test), reason=reason, refusal=_ENTANGLED)
            plain = test is not None and not self.code[test.end() : skip.start()].strip()
            blamed = self._guards(skip.start(), True) or (self.vocabulary.mentioned(reason) if plain else [])
            yield from (replace(site, platform=key, refusal=UNCONDITIONAL if plain else _ENTANGLED) for key in blamed)
            if not blamed and plain:
                yield replace(site, platform=EVERYWHERE, refusal=None, cut=lambda cuts, _: cuts.cut(*skip.span()))
            elif not blamed:
                yield replace(site, platform=ELSEWHERE)

    def _holds(self, head: re.Match[str], inner: re.Match[str]) -> bool:
        return head.end() <= inner.start() < self.partners.get(head.end() - 1, 0)

    def _before(self, offset: int) -> int:
        """The place of the last character of code before this one."""
        offset -= 1
        while offset > 0 and self.code[offset].isspace():
            offset -= 1
        return offset

    def _if_around(self, span: Span) -> tuple[Span, Span, bool, Cut | None] | None:
        """The `if` whose only statement this is: its place, its condition, and the cut that takes it away."""
        start, end = span
        if self.code[brace := self._before(start)] == "{" and self._before(self.partners.get(brace, 0)) == end - 1:
            start, end = brace, self.partners[brace] + 1
        if self.code[close := self._before(start)] != ")" or close not in self.partners:
            return None
        opening = self.partners[close]
        keyword = re.compile(r"(\belse\s+)?(?<![#\w])(if)\s*(?:constexpr\s*)?$").search(
            self.code, max(0, opening - 200), opening
        )
        if not keyword or self.code[self._before(keyword.start())] == "#":
            return None
        otherwise = re.compile(r"\s*else\b\s*").match(self.code, end)
        first = keyword.start(2)
        cut: Cut | None = None
        if otherwise:  # what follows `else` takes the place of the `if`, braces and all
            cut = _cutting((first, otherwise.end()))
        elif keyword[1]:
            cut = _cutting((self._before(keyword.start()) + 1, end))
        elif self.code[self._before(first)] != ")":  # else it is the only statement of a loop or another `if`
            cut = lambda cuts, _: cuts.cut(first, end)  # noqa: E731
        return (first, end), (opening + 1, close), True, cut

    def _directive_around(self, span: Span) -> tuple[Span, Span, bool, Cut | None] | None:
        """The same for an `#if`."""
        for conditional in self.conditionals:
            if (branch := conditional.branch_at(span[0])) is None:
                continue
            directives = conditional.directives
            above, below = directives[branch : branch + 2]
            if self.code[above.end() : span[0]].strip() or self.code[span[1] : below.start()].strip():
                continue
            head = directives[branch - 1] if above[1] == "else" else above
            sign = (head is above) != (head[1] == "ifndef")
            whole = (directives[0].start(), directives[-1].end())
            return whole, head.span(2), sign, _cutting_branch(directives, branch)
        return None

    def _without_operands(self, condition: Span, sign: bool, platform: str) -> Cut | None:
        """`A || ROCM` becomes `A`."""
        start, end = condition
        separators, at = [], start
        while at < end:
            if self.code.startswith("||" if sign else "&&", at):
                separators.append((at, at + 2))
            at = max(at, self.partners.get(at, at)) + 1
        limits = [start, *(offset for separator in separators for offset in separator), end]
        items = [self._trimmed(*limits[index : index + 2]) for index in range(0, len(limits), 2)]
        fates = [self._fates(item, sign).get(platform) for item in items]
        doomed = {index for index, fate in enumerate(fates) if fate}
        if not doomed or not all(fate.whole for fate in fates if fate):
            return None
        return lambda cuts, _: cuts.drop(Series(items, separators, may_trail=False), doomed)

    def _trimmed(self, start: int, end: int) -> Span:
        piece = self.code[start:end]
        return end - len(piece.lstrip(" \t\r\n\\")), start + len(piece.rstrip(" \t\r\n\\"))


def name_of(test: re.Match[str]) -> str:
    """As it runs once nothing disables it."""
    return "::".join(re.findall(r"\w+", test[part])[-1].removeprefix("DISABLED_") for part in ("suite", "name"))


def _cutting(*spans: Span) -> Cut:
    def cut(cuts: Cuts, going: Sequence[Site]) -> None:
        for span in spans:
            cuts.replace(*span)

    return cut


def _cutting_branch(directives: list[re.Match[str]], branch: int) -> Cut | None:
    above, below = directives[branch : branch + 2]
    kinds = [directive[1] for directive in directives]
    if above[1] == "else" and branch > 1:
        return None

    def cut(cuts: Cuts, going: Sequence[Site]) -> None:
        def lines(first: re.Match[str], last: re.Match[str]) -> None:
            cuts.cut_lines(cuts.line_of(first.start()), cuts.line_of(last.end() - 1))

        if above[1] == "else":
            lines(directives[0], directives[0])
            lines(above, below)
        elif branch:
            cuts.replace(above.start(), below.start())
        elif kinds[1] == "elif":
            cuts.replace(above.start(), below.start())
            cuts.replace(below.start(1), below.start(1) + len("el"))
        else:
            lines(above, below)
            lines(directives[-1], directives[-1])

    return cut


def _partners(code: str) -> dict[int, int]:
    """Each bracket's other half."""
    partners, stacks = {}, {"(": list[int](), "{": list[int]()}
    for found in re.finditer(r"[(){}]", code):
        if found[0] in stacks:
            stacks[found[0]].append(found.start())
        elif stack := stacks["(" if found[0] == ")" else "{"]:
            opening = stack.pop()
            partners[opening], partners[found.start()] = found.start(), opening
    return partners


def _conditionals(code: str) -> list[_Conditional]:
    """Innermost first."""
    finished, unfinished = [], []
    for directive in _DIRECTIVE.finditer(code):
        if directive[1].startswith("if"):
            unfinished.append(_Conditional())
        if unfinished:
            unfinished[-1].directives.append(directive)
            if directive[1] == "endif":
                finished.append(unfinished.pop())
    return finished
