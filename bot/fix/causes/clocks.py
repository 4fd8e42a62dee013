"""Traces the values that a statement compares back to a clock, in the syntax tree. Pure.

It follows variables, attributes and the results of the project's own functions, in whatever order they are assigned.
So it can name a clock that has no part in the value, and `timing.py` checks that the value really varies.
"""

import ast
import re
from collections.abc import Iterator

from bot.fix.tolerances.find.indexed_modules import IndexedModule, IndexedModules
from bot.sourcecode.python import Function, last_name, own_expressions

_CLOCK = re.compile(
    r"time\.(?:time|monotonic|perf_counter|process_time|thread_time|clock_gettime)(?:_ns)?"
    r"|datetime\.date(?:time)?\.(?:now|utcnow|today)"
    r"|timeit\.(?:timeit|repeat|default_timer)"
    r"|os\.times|resource\.getrusage|pandas\.Timestamp\.now"
)
_CLOCK_METHODS = ("elapsed_time", "get_elapsed_time", "timeit", "autorange")  # of GPUs' events, and of timers
_SEEDING = re.compile(r"seed|random_?state|rng|^random$", re.IGNORECASE)  # data that a clock seeded is no time


def find_clock(modules: IndexedModules, module: IndexedModule, line: int) -> str | None:
    """Names a clock, with its place, that the statement at this line gets a value from."""
    statements = [node for node in module.parents if isinstance(node, ast.stmt) and _spans(node, line)]
    if not statements:
        return None
    statement = statements[-1]  # the innermost
    values = [statement.test] if isinstance(statement, ast.Assert) else list(own_expressions(statement))
    parent = module.parents[statement]
    if isinstance(parent, ast.If):  # as in `if elapsed > 1: pytest.fail()`
        values.append(parent.test)

    tracer = _Tracer(modules)
    for value in values:
        for clock in tracer.clocks_in(module, value):
            return clock
    return None


def _spans(statement: ast.stmt, line: int) -> bool:
    return statement.lineno <= line <= (statement.end_lineno or 0)


class _Tracer:
    """Walks back from an expression to all that it is made of, each node once."""

    def __init__(self, modules: IndexedModules) -> None:
        self._modules = modules
        self._seen: set[ast.AST] = set()
        self._waiting: list[tuple[IndexedModule, ast.AST]] = []

    def clocks_in(self, start_module: IndexedModule, start: ast.AST) -> Iterator[str]:
        self._waiting.append((start_module, start))
        while self._waiting:
            module, node = self._waiting.pop()
            if node in self._seen or _is_seeding(node):
                continue
            self._seen.add(node)
            if _is_clock(module, node):
                yield f"{ast.unparse(node)} at {module.file}:{getattr(node, 'lineno', 1)}"
            self._waiting += [(module, child) for child in ast.iter_child_nodes(node)]
            if isinstance(node, ast.Name):
                self._follow_variable(module, node)
            elif isinstance(node, ast.Attribute):
                self._follow_attribute(module, node.attr)
            elif isinstance(node, ast.Call):
                self._follow_call(module, node)

    def _follow_variable(self, module: IndexedModule, name: ast.Name) -> None:
        for scope in (*module.functions_around(name), module.tree):
            values = [value for target, value in _assignments(scope) if _is_variable(target, name.id)]
            if isinstance(scope, ast.Module):
                values = [value for value in values if not module.function_around(value)]
            if values:
                self._waiting += [(module, value) for value in values]
                return

    def _follow_attribute(self, module: IndexedModule, attribute: str) -> None:
        """Follows an attribute, a property or a method by its name alone, since the object's class is not known."""
        for target, value in _assignments(module.tree):
            if isinstance(target, ast.Attribute) and target.attr == attribute:
                self._waiting.append((module, value))
        for function in module.functions:
            if function.name == attribute:
                self._follow_results(module, function)

    def _follow_call(self, module: IndexedModule, call: ast.Call) -> None:
        if isinstance(call.func, ast.Name):
            self._follow_definition(module, module.binding(call.func.id, call))
        for name in module.full_names(call.func):
            if defined := self._modules.definition(name, module.file):
                self._follow_definition(defined.module, defined.binding)

    def _follow_definition(self, module: IndexedModule, definition: ast.AST | None) -> None:
        if isinstance(definition, Function):
            self._follow_results(module, definition)
        elif isinstance(definition, ast.ClassDef):  # such as a stopwatch
            for target, value in _assignments(definition):
                if isinstance(target, ast.Attribute):
                    self._waiting.append((module, value))

    def _follow_results(self, module: IndexedModule, function: Function) -> None:
        for node in ast.walk(function):
            if isinstance(node, ast.Return | ast.Yield) and node.value:
                self._waiting.append((module, node.value))


def _is_clock(module: IndexedModule, node: ast.AST) -> bool:
    if isinstance(node, ast.Attribute) and node.attr in _CLOCK_METHODS:
        return True
    if isinstance(node, ast.Call) and last_name(node.func) == "time" and not node.args:
        return "loop" in ast.unparse(node.func)  # asyncio's clock
    if isinstance(node, ast.Name | ast.Attribute):
        return any(_CLOCK.fullmatch(name) for name in module.full_names(node))
    return False


def _is_seeding(node: ast.AST) -> bool:
    if isinstance(node, ast.Call):
        return _SEEDING.search(last_name(node.func)) is not None
    return isinstance(node, ast.keyword) and _SEEDING.search(node.arg or "") is not None


def _is_variable(target: ast.expr, name: str) -> bool:
    return isinstance(target, ast.Name) and target.id == name


def _assignments(scope: ast.AST) -> Iterator[tuple[ast.expr, ast.expr]]:
    """Each variable or attribute that gets a value in the scope, with that value."""
    for node in ast.walk(scope):
        match node:
            case ast.Assign(targets=targets, value=value):
                for target in targets:
                    yield from _unpacked(target, value)
            case ast.AugAssign() | ast.AnnAssign() | ast.NamedExpr() if node.value:
                yield from _unpacked(node.target, node.value)
            case ast.For() | ast.comprehension():
                yield from _unpacked(node.target, node.iter)
            case ast.withitem(optional_vars=ast.expr() as target):
                yield from _unpacked(target, node.context_expr)
            case ast.Call(func=ast.Attribute(attr="append" | "extend", value=target), args=[value]):
                yield from _unpacked(target, value)


def _unpacked(target: ast.expr, value: ast.expr) -> Iterator[tuple[ast.expr, ast.expr]]:
    if isinstance(target, ast.Tuple | ast.List):
        for part in target.elts:
            yield from _unpacked(part, value)
    elif isinstance(target, ast.Subscript | ast.Starred):
        yield from _unpacked(target.value, value)
    else:
        yield target, value
