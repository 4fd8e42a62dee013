"""Rewrites a file of test code so that it reports its assertions, the values in them and, on request, its calls.

- An assertion goes inside `with HOOK.check(file, line, code, subject):`.
- What a `try` or a `suppress` guards goes inside `with HOOK.guard(place):`.
- A value becomes `HOOK[role, target, line, value]`, which pytest shows as just the value.
- On request, so does an asserted condition, and a call `f(x)` becomes `HOOK.callee(f)(x)`.

`code`, `subject` and `target` are hashes of syntax, so they stay the same when code is moved or laid out anew.
"""

from __future__ import annotations

import ast
import hashlib
import re
from typing import Any

from ..frames import is_test_code
from ..measuring.conditions import last_name
from .subjects import Subjects, without_literals

HOOK = "_flakewarden_checks"

_CHECKING_CALL = re.compile(r"assert|^_?(?:check|verify|validate)_|gradcheck")
_TAKES_A_CONDITION = ("assertTrue", "assertFalse", "assert_", "assert_true", "assert_false")
_EXPECTING = re.compile(r"^(?:raises|warns|deprecated_call)$|^assert")
_COMPILING_DECORATOR = re.compile(r"jit|script|compile|remote|prim_func|kernel|vectorize|'tf'")


def rewrite(tree: ast.Module, file: str, with_calls: bool) -> None:
    """Changes the module's tree in place. Every statement keeps its line."""
    if not is_test_code(file):
        return
    finder = _AssertionFinder(file)
    finder.visit(tree)
    _Tapper(finder, with_calls).visit(tree)
    ast.fix_missing_locations(tree)


class _AssertionFinder(ast.NodeVisitor):
    """Notes the assertions and their values. It changes nothing, so that all hashes are of the source as written."""

    def __init__(self, file: str) -> None:
        self.checks: dict[ast.AST, list[tuple[str, int, str, str]]] = {}  # the arguments of each `HOOK.check`
        self.targets: dict[ast.AST, tuple[str, str]] = {}  # the role and the hash of each value
        self.conditions: dict[ast.AST, str] = {}  # with their hashes
        self.file = file
        self._assigned: dict[str, ast.expr] = {}

    def visit_FunctionDef(self, node: ast.FunctionDef | ast.AsyncFunctionDef) -> None:
        outer = self._assigned
        self._assigned = {}
        self.generic_visit(node)
        self._assigned = outer

    visit_AsyncFunctionDef = visit_FunctionDef

    def visit_Assign(self, node: ast.Assign) -> None:
        for target in node.targets:
            self._forget(target)
            if isinstance(target, ast.Name):
                self._assigned[target.id] = node.value
            elif isinstance(target, ast.Tuple) and isinstance(node.value, ast.Tuple):
                for name, value in zip(target.elts, node.value.elts):
                    if isinstance(name, ast.Name):
                        self._assigned[name.id] = value

    def visit_AugAssign(self, node: ast.AugAssign) -> None:
        self._forget(node.target)

    def _forget(self, target: ast.expr) -> None:
        for node in ast.walk(target):
            self._assigned.pop(last_name(node) if isinstance(node, ast.Name) else "", None)

    def visit_Assert(self, node: ast.Assert) -> None:
        for part in _parts_of(node.test):
            self._note(node, part, self._sides_of(part))

    def visit_Expr(self, node: ast.Expr) -> None:
        call = node.value
        if not isinstance(call, ast.Call) or not _CHECKING_CALL.search(last_name(call.func)):
            return
        name = last_name(call.func)
        arguments = [*call.args, *(keyword.value for keyword in call.keywords if keyword.arg)]
        if name in _TAKES_A_CONDITION and arguments:
            self._note(node, call, self._sides_of(arguments[0]))
        elif "assert" in name:
            self._note(node, call, without_literals(arguments[:2]))
        else:  # its arguments may be the inputs
            self._note(node, call, [])

    def visit_With(self, node: ast.With) -> None:
        for item in node.items:
            manager = item.context_expr
            if isinstance(manager, ast.Call) and _EXPECTING.search(last_name(manager.func)):
                self._note(node, manager, [])
        self.generic_visit(node)

    def visit_If(self, node: ast.If) -> None:
        if not node.orelse and _fails_the_test(node.body[-1]):
            self._note(node, node.test, self._sides_of(node.test))
        self.generic_visit(node)

    def _sides_of(self, condition: ast.expr) -> list[ast.expr]:
        self._note_conditions(condition)
        return Subjects(self._assigned).sides(condition)

    def _note_conditions(self, condition: ast.expr) -> None:
        if isinstance(condition, ast.BoolOp):
            for part in condition.values:
                self._note_conditions(part)
        else:
            self.conditions[condition] = "if " + _hash(condition)

    def _note(self, statement: ast.stmt, code: ast.expr, sides: list[ast.expr]) -> None:
        subject = ""
        if sides:
            subjects = Subjects(self._assigned)
            compared = subjects.compared(sides[0]) or sides
            subject = _hash(compared[0])
            self._note_values("compared", compared)
            self._note_values("source", [subjects.source(value) for value in compared])
        self.checks.setdefault(statement, []).append((self.file, statement.lineno, _hash(code), subject))

    def _note_values(self, role: str, values: list[ast.expr]) -> None:
        """Notes the first value. A fault in it must also reach another side that is the same code."""
        target = _hash(values[0])
        for value in without_literals(values):
            if _hash(value) == target:
                self.targets.setdefault(value, (role, target))


class _Tapper(ast.NodeTransformer):
    """Puts the hook around what the finder noted."""

    def __init__(self, finder: _AssertionFinder, with_calls: bool) -> None:
        self._finder = finder
        self._with_calls = with_calls
        self._depth = 0  # of functions: what a module or a class does at import is no part of a run

    def visit(self, node: ast.AST) -> Any:
        is_function = isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef))
        if is_function and _is_compiled(node):  # the compiler would not know the hook
            return node
        self._depth += is_function
        self.generic_visit(node)
        self._depth -= is_function
        if not self._depth:
            return node
        if isinstance(node, ast.expr):
            return self._tapped(node)
        if isinstance(node, (ast.Try, ast.With)) and _may_swallow(node):
            place = f"{self._finder.file}:{node.lineno}"
            node.body = [_inside(f"{HOOK}.guard({place!r})", node.body)]
        if isinstance(node, ast.stmt) and node in self._finder.checks:
            return _inside(", ".join(f"{HOOK}.check{arguments!r}" for arguments in self._finder.checks[node]), [node])
        return node

    def _tapped(self, node: ast.expr) -> ast.expr:
        if isinstance(node, ast.Call) and self._with_calls:
            callee = _parse(f"{HOOK}.callee()", node).value
            callee.args = [node.func]
            node.func = callee
        tapped = node
        if node in self._finder.targets:
            tapped = _tap(tapped, *self._finder.targets[node])
        # Only with the calls, since pytest cannot explain the failure of a condition that is tapped.
        if node in self._finder.conditions and self._with_calls:
            tapped = _tap(tapped, "condition", self._finder.conditions[node])
        return tapped


def _may_swallow(block: ast.Try | ast.With) -> bool:
    if isinstance(block, ast.Try):
        return bool(block.handlers)
    managers = [item.context_expr for item in block.items]
    return any(isinstance(manager, ast.Call) and last_name(manager.func) == "suppress" for manager in managers)


def _inside(managers: str, statements: list[ast.stmt]) -> ast.With:
    block: ast.With = _parse(f"with {managers}: pass", statements[0])
    block.body = statements
    return block


def _parts_of(condition: ast.expr) -> list[ast.expr]:
    """`assert a and b` is two assertions."""
    if isinstance(condition, ast.BoolOp) and isinstance(condition.op, ast.And):
        return condition.values
    return [condition]


def _fails_the_test(statement: ast.stmt) -> bool:
    if isinstance(statement, ast.Raise) and statement.exc:
        error = statement.exc.func if isinstance(statement.exc, ast.Call) else statement.exc
        return last_name(error) == "AssertionError"
    if isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Call):
        return last_name(statement.value.func) == "fail"
    return False


def _is_compiled(function: Any) -> bool:
    names = [decorator.func if isinstance(decorator, ast.Call) else decorator for decorator in function.decorator_list]
    return any(_COMPILING_DECORATOR.search(ast.dump(name)) for name in names)


def _hash(node: ast.AST) -> str:
    return hashlib.sha256(ast.dump(node).encode(errors="replace")).hexdigest()[:12]


def _tap(value: Any, role: str, target: str) -> ast.expr:
    tap: ast.expr = _parse(f"{HOOK}[{role!r}, {target!r}, {value.lineno}, 0]", value).value
    # The tuple is searched for, because Python 3.8 has one more node around it.
    subscript = next(node for node in ast.walk(tap) if isinstance(node, ast.Tuple))
    subscript.elts[-1] = value
    return tap


def _parse(source: str, origin: ast.AST) -> Any:
    """Parses one statement, and gives all of its nodes the position of `origin`."""
    statement = ast.parse(source).body[0]
    for node in ast.walk(statement):
        ast.copy_location(node, origin)
    return statement
