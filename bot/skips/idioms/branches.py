"""Skips that are statements: `if ROCM: pytest.skip(...)`, however the `if`s around them nest."""

import ast
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from bot.skips.analysis.conditions import ConditionEdit, looks_like_gate, through_alias
from bot.skips.analysis.locations import COMPUTED, ENTANGLED, INVERSE, SILENT, Scope, SkipLocation, from_mark, with_fate
from bot.skips.analysis.marks import MarkForm, Marks, SkipMark
from bot.skips.analysis.stops import stopper
from bot.skips.analysis.syntax import is_test, last_line, last_name, text_of
from bot.skips.edit.python_removal import Delete, Settle, Step
from bot.skips.model import ELSEWHERE, EVERYWHERE, Effect, Idiom
from bot.skips.vocabulary import is_plain, words_of
from bot.sourcecode.modules import Module
from bot.sourcecode.python import blocks
from bot.sourcecode.scopes import Turn

_UNSEEN = "this helper is defined elsewhere, and may do more than skip: read it, and delete the call by hand"


class Branches:
    def __init__(self, module: Module, marks: Marks) -> None:
        self.module = module
        self.marks = marks
        self._seen: set[tuple[ast.stmt, bool, str]] = set()

    def sites(self, statement: ast.stmt, path: Sequence[Turn], scope: Scope) -> Iterator[SkipLocation]:
        """`path` leads to the statement from the start of its function."""
        if stop := stopper(statement, self.module):
            reason, computed = self.marks.reason(stop[1], self.module)
            yield from self._stop(statement, SkipMark(MarkForm.PLAIN, stop[0], {}, reason, computed), path, scope)
        elif isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Call):
            yield from self._call(statement, statement.value, scope)
        elif path and (refusal := _unreported(statement, path[-1], scope)):
            yield from self._by_hand(statement, path[-1], scope, refusal)

    def guarded(self, site: SkipLocation, mark: SkipMark, step: Step, path: Sequence[Turn]) -> Iterator[SkipLocation]:
        """A mark with no condition of its own has that of the `if` around it."""
        if EVERYWHERE in mark.fates and path and path[-1].condition:
            fates = self.marks.fates(path[-1].condition, path[-1].sign, self.module)
            alone = len(path[-1].block) == 1 and isinstance(step, Delete)
            if not alone:
                fates = through_alias(fates, "the condition around it")
            mark = replace(mark, fates=fates)
        return from_mark(site, mark, [step], self.marks.vocabulary)

    def _call(self, statement: ast.stmt, call: ast.Call, scope: Scope) -> Iterator[SkipLocation]:
        """`skip_if_rocm()`, and Hypothesis's `assume(not ROCM)`."""
        name = last_name(call)
        if name == "assume" and call.args:
            for platform in self.marks.conditions.fates(call.args[0], False, self.module):
                yield replace(self._site(statement, scope), platform=platform, effect=Effect.SILENT, refusal=SILENT)
        elif self.marks.vocabulary.decorator(name) and (mark := self.marks.read(call, self.module)):
            site = self._site(statement, scope)
            if is_plain(name):
                yield from from_mark(site, mark, [Delete(statement)], self.marks.vocabulary)
            elif not self.marks.modules.definition(self.module, call.func):  # else the `if` in there is the skip
                yield from from_mark(replace(site, refusal=_UNSEEN), mark, (), self.marks.vocabulary)

    def _by_hand(self, statement: ast.stmt, turn: Turn, scope: Scope, refusal: str) -> Iterator[SkipLocation]:
        effect = Effect.SILENT if refusal is SILENT else Effect.SKIP
        for platform, fate in self._fates(turn).items():
            site = replace(self._site(turn.statement, scope), effect=effect, refusal=refusal)
            yield with_fate(replace(site, reason=text_of(getattr(statement, "value", None)) or ""), platform, fate, ())

    def _stop(self, statement: ast.stmt, mark: SkipMark, path: Sequence[Turn], scope: Scope) -> Iterator[SkipLocation]:
        if not path:
            mark = replace(mark, fates={EVERYWHERE: ConditionEdit()})
            yield from from_mark(self._site(statement, scope), mark, [Delete(statement)], self.marks.vocabulary)
            return
        first_turns: dict[str, tuple[int, ConditionEdit]] = {}
        for depth, turn in enumerate(path):
            for platform, fate in self._fates(turn).items():
                first_turns.setdefault(platform, (depth, fate))
        if not first_turns and any(self._fates(turn, inverse=True) for turn in path):
            site = replace(
                self._site(path[-1].statement if path[-1].condition else statement, scope), effect=mark.effect
            )
            yield replace(site, platform=ELSEWHERE, reason=mark.reason, gate=True, refusal=INVERSE)
        elif not first_turns:
            picks_cases = len(path) == 1 and _picks_cases(path[0], scope)
            first_turns[EVERYWHERE if picks_cases else ELSEWHERE] = (len(path) - 1, ConditionEdit())
        for platform, (depth, fate) in first_turns.items():
            chosen = self._outermost(path[depth:], scope)
            turn = chosen or path[depth]
            if (turn.statement, turn.sign, platform) in self._seen:
                continue
            self._seen.add((turn.statement, turn.sign, platform))
            # Where a branch skips only some cases, the others must not fall into the `elif` or `else` after it.
            shields = turn.sign and bool(getattr(turn.statement, "orelse", None)) and not self._ends_test(turn.block)
            tangled = chosen is None or ((turn is not path[depth] or shields) and not fate.whole)
            site = replace(
                self._site(turn.statement, scope),
                effect=mark.effect,
                reason=mark.reason,
                gate=_is_gated(path, depth, turn),
                refusal=ENTANGLED if tangled else COMPUTED if mark.computed else None,
            )
            steps: list[Step] = [Delete(one) for one in turn.block]
            is_platforms_else = turn is path[depth] and platform not in (EVERYWHERE, ELSEWHERE)
            settles = not shields if turn.sign else is_platforms_else and self._ends_test(turn.block)
            if isinstance(turn.statement, ast.If) and settles:
                steps = [Settle(turn.statement, not turn.sign)]
            yield with_fate(site, platform, fate, steps)

    def _outermost(self, path: Sequence[Turn], scope: Scope) -> Turn | None:
        """The first branch that is there only to skip. Further in, each clause of an `if` stands for itself."""
        for turn in path:
            if turn.condition and (turn.sign or turn in (path[0], path[-1])) and self._only_skips(turn.block, scope):
                return turn
        return None

    def _fates(self, turn: Turn, inverse: bool = False) -> dict[str, ConditionEdit]:
        return self.marks.conditions.fates(turn.condition, turn.sign != inverse, self.module) if turn.condition else {}

    def _ends_test(self, block: list[ast.stmt]) -> bool:
        """Whether every way through a block leads to a skip."""
        for statement in block:
            if stopper(statement, self.module):
                return True
            if isinstance(statement, ast.If) and self._ends_test(statement.body) and self._ends_test(statement.orelse):
                return True
        return False

    def _only_skips(self, block: list[ast.stmt], scope: Scope) -> bool:
        """It ends the test whatever happens, or holds nothing but `if`s that do and the variables that they need."""
        if any(stopper(statement, self.module) for statement in block):
            return True
        rest = [one for one in block if not _is_private(one, block, scope)]
        return bool(rest) and all(
            isinstance(one, ast.If) and all(self._only_skips(inner, scope) for inner in blocks(one)) for one in rest
        )

    def _site(self, statement: ast.stmt, scope: Scope) -> SkipLocation:
        source = self.module.source
        idiom = Idiom.BODY if scope.owners else Idiom.MODULE
        if isinstance(statement, ast.If):
            lines = (statement.lineno, last_line(statement.body[-1]))
            return scope.site(idiom, lines, f"if {source.code(statement.test)}")
        return scope.site(idiom, (statement.lineno, last_line(statement)), source.code(statement))


def _picks_cases(turn: Turn, scope: Scope) -> bool:
    """The condition only compares a test's own parameters, so it is the same on every platform."""
    if not turn.condition or not scope.test:
        return False
    parameters = "|".join(one.arg for one in scope.test.args.args) or "self"
    own = re.compile(rf"(?:\w+\()?(?:{parameters})\)?")
    operands = turn.condition.values if isinstance(turn.condition, ast.BoolOp) else [turn.condition]
    return all(isinstance(one, ast.Compare) and own.fullmatch(ast.unparse(one.left)) for one in operands)


def _is_private(statement: ast.stmt, block: list[ast.stmt], scope: Scope) -> bool:
    """An assignment to a local variable that nothing outside the block uses."""
    if not (scope.function and isinstance(statement, ast.Assign) and isinstance(statement.targets[0], ast.Name)):
        return False
    name = statement.targets[0].id
    uses = [node.lineno for node in ast.walk(scope.function) if isinstance(node, ast.Name) and node.id == name]
    declared = any(isinstance(node, ast.Global | ast.Nonlocal) for node in ast.walk(scope.function))
    return not declared and len(uses) > 1 and all(block[0].lineno <= line <= last_line(block[-1]) for line in uses)


def _is_gated(path: Sequence[Turn], depth: int, chosen: Turn) -> bool:
    around = [turn.condition for turn in path if turn is not path[depth] and turn.sign and turn.condition]
    inside = [node.test for one in chosen.block for node in ast.walk(one) if isinstance(node, ast.If)]
    return any(map(looks_like_gate, [*around, *inside]))


def _unreported(statement: ast.stmt, turn: Turn, scope: Scope) -> str | None:
    """Why a statement that holds a test back without skipping it has to be left to a person."""
    function = scope.function
    leaves = isinstance(statement, ast.Continue) or (isinstance(statement, ast.Return) and _is_none(statement.value))
    if leaves and function and is_test(function):
        before = [last_name(one.value) if isinstance(one, ast.Expr) else "" for one in turn.block[:-1]]
        return SILENT if set(before) <= {"print", "warn", "warning", "info"} else None
    if isinstance(statement, ast.Return | ast.Assign) and text_of(statement.value):
        name = last_name(statement.targets[0]) if isinstance(statement, ast.Assign) else function and function.name
        return COMPUTED if {"skip", "reason"} & set(words_of(name or "")) else None
    return None


def _is_none(value: ast.expr | None) -> bool:
    return value is None or (isinstance(value, ast.Constant) and value.value is None)
