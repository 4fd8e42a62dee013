"""Takes nodes out of Python source, and repairs the blocks and lists that held them. Every other byte stays.

When a clause of an `if` goes, an `elif` is promoted, an `else` is dedented, and a block that is left empty gets `pass`.
"""

import ast
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from bot.skips.analysis.steps import Become, Delete, Drop, Settle, Step, Undecorate
from bot.skips.analysis.syntax import (
    Container,
    Node,
    decorator_span,
    indent_of,
    is_elif,
    last_line,
    members,
    punctuation,
    separated_items,
)
from bot.sourcecode.cuts import Cuts, Span
from bot.sourcecode.python import blocks
from bot.sourcecode.text import SourceFile

_NEEDS_NO_PARENTHESES = ast.Name | ast.Attribute | ast.Call | ast.Compare | ast.UnaryOp


def prune(source: SourceFile, tree: ast.Module, steps: Iterable[Step], can_drop: Callable[[ast.expr], bool]) -> str:
    """Gives the text after the steps. An `if` left with nothing to do goes too, if `can_drop` allows its condition."""
    cuts = Cuts(source)
    drops: dict[Container, set[Node]] = defaultdict(set)
    statements = _StatementEditor(cuts, can_drop)
    for step in steps:
        if isinstance(step, Drop):
            drops[step.container].add(step.member)
        elif isinstance(step, Undecorate):
            cuts.cut(*decorator_span(source, step.owner, step.decorator))
        elif isinstance(step, Delete):
            statements.deleted.add(step.statement)
        elif isinstance(step, Settle):
            statements.settled[step.statement] = step.value
        elif isinstance(step, Become):
            cuts.replace(*source.span(step.expression), step.code)
        else:
            cuts.replace(step.start, step.end, step.new)
    for container, going in drops.items():
        _drop_members(cuts, container, going)
    statements.edit_statements(tree.body)
    return cuts.apply()


def _drop_members(cuts: Cuts, container: Container, going: set[Node]) -> None:
    source = cuts.source
    start, end = source.span(container)
    kept = [member for member in members(container) if member not in going]
    if not kept and isinstance(container, ast.Set):
        # Empty braces would be a dict.
        cuts.replace(start, end, "set()")
        return
    indexes = {index for index, member in enumerate(members(container)) if member in going}
    cuts.drop(separated_items(source, container), indexes)
    if isinstance(container, ast.BoolOp) and _has_idle_parentheses(source, container, kept):
        cuts.replace(start - 1, start)
        cuts.replace(end, end + 1)


def _has_idle_parentheses(source: SourceFile, condition: ast.BoolOp, kept: list[Node]) -> bool:
    """Whether a condition has parentheses that group nothing once only these operands are left."""
    if len(kept) != 1 or not isinstance(kept[0], _NEEDS_NO_PARENTHESES):
        return False
    if condition.lineno != condition.end_lineno:
        # They hold its lines together.
        return False
    start, end = source.span(condition)
    # After any other character, the parenthesis may be a call's.
    return source.text[start - 2 : start] in (" (", "=(", "((") and source.text.startswith(")", end)


@dataclass(frozen=True, kw_only=True)
class _IfChain:
    """What is left of an `if` with its `elif`s and its `else`."""

    clauses: list[ast.If]  # the `if` and each `elif`
    kept: list[ast.If]  # those that stay as they are
    always_true: ast.If | None  # the clause whose condition became true
    otherwise: list[ast.stmt]  # the block that runs when the condition of no kept clause holds


class _StatementEditor:
    """Deletes statements and settles conditions, all in one pass, as each can empty the block around it."""

    def __init__(self, cuts: Cuts, can_drop: Callable[[ast.expr], bool]) -> None:
        self.cuts = cuts
        self.source = cuts.source
        self.can_drop = can_drop
        self.deleted: set[ast.stmt] = set()
        self.settled: dict[ast.If, bool] = {}
        self._chains: dict[ast.If, _IfChain] = {}

    def edit_statements(self, block: list[ast.stmt]) -> None:
        for statement in block:
            if self._vanishes(statement):
                self._cut_statement(statement)
            elif isinstance(statement, ast.If):
                self._edit_if(statement)
            else:
                for inner in blocks(statement):
                    self._edit_block(inner)

    def _edit_block(self, block: list[ast.stmt]) -> None:
        """Edits a block that must not be left empty."""
        if not self._empties(block):
            self.edit_statements(block)
            return
        start, _ = self.source.span(block[0])
        _, end = self.source.span(block[-1])
        # The last statement's trailing comment goes too.
        line_index = last_line(block[-1]) - 1
        line_end = self.source.line_starts[line_index] + len(self.source.lines[line_index].rstrip("\r\n"))
        self.cuts.replace(start, max(end, line_end), "pass")

    def _cut_statement(self, statement: ast.stmt) -> None:
        start, end = self.source.span(statement)
        if self.source.text.startswith("; ", end):
            end += 2
        elif self.source.text.startswith(";", end):
            end += 1
        self.cuts.cut(start, end)

    def _empties(self, block: list[ast.stmt]) -> bool:
        return all(self._vanishes(statement) for statement in block)

    def _vanishes(self, statement: ast.stmt) -> bool:
        if statement in self.deleted:
            return True
        if not isinstance(statement, ast.If):
            return False
        chain = self._chain(statement)
        return not chain.kept and not chain.otherwise

    def _chain(self, head: ast.If) -> _IfChain:
        if head not in self._chains:
            self._chains[head] = self._work_out_chain(head)
        return self._chains[head]

    def _work_out_chain(self, head: ast.If) -> _IfChain:
        clauses = _clauses(self.source, head)
        kept = []
        always_true = None
        otherwise = clauses[-1].orelse
        for clause in clauses:
            if clause not in self.settled:
                kept.append(clause)
            elif self.settled[clause]:
                # Nothing after it can run any more.
                always_true = clause
                otherwise = clause.body
                break
        if self._empties(otherwise):
            otherwise = []
            # Only a last clause can go for being empty. An earlier one keeps its cases from those after it.
            while kept and self._empties(kept[-1].body) and self.can_drop(kept[-1].test):
                kept.pop()
        return _IfChain(clauses=clauses, kept=kept, always_true=always_true, otherwise=otherwise)

    def _edit_if(self, head: ast.If) -> None:
        chain = self._chain(head)
        for clause in chain.clauses:
            if clause in chain.kept:
                self._edit_block(clause.body)
            elif clause.body is not chain.otherwise:
                self.cuts.cut_lines(clause.lineno, last_line(clause.body[-1]))

        last = chain.clauses[-1]
        if last.orelse and last.orelse is not chain.otherwise:
            else_start, _ = self._else_header(last)
            self.cuts.cut_lines(self.source.line_at(else_start), last_line(last))

        if chain.kept and chain.kept[0] is not head:
            # This `elif` becomes the `if`.
            start, _ = self.source.span(chain.kept[0])
            self.cuts.replace(start, start + len("el"))

        if not chain.otherwise:
            return
        self._edit_block(chain.otherwise)
        header = self._header(chain.always_true) if chain.always_true else self._else_header(last)
        if not chain.kept:
            self._hoist(head, header, chain.otherwise)
        elif chain.always_true:
            self.cuts.replace(*header, "else:")

    def _header(self, clause: ast.If) -> Span:
        """Gives the offsets of `if condition:`."""
        start, _ = self.source.span(clause)
        colon = self._token_between(":", clause.test, clause.body[0])
        return start, colon[1]

    def _else_header(self, clause: ast.If) -> Span:
        """Gives the offsets of `else:`."""
        keyword = self._token_between("else", clause.body[-1], clause.orelse[0])
        colon = self._token_between(":", clause.body[-1], clause.orelse[0])
        return keyword[0], colon[1]

    def _token_between(self, text: str, before: Node, after: Node) -> Span:
        tokens = punctuation(self.source, self.source.span(before)[1], self.source.span(after)[0])
        return next(token.span() for token in tokens if token[0] == text)

    def _hoist(self, head: ast.If, header: Span, block: list[ast.stmt]) -> None:
        """Puts the block that follows a header in the place of the whole `if`."""
        header_start, header_end = header
        if not self.cuts.ends_line(header_end):  # `else: run()`
            self.cuts.cut(header_start, self.source.span(block[0])[0])
            return
        self.cuts.cut(header_start, header_end)
        outer = indent_of(self.source, head)
        inner = indent_of(self.source, block[0])
        inside_strings = _lines_inside_strings(self.source, block)
        for line in range(self.source.line_at(header_end) + 1, last_line(block[-1]) + 1):
            if line not in inside_strings and self.source.lines[line - 1].startswith(inner):
                start = self.source.line_starts[line - 1]
                self.cuts.replace(start + len(outer), start + len(inner))


def _clauses(source: SourceFile, head: ast.If) -> list[ast.If]:
    """Lists an `if` and its `elif`s. The syntax tree has each of those as an `if` inside an `else`."""
    clauses = [head]
    while clauses[-1].orelse:
        following = clauses[-1].orelse[0]
        if not isinstance(following, ast.If) or not is_elif(source, following):
            break
        clauses.append(following)
    return clauses


def _lines_inside_strings(source: SourceFile, block: list[ast.stmt]) -> set[int]:
    """Finds the lines whose indentation is part of a string's value."""
    lines: set[int] = set()
    for statement in block:
        for node in ast.walk(statement):
            if not isinstance(node, ast.Constant | ast.JoinedStr) or node.lineno == node.end_lineno:
                continue
            # Without one of these, it is several strings side by side, one on each line.
            code = source.code(node)
            if any(mark in code for mark in ('"""', "'''", "\\\n", "\\\r")):
                lines.update(range(node.lineno + 1, last_line(node) + 1))
    return lines
