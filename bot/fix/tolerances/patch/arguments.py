"""Where one tolerance is written in source code, or would be."""

import ast
from dataclasses import dataclass, replace
from typing import TypeGuard

from bot.fix.tolerances.find import families
from bot.fix.tolerances.find.assertions import Assertion, argument_of, parameter_of, unpacking
from bot.fix.tolerances.find.families import Parameter
from bot.fix.tolerances.find.indexed_modules import Check, IndexedModule
from bot.fix.tolerances.model import ToleranceName
from bot.sourcecode.errors import CannotEdit
from bot.sourcecode.python import Function, dotted, is_none, last_name, parameter_names

_OVERRIDES = ("toleranceOverride", "precisionOverride")  # PyTorch's decorators; the first wins
_DTYPE_ALIASES = {"half": "float16", "float": "float32", "double": "float64", "cfloat": "complex64"}
_ONLY_SHOW_A_VALUE = ("format", "print", "isinstance")


@dataclass(frozen=True, kw_only=True)
class ToleranceArgument:
    """One tolerance of one call or comparison."""

    module: IndexedModule
    node: Check
    parameter: Parameter
    written: ast.expr | None  # None: the call leaves it out
    old: float  # the tolerance in effect
    varying: bool = False
    factor_of: float | None = None  # what is written here multiplies this much, further in

    @property
    def location(self) -> str:
        return f"{self.module.file}:{self.node.lineno}"

    @property
    def may_be_unset(self) -> bool:
        """Whether the library's own default may be what applies."""
        if self.written is None:
            return self.parameter.takes_none
        return any(is_none(branch) for branch in branches(self.written))

    @property
    def is_by_dtype(self) -> bool:
        """Whether the value goes into a table of dtypes, so that other dtypes need no condition to keep theirs."""
        is_override = isinstance(self.node, ast.Call) and last_name(self.node.func) in _OVERRIDES
        return is_override or isinstance(self.written, ast.Dict)


def argument_in(
    assertion: Assertion, tolerance: ToleranceName, *, old: float = 0, varying: bool = False
) -> ToleranceArgument:
    """The tolerance as the assertion itself takes it."""
    parameter = assertion.family.parameter(tolerance)
    if not parameter or not parameter.name:
        raise CannotEdit(f"the assertion at {assertion.module.file}:{assertion.node.lineno} takes no {tolerance}")
    return ToleranceArgument(
        module=assertion.module,
        node=assertion.node,
        parameter=parameter,
        written=assertion.argument(tolerance),
        old=old,
        varying=varying,
    )


def override_argument(
    assertion: Assertion, tolerance: ToleranceName, dtype: str, *, old: float = 0
) -> ToleranceArgument | None:
    """The dtype's entry in PyTorch's decorators, where this is the only assertion that they govern."""
    function = assertion.module.function_around(assertion.node)
    if assertion.family is not families.TORCH_EQUAL or not function or assertion.argument(tolerance):
        return None
    if sum(last_name(node) == "assertEqual" for node in ast.walk(function)) > 1:
        return None

    decorators = {last_name(call.func): call for call in function.decorator_list if _is_call_with_arguments(call)}
    for name in _OVERRIDES:
        entry = entry_for(decorators[name].args[0], dtype) if name in decorators else None
        if not entry:
            continue
        written = _written_in_override(name, entry, tolerance)
        if not written:
            return None
        return ToleranceArgument(
            module=assertion.module, node=decorators[name], parameter=Parameter(tolerance), written=written, old=old
        )
    return None


def forwarding_parameter(argument: ToleranceArgument, function: Function) -> Parameter | None:
    """The parameter by which the function's callers already set this tolerance, and no other."""
    if argument.written is None:
        return _forwarded_in_kwargs(argument, function)
    if not isinstance(argument.written, ast.Name):
        return None
    name = argument.written.id
    if name not in parameter_names(function):
        return None
    parameter = replace(parameter_of(argument.module, function, name), unit=argument.parameter.unit)
    if _is_assigned(function, name) and not parameter.takes_none:  # None is there to be replaced
        return None
    if _times_passed_on(function, name) > 1:
        return None  # it would loosen another check too
    return parameter


def entry_for(table: ast.expr, dtype: str) -> ast.expr | None:
    """The value for a dtype in a literal dictionary."""
    if not isinstance(table, ast.Dict) or not dtype:
        return None
    for key, value in zip(table.keys, table.values, strict=True):
        if key and _dtype_named(key) == dtype:
            return value
    return None


def branches(node: ast.expr) -> list[ast.expr]:
    """The values of `a if x else b if y else c`, or else the expression itself."""
    if not isinstance(node, ast.IfExp):
        return [node]
    return branches(node.body) + branches(node.orelse)


def _is_call_with_arguments(node: ast.expr) -> TypeGuard[ast.Call]:
    return isinstance(node, ast.Call) and bool(node.args)


def _written_in_override(decorator: str, entry: ast.expr, tolerance: ToleranceName) -> ast.expr | None:
    if decorator == "precisionOverride":
        return entry if tolerance == "atol" else None
    if not isinstance(entry, ast.Call):
        return None
    position = ("atol", "rtol").index(tolerance)  # in `tol(atol, rtol)`
    return argument_of(entry, Parameter(tolerance, position=position))


def _dtype_named(node: ast.expr) -> str:
    name = str(node.value) if isinstance(node, ast.Constant) else last_name(node)
    return _DTYPE_ALIASES.get(name, name)


def _forwarded_in_kwargs(argument: ToleranceArgument, function: Function) -> Parameter | None:
    """The assertion's own parameter, if the function hands its `**kwargs` to it and to nothing else."""
    call = argument.node
    if not isinstance(call, ast.Call) or not function.args.kwarg:
        return None
    kwargs = function.args.kwarg.arg
    unpacked = unpacking(call, argument.parameter)
    if not isinstance(unpacked, ast.keyword) or last_name(unpacked.value) != kwargs:
        return None
    if _times_passed_on(function, kwargs) != 1:
        return None
    if call.args and isinstance(call.args[0], ast.Starred):
        return argument.parameter  # `*args` keeps the positions too
    return replace(argument.parameter, position=None)


def _is_assigned(function: Function, name: str) -> bool:
    names = (node for node in ast.walk(function) if isinstance(node, ast.Name))
    return any(node.id == name and isinstance(node.ctx, ast.Store) for node in names)


def _times_passed_on(function: Function, name: str) -> int:
    """How many calls and comparisons get a variable as it is. One that words an error does not count."""
    count = 0
    for node in ast.walk(function):
        if isinstance(node, ast.Call) and last_name(node.func) not in _ONLY_SHOW_A_VALUE:
            given = [*node.args, *(keyword.value for keyword in node.keywords)]
        elif isinstance(node, ast.Compare) and isinstance(node.ops[0], ast.Lt | ast.LtE | ast.Gt | ast.GtE):
            given = [node.left, *node.comparators]
            if len(given) == 2 and any(isinstance(side, ast.Constant) for side in given):
                continue  # as in `if tol > 0`
        else:
            continue
        if any(dotted(value) == name for value in given):
            count += 1
    return count
