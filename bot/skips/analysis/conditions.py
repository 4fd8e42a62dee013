"""One rule for conditions: put False where the platform makes it skip, and simplify."""

import ast
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

from bot.settings.load import Settings
from bot.skips.analysis.syntax import Elements, last_name, text_of
from bot.skips.edit.python_removal import Drop
from bot.skips.vocabulary import Vocabulary, parse_condition
from bot.sourcecode.modules import MAX_HOPS, Meaning, Module, Modules
from bot.sourcecode.python import Function
from bot.sourcecode.scopes import Binder, Imported, Turn

_SUBJECT = re.compile(
    r"platform|device|backend|system|machine|arch|target|os\.name|gpu|accelerator|uname|__version__|\bdev\b", re.I
)
_GATE = re.compile(
    r"version|(?<![a-z])(?:ver|arch)(?![a-z])|ArchName|ArchAny|gfx|sm_?\d\d|mi\d{3}|navi|capabilit|device_count"
    r"|num_gpus|supports|(?<![a-z])(?:has|have)_|available|multigpu",
    re.IGNORECASE,
)
_SYSTEMS = ("windows", "macos", "linux", "arm")
_CONTEXTS = ("self", "cls", "request", "config")
_ABSENT = (None, False, 0, "", "0", (0, 0))


@dataclass(frozen=True)
class ConditionEdit:
    """What becomes of a condition when one platform is taken out of it. With no more said, all of it goes."""

    drops: tuple[Drop, ...] = ()  # only these operands go
    shared: str | None = None  # the platform is inside this, which means more and cannot be edited here
    gate: bool = False  # it holds only for some versions, hardware or features

    @property
    def whole(self) -> bool:
        return not self.drops and not self.shared


Fates = dict[str, ConditionEdit]


def looks_like_gate(node: ast.AST) -> bool:
    return bool(_GATE.search(re.sub(r"version\.(hip|cuda)\b(?!\.| [<>])|cuda\.is_available", "", ast.unparse(node))))


def through_alias(fates: Fates, name: str) -> Fates:
    """A definition is never edited: others use it."""
    return {key: fate if fate.whole else ConditionEdit(shared=name, gate=fate.gate) for key, fate in fates.items()}


def uncertain(fates: Fates, name: str) -> Fates:
    """For a name that has been shadowed or rebound, or has several definitions that differ."""
    shared = f"what {name} can mean here, as it is a parameter or a variable, or has several definitions"
    return {platform: ConditionEdit(shared=shared, gate=fate.gate) for platform, fate in fates.items()}


class Conditions:
    def __init__(self, settings: Settings, modules: Modules) -> None:
        self.modules = modules
        self.vocabulary = Vocabulary(settings)
        self._aliases: dict[tuple[str, int, int, bool], Fates] = {}
        self._configured = set(self.vocabulary.expressions)
        self._configured_names: set[str] = set()
        for name, platform in settings.platforms.items():
            if platform.condition:
                self._learn(name, platform.condition)
                self._configured.add(ast.unparse(parse_condition(platform.condition)))
                self._configured_names.update(
                    re.findall(r"\w+", (platform.condition_import or "").partition("import ")[2])
                )

    def _learn(self, name: str, condition: str) -> None:
        """A CI platform whose condition is a usual spelling is that platform. Any other is one of its own."""
        node = parse_condition(condition)
        known = {} if isinstance(node, ast.BoolOp) else self.fates(node, True, Module.empty())
        if len(known) == 1 and next(iter(known.values())).whole:
            self.vocabulary.equate(name, next(iter(known)))
        else:
            self.vocabulary.learn(condition, name)

    def fates(self, node: ast.expr, sign: bool, module: Module, hops: int = MAX_HOPS) -> Fates:
        """The platforms that can give the condition the value `sign`."""
        expressions = self.vocabulary.expressions
        if expressions and (platform := expressions.get(ast.unparse(node))):
            return {platform: ConditionEdit()} if sign else {}
        if isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.Not):
            return self.fates(node.operand, not sign, module, hops)
        if isinstance(node, ast.NamedExpr):
            return through_alias(self.fates(node.value, sign, module, hops), node.target.id)
        if isinstance(node, ast.BoolOp):
            return self._combine(node, sign, module, hops)
        if isinstance(node, ast.Compare) and len(node.ops) == 1:
            return self._compare(node, sign, module, hops)
        if isinstance(node, ast.Call):
            return self._call(node, sign, module, hops)
        if isinstance(node, ast.IfExp):
            inside = self.fates(node.test, True, module, hops) | self.fates(node.test, False, module, hops)
            return {key: ConditionEdit(shared="a conditional expression", gate=looks_like_gate(node)) for key in inside}
        if isinstance(node, ast.Subscript):
            return self._named(text_of(node.slice) or "", sign) or {}
        return self._name(node, sign, module, hops)

    def _combine(self, node: ast.BoolOp, sign: bool, module: Module, hops: int) -> Fates:
        operands: dict[str, dict[ast.expr, ConditionEdit]] = defaultdict(dict)
        for operand in node.values:
            for platform, fate in self.fates(operand, sign, module, hops).items():
                operands[platform][operand] = fate
        needs_all = isinstance(node.op, ast.And) == sign
        return {platform: joined(node, node.values, found, needs_all) for platform, found in operands.items()}

    def _compare(self, node: ast.Compare, sign: bool, module: Module, hops: int) -> Fates:
        left, operator, right = node.left, node.ops[0], node.comparators[0]
        equal = isinstance(operator, ast.Eq | ast.Is | ast.In)
        if not equal and not isinstance(operator, ast.NotEq | ast.IsNot | ast.NotIn | ast.Gt):
            return {}
        if isinstance(left, ast.Constant):
            left, right = right, left
        value = _literal(right)
        if value in _ABSENT:
            return self.fates(left, sign != equal, module, hops)
        if isinstance(operator, ast.Gt):
            return {}
        if value in (True, "1"):
            return self.fates(left, sign == equal, module, hops)
        return self._strings(left, right, module) if sign == equal else {}

    def _strings(self, subject: ast.expr, values: ast.expr, module: Module) -> Fates:
        """`device == "rocm"`, `sys.platform in ("win32", "darwin")`."""
        fates = self.of_strings(values if isinstance(values, Elements) else None, [values])
        if not fates or not _SUBJECT.search(ast.unparse(subject)):
            return {}
        # A test's parameter can name the device that it runs on, but not the system.
        for name in (node for node in ast.walk(subject) if isinstance(node, ast.Name)):
            if name.id not in _CONTEXTS and any(map(_is_own_data, module.scopes.reaching(name))):
                return fates | uncertain({key: fate for key, fate in fates.items() if key in _SYSTEMS}, name.id)
        return fates

    def of_strings(self, container: Elements | ast.Call | None, lone: list[ast.expr]) -> Fates:
        strings = container.elts if isinstance(container, Elements) else lone
        named = defaultdict(list)
        for string in strings:
            if platform := self.vocabulary.of_value(text_of(string) or ""):
                named[platform].append(string)
        return {
            platform: ConditionEdit(
                tuple(Drop(container, one) for one in found if container and len(found) < len(strings))
            )
            for platform, found in named.items()
        }

    def _call(self, node: ast.Call, sign: bool, module: Module, hops: int) -> Fates:
        name, first = last_name(node), node.args[0] if node.args else None
        if first is None:
            return self._name(node.func, sign, module, hops)
        if name == "bool":
            return self.fates(first, sign, module, hops)
        if name == "LazyVal" and isinstance(first, ast.Lambda):
            return self.fates(first.body, sign, module, hops)
        if name in ("getattr", "getenv", "get"):
            return self._named(text_of(node.args[min(name == "getattr", len(node.args) - 1)]) or "", sign) or {}
        if name in ("any", "all") and isinstance(first, Elements):
            inside = {key: fate for one in first.elts for key, fate in self.fates(one, sign, module, hops).items()}
            return {key: ConditionEdit(shared=f"{name}(...)", gate=fate.gate) for key, fate in inside.items()}
        if name == "startswith" or "match" in name:
            return self._strings(node.func, first, module) if sign else {}
        return self._named(module.real_name(node.func), sign) or {}

    def _named(self, name: str, sign: bool) -> Fates | None:
        found = self.vocabulary.predicate(name)
        return None if found is None else {found[0]: ConditionEdit(gate=found[1])} if sign else {}

    def _name(self, node: ast.expr, sign: bool, module: Module, hops: int) -> Fates:
        name = module.real_name(node)
        if isinstance(node, ast.Attribute) and (name == "is_available" or last_name(node.value) == "version"):
            name = f"{last_name(node.value)}_{name}"
        meanings = self.modules.meanings(module, node) if name and hops else []
        if (named := self._named(name, sign)) is not None:
            if all(self._fits_its_name(one, platform, hops) for one in meanings for platform in named):
                return named
            return uncertain(named, name)
        fates: Fates = {}
        for meaning in meanings:
            fates |= self._of_meaning(meaning, sign, hops)
        is_same = all(self._of_meaning(meaning, sign, hops) == fates for meaning in meanings)
        is_guarded = any(meaning.binder.path and isinstance(meaning.binder.value, ast.Constant) for meaning in meanings)
        fates = through_alias(fates, name) if is_same and not is_guarded else uncertain(fates, name)
        return {platform: replace(fate, gate=fate.gate or bool(_GATE.search(name))) for platform, fate in fates.items()}

    def _of_meaning(self, meaning: Meaning, sign: bool, hops: int) -> Fates:
        home, value = meaning.home, meaning.binder.value
        if isinstance(value, Function):
            value = returned(value)
        if isinstance(value, Imported):
            return self._named(value.name or "", sign) or {}
        if value is None:
            return {}
        key = (home.file, value.lineno, value.col_offset, sign)
        if key not in self._aliases:
            self._aliases[key] = {}  # ends a cycle
            if not isinstance(value, ast.Constant):
                self._aliases[key] = self.fates(value, sign, home, hops - 1)
            elif bool(value.value) == sign:  # `if ROCM: BROKEN = True`
                self._aliases[key] = self.along(meaning.binder.path, home, hops - 1)
        return self._aliases[key]

    def along(self, path: Sequence[Turn], module: Module, hops: int = MAX_HOPS) -> Fates:
        """The platforms that the `if`s on the way to a statement let through."""
        fates: Fates = {}
        for turn in path:
            if turn.condition:
                fates |= self.fates(turn.condition, turn.sign, module, hops)
        return fates

    def _fits_its_name(self, meaning: Meaning, platform: str, hops: int) -> bool:
        """Whether a name such as `IS_WINDOWS` still means its platform, and has not been shadowed or rebound."""
        binder, scopes = meaning.binder, meaning.home.scopes
        if isinstance(binder.value, Imported):
            return True
        fates = self._of_meaning(meaning, True, hops)
        if platform in fates and fates[platform].whole:
            return True
        if binder.value is None or (platform in fates and len(fates) > 1):
            return False
        # The source does not tell, so the name is believed where the project defines it, or gives it a fallback.
        namesakes = scopes.binders(scopes.tree).get(binder.name, [])
        is_fallback = isinstance(binder.value, ast.Constant) and (not binder.value.value or binder.is_remote)
        return isinstance(binder.value, Function) or namesakes == [binder] or (binder in namesakes and is_fallback)

    def is_configured(self, node: ast.AST) -> bool:
        """Whether a condition is one that the settings give for a platform."""
        return isinstance(node, ast.expr) and bool(self._configured) and ast.unparse(node) in self._configured

    def is_configured_name(self, name: str) -> bool:
        """Whether the settings tell `add` to import a name."""
        return name in self._configured_names


def _is_own_data(binder: Binder) -> bool:
    """A parameter, a loop's variable, a literal or a stand-in for `sys`, none of which asks the machine anything."""
    if binder.name in ("sys", "os"):
        return not isinstance(binder.value, Imported)
    return binder.is_parameter or isinstance(binder.statement, ast.For) or isinstance(binder.value, ast.Constant)


def joined(
    node: ast.BoolOp | ast.Call, operands: list[ast.expr], found: dict[ast.expr, ConditionEdit], needs_all: bool
) -> ConditionEdit:
    """The fate of some conditions together, given that of each one that has the platform in it."""
    whole = [operand for operand, fate in found.items() if fate.whole]
    gate = any(fate.gate for fate in found.values())
    if needs_all:
        gate = gate or any(looks_like_gate(operand) for operand in operands if operand not in whole[:1])
    # Dropping the platform from `ROCM and B` would skip on every other platform too.
    if (needs_all and whole) or len(whole) == len(operands):
        return ConditionEdit(gate=gate)
    drops = [Drop(node, operand) for operand in whole] + [drop for fate in found.values() for drop in fate.drops]
    if isinstance(node, ast.BoolOp):
        drops = [replace(drop, condition=node) for drop in drops]
    return ConditionEdit(tuple(drops), next((fate.shared for fate in found.values() if fate.shared), None), gate)


def returned(function: Function) -> ast.expr | None:
    """The value of a function that does nothing but work it out."""
    *before, last = function.body
    simple = all(isinstance(one, ast.Expr | ast.Import | ast.ImportFrom | ast.Assign) for one in before)
    return last.value if simple and isinstance(last, ast.Return) else None


def _literal(node: ast.expr) -> object:
    if isinstance(node, ast.Tuple) and all(isinstance(one, ast.Constant) for one in node.elts):
        return ast.literal_eval(node)
    return node.value if isinstance(node, ast.Constant) else node
