"""A polluter's file: finding its tests, and placing new lines in its own layout."""

import ast
from collections.abc import Sequence
from itertools import takewhile

from bot.fix.order.model import RestoreChange
from bot.fix.order.recipes import Speller
from bot.fix.order.statements import indent_of
from bot.sourcecode.errors import CannotEdit
from bot.sourcecode.python import Definition, Function, first_line, is_docstring, last_name, parse
from bot.sourcecode.scopes import statements
from bot.sourcecode.text import SourceFile, Splice


class PolluterFile:
    """The text before one change. It is never altered: each method that places lines returns a splice."""

    def __init__(self, text: str, late_imports: Sequence[str]) -> None:
        self.source = SourceFile(text)
        self.tree = parse(text)
        self.speller = Speller(self.tree)
        self._late_imports = late_imports  # that go inside the new code, and not at the top of the file

    @property
    def step(self) -> str:
        """One level of the file's own indentation."""
        for node in self.tree.body:
            if isinstance(node, Definition) and (indent := indent_of(self.source, node.body[0])):
                return indent
        return "    "

    def test_of(self, change: RestoreChange) -> Function:
        test = find_definition(self.tree, [*change.classes, change.function or ""])
        if not isinstance(test, Function):
            raise CannotEdit(f"{test.name} is not a function")
        return test

    def add_at_top(self, function: Function, lines: Sequence[str]) -> Splice:
        first = function.body[0]
        if self.source.lines[first.lineno - 1][: first.col_offset].strip():
            raise CannotEdit(f"{function.name} is written on one line")
        line = self._line_above(first)
        for statement in takewhile(_must_come_first, function.body):
            line = (statement.end_lineno or statement.lineno) + 1
        return self._insert(line, first, [*self._late_imports, *lines])

    def add_decorator(self, function: Function, decorator: str) -> Splice:
        return self._insert(first_line(function), function, [decorator])

    def add_function(self, owner: ast.Module | Definition, header: Sequence[str], body: Sequence[str]) -> Splice:
        """Puts a function before the first method of a class, or the first test of a file."""
        following = [node for node in owner.body if isinstance(node, Definition)]
        blank_lines = [""]
        if isinstance(owner, ast.Module):
            following = [node for node in following if _may_hold_tests(node)] or following
            blank_lines = ["", ""]
        if not following:
            raise CannotEdit("there is no definition to put it beside")
        indented_body = [self.step + line for line in (*self._late_imports, *body)]
        return self._insert(self._line_above(following[0]), following[0], [*header, *indented_body, *blank_lines])

    def _line_above(self, statement: ast.stmt) -> int:
        """Returns the line at which a statement begins, with the comments that belong to it."""
        line = first_line(statement)
        while line > 1 and self.source.lines[line - 2].lstrip().startswith("#"):
            line -= 1
        if line == 1:  # a file's opening comments stay on top
            return first_line(statement)
        return line

    def _insert(self, line: int, indented_like: ast.stmt, lines: Sequence[str]) -> Splice:
        offset = self.source.line_starts[line - 1]
        indent = indent_of(self.source, indented_like)
        indented = [indent + text if text else "" for text in lines]
        return Splice(offset, offset, "".join(text + self.source.newline for text in indented))


def find_definition(tree: ast.Module, names: Sequence[str]) -> Definition:
    """Returns the class or function that these names lead to. Of several with one name, the last one counts."""
    body = tree.body
    found = None
    for name in names:
        found = definition_named(body, name)
        if found is None:
            break
        body = found.body
    if found is None:
        raise CannotEdit(f"{'.'.join(names) or 'the test'} is not written out in its file")
    return found


def definition_named(body: list[ast.stmt], name: str) -> Definition | None:
    matching = [node for node, _ in statements(body) if isinstance(node, Definition) and node.name == name]
    return matching[-1] if matching else None


def _must_come_first(statement: ast.stmt) -> bool:
    return is_docstring(statement) or isinstance(statement, ast.Global)


def _may_hold_tests(node: Definition) -> bool:
    bases = node.bases if isinstance(node, ast.ClassDef) else []
    return any("test" in name.lower() for name in [node.name, *map(last_name, bases)])
