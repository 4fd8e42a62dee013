"""Statements and calls that stop a test there and then."""

import ast

from bot.skips.analysis.syntax import REASON_KEYWORDS, argument
from bot.skips.model import Effect
from bot.sourcecode.modules import Module

_STOPPERS = {"skip": Effect.SKIP, "xfail": Effect.XFAIL}
_RAISED = ("SkipTest", "Skipped")

Stop = tuple[Effect, ast.expr | None]  # and the reason


def stopper(statement: ast.stmt, module: Module) -> Stop | None:
    """The effect and the reason of `pytest.skip(...)`, `raise SkipTest` and the like."""
    if isinstance(statement, ast.Expr | ast.Return) and isinstance(statement.value, ast.Call):
        return None if module.real_name(statement.value.func) in _RAISED else stop_of(statement.value, module)
    if not isinstance(statement, ast.Raise) or statement.exc is None:
        return None
    if isinstance(statement.exc, ast.Call):
        return stop_of(statement.exc, module)
    return (Effect.SKIP, None) if module.real_name(statement.exc) in _RAISED else None


def stop_of(call: ast.Call, module: Module) -> Stop | None:
    """The same, for a call that stops a test or makes the exception that does."""
    target = call.func
    if isinstance(target, ast.Attribute) and target.attr == "Exception":  # `pytest.skip.Exception`
        target = target.value
    name = module.real_name(target)
    if name in ("skipTest", *_RAISED) or (name in _STOPPERS and _is_pytests(target, module)):
        return _STOPPERS.get(name, Effect.SKIP), argument(call, 0, *REASON_KEYWORDS)
    return None


def _is_pytests(target: ast.expr, module: Module) -> bool:
    """`unittest.skip(...)` and `pytest.mark.skip(...)` only make a decorator, and a stream can `skip` too."""
    root = target.value if isinstance(target, ast.Attribute) else target
    if not isinstance(root, ast.Name):
        return False
    if origin := module.import_of(root):
        return origin.name == "pytest" or (origin.module == "pytest" and origin.name != "mark")
    is_bound = bool(module.scopes.reaching(root))  # if it is not, it comes from `import *`
    return root.id == "pytest" if isinstance(target, ast.Attribute) else not is_bound
