"""Skips for a whole module or class: `pytestmark = pytest.mark.skipif(ROCM, ...)`, or a list of such marks."""

import ast
from collections.abc import Iterator, Sequence
from dataclasses import replace

from bot.skips.analysis.condition_edits import through_alias
from bot.skips.analysis.locations import Scope, SkipLocation
from bot.skips.analysis.marks import SkipMark
from bot.skips.analysis.steps import Delete, Drop, Step
from bot.skips.analysis.syntax import Assignment, Elements, elements_or_self, first_target, lines_of, name_or_callee
from bot.skips.idioms.base import StatementIdiom
from bot.skips.model import EVERYWHERE, Idiom
from bot.sourcecode.scopes import Turn


class Pytestmarks(StatementIdiom):
    def needs_no_trigger(self, path: Sequence[Turn], scope: Scope) -> bool:
        # The mark may be an alias with any name.
        return not path and not scope.function

    def find(self, statement: ast.stmt, path: Sequence[Turn], scope: Scope) -> Iterator[SkipLocation]:
        if not isinstance(statement, Assignment) or statement.value is None:
            return
        if name_or_callee(first_target(statement)) != "pytestmark":
            return
        value = statement.value
        for node in elements_or_self(value):
            mark = self.marks.read(node, self.module)
            if mark is None:
                continue
            step = Drop(value, node) if isinstance(value, Elements) else Delete(statement)
            if path and EVERYWHERE in mark.platforms:
                mark = self._under(path[-1], mark, step)
            location = scope.location(Idiom.PYTESTMARK, lines_of(node), self.source.code(node))
            yield from location.with_mark(mark, [step], self.vocabulary)

    def _under(self, turn: Turn, mark: SkipMark, step: Step) -> SkipMark:
        """Gives a mark that has no condition of its own the condition of the `if` around it."""
        if turn.condition is None:
            return mark
        platforms = self.marks.platforms_or_elsewhere(turn.condition, turn.sign, self.module)
        is_alone = len(turn.block) == 1 and isinstance(step, Delete)
        if not is_alone:
            # Other code depends on that condition, so no operand of it may be dropped.
            platforms = through_alias(platforms, "the condition around it")
        return replace(mark, platforms=platforms)
