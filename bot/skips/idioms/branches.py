"""Skips that are statements: `if ROCM: pytest.skip(...)`, however the `if`s around them nest.

A call such as `skip_if_rocm()` is one too. So are `if ROCM: return` and `assume(not ROCM)`, which report no skip, and
are left to a person.
"""

import ast
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from bot.skips.analysis.condition_edits import ConditionEdit, Platforms, looks_like_capability
from bot.skips.analysis.locations import COMPUTED, ENTANGLED, Scope, SkipLocation
from bot.skips.analysis.marks import MarkForm, Marks, SkipMark
from bot.skips.analysis.steps import Delete, Settle, Step
from bot.skips.analysis.stops import has_stop, stop_in_statement
from bot.skips.analysis.syntax import is_test, last_line, lines_of, lone_call, name_or_callee, text_of
from bot.skips.idioms.base import StatementIdiom
from bot.skips.model import ELSEWHERE, EVERYWHERE, Effect
from bot.skips.vocabulary import is_plain_skip_name, words_of
from bot.sourcecode.modules import Module
from bot.sourcecode.python import blocks, is_none
from bot.sourcecode.scopes import Turn

_SILENT = "it reports a pass, not a skip, so no trial can tell what it holds back: make it a real skip, or delete it"
_UNSEEN = "this helper is defined elsewhere, and may do more than skip: read it, and delete the call by hand"
_REMARKS = ("print", "warn", "warning", "info")


class Branches(StatementIdiom):
    def __init__(self, module: Module, marks: Marks) -> None:
        super().__init__(module, marks)
        # A branch with several stops in it is one skip.
        self._listed: set[tuple[ast.stmt, bool, str]] = set()

    def needs_no_trigger(self, path: Sequence[Turn], scope: Scope) -> bool:
        # A bare `return` under an `if` can hold a test back.
        return bool(path)

    def find(self, statement: ast.stmt, path: Sequence[Turn], scope: Scope) -> Iterator[SkipLocation]:
        if stop := stop_in_statement(statement, self.module):
            reason = self.marks.reason(stop.reason, self.module)
            mark = SkipMark(MarkForm.PLAIN, stop.effect, {EVERYWHERE: ConditionEdit()}, reason)
            if path:
                yield from self._guarded_stop(statement, mark, path, scope)
            else:
                yield from self._location(statement, scope).with_mark(mark, [Delete(statement)], self.vocabulary)
        elif call := lone_call(statement):
            yield from self._call(statement, call, scope)
        elif path:
            yield from self._without_a_stop(statement, path[-1], scope)

    def _call(self, statement: ast.stmt, call: ast.Call, scope: Scope) -> Iterator[SkipLocation]:
        """Reads `skip_if_rocm()`, and Hypothesis's `assume(not ROCM)`."""
        name = name_or_callee(call)
        if name == "assume" and call.args:
            for platform in self.conditions.platforms_in(call.args[0], False, self.module):
                location = self._location(statement, scope)
                yield replace(location, platform=platform, effect=Effect.SILENT, refusal=_SILENT)
            return
        if not self.vocabulary.decorator(name):
            return
        mark = self.marks.read(call, self.module)
        if mark is None:
            return
        location = self._location(statement, scope)
        if is_plain_skip_name(name):
            yield from location.with_mark(mark, [Delete(statement)], self.vocabulary)
        elif not self.modules.definition(self.module, call.func):  # else the `if` in that definition is the skip
            yield from replace(location, refusal=_UNSEEN).with_mark(mark, (), self.vocabulary)

    def _without_a_stop(self, statement: ast.stmt, turn: Turn, scope: Scope) -> Iterator[SkipLocation]:
        """Reads a branch that holds a test back without skipping it there and then."""
        if _leaves_test(statement, scope):
            if not all(_is_remark(earlier) for earlier in turn.block[:-1]):
                # The branch tests the platform in a way of its own.
                return
            effect, refusal, reason = Effect.SILENT, _SILENT, ""
        elif reason := _reason_given_by(statement, scope):
            effect, refusal = Effect.SKIP, COMPUTED
        else:
            return
        for platform, edit in self._platforms_taking(turn).items():
            location = replace(self._location(turn.statement, scope), effect=effect, refusal=refusal, reason=reason)
            yield location.on_platform(platform, edit, ())

    def _guarded_stop(
        self, stop: ast.stmt, mark: SkipMark, path: Sequence[Turn], scope: Scope
    ) -> Iterator[SkipLocation]:
        """Reads a stop inside some blocks. It is a skip of each platform that an `if` on the way to it names."""
        named: set[str] = set()
        for depth, turn in enumerate(path):
            for platform, edit in self._platforms_taking(turn).items():
                if platform not in named:
                    named.add(platform)
                    yield from self._skipping_branch(platform, edit, mark, path, depth, scope)
        if named:
            return

        if any(self._platforms_avoiding(turn) for turn in path):
            statement = path[-1].statement if path[-1].condition else stop
            location = replace(self._location(statement, scope), effect=mark.effect, reason=mark.reason.text)
            yield location.as_inverse()
            return
        picks_cases = len(path) == 1 and _only_picks_cases(path[0], scope)
        platform = EVERYWHERE if picks_cases else ELSEWHERE
        yield from self._skipping_branch(platform, ConditionEdit(), mark, path, len(path) - 1, scope)

    def _skipping_branch(
        self, platform: str, edit: ConditionEdit, mark: SkipMark, path: Sequence[Turn], depth: int, scope: Scope
    ) -> Iterator[SkipLocation]:
        """Gives the branch that is the skip, given that `path[depth]` is the first to name the platform."""
        platform_turn = path[depth]
        only_skipping = self._first_that_only_skips(path[depth:], scope)
        turn = only_skipping or platform_turn
        if (turn.statement, turn.sign, platform) in self._listed:
            return
        self._listed.add((turn.statement, turn.sign, platform))

        # To drop one operand is right only if the platform's own `if` is the skip, and nothing else depends on it.
        can_drop_operands = turn is platform_turn and not self._shields_later_branches(turn)
        refusal = None
        if only_skipping is None or not (edit.goes_whole or can_drop_operands):
            refusal = ENTANGLED
        elif mark.reason.is_computed:
            refusal = COMPUTED
        location = replace(
            self._location(turn.statement, scope),
            effect=mark.effect,
            reason=mark.reason.text,
            is_capability=_also_tests_capability(path, platform_turn, turn),
            refusal=refusal,
        )
        names_platform = turn is platform_turn and platform not in (EVERYWHERE, ELSEWHERE)
        yield location.on_platform(platform, edit, self._removal(turn, names_platform))

    def _removal(self, turn: Turn, names_platform: bool) -> list[Step]:
        """Gives the steps that take a branch out: its whole clause where that is safe, and else only its statements."""
        if turn.sign:
            can_settle = not self._shields_later_branches(turn)
        else:
            # An `else` that is the platform's: from now on the platform takes the `if` branch, as the others do.
            can_settle = names_platform and self._always_stops(turn.block)
        if can_settle and isinstance(turn.statement, ast.If):
            return [Settle(turn.statement, not turn.sign)]
        return [Delete(statement) for statement in turn.block]

    def _shields_later_branches(self, turn: Turn) -> bool:
        """Whether a branch skips only some cases, and keeps the others out of the `elif` or `else` after it."""
        has_later_branch = turn.sign and bool(getattr(turn.statement, "orelse", None))
        return has_later_branch and not self._always_stops(turn.block)

    def _first_that_only_skips(self, path: Sequence[Turn], scope: Scope) -> Turn | None:
        """Finds the outermost branch that is there only to skip."""
        for turn in path:
            if turn.condition is None:
                continue
            if not turn.sign and turn not in (path[0], path[-1]):
                # This `else` leads on to an `elif`, and each clause stands for itself.
                continue
            if self._only_skips(turn.block, scope):
                return turn
        return None

    def _only_skips(self, block: list[ast.stmt], scope: Scope) -> bool:
        """Whether a block ends the test whatever happens, or has only `if`s that do and variables for those."""
        if has_stop(block, self.module):
            return True
        others = [statement for statement in block if not _sets_private_variable(statement, block, scope)]
        for statement in others:
            if not isinstance(statement, ast.If):
                return False
            if not all(self._only_skips(inner, scope) for inner in blocks(statement)):
                return False
        return bool(others)

    def _always_stops(self, block: list[ast.stmt]) -> bool:
        """Whether every way through a block leads to a skip."""
        if has_stop(block, self.module):
            return True
        branches = [statement for statement in block if isinstance(statement, ast.If)]
        return any(self._always_stops(branch.body) and self._always_stops(branch.orelse) for branch in branches)

    def _platforms_taking(self, turn: Turn) -> Platforms:
        if turn.condition is None:
            return {}
        return self.conditions.platforms_in(turn.condition, turn.sign, self.module)

    def _platforms_avoiding(self, turn: Turn) -> Platforms:
        if turn.condition is None:
            return {}
        return self.conditions.platforms_in(turn.condition, not turn.sign, self.module)

    def _location(self, statement: ast.stmt, scope: Scope) -> SkipLocation:
        if isinstance(statement, ast.If):
            lines = (statement.lineno, last_line(statement.body[-1]))
            return scope.location(scope.statement_idiom, lines, f"if {self.source.code(statement.test)}")
        return scope.location(scope.statement_idiom, lines_of(statement), self.source.code(statement))


def _only_picks_cases(turn: Turn, scope: Scope) -> bool:
    """Whether a condition only compares a test's own parameters, so that it is the same on every platform."""
    if turn.condition is None or scope.test is None:
        return False
    parameters = "|".join(parameter.arg for parameter in scope.test.args.args) or "self"
    own_value = re.compile(rf"(?:\w+\()?(?:{parameters})\)?")  # `dtype` or `str(dtype)`
    operands = turn.condition.values if isinstance(turn.condition, ast.BoolOp) else [turn.condition]
    for operand in operands:
        if not isinstance(operand, ast.Compare) or not own_value.fullmatch(ast.unparse(operand.left)):
            return False
    return True


def _sets_private_variable(statement: ast.stmt, block: list[ast.stmt], scope: Scope) -> bool:
    """Whether a statement assigns to a local variable that the block uses, and nothing outside the block does."""
    if scope.function is None or not isinstance(statement, ast.Assign):
        return False
    target = statement.targets[0]
    if not isinstance(target, ast.Name):
        return False
    nodes = list(ast.walk(scope.function))
    if any(isinstance(node, ast.Global | ast.Nonlocal) for node in nodes):
        return False
    lines = [node.lineno for node in nodes if isinstance(node, ast.Name) and node.id == target.id]
    return len(lines) > 1 and all(block[0].lineno <= line <= last_line(block[-1]) for line in lines)


def _also_tests_capability(path: Sequence[Turn], platform_turn: Turn, skipping_turn: Turn) -> bool:
    """Whether another `if`, on the way to the skip or inside its branch, asks for a version or a feature."""
    conditions = []
    for turn in path:
        if turn is not platform_turn and turn.sign and turn.condition:
            conditions.append(turn.condition)
    for statement in skipping_turn.block:
        conditions += [node.test for node in ast.walk(statement) if isinstance(node, ast.If)]
    return any(looks_like_capability(condition) for condition in conditions)


def _leaves_test(statement: ast.stmt, scope: Scope) -> bool:
    """Whether a statement is a `continue` or a bare `return` in a test."""
    if isinstance(statement, ast.Return):
        leaves = statement.value is None or is_none(statement.value)
    else:
        leaves = isinstance(statement, ast.Continue)
    return leaves and scope.function is not None and is_test(scope.function)


def _is_remark(statement: ast.stmt) -> bool:
    return isinstance(statement, ast.Expr) and name_or_callee(statement.value) in _REMARKS


def _reason_given_by(statement: ast.stmt, scope: Scope) -> str:
    """Gives the text of `skip_reason = "..."`, or of `return "..."` in a function with such a name, if there is one."""
    if not isinstance(statement, ast.Assign | ast.Return):
        return ""
    text = text_of(statement.value)
    if not text:
        return ""
    if isinstance(statement, ast.Assign):
        name = name_or_callee(statement.targets[0])
    else:
        name = scope.function.name if scope.function else ""
    words = words_of(name)
    return text if "skip" in words or "reason" in words else ""
