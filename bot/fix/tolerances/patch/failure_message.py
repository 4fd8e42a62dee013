"""Keeps an assertion's message true where it repeats the limit, as "the accuracy is below 0.9" does."""

import ast
import re
from typing import TypeGuard

from bot.fix.tolerances.find.indexed_modules import IndexedModule
from bot.sourcecode.python import last_name, number
from bot.sourcecode.text import Splice

_MESSAGE_KEYWORDS = ("msg", "err_msg")
_UNITTEST_OR_NUMPY = re.compile(r"assert(?:True|Less|Greater|LessEqual|GreaterEqual|_|_array_less)")


def update_message(module: IndexedModule, check: ast.expr, old: str, new: str) -> list[Splice]:
    """The edit that puts a check's new number in its message. None is made unless the old one can only be the limit."""
    statement = module.statement_around(check)
    message = _message_of(statement)
    if not message or old.lstrip("-").isdigit():  # a whole number may count anything
        return []
    # Another limit, or the expected value, may be the same number.
    codes = [module.source.code(node) for node in ast.walk(statement) if _is_a_number(node)]
    if old in codes:
        return []
    start, end = module.source.span(message)
    whole_number = re.compile(rf"(?<![\w.:-]){re.escape(old)}(?![\w%]|\.\d)")
    mentions = list(whole_number.finditer(module.source.text, start, end))
    if len(mentions) != 1:
        return []
    return [Splice(*mentions[0].span(), new)]


def _message_of(statement: ast.stmt) -> ast.expr | None:
    if isinstance(statement, ast.Assert):
        return statement.msg if statement.msg and _is_text(statement.msg) else None
    if not isinstance(statement, ast.Expr) or not isinstance(statement.value, ast.Call):
        return None
    call = statement.value
    for keyword in call.keywords:
        if keyword.arg in _MESSAGE_KEYWORDS and _is_text(keyword.value):
            return keyword.value
    # A text that is passed to any other function may be an input.
    takes_a_message = _UNITTEST_OR_NUMPY.fullmatch(last_name(call.func))
    if takes_a_message and call.args and _is_text(call.args[-1]):
        return call.args[-1]
    return None


def _is_text(node: ast.expr) -> bool:
    return isinstance(node, ast.JoinedStr) or (isinstance(node, ast.Constant) and isinstance(node.value, str))


def _is_a_number(node: ast.AST) -> TypeGuard[ast.expr]:
    return isinstance(node, ast.expr) and number(node) is not None
