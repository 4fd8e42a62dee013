"""Enough of C++'s layout to find the `if` or `#if` around a statement, and to take it away."""

import ast
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from bot.sourcecode.cuts import Cuts, Span
from bot.sourcecode.text import SourceFile

_DIRECTIVE = re.compile(r"^[ \t]*#[ \t]*(if|ifdef|ifndef|elif|else|endif)\b((?:\\\r?\n|[^\r\n])*)", re.MULTILINE)
_NOT_CODE = re.compile(
    r"""//[^\r\n]*|/\*.*?(?:\*/|\Z)|R"(\w*)\(.*?(?:\)\1"|\Z)|"(?:\\.|[^"\\\n])*"|(?<!\w)'(?:\\.|[^'\\\n])*'""",
    re.DOTALL,
)
Cut = Callable[[Cuts, Sequence[object]], None]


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


class Layout:
    def __init__(self, source: SourceFile) -> None:
        self.source = source
        self.code = code_only(source.text)
        self.partners = _partners(self.code)
        self.conditionals = _conditionals(self.code)

    def as_python(self, span: Span) -> ast.expr:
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

    def holds(self, head: re.Match[str], inner: re.Match[str]) -> bool:
        return head.end() <= inner.start() < self.partners.get(head.end() - 1, 0)

    def _before(self, offset: int) -> int:
        """The place of the last character of code before this one."""
        offset -= 1
        while offset > 0 and self.code[offset].isspace():
            offset -= 1
        return offset

    def if_around(self, span: Span) -> tuple[Span, Span, bool, Cut | None] | None:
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
            cut = cutting((first, otherwise.end()))
        elif keyword[1]:
            cut = cutting((self._before(keyword.start()) + 1, end))
        elif self.code[self._before(first)] != ")":  # else it is the only statement of a loop or another `if`
            cut = lambda cuts, _: cuts.cut(first, end)  # noqa: E731
        return (first, end), (opening + 1, close), True, cut

    def directive_around(self, span: Span) -> tuple[Span, Span, bool, Cut | None] | None:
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

    def trimmed(self, start: int, end: int) -> Span:
        piece = self.code[start:end]
        return end - len(piece.lstrip(" \t\r\n\\")), start + len(piece.rstrip(" \t\r\n\\"))


def cutting(*spans: Span) -> Cut:
    def cut(cuts: Cuts, going: Sequence[object]) -> None:
        for span in spans:
            cuts.replace(*span)

    return cut


def _cutting_branch(directives: list[re.Match[str]], branch: int) -> Cut | None:
    above, below = directives[branch : branch + 2]
    kinds = [directive[1] for directive in directives]
    if above[1] == "else" and branch > 1:
        return None

    def cut(cuts: Cuts, going: Sequence[object]) -> None:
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
