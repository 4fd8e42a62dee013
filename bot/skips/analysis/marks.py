"""Reads what a decorator or a pytest mark does, whichever way it is spelt.

Aliases are followed within the project. A decorator from an installed package is judged by its name.
"""

import ast
from dataclasses import dataclass, replace
from enum import Enum, auto
from posixpath import dirname

from bot.skips.analysis.condition_edits import ConditionEdit, Platforms, joined, through_alias, uncertain
from bot.skips.analysis.conditions import Conditions
from bot.skips.analysis.mark_arguments import NO_REASON, StatedReason, conditions_and_reason, read_reason
from bot.skips.analysis.stops import stop_in_statement
from bot.skips.analysis.syntax import (
    REASON_KEYWORDS,
    Elements,
    argument,
    expression_in,
    has_starred,
    keyword_value,
    name_or_callee,
    returned_value,
    text_of,
    without_call,
)
from bot.skips.model import ELSEWHERE, EVERYWHERE, Effect
from bot.skips.vocabulary import DecoratorName, effect_of, words_of
from bot.sourcecode.modules import MAX_HOPS, Meaning, Module
from bot.sourcecode.python import Function, last_name
from bot.sourcecode.scopes import Imported

_NEVER_SKIPS = ("parametrize", "fixture", "staticmethod", "property")
_UNCONDITIONAL = ("skip", "xfail", "expectedFailure")
_DEVICE_WORDS = frozenset(("device", "devices", "backend", "backends", "platform", "platforms", "targets"))
_INVERTING_WORDS = frozenset(("unless", "not", "except", "only"))


class MarkForm(Enum):
    NAMED = auto()  # @skipIfRocm
    ALIAS = auto()  # off = pytest.mark.skipif(...)
    CONDITIONAL = auto()  # @skipIf(ROCM, "why")
    PAIR = auto()  # @skipIf(*on_rocm)
    DEVICES = auto()  # @skip_on_devices("rocm")
    PLAIN = auto()  # no condition


@dataclass(frozen=True)
class SkipMark:
    """What one decorator or mark does."""

    form: MarkForm
    effect: Effect
    platforms: Platforms  # empty: it skips everywhere but on some platform
    reason: StatedReason = NO_REASON


class Marks:
    """Reads the marks of one project. In these methods, `hops` is how many more aliases may be followed."""

    def __init__(self, conditions: Conditions) -> None:
        self.conditions = conditions
        self.modules = conditions.modules
        self.vocabulary = conditions.vocabulary
        self._definitions: dict[tuple[str, int, int], SkipMark | None] = {}
        self._aliases: dict[str, frozenset[str]] = {}

    def read(self, node: ast.expr, module: Module, hops: int = MAX_HOPS) -> SkipMark | None:
        """Reads an expression as a decorator or a mark. None means that it is no skip."""
        name = module.real_name(without_call(node))
        if name in _NEVER_SKIPS:
            return None
        if isinstance(node, ast.Call):
            return self._read_call(node, name, module, hops)
        return self._read_name(node, name, module, hops)

    def reason(self, node: ast.expr | None, module: Module) -> StatedReason:
        return read_reason(node, module, self.modules)

    def platforms_or_elsewhere(self, condition: ast.expr, value: bool, module: Module) -> Platforms:
        """Finds the platforms in a skip's condition. One that has nothing to do with platforms gives ELSEWHERE."""
        if platforms := self.conditions.platforms_in(condition, value, module):
            return platforms
        if self.conditions.platforms_in(condition, not value, module):
            # It holds everywhere but on those.
            return {}
        return {ELSEWHERE: ConditionEdit()}

    def is_readable(self, function: Function, module: Module) -> bool:
        """Whether the uses of a function that makes a skip are recognised as skips."""
        if self.vocabulary.decorator(function.name):
            return True
        return self._of_function(function, module, MAX_HOPS) is not None

    def aliases_in(self, module: Module) -> frozenset[str]:
        """Gives the names under which a module has skips that it defines, or takes from the project's test code."""
        if module.file not in self._aliases:
            aliases = []
            for name in module.names:
                if not self._may_be_alias(name, module):
                    continue
                if self._by_definition(ast.Name(name), module, MAX_HOPS, name_tells=False):
                    aliases.append(name)
            self._aliases[module.file] = frozenset(aliases)
        return self._aliases[module.file]

    def _may_be_alias(self, name: str, module: Module) -> bool:
        """Rules most names out cheaply, which spares reading every module that a file imports."""
        value = module.names[name]
        if not isinstance(value, Imported):
            return not name.lower().startswith("test")
        if not value.name:
            return False
        home = self.modules.locate(module.file, value.module)
        if home is None:
            return False
        return "test" in home.lower() or dirname(home) == dirname(module.file)

    def _read_call(self, call: ast.Call, name: str, module: Module, hops: int) -> SkipMark | None:
        if name == "partial" and call.args:
            return self.read(ast.Call(call.args[0], call.args[1:], call.keywords), module, hops)
        if hops and not effect_of(name):
            name = self._renamed_from(call.func, module) or name
        if mark := self._by_arguments(call, name, module):
            return mark

        # The arguments say nothing of where it holds, so the first can only be a reason.
        mark = self._read_name(call.func, name, module, hops)
        given = argument(call, 0, *REASON_KEYWORDS)
        if mark is None or given is None:
            return mark
        reason = self.reason(given, module)
        # What a function works out for `skipIfRocmVersionLessThan(...)` is a version, and no reason.
        takes_a_version = any(edit.is_capability for edit in mark.platforms.values())
        is_computed = reason.is_computed and not takes_a_version
        return replace(mark, reason=StatedReason(reason.text or mark.reason.text, is_computed))

    def _read_name(self, node: ast.expr, name: str, module: Module, hops: int) -> SkipMark | None:
        """Reads a mark by what its name says and by its definitions."""
        named = self.vocabulary.decorator(name)
        defined = None
        if hops:
            defined = self._by_definition(node, module, hops, name_tells=named is not None)
        if named:
            mark = _by_name(name, named, defined)
            if _is_parameter(node, module):
                return replace(mark, platforms=uncertain(mark.platforms, name))
            return mark
        if defined is None and name in _UNCONDITIONAL:
            return SkipMark(MarkForm.PLAIN, effect_of(name) or Effect.SKIP, {EVERYWHERE: ConditionEdit()})
        return defined

    def _renamed_from(self, node: ast.expr, module: Module) -> str | None:
        """Gives `skipif` for a name that was defined as `when = pytest.mark.skipif`."""
        names = []
        for meaning in self.modules.meanings(module, node):
            if not isinstance(meaning.binder.value, ast.Name | ast.Attribute):
                return None
            names.append(last_name(meaning.binder.value))
        if len({name.lower() for name in names}) != 1:
            return None
        return names[0] if names[0].lower() in ("skipif", "skipunless", "xfail") else None

    def _by_arguments(self, call: ast.Call, name: str, module: Module) -> SkipMark | None:
        """Reads a mark whose arguments say where it holds: conditions, or the names of devices."""
        effect = effect_of(name)
        if effect is None:
            return None
        words = words_of(name)
        if words[-1] in ("if", "skipif", "unless") or name == "xfail":
            return self._by_conditions(call, name, effect, module)

        takes_devices = not _DEVICE_WORDS.isdisjoint(words) and _INVERTING_WORDS.isdisjoint(words)
        if not takes_devices or not call.args:
            return None
        devices = call.args[0] if isinstance(call.args[0], Elements) else call
        platforms = self.conditions.platforms_in_strings(devices)
        if not platforms:
            return None
        reason = self.reason(keyword_value(call, *REASON_KEYWORDS), module)
        return SkipMark(MarkForm.DEVICES, effect, platforms, reason)

    def _by_conditions(self, call: ast.Call, name: str, effect: Effect, module: Module) -> SkipMark:
        conditions, reason = conditions_and_reason(call, module)
        if not conditions:
            platforms = self._of_condition(None, name, module)
        elif len(conditions) > 1:
            by_condition = {condition: self._of_condition(condition, name, module) for condition in conditions}
            platforms = _any_of(call, by_condition)
        elif isinstance(conditions[0], ast.Starred):
            return self._by_pair(conditions[0].value, name, effect, module)
        else:
            platforms = self._of_condition(conditions[0], name, module)
        return SkipMark(MarkForm.CONDITIONAL, effect, platforms, self.reason(reason, module))

    def _by_pair(self, pair: ast.expr, name: str, effect: Effect, module: Module) -> SkipMark:
        """Reads `skipIf(*pair)`, where the pair is defined as a condition and a reason."""
        home, definition = self.modules.definition(module, pair) or (module, None)
        if not isinstance(definition, Elements) or len(definition.elts) != 2:
            return SkipMark(MarkForm.PAIR, effect, {ELSEWHERE: ConditionEdit(part_of=ast.unparse(pair))})
        condition, reason = definition.elts
        platforms = through_alias(self._of_condition(condition, name, home), name_or_callee(pair))
        return SkipMark(MarkForm.PAIR, effect, platforms, self.reason(reason, home))

    def _of_condition(self, condition: ast.expr | None, name: str, module: Module) -> Platforms:
        """Finds the platforms in one condition of the mark that has this name."""
        code = text_of(condition)
        if code is not None:  # pytest evaluates it
            return through_alias(self._of_condition(expression_in(code), name, module), "a condition in a string")
        if isinstance(condition, ast.Lambda):
            condition = condition.body

        skips_when = words_of(name)[-1] != "unless"
        devices = self.vocabulary.mentioned(name)  # as in `skipCUDAIf`
        if isinstance(condition, ast.Constant) and bool(condition.value) != skips_when:
            return {}
        if condition is None or isinstance(condition, ast.Constant):
            return dict.fromkeys(devices or [EVERYWHERE], ConditionEdit())
        platforms = self.platforms_or_elsewhere(condition, skips_when, module)
        if devices and ELSEWHERE in platforms:
            return dict.fromkeys(devices, ConditionEdit(is_capability=True))
        return platforms

    def _by_definition(self, node: ast.expr, module: Module, hops: int, name_tells: bool) -> SkipMark | None:
        """Reads a name by its definitions. It is a skip if one of them is, and can be edited if they all agree."""
        readings = [self._of_meaning(meaning, hops) for meaning in self.modules.meanings(module, node)]
        marks = [mark for mark in readings if mark]
        if not marks:
            return None
        platforms: Platforms = {}
        for mark in marks:
            platforms |= mark.platforms
        # A name such as `skipIfRocm` speaks for those of its definitions that cannot be read.
        are_all_known = name_tells or len(marks) == len(readings)
        if are_all_known and all(mark.platforms == platforms for mark in marks):
            return replace(marks[0], platforms=through_alias(platforms, name_or_callee(node)))
        return replace(marks[0], platforms=uncertain(platforms, name_or_callee(node)))

    def _of_meaning(self, meaning: Meaning, hops: int) -> SkipMark | None:
        definition = meaning.binder.value
        if not isinstance(definition, ast.expr | Function):
            return None
        key = (meaning.home.file, definition.lineno, definition.col_offset)
        if key not in self._definitions:
            self._definitions[key] = None  # ends a cycle
            if isinstance(definition, Function):
                self._definitions[key] = self._of_function(definition, meaning.home, hops - 1)
            else:
                self._definitions[key] = self._of_alias(definition, meaning, hops - 1)
        return self._definitions[key]

    def _of_alias(self, definition: ast.expr, meaning: Meaning, hops: int) -> SkipMark | None:
        mark = self.read(definition, meaning.home, hops)
        if mark is None:
            return None
        if EVERYWHERE in mark.platforms and meaning.binder.path:  # `if ROCM: off = skip("why")`
            around = self.conditions.platforms_along(meaning.binder.path, meaning.home)
            mark = replace(mark, platforms=around or {ELSEWHERE: ConditionEdit()})
        return replace(mark, form=MarkForm.ALIAS)

    def _of_function(self, function: Function, module: Module, hops: int) -> SkipMark | None:
        if function.name in _UNCONDITIONAL:
            return None
        return self._of_returned_mark(function, module, hops) or self._of_wrapper(function, module)

    def _of_returned_mark(self, function: Function, module: Module, hops: int) -> SkipMark | None:
        """Reads a function that ends in `return skipIf(...)` or `return skipIf(...)(test)`."""
        returned = returned_value(function)
        if not isinstance(returned, ast.Call):
            return None
        if isinstance(returned.func, ast.Call):
            returned = returned.func
        mark = self.read(returned, module, hops)
        # With no platform in it, the condition is an argument, and the body says nothing of this use.
        if mark is None or EVERYWHERE in mark.platforms:
            return None
        return replace(mark, form=MarkForm.NAMED, reason=StatedReason(mark.reason.text))

    def _of_wrapper(self, function: Function, module: Module) -> SkipMark | None:
        """Reads a decorator whose wrapper first raises SkipTest on some platform, and else only passes the call on."""
        wrapper = _innermost_function(function)
        if wrapper is function or len(wrapper.body) > 2:
            return None
        check = wrapper.body[0]
        if not isinstance(check, ast.If):
            return None
        stop = stop_in_statement(check.body[-1], module)
        if stop is None:
            return None
        platforms = self.conditions.platforms_in(check.test, True, module)
        if not platforms:
            return None
        return SkipMark(MarkForm.NAMED, stop.effect, platforms, StatedReason(self.reason(stop.reason, module).text))


def _by_name(name: str, named: DecoratorName, defined: SkipMark | None) -> SkipMark:
    """Puts together what a decorator's name says and what its definition says."""
    edit = ConditionEdit(part_of=name if named.is_shared else None, is_capability=named.is_capability)
    platforms = dict.fromkeys(named.platforms, edit)
    if defined is None:
        return SkipMark(MarkForm.NAMED, named.effect, platforms)

    if not defined.platforms:
        # The definition skips everywhere but on some platform, and it outranks the name.
        platforms = {}
    for platform, defined_edit in defined.platforms.items():
        if platform in platforms:
            platforms[platform] = ConditionEdit(
                part_of=edit.part_of or defined_edit.part_of,
                is_capability=edit.is_capability or defined_edit.is_capability,
            )
    if defined.form is not MarkForm.ALIAS:
        return SkipMark(MarkForm.NAMED, named.effect, platforms)

    in_definition = {platform: own for platform, own in defined.platforms.items() if platform != ELSEWHERE}
    if in_definition and in_definition.keys().isdisjoint(platforms):
        # The name says one platform, and its definition another.
        platforms = uncertain(platforms | in_definition, name)
    return SkipMark(MarkForm.NAMED, named.effect, platforms, StatedReason(defined.reason.text))


def _is_parameter(node: ast.expr, module: Module) -> bool:
    return isinstance(node, ast.Name) and any(binder.is_parameter for binder in module.scopes.reaching(node))


def _innermost_function(function: Function) -> Function:
    """Follows the first `def` inside each function as far in as it goes."""
    for statement in function.body:
        if isinstance(statement, Function):
            return _innermost_function(statement)
    return function


def _any_of(call: ast.Call, by_condition: dict[ast.expr, Platforms]) -> Platforms:
    """Joins the conditions of one mark. pytest skips if any holds, so they are treated as the operands of an `or`."""
    conditions = list(by_condition)
    by_platform: dict[str, dict[ast.expr, ConditionEdit]] = {}
    for condition, platforms in by_condition.items():
        for platform, edit in platforms.items():
            by_platform.setdefault(platform, {})[condition] = edit
    if has_starred(conditions):
        # Were the others to go, and the starred list to be empty, the mark would hold everywhere.
        return dict.fromkeys(by_platform, ConditionEdit(part_of="a list of conditions"))
    return {platform: joined(call, conditions, edits, needs_all=False) for platform, edits in by_platform.items()}
