"""Tells the conditions of a skip's call from its reason, and reads the words of the reason."""

import ast
from dataclasses import dataclass

from bot.skips.analysis.syntax import (
    REASON_KEYWORDS,
    Elements,
    argument,
    expression_in,
    keyword_value,
    name_or_callee,
    text_of,
)
from bot.sourcecode.modules import Module, Modules
from bot.sourcecode.python import Function

_STRING_FUNCTIONS = frozenset(("format", "join", "dedent", "strip", "str"))


@dataclass(frozen=True)
class StatedReason:
    text: str = ""
    is_computed: bool = False  # a function gives the reason, so it cannot be read


NO_REASON = StatedReason()


def read_reason(node: ast.expr | None, module: Module, modules: Modules) -> StatedReason:
    """Joins the string literals of a reason, in the order of the text."""
    if node is None:
        return NO_REASON
    # A skip's key has its reason in it, and stored keys were made without the values of local variables.
    found = modules.definition(module, node) if module.is_global(node) else None
    if found:
        _, definition = found
        if isinstance(definition, Function):
            return NO_REASON
        node = definition
    if isinstance(node, ast.Call) and name_or_callee(node) not in _STRING_FUNCTIONS:
        return StatedReason(is_computed=True)
    if isinstance(node, Elements | ast.Subscript):
        return NO_REASON

    constants = [inner for inner in ast.walk(node) if isinstance(inner, ast.Constant)]
    constants.sort(key=lambda constant: (constant.lineno, constant.col_offset))
    words = []
    for constant in constants:
        words += (text_of(constant) or "").split()
    return StatedReason(" ".join(words))


def conditions_and_reason(call: ast.Call, module: Module) -> tuple[list[ast.expr], ast.expr | None]:
    """Splits the arguments of a conditional skip.

    A pytest mark takes any number of conditions. The second argument of any other decorator is its reason.
    """
    reason = keyword_value(call, *REASON_KEYWORDS)
    if condition := keyword_value(call, "condition", "cond"):
        return [condition], reason
    if reason:
        return call.args, reason
    is_pytest_mark = isinstance(call.func, ast.Attribute) and module.real_name(call.func.value) == "mark"
    if is_pytest_mark and not _has_reason_by_position(call):
        return call.args, None
    return call.args[:1], argument(call, 1)


def string_conditions(node: ast.AST, module: Module) -> list[ast.expr]:
    """Parses the conditions that a mark, or one of its arguments, gives pytest as strings."""
    candidates = [node]
    if isinstance(node, ast.Call) and module.real_name(node.func) in ("skipif", "xfail"):
        conditions, _ = conditions_and_reason(node, module)
        candidates = list(conditions)
    codes = [text_of(candidate) for candidate in candidates]
    return [expression_in(code) for code in codes if code]


def _has_reason_by_position(call: ast.Call) -> bool:
    """Whether a call is like `skipif(ROCM, "wrong sums")`, whose second argument is words and no condition."""
    if len(call.args) != 2 or text_of(call.args[0]):
        return False
    second = text_of(call.args[1])
    return second is not None and isinstance(expression_in(second), ast.Name)
