"""Finding the skips of a Python file."""

import ast
import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property

from bot.edits import Splice
from bot.skips.block_lists import block_list_sites
from bot.skips.branches import Branches, Turn
from bot.skips.marks import Marks
from bot.skips.model import CannotEdit, Idiom
from bot.skips.modules import Module
from bot.skips.pruning import Delete, Drop, Step, Undecorate
from bot.skips.sites import Scope, Site, from_mark
from bot.skips.syntax import Definition, Elements, blocks, is_test, last_line, last_name
from bot.skips.tables import Tables
from bot.skips.vocabulary import is_plain
from bot.syntax import Function

# Only expressions with one of these on a line are searched. Walking every node would cost more than parsing.
_TRIGGERS = ("kip", "KIP", "fail", "FAIL", "Fail", "marks", "ecorat", "dtypesIf", "isable", "xclude", "assume")
_LIST_TRIGGERS = ("LIST", "List", "_list", "klist", "ylist", "EXCLU", "DISABLE", "BLOCKED", "blocked")
_DECORATED = frozenset(("func", "fn", "f", "function", "test", "test_func", "test_fn", "test_item", "method", "obj"))


def python_sites(module: Module, marks: Marks) -> list[Site]:
    return list(_Reader(module, marks).block(module.tree.body, (), Scope()))


class _Reader:
    def __init__(self, module: Module, marks: Marks) -> None:
        self.module = module
        self.source = module.source
        self.marks = marks
        self.vocabulary = marks.vocabulary
        self.branches = Branches(module, marks)
        self.tables = Tables(module, marks)
        settings = self.vocabulary.settings
        own = [name for one in settings.platforms.values() for name in (*one.decorators, *one.block_lists)]
        words = (*_TRIGGERS, *_LIST_TRIGGERS, *settings.flags, *own)
        offsets = {found.start() for word in words for found in re.finditer(re.escape(word), self.source.text)}
        self._trigger_lines = sorted({bisect_right(self.source.line_starts, offset) for offset in offsets})

    def _triggers(self, node: ast.AST) -> bool:
        first, last = getattr(node, "lineno", None), getattr(node, "end_lineno", None)
        if first is None or last is None:
            return False
        at = bisect_left(self._trigger_lines, first)
        return at < len(self._trigger_lines) and self._trigger_lines[at] <= last

    def block(self, block: list[ast.stmt], path: Sequence[Turn], scope: Scope) -> Iterator[Site]:
        for statement in block:
            if isinstance(statement, Definition):
                yield from self._definition(statement, scope)
            elif hasattr(statement, "body") or isinstance(statement, ast.Match):
                for inner in blocks(statement):
                    yield from self.block(inner, (*path, Turn(statement, inner)), scope)
            elif self._triggers(statement):
                yield from self.branches.sites(statement, path, scope)
                yield from self._pytestmark(statement, path, scope)
                yield from block_list_sites(statement, self.source, self.vocabulary)
                yield from self._expression(statement, (), scope)
            elif path:
                yield from self.branches.sites(statement, path, scope)
            elif not scope.function:
                yield from self._pytestmark(statement, path, scope)

    def _definition(self, owner: Definition, outer: Scope) -> Iterator[Site]:
        if isinstance(owner, Function) and not outer.function and self._defines_a_skip(owner):
            return
        scope = outer.inside(owner)
        for decorator in owner.decorator_list:
            if mark := self.marks.read(decorator, self.module):
                code = f"@{self.source.code(decorator)}"
                site = scope.site(Idiom.DECORATOR, (decorator.lineno, last_line(decorator)), code)
                for one in from_mark(site, mark, [Undecorate(owner, decorator)], self.vocabulary):
                    yield self._by_method(one, owner, decorator) if isinstance(owner, ast.ClassDef) else one
            elif self._triggers(decorator):
                yield from self._expression(decorator, (owner,), scope)
        yield from self.block(owner.body, (), scope)

    def _defines_a_skip(self, function: Function) -> bool:
        """The `if` inside a decorator is no skip: the decorator's uses are."""
        if is_test(function) or any(last_name(one) == "fixture" for one in function.decorator_list):
            return False
        if self.vocabulary.decorator(function.name):
            returns = (node.value for node in ast.walk(function) if isinstance(node, ast.Return))
            return is_plain(function.name) or any(returns)  # else it is a helper, such as `skip_hip_fft_bug()`
        if not self._triggers(function):
            return False
        functions = [node for node in ast.walk(function) if isinstance(node, Function)]
        arguments = {one.arg for node in functions for one in node.args.args}
        for node in ast.walk(function):
            if isinstance(node, ast.Return) and last_name(node.value) in arguments & _DECORATED:
                return len(functions) > 1 or isinstance(node.value, ast.Name)
            if isinstance(node, ast.Call) and len(functions) > 1:
                forwards = last_name(node) in _DECORATED or any(isinstance(one, ast.Starred) for one in node.args)
                if (forwards and last_name(node) in arguments) or last_name(node) == "wraps":
                    return True
        return False

    def _expression(self, node: ast.AST, parents: tuple[ast.AST, ...], scope: Scope) -> Iterator[Site]:
        yield from self.tables.sites(node, parents, scope)
        for child in ast.iter_child_nodes(node):
            if self._triggers(child):
                yield from self._expression(child, (*parents, node), scope)

    def _pytestmark(self, statement: ast.stmt, path: Sequence[Turn], scope: Scope) -> Iterator[Site]:
        if not isinstance(statement, ast.Assign | ast.AnnAssign | ast.AugAssign) or not (value := statement.value):
            return
        if last_name(statement.targets[0] if isinstance(statement, ast.Assign) else statement.target) != "pytestmark":
            return
        for node in value.elts if isinstance(value, Elements) else [value]:
            if mark := self.marks.read(node, self.module):
                site = scope.site(Idiom.PYTESTMARK, (node.lineno, last_line(node)), self.source.code(node))
                step = Drop(value, node) if isinstance(value, Elements) else Delete(statement)
                yield from self.branches.guarded(site, mark, step, path)

    def _by_method(self, site: Site, owner: ast.ClassDef, decorator: ast.expr) -> Site:
        methods = [one for one in owner.body if isinstance(one, Function) and is_test(one)]

        def move_down(going: Sequence[str]) -> list[Step]:
            if obstacle := self._hidden_tests(owner):
                raise CannotEdit(f"{owner.name} {obstacle}, which would wake too: move its skip down by hand")
            copies = [self._copy(owner, decorator, method) for method in methods if method.name not in going]
            return [*site.steps, *copies]

        return replace(site, parts=tuple(method.name for method in methods), narrow=move_down)

    def _hidden_tests(self, owner: ast.ClassDef) -> str | None:
        if any(last_name(base) != "object" and not self._is_plain_base(base) for base in owner.bases):
            return "may inherit tests"
        if any(last_name(base) == owner.name for one in self._classes.values() for base in one.bases):
            return "has subclasses with tests"
        return "holds further classes" if any(isinstance(one, ast.ClassDef) for one in owner.body) else None

    def _is_plain_base(self, base: ast.expr) -> bool:
        local = self._classes.get(last_name(base)) if isinstance(base, ast.Name) else None
        if local and local.lineno < base.lineno:
            return not any(map(is_test, local.body)) and all(map(self._is_plain_base, local.bases))
        return last_name(base).endswith("TestCase")

    @cached_property
    def _classes(self) -> dict[str, ast.ClassDef]:
        return {node.name: node for node in ast.walk(self.module.tree) if isinstance(node, ast.ClassDef)}

    def _copy(self, owner: ast.ClassDef, decorator: ast.expr, method: Function) -> Splice:
        """The class's decorator, with its trailing comment, as the first of a method's."""
        lines = self.source.lines[decorator.lineno - 1 : last_line(decorator)]
        indent = self.source.lines[method.lineno - 1][owner.col_offset : method.col_offset]
        at = self.source.line_starts[min(one.lineno for one in [method, *method.decorator_list]) - 1]
        return Splice(at, at, "".join(indent + line if line.strip() else line for line in lines))
