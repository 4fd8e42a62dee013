"""Taking nodes out of Python source, and mending the blocks and lists that held them."""

import ast
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from bot.skips.analysis.syntax import (
    Container,
    Node,
    decorator_span,
    is_elif,
    last_line,
    members,
    punctuation,
    series_of,
)
from bot.sourcecode.cuts import Cuts
from bot.sourcecode.python import Definition, blocks
from bot.sourcecode.text import SourceFile, Splice


@dataclass(frozen=True)
class Drop:
    """An element, argument, operand or imported name."""

    container: Container
    member: Node
    condition: ast.BoolOp | None = None  # the whole that it is in, whose other operands will run at other times


@dataclass(frozen=True)
class Undecorate:
    owner: Definition
    decorator: ast.expr


@dataclass(frozen=True)
class Delete:
    statement: ast.stmt


@dataclass(frozen=True)
class Settle:
    """The condition of an `if` becomes a constant."""

    statement: ast.If
    value: bool


@dataclass(frozen=True)
class Become:
    """An expression gives way to other code."""

    expression: ast.expr
    code: str


Step = Become | Drop | Undecorate | Delete | Settle | Splice


def prune(source: SourceFile, tree: ast.Module, steps: Iterable[Step], can_drop: Callable[[ast.expr], bool]) -> str:
    """An `if` that is left with nothing to do goes too, provided that `can_drop` allows it for its condition."""
    cuts = Cuts(source)
    drops: dict[Container, set[Node]] = defaultdict(set)
    statements = _Statements(cuts, can_drop)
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
    for container, doomed in drops.items():
        _drop(cuts, container, doomed)
    statements.edit(tree.body, may_empty=True)
    return cuts.apply()


def _drop(cuts: Cuts, container: Container, doomed: set[Node]) -> None:
    source = cuts.source
    start, end = source.span(container)
    kept = [member for member in members(container) if member not in doomed]
    if not kept and isinstance(container, ast.Set):
        cuts.replace(start, end, "set()")
        return
    cuts.drop(series_of(source, container), {at for at, one in enumerate(members(container)) if one in doomed})
    if (
        isinstance(container, ast.BoolOp)
        and len(kept) == 1
        and isinstance(kept[0], ast.Name | ast.Attribute | ast.Call | ast.Compare | ast.UnaryOp)
        and container.lineno == container.end_lineno
        and source.text[start - 2 : start] in (" (", "=(", "((")
        and source.text[end : end + 1] == ")"
    ):  # parentheses that no longer group anything
        cuts.replace(start - 1, start)
        cuts.replace(end, end + 1)


@dataclass(frozen=True)
class _Chain:
    """What is left of an `if` with its `elif`s and `else`."""

    clauses: list[ast.If]
    live: list[ast.If]
    certain: ast.If | None  # the clause whose condition became true
    otherwise: list[ast.stmt]  # the block that runs when no live condition holds


class _Statements:
    def __init__(self, cuts: Cuts, can_drop: Callable[[ast.expr], bool]) -> None:
        self.cuts = cuts
        self.can_drop = can_drop
        self.source = cuts.source
        self.deleted: set[ast.stmt] = set()
        self.settled: dict[ast.If, bool] = {}
        self._chains: dict[ast.If, _Chain] = {}

    def edit(self, block: list[ast.stmt], may_empty: bool = False) -> None:
        if not may_empty and self._empties(block):
            start, end = self.source.span(block[0])[0], self.source.span(block[-1])[1]
            line_end = self.source.line_starts[last_line(block[-1]) - 1] + len(
                self.source.lines[last_line(block[-1]) - 1].rstrip("\r\n")
            )
            self.cuts.replace(start, max(end, line_end), "pass")
            return
        for statement in block:
            if self._vanishes(statement):
                self._cut_statement(statement)
            elif isinstance(statement, ast.If):
                self._edit_if(statement)
            else:
                for inner in blocks(statement):
                    self.edit(inner)

    def _cut_statement(self, statement: ast.stmt) -> None:
        start, end = self.source.span(statement)
        if self.source.text.startswith(";", end):
            end += 2 if self.source.text.startswith("; ", end) else 1
        self.cuts.cut(start, end)

    def _empties(self, block: list[ast.stmt]) -> bool:
        return all(map(self._vanishes, block))

    def _vanishes(self, statement: ast.stmt) -> bool:
        if statement in self.deleted:
            return True
        if not isinstance(statement, ast.If):
            return False
        chain = self._chain(statement)
        return not chain.live and not chain.otherwise

    def _chain(self, head: ast.If) -> _Chain:
        if head not in self._chains:
            clauses = [head]
            while (rest := clauses[-1].orelse) and isinstance(rest[0], ast.If) and is_elif(self.source, rest[0]):
                clauses.append(rest[0])
            certain = next((clause for clause in clauses if self.settled.get(clause)), None)
            reachable = clauses[: clauses.index(certain)] if certain else clauses
            live = [clause for clause in reachable if clause not in self.settled]
            otherwise = certain.body if certain else clauses[-1].orelse
            if self._empties(otherwise):
                otherwise = []
                while live and self._empties(live[-1].body) and self.can_drop(live[-1].test):
                    live.pop()
            self._chains[head] = _Chain(clauses, live, certain, otherwise)
        return self._chains[head]

    def _edit_if(self, head: ast.If) -> None:
        chain = self._chain(head)
        for clause in chain.clauses:
            if clause in chain.live:
                self.edit(clause.body)
            elif clause.body is not chain.otherwise:
                self.cuts.cut_lines(clause.lineno, last_line(clause.body[-1]))
        last = chain.clauses[-1]
        if last.orelse and last.orelse is not chain.otherwise:
            self.cuts.cut_lines(self.cuts.line_of(self._else_header(last)[0]), last_line(last))
        if chain.live and chain.live[0] is not head:
            start = self.source.span(chain.live[0])[0]
            self.cuts.replace(start, start + len("el"))
        if chain.otherwise:
            self.edit(chain.otherwise)
            header = self._header(chain.certain) if chain.certain else self._else_header(last)
            if not chain.live:
                self._hoist(head, header, chain.otherwise)
            elif chain.certain:
                self.cuts.replace(*header, "else:")

    def _header(self, clause: ast.If) -> tuple[int, int]:
        found = punctuation(self.source, self.source.span(clause.test)[1], self.source.span(clause.body[0])[0])
        return self.source.span(clause)[0], next(one for one in found if one[0] == ":").end()

    def _else_header(self, clause: ast.If) -> tuple[int, int]:
        found = punctuation(self.source, self.source.span(clause.body[-1])[1], self.source.span(clause.orelse[0])[0])
        return next(one for one in found if one[0] == "else").start(), next(one for one in found if one[0] == ":").end()

    def _hoist(self, head: ast.If, header: tuple[int, int], block: list[ast.stmt]) -> None:
        """The block takes the place of the whole `if`."""
        if not self.cuts.ends_line(header[1]):
            self.cuts.cut(header[0], self.source.span(block[0])[0])
            return
        self.cuts.cut(*header)
        outer, inner = self._indent(head), self._indent(block[0])
        in_strings = {
            line
            for statement in block
            for node in ast.walk(statement)
            if isinstance(node, ast.Constant | ast.JoinedStr) and self._has_text_lines(node)
            for line in range(node.lineno + 1, last_line(node) + 1)
        }
        for line in range(self.cuts.line_of(header[1]) + 1, last_line(block[-1]) + 1):
            if line not in in_strings and self.source.lines[line - 1].startswith(inner):
                start = self.source.line_starts[line - 1]
                self.cuts.replace(start + len(outer), start + len(inner))

    def _has_text_lines(self, node: ast.expr) -> bool:
        """Whether the indentation of its later lines is part of its value."""
        if node.lineno == node.end_lineno:
            return False
        code = self.source.code(node)
        return any(mark in code for mark in ('"""', "'''", "\\\n", "\\\r"))

    def _indent(self, statement: ast.stmt) -> str:
        return self.source.lines[statement.lineno - 1][: statement.col_offset]
