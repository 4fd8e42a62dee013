"""One rule for conditions: put False where the platform makes it skip, and simplify."""

import ast
import re
from collections import defaultdict
from dataclasses import dataclass, replace

from bot.settings import Settings
from bot.skips.modules import MAX_HOPS, Module, Modules
from bot.skips.pruning import Drop
from bot.skips.syntax import Elements, last_name, text_of
from bot.skips.vocabulary import Vocabulary, parse_condition
from bot.syntax import Function

_SUBJECT = re.compile(
    r"platform|device|backend|system|machine|arch|target|os\.name|gpu|accelerator|uname|__version__|\bdev\b", re.I
)
_GATE = re.compile(
    r"version|(?<![a-z])(?:ver|arch)(?![a-z])|ArchName|ArchAny|gfx|sm_?\d\d|mi\d{3}|navi|capabilit|device_count"
    r"|num_gpus|supports|(?<![a-z])(?:has|have)_|available|multigpu",
    re.IGNORECASE,
)
_ABSENT = (None, False, 0, "", "0", (0, 0))


@dataclass(frozen=True)
class Fate:
    """What becomes of a condition when one platform is taken out of it. With no more said, all of it goes."""

    drops: tuple[Drop, ...] = ()  # only these operands go
    shared: str | None = None  # the platform is inside this, which means more and cannot be edited here
    gate: bool = False  # it holds only for some versions, hardware or features

    @property
    def whole(self) -> bool:
        return not self.drops and not self.shared


Fates = dict[str, Fate]


def looks_like_gate(node: ast.AST) -> bool:
    return bool(_GATE.search(re.sub(r"version\.(hip|cuda)\b(?!\.| [<>])|cuda\.is_available", "", ast.unparse(node))))


def through_alias(fates: Fates, name: str) -> Fates:
    """A definition is never edited: others use it."""
    return {key: fate if fate.whole else Fate(shared=name, gate=fate.gate) for key, fate in fates.items()}


class Conditions:
    def __init__(self, settings: Settings, modules: Modules) -> None:
        self.modules = modules
        self.vocabulary = Vocabulary(settings)
        self._aliases: dict[tuple[str, int, int, bool], Fates] = {}
        for name, platform in settings.platforms.items():
            if platform.condition:
                self._learn(name, platform.condition)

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
            return {platform: Fate()} if sign else {}
        if isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.Not):
            return self.fates(node.operand, not sign, module, hops)
        if isinstance(node, ast.BoolOp):
            return self._combine(node, sign, module, hops)
        if isinstance(node, ast.Compare) and len(node.ops) == 1:
            return self._compare(node, sign, module, hops)
        if isinstance(node, ast.Call):
            return self._call(node, sign, module, hops)
        if isinstance(node, ast.IfExp):
            inside = self.fates(node.test, True, module, hops) | self.fates(node.test, False, module, hops)
            return {key: Fate(shared="a conditional expression", gate=looks_like_gate(node)) for key in inside}
        if isinstance(node, ast.Subscript):
            return self._named(text_of(node.slice) or "", sign) or {}
        return self._name(node, sign, module, hops)

    def _combine(self, node: ast.BoolOp, sign: bool, module: Module, hops: int) -> Fates:
        operands: dict[str, dict[ast.expr, Fate]] = defaultdict(dict)
        for operand in node.values:
            for platform, fate in self.fates(operand, sign, module, hops).items():
                operands[platform][operand] = fate
        needs_all = isinstance(node.op, ast.And) == sign
        return {platform: _joined(node, found, needs_all) for platform, found in operands.items()}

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
        return self._strings(left, right) if sign == equal else {}

    def _strings(self, subject: ast.expr, values: ast.expr) -> Fates:
        """`device == "rocm"`, `sys.platform in ("win32", "darwin")`."""
        fates = self.of_strings(values if isinstance(values, Elements) else None, [values])
        return fates if fates and _SUBJECT.search(ast.unparse(subject)) else {}

    def of_strings(self, container: Elements | ast.Call | None, lone: list[ast.expr]) -> Fates:
        strings = container.elts if isinstance(container, Elements) else lone
        named = defaultdict(list)
        for string in strings:
            if platform := self.vocabulary.of_value(text_of(string) or ""):
                named[platform].append(string)
        return {
            platform: Fate(tuple(Drop(container, one) for one in found if container and len(found) < len(strings)))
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
            return {key: Fate(shared=f"{name}(...)", gate=fate.gate) for key, fate in inside.items()}
        if name == "startswith" or "match" in name:
            return self._strings(node.func, first) if sign else {}
        return self._named(module.real_name(node.func), sign) or {}

    def _named(self, name: str, sign: bool) -> Fates | None:
        found = self.vocabulary.predicate(name)
        return None if found is None else {found[0]: Fate(gate=found[1])} if sign else {}

    def _name(self, node: ast.expr, sign: bool, module: Module, hops: int) -> Fates:
        name = module.real_name(node)
        if isinstance(node, ast.Attribute) and (name == "is_available" or last_name(node.value) == "version"):
            name = f"{last_name(node.value)}_{name}"
        if (named := self._named(name, sign)) is not None:
            return named
        found = self.modules.definition(module, node) if name and hops else None
        if not found:
            return {}
        home, definition = found
        key = (home.file, definition.lineno, definition.col_offset, sign)
        if key not in self._aliases:
            value = returned(definition) if isinstance(definition, Function) else definition
            self._aliases[key] = {}  # ends a cycle
            self._aliases[key] = self.fates(value, sign, home, hops - 1) if value else {}
        fates = through_alias(self._aliases[key], name)
        return {platform: replace(fate, gate=fate.gate or bool(_GATE.search(name))) for platform, fate in fates.items()}


def _joined(node: ast.BoolOp, found: dict[ast.expr, Fate], needs_all: bool) -> Fate:
    whole = [operand for operand, fate in found.items() if fate.whole]
    gate = any(fate.gate for fate in found.values())
    if needs_all:
        gate = gate or any(looks_like_gate(operand) for operand in node.values if operand not in whole[:1])
    # Dropping the platform from `ROCM and B` would skip on every other platform too.
    if (needs_all and whole) or len(whole) == len(node.values):
        return Fate(gate=gate)
    drops = [Drop(node, operand) for operand in whole] + [drop for fate in found.values() for drop in fate.drops]
    return Fate(tuple(drops), next((fate.shared for fate in found.values() if fate.shared), None), gate)


def returned(function: Function) -> ast.expr | None:
    """The value of a function that does nothing but work it out."""
    *before, last = function.body
    simple = all(isinstance(one, ast.Expr | ast.Import | ast.ImportFrom | ast.Assign) for one in before)
    return last.value if simple and isinstance(last, ast.Return) else None


def _literal(node: ast.expr) -> object:
    if isinstance(node, ast.Tuple) and all(isinstance(one, ast.Constant) for one in node.elts):
        return ast.literal_eval(node)
    return node.value if isinstance(node, ast.Constant) else node
