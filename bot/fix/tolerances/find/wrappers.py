"""How a project's own wrapper, or a `functools.partial`, takes the tolerances of the assertion inside it."""

import ast
from dataclasses import replace

from bot.fix.tolerances.find.assertions import Assertion, keyword_argument, parameter_of
from bot.fix.tolerances.find.families import EditableFamily, Parameter
from bot.fix.tolerances.model import ToleranceName
from bot.sourcecode.python import Function, names_in, number, parameter_names


def wrapper_family(function: Function, inner: Assertion) -> EditableFamily | None:
    """The family of a function that compares two of its own arguments, and lets its caller choose a tolerance."""
    if function.name.startswith("test"):
        return None
    operands = _operands(inner)
    compared_names = {name for operand in operands for name in names_in(operand)}
    if inner.limit:
        compared_names -= names_in(inner.limit)
    own_compared = compared_names.intersection(parameter_names(function)) - {"self", "cls"}
    passes_all = bool(own_compared) and isinstance(operands[0], ast.Starred)  # as in `check(*args, **kwargs)`
    if len(own_compared) < 2 and not passes_all:
        return None

    rtol = _offered(function, inner, "rtol", passes_all)
    atol = _offered(function, inner, "atol", passes_all)
    if not any(parameter and parameter.name for parameter in (rtol, atol)):
        return None
    return EditableFamily(function.name, rtol=rtol, atol=atol, boolean=inner.family.boolean and not inner.is_asserted)


def partial_family(family: EditableFamily, partial: ast.Call) -> EditableFamily:
    """The family of `partial(assertion, ...)`."""
    return replace(family, rtol=_preset(family.rtol, partial), atol=_preset(family.atol, partial))


def _operands(assertion: Assertion) -> list[ast.expr]:
    if isinstance(assertion.node, ast.Call) and not assertion.limit:
        return assertion.node.args[:2]
    return [assertion.node]


def _offered(function: Function, inner: Assertion, tolerance: ToleranceName, passes_all: bool) -> Parameter | None:
    """How a wrapper's caller gives a tolerance. One that the wrapper keeps to itself has no name."""
    inner_parameter = inner.family.parameter(tolerance)
    if inner_parameter is None:
        return None

    given = inner.argument(tolerance)
    if isinstance(given, ast.Name) and given.id in parameter_names(function):
        offered = replace(parameter_of(inner.module, function, given.id), unit=inner_parameter.unit)
        if offered.takes_none and inner_parameter.takes_none:
            return replace(offered, default=inner_parameter.default)  # its None is passed on
        return offered

    if inner.may_be_unpacked(tolerance):
        return inner_parameter if passes_all else replace(inner_parameter, position=None)

    fixed_value = number(given) if given else inner_parameter.default
    return Parameter("", default=fixed_value, unit=inner_parameter.unit)


def _preset(parameter: Parameter | None, partial: ast.Call) -> Parameter | None:
    if parameter is None:
        return None
    if given := keyword_argument(partial, parameter.name):
        return Parameter(parameter.name, default=number(given), unit=parameter.unit)
    if not parameter.position:
        return parameter
    preset_arguments = len(partial.args) - 1  # the first is the assertion itself
    return replace(parameter, position=parameter.position - preset_arguments)
