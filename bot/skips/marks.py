"""What a decorator or a pytest mark does, whichever way it is spelt."""

import ast
from dataclasses import dataclass, replace
from enum import Enum, auto

from bot.skips.conditions import Conditions, Fate, Fates, returned, through_alias
from bot.skips.model import ELSEWHERE, EVERYWHERE, Effect
from bot.skips.modules import MAX_HOPS, Imported, Module
from bot.skips.syntax import Elements, argument, keyword, last_name, text_of
from bot.skips.vocabulary import effect_of, words_of
from bot.syntax import Function

REASON_KEYWORDS = ("reason", "msg", "message")
_DEVICE_WORDS = frozenset(("device", "devices", "backend", "backends", "platform", "platforms", "targets"))
_STRING_FUNCTIONS = frozenset(("format", "join", "dedent", "strip", "str"))
_STOPPERS = {"skipTest": Effect.SKIP, "skip": Effect.SKIP, "xfail": Effect.XFAIL}


class Form(Enum):
    NAMED = auto()  # @skipIfRocm
    ALIAS = auto()  # off = pytest.mark.skipif(...)
    CONDITIONAL = auto()
    PAIR = auto()  # skipIf(*on_rocm)
    DEVICES = auto()  # @skip_on_devices("rocm")
    PLAIN = auto()  # no condition


@dataclass(frozen=True)
class Mark:
    form: Form
    effect: Effect
    fates: Fates  # empty: it skips everywhere but on some platform
    reason: str = ""
    computed: bool = False  # a function gives the reason, so we cannot read it


class Marks:
    def __init__(self, conditions: Conditions) -> None:
        self.conditions = conditions
        self.modules = conditions.modules
        self.vocabulary = conditions.vocabulary
        self._defined: dict[tuple[str, int, int], Mark | None] = {}

    def read(self, node: ast.expr, module: Module, hops: int = MAX_HOPS) -> Mark | None:
        call = node if isinstance(node, ast.Call) else None
        target = call.func if call else node
        name = module.real_name(target)
        if name in ("parametrize", "fixture", "staticmethod", "property"):
            return None
        if call and name == "partial" and call.args:
            return self.read(ast.Call(call.args[0], call.args[1:], call.keywords), module, hops)
        if call and (effect := effect_of(name)) and (mark := self._with_arguments(call, name, effect, module)):
            return mark
        defined = self._by_definition(target, module, hops) if hops else None
        mark = self._by_name(name, defined) or defined
        if mark is None and name in ("skip", "xfail", "expectedFailure"):
            mark = Mark(Form.PLAIN, effect_of(name) or Effect.SKIP, {EVERYWHERE: Fate()})
        if mark and call and (given := argument(call, 0, *REASON_KEYWORDS)):
            reason, computed = self.reason(given, module)
            return replace(mark, reason=reason or mark.reason, computed=computed and not _is_gate(mark))
        return mark

    def _with_arguments(self, call: ast.Call, name: str, effect: Effect, module: Module) -> Mark | None:
        words = words_of(name)
        if words[-1] in ("if", "skipif", "unless") or name == "xfail":
            return self._conditional(call, name, effect, module)
        if _DEVICE_WORDS.intersection(words) and not {"unless", "not", "except", "only"} & set(words) and call.args:
            first = call.args[0]
            fates = self.conditions.of_strings(first if isinstance(first, Elements) else call, call.args)
            given = keyword(call, *REASON_KEYWORDS)
            reason = self.reason(given.value if given else None, module)
            return Mark(Form.DEVICES, effect, fates, *reason) if fates else None
        return None

    def _conditional(self, call: ast.Call, name: str, effect: Effect, module: Module) -> Mark | None:
        condition, reason = argument(call, 0, "condition", "cond"), argument(call, 1, *REASON_KEYWORDS)
        form, alias = Form.CONDITIONAL, None
        if isinstance(condition, ast.Starred):
            found = self.modules.definition(module, condition.value)
            if not found or not isinstance(found[1], Elements) or len(found[1].elts) != 2:
                return None
            form, alias, module = Form.PAIR, last_name(condition.value), found[0]
            condition, reason = found[1].elts
        if (code := text_of(condition)) is not None:  # pytest evaluates it
            condition, alias = _expression(code), "a condition in a string"
        if isinstance(condition, ast.Lambda):
            condition = condition.body
        sign = words_of(name)[-1] != "unless"
        devices = self.vocabulary.mentioned(name)  # skipCUDAIf
        if condition is None or isinstance(condition, ast.Constant):
            active = condition is None or bool(condition.value) == sign
            fates = {platform: Fate() for platform in devices or [EVERYWHERE] if active}
        else:
            fates = self.fates(condition, sign, module)
            if ELSEWHERE in fates and devices:
                fates = dict.fromkeys(devices, Fate(gate=True))
        return Mark(form, effect, through_alias(fates, alias) if alias else fates, *self.reason(reason, module))

    def fates(self, condition: ast.expr, sign: bool, module: Module) -> Fates:
        """As `Conditions.fates`, but a condition that has nothing to do with platforms is ELSEWHERE's."""
        fates = self.conditions.fates(condition, sign, module)
        return fates if fates or self.conditions.fates(condition, not sign, module) else {ELSEWHERE: Fate()}

    def _by_name(self, name: str, defined: Mark | None) -> Mark | None:
        named = self.vocabulary.decorator(name)
        if named is None:
            return None
        fates = {platform: Fate(shared=name if named.shared else None, gate=named.gate) for platform in named.platforms}
        if defined and not defined.fates:
            fates = {}  # the definition outranks the name
        for platform, fate in defined.fates.items() if defined else ():
            if platform in fates:
                fates[platform] = Fate(shared=fates[platform].shared or fate.shared, gate=named.gate or fate.gate)
        return Mark(Form.NAMED, named.effect, fates, defined.reason if defined and defined.form is Form.ALIAS else "")

    def _by_definition(self, target: ast.expr, module: Module, hops: int) -> Mark | None:
        found = self.modules.definition(module, target)
        if not found:
            return None
        home, definition = found
        key = (home.file, definition.lineno, definition.col_offset)
        if key not in self._defined:
            self._defined[key] = None  # ends a cycle
            if isinstance(definition, Function):
                self._defined[key] = self._of_function(definition, home, hops - 1)
            elif mark := self.read(definition, home, hops - 1):
                self._defined[key] = replace(mark, form=Form.ALIAS)
        mark = self._defined[key]
        return mark and replace(mark, fates=through_alias(mark.fates, last_name(target)))

    def _of_function(self, function: Function, module: Module, hops: int) -> Mark | None:
        if function.name in ("skip", "xfail", "expectedFailure"):
            return None
        value = returned(function)
        if isinstance(value, ast.Call):
            mark = self.read(value.func if isinstance(value.func, ast.Call) else value, module, hops)
            # With no platform in it, the condition is an argument, and the body says nothing of this use.
            if mark and EVERYWHERE not in mark.fates:
                return replace(mark, form=Form.NAMED, computed=False)
        # A wrapper whose first act is to raise SkipTest, and that does no more than pass the call on.
        wrappers = [one for one in function.body if isinstance(one, Function)]
        while wrappers and (inner := [one for one in wrappers[0].body if isinstance(one, Function)]):
            wrappers = inner
        check = wrappers[0].body[0] if wrappers and len(wrappers[0].body) <= 2 else None
        if isinstance(check, ast.If) and (stop := stopper(check.body[-1], module)):
            fates = self.conditions.fates(check.test, True, module)
            return Mark(Form.NAMED, stop[0], fates, self.reason(stop[1], module)[0]) if fates else None
        return None

    def reason(self, node: ast.expr | None, module: Module) -> tuple[str, bool]:
        """The words of a reason, and whether a function computes it."""
        if isinstance(node, ast.Name | ast.Attribute) and (found := self.modules.definition(module, node)):
            node = None if isinstance(found[1], Function) else found[1]
        if isinstance(node, ast.Call) and last_name(node) not in _STRING_FUNCTIONS:
            return "", True
        if node is None or isinstance(node, Elements | ast.Subscript):
            return "", False
        constants = (one for one in ast.walk(node) if isinstance(one, ast.Constant))
        pieces = [(one.lineno, one.col_offset, text) for one in constants if (text := text_of(one))]
        return " ".join(" ".join(piece[2] for piece in sorted(pieces, key=lambda piece: piece[:2])).split()), False


def stopper(statement: ast.stmt, module: Module) -> tuple[Effect, ast.expr | None] | None:
    """The effect and the reason of `pytest.skip(...)`, `raise SkipTest` and the like."""
    value = statement.exc if isinstance(statement, ast.Raise) else None
    if isinstance(statement, ast.Expr | ast.Return) and isinstance(statement.value, ast.Call):
        value = statement.value
    if value is None:
        return None
    target = value.func if isinstance(value, ast.Call) else value
    name = module.real_name(target)
    if isinstance(statement, ast.Raise) and name in ("SkipTest", "Skipped"):
        name = "skipTest"
    if name not in _STOPPERS:
        return None
    # `unittest.skip(...)` and `pytest.mark.skip(...)` only make a decorator, and a stream can `skip` too.
    origin = module.names.get(last_name(target))
    owner = origin.module if isinstance(origin, Imported) else "pytest"
    if isinstance(target, ast.Attribute):
        owner = module.real_name(target.value)
    if name != "skipTest" and owner != "pytest" and not module.is_import_of(owner, "pytest"):
        return None
    return _STOPPERS[name], argument(value, 0, *REASON_KEYWORDS) if isinstance(value, ast.Call) else None


def _is_gate(mark: Mark) -> bool:
    return any(fate.gate for fate in mark.fates.values())


def _expression(code: str) -> ast.expr:
    try:
        return ast.parse(code.strip(), mode="eval").body
    except (SyntaxError, ValueError):
        return ast.Name("unknown")
