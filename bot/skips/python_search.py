"""Finding the skips of a Python file."""

import ast
import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import replace

from bot.skips.analysis.hazards import Hazards
from bot.skips.analysis.locations import Scope, SkipLocation, from_mark
from bot.skips.analysis.marks import Marks
from bot.skips.analysis.side_effects import Effects
from bot.skips.analysis.stops import stopper
from bot.skips.analysis.syntax import Elements, is_test, last_line, last_name
from bot.skips.edit.python_removal import Delete, Drop, Undecorate
from bot.skips.idioms.block_lists import block_list_sites
from bot.skips.idioms.branches import Branches
from bot.skips.idioms.decorators import by_method
from bot.skips.idioms.table_rows import Tables
from bot.skips.idioms.unknown import Leftovers
from bot.skips.model import Idiom
from bot.skips.vocabulary import is_plain
from bot.sourcecode.modules import Module
from bot.sourcecode.python import Definition, Function, blocks, dotted, is_compound, own_expressions
from bot.sourcecode.scopes import Imported, Turn

# Only expressions with one of these on a line are searched. Walking every node would cost more than parsing.
_TRIGGERS = ("kip", "KIP", "fail", "FAIL", "Fail", "marks", "ecorat", "dtypesIf", "isable", "xclude", "assume")
_LIST_TRIGGERS = ("LIST", "List", "_list", "klist", "ylist", "EXCLU", "DISABLE", "BLOCKED", "blocked")
_DECORATED = frozenset(("func", "fn", "f", "function", "test", "test_func", "test_fn", "test_item", "method", "obj"))
_IN_DECORATOR = "it is inside a decorator whose uses cannot be followed: see what that holds back, and edit it by hand"


def python_sites(module: Module, effects: Effects) -> list[SkipLocation]:
    hazards = Hazards(module, effects)
    return [hazards.checked(site) for site in _Reader(module, effects.marks).block(module.tree.body, (), Scope())]


def _is_renamed_trigger(name: str, module: Module) -> bool:
    """As in `from unittest import SkipTest as Stop`."""
    origin = module.names[name]
    if not isinstance(origin, Imported) or origin.name in (None, name):
        return False
    return any(word in (origin.name or "") for word in _TRIGGERS)


class _Reader:
    def __init__(self, module: Module, marks: Marks) -> None:
        self.module = module
        self.source = module.source
        self.marks = marks
        self.vocabulary = marks.vocabulary
        self.branches = Branches(module, marks)
        self.tables = Tables(module, marks)
        self.leftovers = Leftovers(module, marks)
        settings = self.vocabulary.settings
        own = [name for one in settings.platforms.values() for name in (*one.decorators, *one.block_lists)]
        renamed = [name for name in module.names if _is_renamed_trigger(name, module)]
        words = (*_TRIGGERS, *_LIST_TRIGGERS, *settings.flags, *own, *renamed, *marks.aliases_in(module))
        offsets = {found.start() for word in words for found in re.finditer(re.escape(word), self.source.text)}
        self._trigger_lines = sorted({self.source.line_at(offset) for offset in offsets})

    def _triggers(self, node: ast.AST) -> bool:
        first, last = getattr(node, "lineno", None), getattr(node, "end_lineno", None)
        if first is None or last is None:
            return False
        at = bisect_left(self._trigger_lines, first)
        return at < len(self._trigger_lines) and self._trigger_lines[at] <= last

    def block(self, block: list[ast.stmt], path: Sequence[Turn], scope: Scope) -> Iterator[SkipLocation]:
        for statement in block:
            if not scope.function:
                yield from self.leftovers.uncollected(statement, path, scope)
            if isinstance(statement, Definition):
                yield from self._definition(statement, path, scope)
            elif is_compound(statement):
                yield from self._header(statement, path, scope)
                for inner in blocks(statement):
                    yield from self.block(inner, (*path, Turn(statement, inner)), scope)
            elif self._triggers(statement):
                yield from self._statement(statement, path, scope)
            elif path:
                yield from self.branches.sites(statement, path, scope)
            elif not scope.function:
                yield from self._pytestmark(statement, path, scope)

    def _header(self, statement: ast.stmt, path: Sequence[Turn], scope: Scope) -> Iterator[SkipLocation]:
        """The skips in what a loop runs over, what `with` enters, or what an `if` tests."""
        for part in own_expressions(statement):
            node = part.context_expr if isinstance(part, ast.withitem) else part
            if self._triggers(node):
                sites = list(self._expression(node, (statement,), scope))
                yield from sites
                yield from self.leftovers.sites(node, path, scope, sites)

    def _statement(self, statement: ast.stmt, path: Sequence[Turn], scope: Scope) -> Iterator[SkipLocation]:
        sites = [
            *self.branches.sites(statement, path, scope),
            *self._pytestmark(statement, path, scope),
            *block_list_sites(statement, self.source, self.vocabulary),
            *self._expression(statement, (), scope),
        ]
        yield from sites
        if (
            not stopper(statement, self.module)
            and not self._is_idle(statement)
            and not self._is_part_of_an_alias(statement, scope)
        ):
            yield from self.leftovers.sites(statement, path, scope, sites)

    def _is_idle(self, statement: ast.stmt) -> bool:
        """On a line of its own, `unittest.skip(...)` makes a decorator and throws it away."""
        call = statement.value if isinstance(statement, ast.Expr) else None
        return isinstance(call, ast.Call) and (dotted(call.func) or "").startswith(("unittest.skip", "pytest.mark."))

    def _is_part_of_an_alias(self, statement: ast.stmt, scope: Scope) -> bool:
        """A skip that is only given a name holds no test back: the uses of that name do."""
        if function := scope.function:
            is_returned = isinstance(statement, ast.Return) and not is_test(function)
            return is_returned and self.marks.is_readable(function, self.module)
        if not isinstance(statement, ast.Assign | ast.AnnAssign) or statement.value is None:
            return False
        target = statement.targets[0] if isinstance(statement, ast.Assign) else statement.target
        if not isinstance(target, ast.Name) or target.id.lower().startswith(("test", "pytestmark")):
            return False
        return self.marks.read(statement.value, self.module) is not None

    def _definition(self, owner: Definition, path: Sequence[Turn], outer: Scope) -> Iterator[SkipLocation]:
        scope = outer.inside(owner)
        if isinstance(owner, Function) and not outer.function and self._defines_a_skip(owner):
            if not self.marks.is_readable(owner, self.module):
                inside = self.block(owner.body, (), scope)
                yield from (replace(site, refusal=_IN_DECORATOR) for site in inside)
            return
        for decorator in owner.decorator_list:
            if mark := self.marks.read(decorator, self.module):
                code = f"@{self.source.code(decorator)}"
                site = scope.site(Idiom.DECORATOR, (decorator.lineno, last_line(decorator)), code)
                for one in from_mark(site, mark, [Undecorate(owner, decorator)], self.vocabulary):
                    if isinstance(owner, ast.ClassDef):
                        one = by_method(one, owner, decorator, self.module, self.marks.modules)
                    yield one
            elif self._triggers(decorator):
                sites = list(self._expression(decorator, (owner,), scope))
                yield from sites
                unusual = list(self.leftovers.sites(decorator, path, scope, sites))
                yield from (replace(site, idiom=Idiom.DECORATOR) for site in unusual)
                if not sites and not unusual:
                    yield from self.leftovers.by_name(decorator, scope)
        for default in filter(self._triggers, owner.args.defaults if isinstance(owner, Function) else ()):
            yield from self.leftovers.sites(default, path, scope, ())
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

    def _expression(self, node: ast.AST, parents: tuple[ast.AST, ...], scope: Scope) -> Iterator[SkipLocation]:
        yield from self.tables.sites(node, parents, scope)
        for child in ast.iter_child_nodes(node):
            if self._triggers(child):
                yield from self._expression(child, (*parents, node), scope)

    def _pytestmark(self, statement: ast.stmt, path: Sequence[Turn], scope: Scope) -> Iterator[SkipLocation]:
        if not isinstance(statement, ast.Assign | ast.AnnAssign | ast.AugAssign) or not (value := statement.value):
            return
        if last_name(statement.targets[0] if isinstance(statement, ast.Assign) else statement.target) != "pytestmark":
            return
        for node in value.elts if isinstance(value, Elements) else [value]:
            if mark := self.marks.read(node, self.module):
                site = scope.site(Idiom.PYTESTMARK, (node.lineno, last_line(node)), self.source.code(node))
                step = Drop(value, node) if isinstance(value, Elements) else Delete(statement)
                yield from self.branches.guarded(site, mark, step, path)
