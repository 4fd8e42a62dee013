"""What a decorator or a pytest mark does, whichever way it is spelt."""

import ast
from collections.abc import Iterator
from dataclasses import dataclass, replace
from enum import Enum, auto
from posixpath import dirname

from bot.skips.analysis.conditions import ConditionEdit, Conditions, Fates, joined, returned, through_alias, uncertain
from bot.skips.analysis.stops import stopper
from bot.skips.analysis.syntax import REASON_KEYWORDS, Elements, argument, expression_in, keyword, last_name, text_of
from bot.skips.model import ELSEWHERE, EVERYWHERE, Effect
from bot.skips.vocabulary import effect_of, words_of
from bot.sourcecode.modules import MAX_HOPS, Meaning, Module
from bot.sourcecode.python import Function
from bot.sourcecode.scopes import Imported

_DEVICE_WORDS = frozenset(("device", "devices", "backend", "backends", "platform", "platforms", "targets"))
_STRING_FUNCTIONS = frozenset(("format", "join", "dedent", "strip", "str"))


class MarkForm(Enum):
    NAMED = auto()  # @skipIfRocm
    ALIAS = auto()  # off = pytest.mark.skipif(...)
    CONDITIONAL = auto()
    PAIR = auto()  # skipIf(*on_rocm)
    DEVICES = auto()  # @skip_on_devices("rocm")
    PLAIN = auto()  # no condition


@dataclass(frozen=True)
class SkipMark:
    form: MarkForm
    effect: Effect
    fates: Fates  # empty: it skips everywhere but on some platform
    reason: str = ""
    computed: bool = False  # a function gives the reason, so we cannot read it


class Marks:
    def __init__(self, conditions: Conditions) -> None:
        self.conditions = conditions
        self.modules = conditions.modules
        self.vocabulary = conditions.vocabulary
        self._defined: dict[tuple[str, int, int], SkipMark | None] = {}
        self._aliases: dict[str, frozenset[str]] = {}

    def read(self, node: ast.expr, module: Module, hops: int = MAX_HOPS) -> SkipMark | None:
        call = node if isinstance(node, ast.Call) else None
        target = call.func if call else node
        name = module.real_name(target)
        if name in ("parametrize", "fixture", "staticmethod", "property"):
            return None
        if call and name == "partial" and call.args:
            return self.read(ast.Call(call.args[0], call.args[1:], call.keywords), module, hops)
        if call and hops and not effect_of(name):
            name = self._renamed_from(target, module) or name
        if call and (effect := effect_of(name)) and (mark := self._with_arguments(call, name, effect, module)):
            return mark
        is_named = self.vocabulary.decorator(name) is not None
        defined = self._by_definition(target, module, hops, is_named) if hops else None
        mark = self._by_name(name, defined) or defined
        binders = module.scopes.reaching(target) if is_named and isinstance(target, ast.Name) else []
        if mark and any(binder.is_parameter for binder in binders):
            mark = replace(mark, fates=uncertain(mark.fates, name))
        if mark is None and name in ("skip", "xfail", "expectedFailure"):
            mark = SkipMark(MarkForm.PLAIN, effect_of(name) or Effect.SKIP, {EVERYWHERE: ConditionEdit()})
        if mark and call and (given := argument(call, 0, *REASON_KEYWORDS)):
            reason, computed = self.reason(given, module)
            return replace(mark, reason=reason or mark.reason, computed=computed and not _is_gate(mark))
        return mark

    def _renamed_from(self, target: ast.expr, module: Module) -> str | None:
        """`skipif`, for a name that was defined as `when = pytest.mark.skipif`."""
        values = [meaning.binder.value for meaning in self.modules.meanings(module, target)]
        names = [last_name(value) if isinstance(value, ast.Name | ast.Attribute) else "" for value in values]
        is_one_thing = len({name.lower() for name in names}) == 1
        return names[0] if is_one_thing and names[0].lower() in ("skipif", "skipunless", "xfail") else None

    def _with_arguments(self, call: ast.Call, name: str, effect: Effect, module: Module) -> SkipMark | None:
        words = words_of(name)
        if words[-1] in ("if", "skipif", "unless") or name == "xfail":
            return self._conditional(call, name, effect, module)
        if _DEVICE_WORDS.intersection(words) and not {"unless", "not", "except", "only"} & set(words) and call.args:
            first = call.args[0]
            fates = self.conditions.of_strings(first if isinstance(first, Elements) else call, call.args)
            given = keyword(call, *REASON_KEYWORDS)
            reason = self.reason(given.value if given else None, module)
            return SkipMark(MarkForm.DEVICES, effect, fates, *reason) if fates else None
        return None

    def _conditional(self, call: ast.Call, name: str, effect: Effect, module: Module) -> SkipMark | None:
        conditions, reason = _conditions_and_reason(call, module)
        if len(conditions) == 1 and isinstance(conditions[0], ast.Starred):
            return self._pair(conditions[0].value, name, effect, module)
        found = {one: self._of_condition(one, name, module) for one in conditions}
        if len(conditions) > 1:
            fates = _any_of(call, found)
        else:
            fates = found[conditions[0]] if conditions else self._of_condition(None, name, module)
        return SkipMark(MarkForm.CONDITIONAL, effect, fates, *self.reason(reason, module))

    def _pair(self, pair: ast.expr, name: str, effect: Effect, module: Module) -> SkipMark | None:
        found = self.modules.definition(module, pair)
        if not found or not isinstance(found[1], Elements) or len(found[1].elts) != 2:
            return SkipMark(MarkForm.PAIR, effect, {ELSEWHERE: ConditionEdit(shared=ast.unparse(pair))})
        condition, reason = found[1].elts
        fates = through_alias(self._of_condition(condition, name, found[0]), last_name(pair))
        return SkipMark(MarkForm.PAIR, effect, fates, *self.reason(reason, found[0]))

    def _of_condition(self, condition: ast.expr | None, name: str, module: Module) -> Fates:
        if (code := text_of(condition)) is not None:  # pytest evaluates it
            return through_alias(self._of_condition(expression_in(code), name, module), "a condition in a string")
        if isinstance(condition, ast.Lambda):
            condition = condition.body
        sign = words_of(name)[-1] != "unless"
        devices = self.vocabulary.mentioned(name)  # skipCUDAIf
        if condition is None or isinstance(condition, ast.Constant):
            active = condition is None or bool(condition.value) == sign
            return {platform: ConditionEdit() for platform in devices or [EVERYWHERE] if active}
        fates = self.fates(condition, sign, module)
        return dict.fromkeys(devices, ConditionEdit(gate=True)) if ELSEWHERE in fates and devices else fates

    def fates(self, condition: ast.expr, sign: bool, module: Module) -> Fates:
        """As `Conditions.fates`, but a condition that has nothing to do with platforms is ELSEWHERE's."""
        fates = self.conditions.fates(condition, sign, module)
        return fates if fates or self.conditions.fates(condition, not sign, module) else {ELSEWHERE: ConditionEdit()}

    def _by_name(self, name: str, defined: SkipMark | None) -> SkipMark | None:
        named = self.vocabulary.decorator(name)
        if named is None:
            return None
        fates = {
            platform: ConditionEdit(shared=name if named.shared else None, gate=named.gate)
            for platform in named.platforms
        }
        if defined and not defined.fates:
            fates = {}  # the definition outranks the name
        for platform, fate in defined.fates.items() if defined else ():
            if platform in fates:
                fates[platform] = ConditionEdit(
                    shared=fates[platform].shared or fate.shared, gate=named.gate or fate.gate
                )
        others = {key: fate for key, fate in defined.fates.items() if key != ELSEWHERE} if defined else {}
        if defined and defined.form is MarkForm.ALIAS and others and not others.keys() & fates.keys():
            fates = uncertain(fates | others, name)  # the name says one platform, and its definition another
        return SkipMark(
            MarkForm.NAMED, named.effect, fates, defined.reason if defined and defined.form is MarkForm.ALIAS else ""
        )

    def _by_definition(self, target: ast.expr, module: Module, hops: int, is_named: bool) -> SkipMark | None:
        """A name with several definitions is a skip if one of them is, and can be edited if they all agree."""
        every = [self._of_meaning(meaning, hops) for meaning in self.modules.meanings(module, target)]
        marks = [mark for mark in every if mark]
        if not marks:
            return None
        fates = {platform: fate for mark in marks for platform, fate in mark.fates.items()}
        # A name such as `skipIfRocm` speaks for those of its definitions that cannot be read.
        agree = all(mark.fates == fates for mark in marks) and (is_named or len(marks) == len(every))
        name = last_name(target)
        return replace(marks[0], fates=through_alias(fates, name) if agree else uncertain(fates, name))

    def _of_meaning(self, meaning: Meaning, hops: int) -> SkipMark | None:
        home, definition = meaning.home, meaning.binder.value
        if not isinstance(definition, ast.expr | Function):
            return None
        key = (home.file, definition.lineno, definition.col_offset)
        if key not in self._defined:
            self._defined[key] = None  # ends a cycle
            if isinstance(definition, Function):
                self._defined[key] = self._of_function(definition, home, hops - 1)
            elif mark := self.read(definition, home, hops - 1):
                if EVERYWHERE in mark.fates and meaning.binder.path:  # `if ROCM: off = skip("why")`
                    mark = replace(
                        mark, fates=self.conditions.along(meaning.binder.path, home) or {ELSEWHERE: ConditionEdit()}
                    )
                self._defined[key] = replace(mark, form=MarkForm.ALIAS)
        return self._defined[key]

    def is_readable(self, function: Function, module: Module) -> bool:
        """Whether the uses of a function that makes a skip are recognised as skips."""
        return bool(self.vocabulary.decorator(function.name) or self._of_function(function, module, MAX_HOPS))

    def aliases_in(self, module: Module) -> frozenset[str]:
        """The names under which a module has skips that it defines, or takes from the project's test code."""
        if module.file not in self._aliases:
            names = (name for name in module.names if self._may_be_alias(name, module))
            aliases = (name for name in names if self._by_definition(ast.Name(name), module, MAX_HOPS, False))
            self._aliases[module.file] = frozenset(aliases)
        return self._aliases[module.file]

    def _may_be_alias(self, name: str, module: Module) -> bool:
        """This spares reading every module that a file imports."""
        value = module.names[name]
        if not isinstance(value, Imported):
            return not name.lower().startswith("test")
        home = self.modules.locate(module.file, value.module) if value.name else None
        return home is not None and ("test" in home.lower() or dirname(home) == dirname(module.file))

    def _of_function(self, function: Function, module: Module, hops: int) -> SkipMark | None:
        if function.name in ("skip", "xfail", "expectedFailure"):
            return None
        value = returned(function)
        if isinstance(value, ast.Call):
            mark = self.read(value.func if isinstance(value.func, ast.Call) else value, module, hops)
            # With no platform in it, the condition is an argument, and the body says nothing of this use.
            if mark and EVERYWHERE not in mark.fates:
                return replace(mark, form=MarkForm.NAMED, computed=False)
        # A wrapper whose first act is to raise SkipTest, and that does no more than pass the call on.
        wrappers = [one for one in function.body if isinstance(one, Function)]
        while wrappers and (inner := [one for one in wrappers[0].body if isinstance(one, Function)]):
            wrappers = inner
        check = wrappers[0].body[0] if wrappers and len(wrappers[0].body) <= 2 else None
        if isinstance(check, ast.If) and (stop := stopper(check.body[-1], module)):
            fates = self.conditions.fates(check.test, True, module)
            return SkipMark(MarkForm.NAMED, stop[0], fates, self.reason(stop[1], module)[0]) if fates else None
        return None

    def reason(self, node: ast.expr | None, module: Module) -> tuple[str, bool]:
        """The words of a reason, and whether a function computes it."""
        # A skip's key has its reason in it, and stored keys were made without the values of local variables.
        if node and module.is_global(node) and (found := self.modules.definition(module, node)):
            node = None if isinstance(found[1], Function) else found[1]
        if isinstance(node, ast.Call) and last_name(node) not in _STRING_FUNCTIONS:
            return "", True
        if node is None or isinstance(node, Elements | ast.Subscript):
            return "", False
        constants = (one for one in ast.walk(node) if isinstance(one, ast.Constant))
        pieces = [(one.lineno, one.col_offset, text) for one in constants if (text := text_of(one))]
        return " ".join(" ".join(piece[2] for piece in sorted(pieces, key=lambda piece: piece[:2])).split()), False


def code_in(node: ast.AST, module: Module) -> Iterator[ast.expr]:
    """The conditions that a mark, or one of its arguments, gives pytest as strings."""
    strings = [node]
    if isinstance(node, ast.Call) and module.real_name(node.func) in ("skipif", "xfail"):
        strings = list(_conditions_and_reason(node, module)[0])
    return (expression_in(code) for code in map(text_of, strings) if code)


def _conditions_and_reason(call: ast.Call, module: Module) -> tuple[list[ast.expr], ast.expr | None]:
    """A pytest mark takes any number of conditions. The second argument of any other decorator is its reason."""
    reason = keyword(call, *REASON_KEYWORDS)
    if given := keyword(call, "condition", "cond"):
        return [given.value], reason.value if reason else None
    if reason:
        return call.args, reason.value
    is_pytests = isinstance(call.func, ast.Attribute) and module.real_name(call.func.value) == "mark"
    has_plain_reason = len(call.args) == 2 and not text_of(call.args[0]) and _is_sentence(call.args[1])
    if is_pytests and not has_plain_reason:
        return call.args, None
    return call.args[:1], argument(call, 1)


def _is_sentence(node: ast.expr) -> bool:
    code = text_of(node)
    return code is not None and isinstance(expression_in(code), ast.Name)


def _any_of(call: ast.Call, found: dict[ast.expr, Fates]) -> Fates:
    """pytest skips if any condition of a mark holds, so they are taken out as the operands of an `or` are."""
    fates = {}
    for platform in dict.fromkeys(key for one in found.values() for key in one):
        own = {condition: one[platform] for condition, one in found.items() if platform in one}
        fates[platform] = joined(call, list(found), own, needs_all=False)
    if any(isinstance(condition, ast.Starred) for condition in found):
        # Were the others to go, and that to be empty, the mark would hold everywhere.
        fates = {platform: ConditionEdit(shared="a list of conditions") for platform in fates}
    return fates


def _is_gate(mark: SkipMark) -> bool:
    return any(fate.gate for fate in mark.fates.values())
