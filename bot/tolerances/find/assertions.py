"""Recognising an approximate assertion in Python: through import aliases, partials and the project's wrappers."""

import ast
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace

from bot.sourcecode.python import Function, is_none, last_name, names_in, number, parameter_names
from bot.tolerances.find import families
from bot.tolerances.find.families import EditableFamily, Parameter
from bot.tolerances.find.indexed_modules import Module, Modules
from bot.tolerances.model import KNOBS, Knob

Check = ast.Call | ast.Compare

# Only a function with such a name is looked for in other files: following every import would parse the whole project.
_MAY_CHECK = re.compile(r"assert|close|check|compar|verif|near|equal|approx|almost|expect|valid|same|match", re.I)
_ASSERTS_TRUTH = {"assertTrue", "assert_", "assert_true"}
_ASSERTS_LESS = {"assertLess", "assertLessEqual", "assert_array_less"}
_DISTANCES = {"abs", "fabs", "absolute", "norm"}
_NEVER_WRAPPED = ("numpy.", "math.", "pytest.", "torch.", "pandas.")


@dataclass(frozen=True)
class Assertion:
    module: Module
    node: Check
    family: EditableFamily
    limit: ast.expr | None = None  # of `abs(a - b) < limit`

    def argument(self, knob: Knob) -> ast.expr | None:
        """What the call itself passes for a tolerance."""
        parameter = self.family.parameter(knob)
        if parameter is None or self.limit or not isinstance(self.node, ast.Call):
            return self.limit if parameter else None
        return argument_of(self.node, parameter)

    def hidden(self, knob: Knob) -> bool:
        """The tolerance may be inside `*args` or `**kwargs`."""
        parameter = self.family.parameter(knob)
        if parameter is None or self.argument(knob) or not isinstance(self.node, ast.Call):
            return False
        return unpacking(self.node, parameter) is not None


def argument_of(call: ast.Call, parameter: Parameter) -> ast.expr | None:
    for keyword in call.keywords:
        if keyword.arg == parameter.name:
            return keyword.value
    if parameter.position is None or parameter.position >= len(call.args):
        return None
    known = not any(isinstance(argument, ast.Starred) for argument in call.args[: parameter.position + 1])
    return call.args[parameter.position] if known else None


def unpacking(call: ast.Call, parameter: Parameter) -> ast.keyword | ast.Starred | None:
    starred = [
        argument for argument in call.args if isinstance(argument, ast.Starred) and parameter.position is not None
    ]
    found: list[ast.keyword | ast.Starred] = [*(keyword for keyword in call.keywords if keyword.arg is None), *starred]
    return found[0] if found else None


def parameter_of(module: Module, function: Function, name: str) -> Parameter:
    """One of a function's parameters, as its callers see it."""
    positional = [argument.arg for argument in (*function.args.posonlyargs, *function.args.args)]
    defaults: dict[str, ast.expr | None] = dict(zip(positional[::-1], function.args.defaults[::-1], strict=False))
    defaults |= zip((argument.arg for argument in function.args.kwonlyargs), function.args.kw_defaults, strict=True)
    static = any(last_name(decorator) == "staticmethod" for decorator in function.decorator_list)
    bound = isinstance(module.parents[function], ast.ClassDef) and not static
    position = positional.index(name) - bound if name in positional else None
    return Parameter(name, position, number(defaults.get(name)), is_none(defaults.get(name)))


class Finder:
    def __init__(self, modules: Modules, wrappers: Mapping[str, str]) -> None:
        self._modules = modules
        self._known = families.FUNCTIONS | {
            name: replace(families.STYLES[style], name=name) for name, style in wrappers.items()
        }
        self._wrappers: dict[Function, EditableFamily | None] = {}

    def is_known(self, family: EditableFamily) -> bool:
        return family.name in self._known

    def in_module(self, module: Module) -> list[Assertion]:
        found = filter(None, (self.assertion(module, node) for node in module.checks))
        asserted = (one for one in found if _is_asserted(one))
        return sorted(asserted, key=lambda one: (one.node.lineno, one.node.col_offset))

    def assertion(self, module: Module, node: Check) -> Assertion | None:
        if limit := _limit(module, node):
            return Assertion(module, node, families.BOUND, limit)
        if not isinstance(node, ast.Call):
            return None
        family = self._family(module, node.func, 0) or _method(module, node)
        return Assertion(module, node, family) if family else None

    def _family(self, module: Module, callee: ast.expr, depth: int) -> EditableFamily | None:
        if depth > 8:  # an alias of itself
            return None
        if isinstance(callee, ast.Name) and (binding := module.binding(callee.id, callee)):
            if family := self._bound(module, binding, depth):
                return family
            if isinstance(binding, Function):
                return None
        if isinstance(callee, ast.Attribute) and last_name(callee.value) in ("self", "cls"):
            owner = next((outer for outer in module.ancestors(callee) if isinstance(outer, ast.ClassDef)), None)
            return self._inherited(module, owner, callee.attr, depth) if owner else None
        return next(filter(None, (self._named(module, name, depth) for name in module.full_names(callee))), None)

    def _named(self, module: Module, name: str, depth: int) -> EditableFamily | None:
        known = self._known.get(name)
        if name.startswith(_NEVER_WRAPPED) and (known or not name.startswith("torch.testing._internal")):
            return known
        if not known and not _MAY_CHECK.search(name.rpartition(".")[2]):
            return None
        # A project's own definition has the defaults of this very version.
        found = self._modules.definition(name, module.file)
        own = self._bound(*found, depth) if found else None
        if found and own and (not known or (bool(own.rtol), bool(own.atol)) == (bool(known.rtol), bool(known.atol))):
            return replace(own, name=name) if known or isinstance(found[1], Function) else own
        return known or self._reexported(module, name)

    def _reexported(self, module: Module, name: str) -> EditableFamily | None:
        package, _, last = name.rpartition(".")
        origin = self._modules.find(package, module.file) if package else None
        guesses = origin.full_names(ast.Name(last)) if origin else []
        return next(filter(None, map(self._known.get, guesses)), None)

    def _bound(self, module: Module, binding: ast.stmt, depth: int) -> EditableFamily | None:
        if isinstance(binding, Function):
            return self._wrapper(module, binding)
        if not isinstance(binding, ast.Assign):
            return None
        value = binding.value
        if isinstance(value, ast.Call) and last_name(value.func) == "partial" and value.args:
            family = self._family(module, value.args[0], depth + 1)
            return family and replace(family, rtol=_preset(family.rtol, value), atol=_preset(family.atol, value))
        return self._family(module, value, depth + 1)

    def _inherited(self, module: Module, owner: ast.ClassDef, name: str, depth: int) -> EditableFamily | None:
        if depth > 8 or not _MAY_CHECK.search(name):
            return None
        for member in owner.body:
            if isinstance(member, Function) and member.name == name:
                return self._wrapper(module, member)
        for base in owner.bases:
            local = module.binding(base.id, owner) if isinstance(base, ast.Name) else None
            elsewhere = (self._modules.definition(full, module.file) for full in module.full_names(base))
            home, parent = (module, local) if local else next(filter(None, elsewhere), (module, None))
            if isinstance(parent, ast.ClassDef) and (family := self._inherited(home, parent, name, depth + 1)):
                return family
        return None

    def _wrapper(self, module: Module, function: Function) -> EditableFamily | None:
        if function not in self._wrappers:
            self._wrappers[function] = None  # it may call itself
            inner = (self.assertion(module, node) for node in ast.walk(function) if isinstance(node, Check))
            self._wrappers[function] = next(filter(None, (_wrapping(function, one) for one in inner if one)), None)
        return self._wrappers[function]


def _wrapping(function: Function, inner: Assertion) -> EditableFamily | None:
    """A wrapper compares two of its own arguments, and lets its caller choose a tolerance."""
    own = set(parameter_names(function)) - {"self", "cls"}
    operands = inner.node.args[:2] if isinstance(inner.node, ast.Call) and not inner.limit else [inner.node]
    compared = own & set().union(*map(names_in, operands)) - (names_in(inner.limit) if inner.limit else set())
    passes_all = bool(operands) and isinstance(operands[0], ast.Starred) and bool(compared)
    if function.name.startswith("test") or not (len(compared) >= 2 or passes_all):
        return None
    rtol, atol = (_offered(function, inner, knob, passes_all) for knob in KNOBS)
    if not any(offered and offered.name for offered in (rtol, atol)):
        return None
    return EditableFamily(function.name, rtol, atol, boolean=inner.family.boolean and not _is_asserted(inner))


def _offered(function: Function, inner: Assertion, knob: Knob, passes_all: bool) -> Parameter | None:
    """How a wrapper's caller gives a tolerance. One that the wrapper keeps to itself has no name."""
    if (parameter := inner.family.parameter(knob)) is None:
        return None
    given = inner.argument(knob)
    if isinstance(given, ast.Name) and given.id in parameter_names(function):
        offered = replace(parameter_of(inner.module, function, given.id), unit=parameter.unit)
        return replace(offered, default=parameter.default) if offered.takes_none and parameter.takes_none else offered
    if inner.hidden(knob):
        return parameter if passes_all else replace(parameter, position=None)
    return Parameter("", None, number(given) if given else parameter.default, unit=parameter.unit)


def _preset(parameter: Parameter | None, partial: ast.Call) -> Parameter | None:
    if parameter is None:
        return None
    given = next((keyword.value for keyword in partial.keywords if keyword.arg == parameter.name), None)
    if given:
        return Parameter(parameter.name, None, number(given), unit=parameter.unit)
    return replace(parameter, position=parameter.position and parameter.position - len(partial.args) + 1)


def _method(module: Module, call: ast.Call) -> EditableFamily | None:
    name = call.func.attr if isinstance(call.func, ast.Attribute) else ""
    if name == "assertAlmostEqual":
        delta = families.DELTA.atol and argument_of(call, families.DELTA.atol)
        places = families.PLACES.atol and argument_of(call, families.PLACES.atol)
        return families.PLACES if places and not is_none(places) and not delta else families.DELTA
    if name == "assertEqual":
        tolerant = any(keyword.arg in KNOBS for keyword in call.keywords)
        return families.TORCH_EQUAL if tolerant or module.imports_from("torch.testing._internal") else None
    if name == "assertAllClose" and module.imports_from("jax"):
        return families.JAX_CLOSE
    return families.METHODS.get(name)


def _limit(module: Module, node: Check) -> ast.expr | None:
    """The limit of `abs(a - b) < limit`, in any of its spellings."""
    if isinstance(node, ast.Call):
        if last_name(node.func) not in _ASSERTS_LESS or len(node.args) < 2:
            return None
        error, limit = node.args[:2]
    elif len(node.ops) == 1 and isinstance(node.ops[0], ast.Lt | ast.LtE):
        error, limit = node.left, node.comparators[0]
    elif len(node.ops) == 1 and isinstance(node.ops[0], ast.Gt | ast.GtE):
        error, limit = node.comparators[0], node.left
    else:
        return None
    return limit if _is_distance(module, error) and not _is_distance(module, limit) else None


def _is_distance(module: Module, node: ast.expr) -> bool:
    if isinstance(node, ast.Name) and isinstance(binding := module.binding(node.id, node), ast.Assign):
        node = binding.value
    for call in ast.walk(node):
        if isinstance(call, ast.Call) and last_name(call.func) in _DISTANCES:
            operands = [*call.args[:1], getattr(call.func, "value", None)]
            if any(isinstance(one, ast.BinOp) and isinstance(one.op, ast.Sub) for one in operands):
                return True
    return False


def _is_asserted(assertion: Assertion) -> bool:
    """A comparison that only steers the code, or that is expected to fail, is no assertion of closeness."""
    parent = assertion.module.parents[assertion.node]
    if assertion.family is families.APPROX:
        return not (isinstance(parent, ast.Compare) and isinstance(parent.ops[0], ast.NotEq))
    if not assertion.family.boolean and isinstance(assertion.node, ast.Call):
        return True
    for outer in assertion.module.ancestors(assertion.node):
        if isinstance(outer, ast.Assert) or (isinstance(outer, ast.Call) and last_name(outer.func) in _ASSERTS_TRUTH):
            return True
        if isinstance(outer, ast.stmt | ast.UnaryOp | ast.Subscript):
            return False
    return False


def may_take_tolerances(node: Check) -> bool:
    """An unknown library's assertion. Whether it takes `atol=` shows when the patch is verified."""
    if not isinstance(node, ast.Call):
        return False
    return "close" in last_name(node.func).lower() or any(keyword.arg in KNOBS for keyword in node.keywords)
