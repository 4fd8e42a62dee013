"""The place of one tolerance in source code, and how a new value fits into what is written there."""

import ast
import re
from dataclasses import dataclass, replace

from bot.sourcecode.python import Function, dotted, is_none, last_name, number, parameter_names
from bot.sourcecode.text import Splice
from bot.tolerances.decide.round_numbers import decimals_for, round_up_to_two_digits, spell
from bot.tolerances.find import families
from bot.tolerances.find.assertions import Assertion, Check, argument_of, parameter_of, unpacking
from bot.tolerances.find.families import Parameter
from bot.tolerances.find.indexed_modules import Module
from bot.tolerances.model import CannotEdit, Knob
from bot.tolerances.patch.insertion import add_item

_EPSILON = re.compile(r"(?<![a-z])eps", re.IGNORECASE)
_OVERRIDES = ("toleranceOverride", "precisionOverride")  # the first wins
_DTYPE_ALIASES = {"half": "float16", "float": "float32", "double": "float64", "cfloat": "complex64"}


@dataclass(frozen=True)
class ToleranceArgument:
    module: Module
    node: Check
    parameter: Parameter
    written: ast.expr | None
    old: float  # the tolerance in effect
    varying: bool = False
    factor_of: float | None = None  # what is written here multiplies this much, further in

    @property
    def place(self) -> str:
        return f"{self.module.file}:{self.node.lineno}"


@dataclass(frozen=True)
class EditTemplate:
    """A slot's text with a gap in it. With `neutral` in the gap, the tolerance is what it was."""

    slot: ToleranceArgument
    neutral: str
    replaces: ast.expr | None = None
    before: str = ""
    after: str = ""
    in_product: bool = False
    factor_of: float | None = None
    inside: ast.Call | ast.Dict | None = None  # what it is appended to, if it replaces nothing

    def number_for(self, tolerance: float) -> str:
        if unit := self.slot.parameter.unit:
            return str(decimals_for(tolerance, unit))
        factor_of = self.factor_of or self.slot.factor_of
        return spell(round_up_to_two_digits(tolerance / factor_of) if factor_of else tolerance)

    def fill(self, code: str, condition: str) -> list[Splice]:
        if condition:
            code = f"{code} if {condition} else {self.neutral}"
            code = f"({code})" if self.in_product else code
        text = self.before + code + self.after
        if self.replaces:
            return [Splice(*self.slot.module.source.span(self.replaces), text)]
        assert self.inside
        return add_item(self.slot.module, self.inside, text)


def slot_of(assertion: Assertion, knob: Knob, old: float, varying: bool) -> ToleranceArgument:
    parameter = assertion.family.parameter(knob)
    slot = ToleranceArgument(
        assertion.module, assertion.node, parameter or Parameter(""), assertion.argument(knob), old, varying
    )
    if not slot.parameter.name:
        raise CannotEdit(f"the assertion at {slot.place} takes no {knob}")
    return slot


def override_slot(assertion: Assertion, knob: Knob, old: float, dtype: str) -> ToleranceArgument | None:
    """The dtype's entry in PyTorch's decorators, where this is the only assertion that they govern."""
    function = assertion.module.function_around(assertion.node)
    if assertion.family is not families.TORCH_EQUAL or not function or assertion.argument(knob):
        return None
    if sum(last_name(node) == "assertEqual" for node in ast.walk(function)) > 1:
        return None
    calls = {last_name(call.func): call for call in function.decorator_list if isinstance(call, ast.Call) and call.args}
    for name in _OVERRIDES:
        if name in calls and (entry := _entry(calls[name].args[0], dtype)):
            if isinstance(entry, ast.Call) and name == "toleranceOverride":
                written = argument_of(entry, Parameter(knob, ("atol", "rtol").index(knob)))
            else:
                written = entry if (name, knob) == ("precisionOverride", "atol") else None
            return ToleranceArgument(assertion.module, calls[name], Parameter(knob), written, old) if written else None
    return None


def hole_in(slot: ToleranceArgument, value: float, dtype: str, *, conditional: bool) -> EditTemplate:
    """`value` is the tolerance that will go in."""
    written, parameter = slot.written, slot.parameter
    if written is None:
        return _new_argument(slot)
    if isinstance(written, ast.Dict):
        return _hole_in_table(slot, written, value, dtype, conditional)
    code, compared = slot.module.source.code(written), isinstance(slot.node, ast.Compare)
    literal = number(written)
    if literal is not None and not slot.factor_of and not conditional and parameter.tolerance(literal) > value:
        raise CannotEdit(f"the {parameter.name} written at {slot.place} is already looser than {spell(value)}")
    if literal is not None or is_none(written) or (conditional and _can_prefix(written, value)):
        return EditTemplate(slot, code, written, in_product=compared)
    if parameter.unit:
        return EditTemplate(slot, "99", written, f"min({code}, ", ")")
    if slot.old and (coefficient := _coefficient(written)):
        per_one = slot.old / (number(coefficient) or 1)
        return EditTemplate(slot, slot.module.source.code(coefficient), coefficient, in_product=True, factor_of=per_one)
    if slot.old and (slot.varying or _EPSILON.search(code)):
        tight = isinstance(written, ast.Name | ast.Attribute | ast.Call | ast.Subscript)
        return EditTemplate(slot, "1", written, "", f" * {code}" if tight else f" * ({code})", True, slot.old)
    # The definition may serve other tests, and be larger on other platforms.
    return EditTemplate(slot, "0", written, f"max({code}, ", ")")


def forwarded(slot: ToleranceArgument, function: Function) -> Parameter | None:
    """The parameter by which the function's callers already set this tolerance, and no other."""
    if slot.written is None:
        hidden = isinstance(slot.node, ast.Call) and unpacking(slot.node, slot.parameter)
        name = last_name(hidden.value) if isinstance(hidden, ast.keyword) else ""
        if not (function.args.kwarg and name == function.args.kwarg.arg and _passed_on(function, name) == 1):
            return None
        same_order = isinstance(slot.node, ast.Call) and any(isinstance(one, ast.Starred) for one in slot.node.args[:1])
        return slot.parameter if same_order else replace(slot.parameter, position=None)
    if not isinstance(slot.written, ast.Name) or (name := slot.written.id) not in parameter_names(function):
        return None
    parameter = replace(parameter_of(slot.module, function, name), unit=slot.parameter.unit)
    stores = (node for node in ast.walk(function) if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store))
    if any(node.id == name for node in stores) and not parameter.takes_none:  # None is there to be replaced
        return None
    return parameter if _passed_on(function, name) <= 1 else None


def may_be_unset(slot: ToleranceArgument) -> bool:
    """The library's own default may be what applies."""
    if slot.written is None:
        return slot.parameter.takes_none
    return any(map(is_none, _branches(slot.written)))


def is_by_dtype(slot: ToleranceArgument) -> bool:
    """The value goes into a table of dtypes, so other dtypes need no condition to keep theirs."""
    overrides = isinstance(slot.node, ast.Call) and last_name(slot.node.func) in _OVERRIDES
    return overrides or isinstance(slot.written, ast.Dict)


def is_table(node: ast.AST) -> bool:
    return isinstance(node, ast.Subscript) or (isinstance(node, ast.Call) and last_name(node.func) == "get")


def dtype_named(node: ast.expr | None) -> str:
    name = str(node.value) if isinstance(node, ast.Constant) else last_name(node) if node else ""
    return _DTYPE_ALIASES.get(name, name)


def _new_argument(slot: ToleranceArgument) -> EditTemplate:
    parameter, call = slot.parameter, slot.node
    assert isinstance(call, ast.Call)
    if hidden := unpacking(call, parameter):
        code = slot.module.source.code(hidden)
        raise CannotEdit(f"the call at {slot.place} passes {code}, which may already hold {parameter.name}")
    default = slot.old if parameter.default is None else parameter.default
    neutral = "None" if parameter.takes_none and not parameter.unit else spell(default)
    return EditTemplate(slot, neutral, None, f"{parameter.name}=", inside=call)


def _hole_in_table(
    slot: ToleranceArgument, table: ast.Dict, value: float, dtype: str, conditional: bool
) -> EditTemplate:
    """JAX's `atol={np.float32: 1e-5}`."""
    if entry := _entry(table, dtype):
        return hole_in(replace(slot, written=entry), value, dtype, conditional=conditional)
    library = next((name.rpartition(".")[0] for key in table.keys if key and (name := dotted(key))), "")
    if not library or not dtype:
        raise CannotEdit(f"the table at {slot.place} has no entry for {dtype or 'this dtype'}")
    return EditTemplate(slot, spell(slot.old), None, f"{library}.{dtype}: ", inside=table)


def _entry(table: ast.expr, dtype: str) -> ast.expr | None:
    entries = zip(table.keys, table.values, strict=True) if isinstance(table, ast.Dict) and dtype else ()
    return next((value for key, value in entries if dtype_named(key) == dtype), None)


def _coefficient(node: ast.expr) -> ast.expr | None:
    """The 5 of `5 * eps`, `eps * 5` and `5 * n * eps`."""
    if not isinstance(node, ast.BinOp) or not isinstance(node.op, ast.Mult):
        return None
    literals = [side for side in (node.left, node.right) if (number(side) or 0) > 0]
    return literals[0] if literals else _coefficient(node.left)


def _branches(node: ast.expr) -> list[ast.expr]:
    return [*_branches(node.body), *_branches(node.orelse)] if isinstance(node, ast.IfExp) else [node]


def _can_prefix(node: ast.expr, value: float) -> bool:
    """One more case can go in front of `1e-3 if half else 0`, as long as it could tighten none."""
    numbers = [number(branch) for branch in _branches(node) if not is_none(branch)]
    has_none = len(numbers) < len(_branches(node))
    return isinstance(node, ast.IfExp) and all(one is not None and (has_none or one <= value) for one in numbers)


def _passed_on(function: Function, name: str) -> int:
    """How many calls and comparisons get a variable as it is. One that words an error does not count."""
    count = 0
    for node in ast.walk(function):
        if isinstance(node, ast.Call) and last_name(node.func) not in ("format", "print", "isinstance"):
            count += any(dotted(one) == name for one in (*node.args, *(keyword.value for keyword in node.keywords)))
        elif isinstance(node, ast.Compare) and isinstance(node.ops[0], ast.Lt | ast.LtE):
            count += dotted(node.comparators[0]) == name
    return count
