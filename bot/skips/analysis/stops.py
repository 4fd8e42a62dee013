"""Recognises the statements and calls that stop a test there and then: `pytest.skip(...)`, `raise SkipTest`."""

import ast
from dataclasses import dataclass

from bot.skips.analysis.syntax import REASON_KEYWORDS, argument
from bot.skips.model import Effect
from bot.sourcecode.modules import Module

_PYTEST_FUNCTIONS = {"skip": Effect.SKIP, "xfail": Effect.XFAIL}
_EXCEPTIONS = ("SkipTest", "Skipped")


@dataclass(frozen=True)
class Stop:
    effect: Effect
    reason: ast.expr | None


def stop_in_statement(statement: ast.stmt, module: Module) -> Stop | None:
    if isinstance(statement, ast.Expr | ast.Return) and isinstance(statement.value, ast.Call):
        if module.real_name(statement.value.func) in _EXCEPTIONS:
            # The exception is made, but not raised.
            return None
        return stop_in_call(statement.value, module)
    if not isinstance(statement, ast.Raise) or statement.exc is None:
        return None
    if isinstance(statement.exc, ast.Call):
        return stop_in_call(statement.exc, module)
    if module.real_name(statement.exc) in _EXCEPTIONS:
        return Stop(Effect.SKIP, reason=None)
    return None


def stop_in_call(call: ast.Call, module: Module) -> Stop | None:
    """Reads a call that stops a test, or that makes the exception which does."""
    callee = call.func
    if isinstance(callee, ast.Attribute) and callee.attr == "Exception":  # `pytest.skip.Exception`
        callee = callee.value
    name = module.real_name(callee)
    if name == "skipTest" or name in _EXCEPTIONS:
        effect = Effect.SKIP
    elif name in _PYTEST_FUNCTIONS and _comes_from_pytest(callee, module):
        effect = _PYTEST_FUNCTIONS[name]
    else:
        return None
    return Stop(effect, reason=argument(call, 0, *REASON_KEYWORDS))


def has_stop(block: list[ast.stmt], module: Module) -> bool:
    """Whether one of the block's own statements, under no further condition, stops the test."""
    return any(stop_in_statement(statement, module) for statement in block)


def _comes_from_pytest(callee: ast.expr, module: Module) -> bool:
    """Tells `pytest.skip` from its namesakes.

    `unittest.skip(...)` and `pytest.mark.skip(...)` only make a decorator, and a stream can `skip` too.
    """
    root = callee.value if isinstance(callee, ast.Attribute) else callee
    if not isinstance(root, ast.Name):
        return False
    if origin := module.import_of(root):
        if origin.name == "pytest":
            return True
        return origin.module == "pytest" and origin.name != "mark"
    if isinstance(callee, ast.Attribute):
        return root.id == "pytest"
    # A bare name that nothing binds comes from `import *`.
    return not module.scopes.reaching(root)
