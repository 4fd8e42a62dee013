"""Enough of C++ to tell code from comments and strings, match brackets, and take an `if` or `#if` away.

Tests are mostly macros, which no parser turns into a sound tree. So this works on the text, as the preprocessor does.
"""

import ast
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import PurePosixPath
from typing import NamedTuple

from bot.sourcecode.cuts import Cuts, Span
from bot.sourcecode.text import SourceFile

SUFFIXES = (".cc", ".cpp", ".cxx", ".cu", ".hip", ".mm", ".h", ".hpp", ".cuh", ".inl")

_NOT_CODE = re.compile(
    r"""
      //[^\r\n]*                                   # a line comment
    | /\*.*?(?:\*/|\Z)                             # a block comment
    | R"(\w*)\(.*?(?:\)\1"|\Z)                     # a raw string
    | "(?:\\.|[^"\\\n])*"                          # a string
    | (?<!\w)(?:L|U|u8?)?'(?:\\.|[^'\\\n])*'       # a character, but not the separator in 1'000
    """,
    re.DOTALL | re.VERBOSE,
)
_REST_OF_DIRECTIVE = r"(?:\\\r?\n|[^\r\n])*"
_ANY_DIRECTIVE = re.compile(rf"^[ \t]*#{_REST_OF_DIRECTIVE}", re.MULTILINE)
_CONDITIONAL_DIRECTIVE = re.compile(
    rf"^[ \t]*#[ \t]*(if|ifdef|ifndef|elif|else|endif)\b({_REST_OF_DIRECTIVE})", re.MULTILINE
)
_IF_AT_THE_END = re.compile(r"(?P<else>\belse\s+)?(?<![#\w])(?P<if>if)\s*(?:constexpr\s*)?$")
_ELSE = re.compile(r"\s*else\b\s*")
_MAX_KEYWORD_DISTANCE = 200  # characters between `else if` and its bracket
_PYTHON_SPELLINGS = {"||": " or ", "&&": " and ", "::": ".", "->": ".", "nullptr": "None"}
_SPACE = " \t\r\n\\"

# Makes an edit. It is also told of everything else that goes from the file, which no cut in C++ needs to know.
Cut = Callable[[Cuts, Sequence[object]], None]


def is_cpp(file: str) -> bool:
    return PurePosixPath(file).suffix.lower() in SUFFIXES


def code_only(text: str) -> str:
    """Turns comments and the insides of strings into spaces, so that offsets stay true."""

    def blank(found: re.Match[str]) -> str:
        spaces = _as_spaces(found)
        return spaces if _is_comment(found) else f'"{spaces[2:]}"'

    return _NOT_CODE.sub(blank, text)


def without_directives(code: str) -> str:
    """Turns the preprocessor's lines into spaces, the bodies of macros among them."""
    return _ANY_DIRECTIVE.sub(_as_spaces, code)


def _as_spaces(found: re.Match[str]) -> str:
    return re.sub(r"[^\r\n]", " ", found[0])


def _is_comment(found: re.Match[str]) -> bool:
    return found[0].startswith("/")


class Guard(NamedTuple):
    """An `if` or `#if` around one statement."""

    whole: Span
    condition: Span
    sign: bool  # the value of the condition for which the statement runs
    cut: Cut | None  # takes the guard and the statement away; None where that cannot be done safely


@dataclass
class _Conditional:
    """An `#if` up to its `#endif`. Each directive's groups are its keyword and its condition."""

    directives: list[re.Match[str]] = field(default_factory=list)

    def branch_at(self, offset: int) -> int | None:
        """The index of the directive that opens the branch around an offset."""
        if not self.directives[0].start() < offset < self.directives[-1].start():
            return None
        return sum(directive.start() < offset for directive in self.directives) - 1


class Layout:
    """One C++ file's code, with its brackets and its conditionals."""

    def __init__(self, source: SourceFile) -> None:
        self.source = source
        self.code = code_only(source.text)
        self.partners = _partners(self.code)

    @cached_property
    def conditionals(self) -> list[_Conditional]:
        """Every `#if`, innermost first."""
        finished = []
        unfinished = []
        for directive in _CONDITIONAL_DIRECTIVE.finditer(self.code):
            keyword = directive[1]
            if keyword.startswith("if"):
                unfinished.append(_Conditional())
            if not unfinished:
                continue  # a stray `#else` or `#endif`
            unfinished[-1].directives.append(directive)
            if keyword == "endif":
                finished.append(unfinished.pop())
        return finished

    def as_python(self, span: Span) -> ast.expr:
        """Translates a condition, so that the code that reads Python's conditions can read it too."""
        start, end = span
        text = _NOT_CODE.sub(lambda found: "" if _is_comment(found) else found[0], self.source.text[start:end])
        text = re.sub(r"\bdefined\b|[\\\r\n]", " ", text)
        # XLA asks for the platform by the type of a variant.
        text = re.sub(r"\b\w*(?:holds_alternative|is)<(?:\w+::)*(\w+?)ComputeCapability>", r"is_\1", text)
        for in_cpp, in_python in _PYTHON_SPELLINGS.items():
            text = text.replace(in_cpp, in_python)
        text = re.sub(r"!(?!=)", " not ", text)
        text = re.sub(r"\b_*HIP\w*__", "HIP", text)
        try:
            return ast.parse(text.strip(), mode="eval").body
        except (SyntaxError, ValueError):
            return ast.Name("unknown")

    def holds(self, head: re.Match[str], inner: re.Match[str]) -> bool:
        """Whether a match lies inside the bracket that `head` ends with."""
        closing = self.partners.get(head.end() - 1, 0)
        return head.end() <= inner.start() < closing

    def _before(self, offset: int) -> int:
        """The offset of the last character of code before this one."""
        offset -= 1
        while offset > 0 and self.code[offset].isspace():
            offset -= 1
        return offset

    def trimmed(self, start: int, end: int) -> Span:
        """A span without the spaces and comments at its two ends."""
        piece = self.code[start:end]
        return end - len(piece.lstrip(_SPACE)), start + len(piece.rstrip(_SPACE))

    def arguments(self, opening: int) -> list[Span]:
        """The arguments inside a matched bracket. As in a macro, a comma between `<` and `>` separates them too."""
        closing = self.partners[opening]
        spans = []
        start = offset = opening + 1
        while offset < closing:
            if self.code[offset] == ",":
                spans.append(self.trimmed(start, offset))
                start = offset + 1
            elif self.code[offset] in "({":
                offset = self.partners.get(offset, offset)
            offset += 1
        spans.append(self.trimmed(start, closing))
        return spans

    def if_around(self, span: Span) -> Guard | None:
        """The `if` whose only statement is at this span."""
        start, end = self._with_braces(span)
        closing = self._before(start)
        if self.code[closing] != ")" or closing not in self.partners:
            return None
        opening = self.partners[closing]
        keyword = _IF_AT_THE_END.search(self.code, max(0, opening - _MAX_KEYWORD_DISTANCE), opening)
        if not keyword:
            return None
        if self.code[self._before(keyword.start())] == "#":
            return None  # `# if (...)` is a directive
        return Guard(
            whole=(keyword.start("if"), end),
            condition=(opening + 1, closing),
            sign=True,
            cut=self._cutting_if(keyword, end),
        )

    def directive_around(self, span: Span) -> Guard | None:
        """The `#if` that has a branch with nothing in it but the statement at this span."""
        start, end = span
        for conditional in self.conditionals:
            branch = conditional.branch_at(start)
            if branch is None:
                continue
            directives = conditional.directives
            above, below = directives[branch : branch + 2]
            if self.code[above.end() : start].strip() or self.code[end : below.start()].strip():
                continue
            is_else = above[1] == "else"
            head = directives[branch - 1] if is_else else above
            is_negated = head[1] == "ifndef"
            return Guard(
                whole=(directives[0].start(), directives[-1].end()),
                condition=head.span(2),
                sign=is_else == is_negated,
                cut=_cutting_branch(directives, branch),
            )
        return None

    def _with_braces(self, span: Span) -> Span:
        """A statement with the braces around it, if they hold nothing else."""
        start, end = span
        brace = self._before(start)
        if self.code[brace] == "{" and self._before(self.partners.get(brace, 0)) == end - 1:
            return brace, self.partners[brace] + 1
        return span

    def _cutting_if(self, keyword: re.Match[str], end: int) -> Cut | None:
        start = keyword.start("if")
        if otherwise := _ELSE.match(self.code, end):
            # What follows `else` takes the place of the `if`, braces and all.
            return cutting((start, otherwise.end()))
        if keyword["else"]:
            return cutting((self._before(keyword.start()) + 1, end))
        if self.code[self._before(start)] == ")":
            return None  # it is the only statement of a loop or of another `if`
        return lambda cuts, _: cuts.cut(start, end)


def cutting(*spans: Span) -> Cut:
    """A cut that deletes exactly these spans."""

    def cut(cuts: Cuts, going: Sequence[object]) -> None:
        for span in spans:
            cuts.replace(*span)

    return cut


def _cutting_branch(directives: list[re.Match[str]], branch: int) -> Cut | None:
    """A cut that takes one branch out of an `#if`, and leaves the others as they are."""
    above, below = directives[branch : branch + 2]
    is_else = above[1] == "else"
    if is_else and branch > 1:
        return None  # it follows an `#elif`

    def cut(cuts: Cuts, going: Sequence[object]) -> None:
        def cut_lines(first: re.Match[str], last: re.Match[str]) -> None:
            cuts.cut_lines(cuts.source.line_at(first.start()), cuts.source.line_at(last.end() - 1))

        if is_else:
            # The first branch now always runs.
            cut_lines(directives[0], directives[0])
            cut_lines(above, below)
        elif branch > 0:
            cuts.replace(above.start(), below.start())
        elif below[1] == "elif":
            # The `#elif` becomes the `#if`.
            cuts.replace(above.start(), below.start())
            cuts.replace(below.start(1), below.start(1) + len("el"))
        else:
            # The `#else`, if there is one, now always runs.
            cut_lines(above, below)
            cut_lines(directives[-1], directives[-1])

    return cut


def _partners(code: str) -> dict[int, int]:
    """For the offset of each round bracket or brace, the offset of its other half."""
    partners = {}
    unclosed: dict[str, list[int]] = {"(": [], "{": []}
    for found in re.finditer(r"[(){}]", code):
        bracket = found[0]
        if bracket in unclosed:
            unclosed[bracket].append(found.start())
            continue
        openings = unclosed["(" if bracket == ")" else "{"]
        if openings:
            opening = openings.pop()
            partners[opening] = found.start()
            partners[found.start()] = opening
    return partners
