"""One approximate assertion in Python source, and what its call passes for each tolerance."""

import ast
from dataclasses import dataclass

from bot.fix.tolerances.find import families
from bot.fix.tolerances.find.families import EditableFamily, Parameter
from bot.fix.tolerances.find.indexed_modules import Check, IndexedModule
from bot.fix.tolerances.model import TOLERANCE_NAMES, ToleranceName
from bot.sourcecode.python import Function, is_none, last_name, number

_ASSERTS_TRUTH = {"assertTrue", "assert_", "assert_true"}


@dataclass(frozen=True)
class Assertion:
    module: IndexedModule
    node: Check
    family: EditableFamily
    limit: ast.expr | None = None  # of `abs(a - b) < limit`

    def argument(self, tolerance: ToleranceName) -> ast.expr | None:
        """What the call itself passes for a tolerance."""
        parameter = self.family.parameter(tolerance)
        if parameter is None:
            return None
        if self.limit or not isinstance(self.node, ast.Call):
            return self.limit
        return argument_of(self.node, parameter)

    def may_be_unpacked(self, tolerance: ToleranceName) -> bool:
        """Whether the tolerance may be inside `*args` or `**kwargs`."""
        parameter = self.family.parameter(tolerance)
        if parameter is None or self.argument(tolerance) or not isinstance(self.node, ast.Call):
            return False
        return unpacking(self.node, parameter) is not None

    @property
    def is_asserted(self) -> bool:
        """False for a comparison that only steers the code, or that is expected to fail."""
        if self.family is families.APPROX:
            parent = self.module.parents[self.node]
            return not (isinstance(parent, ast.Compare) and isinstance(parent.ops[0], ast.NotEq))
        if isinstance(self.node, ast.Call) and not self.family.boolean:
            return True
        for outer in self.module.ancestors(self.node):
            if isinstance(outer, ast.Assert):
                return True
            if isinstance(outer, ast.Call) and last_name(outer.func) in _ASSERTS_TRUTH:
                return True
            if isinstance(outer, ast.stmt | ast.UnaryOp | ast.Subscript):
                return False  # it is stored, negated or used as a mask
        return False


def argument_of(call: ast.Call, parameter: Parameter) -> ast.expr | None:
    """What a call passes for a parameter, by keyword or by position."""
    if by_keyword := keyword_argument(call, parameter.name):
        return by_keyword
    if parameter.position is None or parameter.position >= len(call.args):
        return None
    if any(isinstance(argument, ast.Starred) for argument in call.args[: parameter.position + 1]):
        return None  # the positions after `*args` are not known
    return call.args[parameter.position]


def keyword_argument(call: ast.Call, name: str) -> ast.expr | None:
    return next((keyword.value for keyword in call.keywords if keyword.arg == name), None)


def unpacking(call: ast.Call, parameter: Parameter) -> ast.keyword | ast.Starred | None:
    """The `**kwargs` or `*args` of a call that could hold a parameter."""
    for keyword in call.keywords:
        if keyword.arg is None:
            return keyword
    if parameter.position is None:
        return None
    return next((argument for argument in call.args if isinstance(argument, ast.Starred)), None)


def parameter_of(module: IndexedModule, function: Function, name: str) -> Parameter:
    """One of a function's parameters, as its callers see it."""
    arguments = function.args
    positional = [argument.arg for argument in (*arguments.posonlyargs, *arguments.args)]
    keyword_only = [argument.arg for argument in arguments.kwonlyargs]
    defaults: dict[str, ast.expr | None] = dict(zip(reversed(positional), reversed(arguments.defaults), strict=False))
    defaults.update(zip(keyword_only, arguments.kw_defaults, strict=True))

    position = None
    if name in positional:
        position = positional.index(name)
        if _takes_self(module, function):
            position -= 1
    default = defaults.get(name)
    return Parameter(name, position=position, default=number(default), takes_none=is_none(default))


def names_a_tolerance(call: ast.Call) -> bool:
    return any(keyword.arg in TOLERANCE_NAMES for keyword in call.keywords)


def may_take_tolerances(node: Check) -> bool:
    """Whether a call may be an unknown library's assertion. That it takes `atol=` shows when the patch is verified."""
    if not isinstance(node, ast.Call):
        return False
    return "close" in last_name(node.func).lower() or names_a_tolerance(node)


def _takes_self(module: IndexedModule, function: Function) -> bool:
    is_static = any(last_name(decorator) == "staticmethod" for decorator in function.decorator_list)
    return isinstance(module.parents[function], ast.ClassDef) and not is_static
