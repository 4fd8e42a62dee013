"""Walks one Python file, and offers its statements and expressions to the idioms in `idioms/registry.py`.

This is the hot path of `skips list`. Walking every node would cost more than parsing, so an expression is searched only
if one of its lines has a trigger: a piece of a word that a skip might be written with.
"""

import ast
import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import replace

from bot.skips.analysis.hazards import Hazards
from bot.skips.analysis.locations import Scope, SkipLocation
from bot.skips.analysis.marks import Marks
from bot.skips.analysis.side_effects import SideEffects
from bot.skips.analysis.syntax import functions_in, has_starred, is_fixture, is_test, name_or_callee
from bot.skips.idioms.decorators import Decorators
from bot.skips.idioms.registry import EXPRESSION_IDIOMS, STATEMENT_IDIOMS
from bot.skips.idioms.uncollected import UncollectedTests
from bot.skips.idioms.unknown import UnknownSkips
from bot.skips.vocabulary import is_plain_skip_name
from bot.sourcecode.modules import Module
from bot.sourcecode.python import Definition, Function, blocks, is_compound, own_expressions
from bot.sourcecode.scopes import Imported, Turn

# Most leave out their first letter, so that they match with or without a capital.
_TRIGGERS = ("kip", "KIP", "fail", "FAIL", "Fail", "marks", "ecorat", "dtypesIf", "isable", "xclude", "assume")
# What a decorator usually calls the function that it is given.
_DECORATED = frozenset(("func", "fn", "f", "function", "test", "test_func", "test_fn", "test_item", "method", "obj"))
_IN_DECORATOR = "it is inside a decorator whose uses cannot be followed: see what that holds back, and edit it by hand"


def find_in_python(module: Module, side_effects: SideEffects) -> list[SkipLocation]:
    """Finds the skips of a module. Those whose removal would change something else come with a refusal."""
    hazards = Hazards(module, side_effects)
    locations = _Search(module, side_effects.marks).in_block(module.tree.body, (), Scope())
    return [hazards.checked(location) for location in locations]


class _Search:
    """In these methods, `path` leads to the code from the start of its function, class or module."""

    def __init__(self, module: Module, marks: Marks) -> None:
        self.module = module
        self.marks = marks
        self.statement_idioms = [idiom(module, marks) for idiom in STATEMENT_IDIOMS]
        self.expression_idioms = [idiom(module, marks) for idiom in EXPRESSION_IDIOMS]
        self.decorators = Decorators(module, marks)
        self.uncollected = UncollectedTests(module, marks)
        self.unknown = UnknownSkips(module, marks)
        self._trigger_lines = self._find_trigger_lines()

    def in_block(self, block: list[ast.stmt], path: Sequence[Turn], scope: Scope) -> Iterator[SkipLocation]:
        is_in_function = scope.function is not None
        needing_no_trigger = [idiom for idiom in self.statement_idioms if idiom.needs_no_trigger(path, scope)]
        for statement in block:
            if not is_in_function:
                yield from self.uncollected.find(statement, path, scope)
            if isinstance(statement, Definition):
                yield from self._in_definition(statement, path, scope)
            elif is_compound(statement):
                yield from self._in_header(statement, path, scope)
                for inner in blocks(statement):
                    yield from self.in_block(inner, (*path, Turn(statement, inner)), scope)
            elif self._has_trigger(statement):
                yield from _on_path(self._in_statement(statement, path, scope), path)
            else:
                for idiom in needing_no_trigger:
                    yield from _on_path(idiom.find(statement, path, scope), path)

    def _in_statement(self, statement: ast.stmt, path: Sequence[Turn], scope: Scope) -> Iterator[SkipLocation]:
        known: list[SkipLocation] = []
        for idiom in self.statement_idioms:
            known += idiom.find(statement, path, scope)
        known += self._in_expression(statement, (), scope)
        yield from known
        yield from self.unknown.in_statement(statement, path, scope, known)

    def _in_header(self, statement: ast.stmt, path: Sequence[Turn], scope: Scope) -> Iterator[SkipLocation]:
        """Finds the skips in what a loop runs over, what `with` enters, or what an `if` tests."""
        for part in own_expressions(statement):
            node = part.context_expr if isinstance(part, ast.withitem) else part
            if self._has_trigger(node):
                known = list(self._in_expression(node, (statement,), scope))
                yield from known
                yield from self.unknown.in_expression(node, path, scope, known)

    def _in_expression(self, node: ast.AST, parents: tuple[ast.AST, ...], scope: Scope) -> Iterator[SkipLocation]:
        for idiom in self.expression_idioms:
            yield from idiom.find(node, parents, scope)
        for child in ast.iter_child_nodes(node):
            if self._has_trigger(child):
                yield from self._in_expression(child, (*parents, node), scope)

    def _in_definition(self, owner: Definition, path: Sequence[Turn], outer: Scope) -> Iterator[SkipLocation]:
        scope = outer.inside(owner)
        if isinstance(owner, Function) and not outer.function and self._defines_a_skip(owner):
            # The `if` inside a decorator is no skip: the decorator's uses are, provided that they can be recognised.
            if not self.marks.is_readable(owner, self.module):
                for location in self.in_block(owner.body, (), scope):
                    yield replace(location, refusal=_IN_DECORATOR)
            return
        for decorator in owner.decorator_list:
            yield from self._in_decorator(decorator, owner, path, scope)
        if isinstance(owner, Function):
            for default in owner.args.defaults:
                if self._has_trigger(default):
                    yield from self.unknown.in_expression(default, path, scope, known=())
        yield from self.in_block(owner.body, (), scope)

    def _in_decorator(
        self, decorator: ast.expr, owner: Definition, path: Sequence[Turn], scope: Scope
    ) -> Iterator[SkipLocation]:
        if mark := self.marks.read(decorator, self.module):
            yield from self.decorators.locate(decorator, mark, owner, scope)
        elif self._has_trigger(decorator):
            # Its arguments may hold skips, as those of `parametrize` do.
            known = list(self._in_expression(decorator, (owner,), scope))
            yield from known
            yield from self.unknown.in_decorator(decorator, path, scope, known)

    def _defines_a_skip(self, function: Function) -> bool:
        """Whether a function is a skip that tests use, and not code that holds a skip of its own."""
        if is_test(function) or is_fixture(function):
            return False
        if self.marks.vocabulary.decorator(function.name):
            # A longer name that returns nothing is a helper, such as `skip_hip_fft_bug()`.
            return is_plain_skip_name(function.name) or _returns_a_value(function)
        return self._has_trigger(function) and _looks_like_a_decorator(function)

    def _find_trigger_lines(self) -> list[int]:
        triggers = {*_TRIGGERS, *_renamed_triggers(self.module), *self.marks.aliases_in(self.module)}
        for idiom in (self.decorators, *self.statement_idioms, *self.expression_idioms):
            triggers.update(idiom.triggers())
        source = self.module.source
        lines = set()
        for trigger in triggers:
            for found in re.finditer(re.escape(trigger), source.text):
                lines.add(source.line_at(found.start()))
        return sorted(lines)

    def _has_trigger(self, node: ast.AST) -> bool:
        first: int | None = getattr(node, "lineno", None)
        last: int | None = getattr(node, "end_lineno", None)
        if first is None or last is None:
            return False
        index = bisect_left(self._trigger_lines, first)
        return index < len(self._trigger_lines) and self._trigger_lines[index] <= last


def _on_path(locations: Iterator[SkipLocation], path: Sequence[Turn]) -> Iterator[SkipLocation]:
    for location in locations:
        yield replace(location, path=tuple(path)) if path else location


def _renamed_triggers(module: Module) -> Iterator[str]:
    """Finds the names such as `Stop` in `from unittest import SkipTest as Stop`."""
    for name, origin in module.names.items():
        if not isinstance(origin, Imported) or origin.name is None or origin.name == name:
            continue
        if any(trigger in origin.name for trigger in _TRIGGERS):
            yield name


def _returns_a_value(function: Function) -> bool:
    return any(isinstance(node, ast.Return) and node.value for node in ast.walk(function))


def _looks_like_a_decorator(function: Function) -> bool:
    """Whether a function returns the function that it is given, or wraps it."""
    functions = functions_in(function)
    has_wrapper = len(functions) > 1
    parameters = {parameter.arg for inner in functions for parameter in inner.args.args}
    for node in ast.walk(function):
        if isinstance(node, ast.Return) and name_or_callee(node.value) in parameters & _DECORATED:
            return has_wrapper or isinstance(node.value, ast.Name)
        if has_wrapper and isinstance(node, ast.Call) and _wraps_a_parameter(node, parameters):
            return True
    return False


def _wraps_a_parameter(call: ast.Call, parameters: set[str]) -> bool:
    callee = name_or_callee(call)
    if callee == "wraps":
        return True
    if callee not in parameters:
        return False
    return callee in _DECORATED or has_starred(call.args)
