"""Skips in PyTorch's tables of operators: `DecorateInfo(skip("why"), "Class", "test", active_if=ROCM)`."""

import ast
from collections.abc import Iterator, Sequence
from dataclasses import replace

from bot.skips.analysis.condition_edits import ConditionEdit, Platforms
from bot.skips.analysis.locations import Scope, SkipLocation
from bot.skips.analysis.steps import Drop, Step
from bot.skips.analysis.syntax import Elements, argument, keyword_value, lines_of, name_or_callee, text_of
from bot.skips.analysis.table_entries import entry_name
from bot.skips.idioms.base import ExpressionIdiom
from bot.skips.model import ELSEWHERE, EVERYWHERE, Idiom

_NO_ONE_PLATFORM = frozenset((EVERYWHERE, ELSEWHERE))
_NOT_IN_A_LIST = "it is not an element of a list: delete it and its uses by hand"


class DecorateInfos(ExpressionIdiom):
    def find(self, node: ast.AST, parents: Sequence[ast.AST], scope: Scope) -> Iterator[SkipLocation]:
        if not isinstance(node, ast.Call) or name_or_callee(node) != "DecorateInfo":
            return
        decorator = argument(node, 0, "decorators")
        if isinstance(decorator, Elements) and len(decorator.elts) == 1:
            decorator = decorator.elts[0]
        mark = self.marks.read(decorator, self.module) if decorator else None
        if mark is None:
            return
        mark = replace(mark, platforms=self._where_active(node, mark.platforms))

        unplaced = self._location(node, _enclosing_operator(parents), scope)
        removal = _removal(node, parents)
        if not removal:
            unplaced = replace(unplaced, refusal=_NOT_IN_A_LIST)
        for location in unplaced.with_mark(mark, removal, self.vocabulary):
            if location.steps == removal:
                yield _with_types_as_parts(location, node)
            else:
                # Only an operand of its condition goes, so its types are other platforms' too.
                yield location

    def _location(self, call: ast.Call, operator: ast.AST | None, scope: Scope) -> SkipLocation:
        # Whatever a DecorateInfo leaves out means all.
        test_class = text_of(argument(call, 1, "cls_name")) or "*"
        test_name = text_of(argument(call, 2, "test_name"))
        operator_name = entry_name(operator)
        tests = f"{test_class}::{test_name or '*'}[{operator_name or '*'}]"
        hints = [test_name, _name_in_tests(operator)]
        return SkipLocation(
            idiom=Idiom.DECORATE_INFO,
            lines=lines_of(call),
            code=self.source.code(call),
            tests=(tests,),
            scope=f"{scope.name}[{operator_name}]",
            name_hints=tuple(hint for hint in hints if hint),
        )

    def _where_active(self, call: ast.Call, in_decorator: Platforms) -> Platforms:
        """Puts together the platforms of the decorator, of `active_if` and of `device_type`."""
        active: Platforms = {EVERYWHERE: ConditionEdit()}
        if condition := keyword_value(call, "active_if"):
            active = self.marks.platforms_or_elsewhere(condition, True, self.module)
        if not active or not in_decorator:
            # One of the two holds everywhere but on some platform.
            return {}
        if _NO_ONE_PLATFORM.isdisjoint(in_decorator):
            named = {platform: edit for platform, edit in active.items() if platform not in _NO_ONE_PLATFORM}
            return named | in_decorator
        if _NO_ONE_PLATFORM.isdisjoint(active):
            return active
        device = text_of(keyword_value(call, "device_type")) or ""
        if platform := self.vocabulary.platform_of_value(device):
            return {platform: ConditionEdit(is_capability=ELSEWHERE in active)}
        return active


def _enclosing_operator(parents: Sequence[ast.AST]) -> ast.AST | None:
    for parent in reversed(parents):
        if entry_name(parent):
            return parent
    return None


def _name_in_tests(operator: ast.AST | None) -> str:
    """Gives the part of an operator's name that PyTorch is sure to put into the names of its tests."""
    if not isinstance(operator, ast.Call):
        return ""
    name = text_of(argument(operator, 0, "name")) or ""
    return name.rpartition(".")[2]


def _removal(call: ast.Call, parents: Sequence[ast.AST]) -> tuple[Step, ...]:
    parent = parents[-1]
    if isinstance(parent, Elements):
        return (Drop(parent, call),)
    if isinstance(parent, ast.keyword) and isinstance(parents[-2], ast.Call):
        return (Drop(parents[-2], parent),)
    return ()


def _with_types_as_parts(location: SkipLocation, call: ast.Call) -> SkipLocation:
    types = keyword_value(call, "dtypes")
    if not isinstance(types, Elements):
        return location
    names = tuple(name_or_callee(element) for element in types.elts)
    if not all(names):
        return location

    def drop_types(going: Sequence[str]) -> list[Step]:
        return [Drop(types, element) for element in types.elts if name_or_callee(element) in going]

    return replace(location, parts=names, steps_for_parts=drop_types)
