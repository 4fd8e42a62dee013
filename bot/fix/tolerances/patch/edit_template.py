"""How a new value fits into what is written for a tolerance.

| Written               | Becomes               |
|-----------------------|-----------------------|
| nothing               | `atol=2e-6`, appended |
| `1e-7`                | `2e-6`                |
| `5 * eps`             | `17 * eps`            |
| `tol` or `TOL[dtype]` | `max(tol, 2e-6)`      |
| `{np.float32: 1e-7}`  | `{np.float32: 2e-6}`  |

With a condition, the number becomes `2e-6 if dtype == np.float32 else 1e-7`.
"""

import ast
import re
from dataclasses import KW_ONLY, dataclass, replace

from bot.fix.tolerances.decide.round_numbers import decimals_for, round_up_to_two_digits, spell
from bot.fix.tolerances.find.assertions import unpacking
from bot.fix.tolerances.patch.arguments import ToleranceArgument, branches, entry_for
from bot.fix.tolerances.patch.insertion import add_item
from bot.sourcecode.errors import CannotEdit
from bot.sourcecode.python import dotted, is_none, number
from bot.sourcecode.text import Splice

_EPSILON = re.compile(r"(?<![a-z])eps", re.IGNORECASE)
_NEEDS_NO_BRACKETS = ast.Name | ast.Attribute | ast.Call | ast.Subscript


@dataclass(frozen=True)
class EditTemplate:
    """The new text of an argument, with a blank between `before` and `after` for the value."""

    argument: ToleranceArgument
    _: KW_ONLY
    neutral: str  # with this in the blank, the tolerance is what it was
    replaces: ast.expr | None = None
    appended_to: ast.Call | ast.Dict | None = None  # if it replaces nothing
    before: str = ""
    after: str = ""
    is_operand: bool = False  # a conditional in the blank needs brackets
    factor_of: float | None = None  # the value in the blank multiplies this much

    @property
    def is_a_floor(self) -> bool:
        return self.before.startswith("max(")

    def number_for(self, tolerance: float) -> str:
        """What goes in the blank to give this tolerance."""
        if unit := self.argument.parameter.unit:
            return str(decimals_for(tolerance, unit))
        if factor_of := self.factor_of or self.argument.factor_of:
            return spell(round_up_to_two_digits(tolerance / factor_of))
        return spell(tolerance)

    def fill(self, code: str, condition: str) -> list[Splice]:
        """The edits that put code in the blank, for all cases or only under a condition."""
        if condition:
            code = f"{code} if {condition} else {self.neutral}"
            if self.is_operand:
                code = f"({code})"
        text = self.before + code + self.after
        module = self.argument.module
        if self.replaces:
            return [Splice(*module.source.span(self.replaces), text)]
        assert self.appended_to
        return add_item(module, self.appended_to, text)


def template_for(argument: ToleranceArgument, value: float, dtype: str, *, conditional: bool) -> EditTemplate:
    """Chooses how the tolerance `value` goes into an argument."""
    written = argument.written
    if written is None:
        return new_argument(argument)
    if isinstance(written, ast.Dict):
        return _in_table(argument, written, value, dtype, conditional)

    literal = number(written)
    if literal is not None and not argument.factor_of and not conditional:
        _refuse_to_tighten(argument, literal, value)
    is_replaceable = literal is not None or is_none(written)
    if is_replaceable or (conditional and _can_prefix(written, value)):
        code = argument.module.source.code(written)
        return EditTemplate(argument, neutral=code, replaces=written, is_operand=isinstance(argument.node, ast.Compare))
    return _around_expression(argument, written)


def _refuse_to_tighten(argument: ToleranceArgument, literal: float, value: float) -> None:
    parameter = argument.parameter
    if parameter.as_tolerance(literal) > value:
        raise CannotEdit(f"the {parameter.name} written at {argument.location} is already looser than {spell(value)}")


def _around_expression(argument: ToleranceArgument, written: ast.expr) -> EditTemplate:
    """Keeps an expression, whose definition may serve other tests and be larger on other platforms."""
    source = argument.module.source
    code = source.code(written)
    if argument.parameter.unit:  # fewer decimals are looser
        return EditTemplate(argument, neutral="99", replaces=written, before=f"min({code}, ", after=")")

    coefficient = _coefficient(written)
    if argument.old and coefficient:
        factor_of = argument.old / (number(coefficient) or 1)
        neutral = source.code(coefficient)
        return EditTemplate(argument, neutral=neutral, replaces=coefficient, is_operand=True, factor_of=factor_of)

    # A tolerance that follows the data or the dtype must go on doing so.
    if argument.old and (argument.varying or _EPSILON.search(code)):
        operand = code if isinstance(written, _NEEDS_NO_BRACKETS) else f"({code})"
        return EditTemplate(
            argument, neutral="1", replaces=written, after=f" * {operand}", is_operand=True, factor_of=argument.old
        )

    return EditTemplate(argument, neutral="0", replaces=written, before=f"max({code}, ", after=")")


def new_argument(argument: ToleranceArgument) -> EditTemplate:
    parameter = argument.parameter
    call = argument.node
    assert isinstance(call, ast.Call)
    if unpacked := unpacking(call, parameter):
        code = argument.module.source.code(unpacked)
        raise CannotEdit(f"the call at {argument.location} passes {code}, which may already hold {parameter.name}")

    if parameter.takes_none and not parameter.unit:
        neutral = "None"
    elif parameter.default is None:
        neutral = spell(argument.old)
    else:
        neutral = spell(parameter.default)
    return EditTemplate(argument, neutral=neutral, appended_to=call, before=f"{parameter.name}=")


def _in_table(
    argument: ToleranceArgument, table: ast.Dict, value: float, dtype: str, conditional: bool
) -> EditTemplate:
    """Edits or adds one dtype's entry in JAX's `atol={np.float32: 1e-5}`."""
    if entry := entry_for(table, dtype):
        return template_for(replace(argument, written=entry), value, dtype, conditional=conditional)
    library = _library_of_keys(table)
    if not library or not dtype:
        raise CannotEdit(f"the table at {argument.location} has no entry for {dtype or 'this dtype'}")
    return EditTemplate(argument, neutral=spell(argument.old), appended_to=table, before=f"{library}.{dtype}: ")


def _library_of_keys(table: ast.Dict) -> str:
    """The `np` of the first key that is a name, such as `np.float32`."""
    for key in table.keys:
        name = dotted(key) if key else None
        if name:
            return name.rpartition(".")[0]
    return ""


def _coefficient(node: ast.expr) -> ast.expr | None:
    """The 5 of `5 * eps`, `eps * 5`, `5 * n * eps` and `5 * sigma / sqrt(n)`."""
    if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Div):
        return node.left if (number(node.left) or 0) > 0 else _coefficient(node.left)
    if not isinstance(node, ast.BinOp) or not isinstance(node.op, ast.Mult):
        return None
    for side in (node.left, node.right):
        if (number(side) or 0) > 0:
            return side
    return _coefficient(node.left)


def _can_prefix(node: ast.expr, value: float) -> bool:
    """Whether one more case can go in front of `1e-3 if half else 0`, and tighten none."""
    if not isinstance(node, ast.IfExp):
        return False
    has_default = any(is_none(branch) for branch in branches(node))
    for branch in branches(node):
        if is_none(branch):
            continue
        literal = number(branch)
        if literal is None:
            return False
        # Beside None a larger number is accepted, as `max` could not take the expression.
        if literal > value and not has_default:
            return False
    return True
