"""Skips in no known idiom, such as `request.applymarker(...)`, `test = skipIfRocm(test)` or `importorskip`.

They cannot be edited, but they are listed all the same. In these methods, `known` are the skips that the other idioms
found in the same code.
"""

import ast
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from bot.skips.analysis.condition_edits import ConditionEdit, Platforms
from bot.skips.analysis.locations import Scope, SkipLocation
from bot.skips.analysis.mark_arguments import StatedReason
from bot.skips.analysis.marks import MarkForm, SkipMark
from bot.skips.analysis.stops import Stop, stop_in_call, stop_in_statement
from bot.skips.analysis.syntax import (
    argument,
    elements_or_self,
    first_target,
    is_test,
    lines_of,
    lone_call,
    name_or_callee,
    text_of,
    without_call,
)
from bot.skips.idioms.base import PythonIdiom
from bot.skips.model import ELSEWHERE, EVERYWHERE, Effect, Idiom
from bot.skips.vocabulary import effect_of, words_of
from bot.sourcecode.python import Function, dotted
from bot.sourcecode.scopes import Turn

_UNUSUAL = "it is applied in a way that cannot be followed: see which tests it holds back, and take it out by hand"
_NO_PLATFORM = "its name and arguments name no known platform: see what it stands for, and take it out by hand"
_NEEDS_MODULE = "it skips wherever a module is missing, and gives that module: install it, or import it by hand"

_SKIP_LIBRARIES = frozenset(("mark", "unittest", "absltest"))
_CONDITION_WORDS = frozenset(("if", "on", "unless", "skipif"))

_Guard = tuple[ast.expr, bool]  # a condition, and the value that leads to the skip


@dataclass(frozen=True)
class _Found:
    node: ast.expr
    mark: SkipMark
    guards: list[_Guard]


class UnknownSkips(PythonIdiom):
    def in_statement(
        self, statement: ast.stmt, path: Sequence[Turn], scope: Scope, known: Sequence[SkipLocation]
    ) -> Iterator[SkipLocation]:
        if stop_in_statement(statement, self.module):
            # `branches` lists it, perhaps together with an earlier stop in its branch.
            return
        if _throws_decorator_away(statement) or self._only_names_a_skip(statement, scope):
            return
        yield from self.in_expression(statement, path, scope, known)

    def in_decorator(
        self, decorator: ast.expr, path: Sequence[Turn], scope: Scope, known: Sequence[SkipLocation]
    ) -> Iterator[SkipLocation]:
        """Searches a decorator that could not be read as a mark."""
        inside = list(self.in_expression(decorator, path, scope, known))
        for location in inside:
            yield replace(location, idiom=Idiom.DECORATOR)
        if known or inside:
            return
        if effect := self._effect_by_name(decorator):
            # It is named as a skip, but nothing can be read of where it holds.
            location = scope.location(Idiom.DECORATOR, lines_of(decorator), f"@{self.source.code(decorator)}")
            yield replace(location, effect=effect, platform=ELSEWHERE, is_capability=True, refusal=_NO_PLATFORM)

    def in_expression(
        self, node: ast.AST, path: Sequence[Turn], scope: Scope, known: Sequence[SkipLocation]
    ) -> Iterator[SkipLocation]:
        """Finds every further skip that is made or raised inside a node."""
        guards = [(turn.condition, turn.sign) for turn in path if turn.condition]
        known_lines: set[int] = set()
        for location in known:
            first, last = location.lines
            known_lines.update(range(first, last + 1))
        for found in self._search(node, guards):
            if found.node.lineno not in known_lines:
                yield from self._locations(found, scope)

    def _locations(self, found: _Found, scope: Scope) -> Iterator[SkipLocation]:
        refusal = _NEEDS_MODULE if name_or_callee(found.node) == "importorskip" else _UNUSUAL
        location = scope.location(scope.statement_idiom, lines_of(found.node), self.source.code(found.node))
        location = replace(location, effect=found.mark.effect, reason=found.mark.reason.text, refusal=refusal)
        platforms = self._platforms_of(found)
        if not platforms:
            yield location.as_inverse()
        for platform, edit in platforms.items():
            yield replace(location, platform=platform, is_capability=edit.is_capability)

    def _platforms_of(self, found: _Found) -> Platforms:
        """Gives a skip that names no platform those of the conditions around it."""
        names_a_platform = bool(found.mark.platforms.keys() - {EVERYWHERE, ELSEWHERE})
        if names_a_platform or not found.guards:
            return found.mark.platforms
        platforms: Platforms = {}
        for condition, value in found.guards:
            platforms |= self.conditions.platforms_in(condition, value, self.module)
        return platforms or {ELSEWHERE: ConditionEdit()}

    def _only_names_a_skip(self, statement: ast.stmt, scope: Scope) -> bool:
        """Whether a statement is part of an alias. That holds no test back: the uses of its name do."""
        if function := scope.function:
            is_returned = isinstance(statement, ast.Return) and not is_test(function)
            return is_returned and self.marks.is_readable(function, self.module)
        if not isinstance(statement, ast.Assign | ast.AnnAssign) or statement.value is None:
            return False
        target = first_target(statement)
        if not isinstance(target, ast.Name) or target.id.lower().startswith(("test", "pytestmark")):
            return False
        return self.marks.read(statement.value, self.module) is not None

    def _search(self, node: ast.AST, guards: list[_Guard]) -> Iterator[_Found]:
        if isinstance(node, ast.expr):
            mark = self._as_skip(node)
            if mark:
                yield _Found(node, mark, guards)
                return
        if isinstance(node, ast.keyword) and node.arg == "marks":
            for element in elements_or_self(node.value):
                yield from self._search_mark(element, guards)
        elif isinstance(node, ast.IfExp):
            yield from self._search(node.test, guards)
            yield from self._search(node.body, [*guards, (node.test, True)])
            yield from self._search(node.orelse, [*guards, (node.test, False)])
        elif isinstance(node, ast.BoolOp):
            # An operand is reached only if those before it are true under `and`, or false under `or`.
            goes_on_when = isinstance(node.op, ast.And)
            for operand in node.values:
                yield from self._search(operand, guards)
                guards = [*guards, (operand, goes_on_when)]
        else:
            for child in ast.iter_child_nodes(node):
                yield from self._search(child, guards)

    def _search_mark(self, node: ast.expr, guards: list[_Guard]) -> Iterator[_Found]:
        """Searches one of a case's `marks`. There, to be named like a skip is enough."""
        if found := list(self._search(node, guards)):
            yield from found
        elif effect := self._effect_by_name(node):
            mark = SkipMark(MarkForm.NAMED, effect, {ELSEWHERE: ConditionEdit(is_capability=True)})
            yield _Found(node, mark, guards)

    def _as_skip(self, node: ast.expr) -> SkipMark | None:
        if isinstance(node, ast.Call):
            mark = self._as_stopping_call(node)
            if mark:
                return mark
        name = without_call(node)
        if not isinstance(name, ast.Name | ast.Attribute) or not isinstance(name.ctx, ast.Load):
            return None
        if not self._may_name_a_skip(name):
            return None
        return self.marks.read(node, self.module)

    def _as_stopping_call(self, call: ast.Call) -> SkipMark | None:
        if stop := stop_in_call(call, self.module):
            reason = self.marks.reason(stop.reason, self.module)
            return SkipMark(MarkForm.PLAIN, stop.effect, {EVERYWHERE: ConditionEdit()}, reason)
        if stop := self._stop_in_helper(call):
            return SkipMark(MarkForm.PLAIN, stop.effect, {EVERYWHERE: ConditionEdit()})
        if self.module.real_name(call.func) == "importorskip":
            needed = text_of(argument(call, 0, "modname")) or "a module"
            platforms = {ELSEWHERE: ConditionEdit(is_capability=True)}
            return SkipMark(MarkForm.PLAIN, Effect.SKIP, platforms, StatedReason(f"needs {needed}"))
        return None

    def _stop_in_helper(self, call: ast.Call) -> Stop | None:
        """Finds the stop of a project's function that always skips, and so leaves the decision to its caller."""
        if not self._effect_by_name(call):
            return None
        home, helper = self.modules.definition(self.module, call.func) or (self.module, None)
        if not isinstance(helper, Function):
            return None
        for statement in helper.body:
            if stop := stop_in_statement(statement, home):
                return stop
        return None

    def _effect_by_name(self, node: ast.expr) -> Effect | None:
        name = self.module.real_name(without_call(node)).lstrip("_")
        if name.lower().startswith(("disable", "exclude")):
            # With no platform after them, these words are mostly about something other than tests.
            return None
        return effect_of(name)

    def _may_name_a_skip(self, node: ast.Name | ast.Attribute) -> bool:
        """Rules out look-alikes: programs have variables called `skip`, and functions called `disable_cuda_graphs`."""
        if isinstance(node, ast.Name) and self._is_local_variable(node):
            # It is listed where it gets its value.
            return False
        name = self.module.real_name(node)
        if name in self.marks.aliases_in(self.module):
            return True
        words = words_of(name)
        if words and words[0] in ("skip", "xfail", "skipif") and not _CONDITION_WORDS.isdisjoint(words):
            return True
        origin = self.module.import_of(node)
        library = origin.module if origin else dotted(node)
        return library is not None and not _SKIP_LIBRARIES.isdisjoint(library.split("."))

    def _is_local_variable(self, name: ast.Name) -> bool:
        scopes = self.module.scopes
        owner = scopes.owner(name.id, scopes.around(name))
        return isinstance(owner, Function) and not self.module.import_of(name)


def _throws_decorator_away(statement: ast.stmt) -> bool:
    """Whether a statement is `unittest.skip(...)` or the like on a line of its own, which skips nothing."""
    call = lone_call(statement)
    if call is None:
        return False
    callee = dotted(call.func) or ""
    return callee.startswith(("unittest.skip", "pytest.mark."))
