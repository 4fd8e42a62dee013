"""Finding the limit of a bound in source code, and telling a number that somebody chose from a result."""

import ast

from bot.fix.tolerances.find import families
from bot.fix.tolerances.find.assertions import Assertion
from bot.fix.tolerances.find.indexed_modules import Check, IndexedModule
from bot.probe.measuring.distances import ABS_NAMES
from bot.probe.measuring.orderings import AssertedOrdering, ordering_of_call, orderings_in
from bot.sourcecode.errors import CannotEdit
from bot.sourcecode.python import last_name, number, parameter_names
from bot.trials.readings import StackFrame

# Calls with which people work out a limit.
_ARITHMETIC = {
    *("abs", "min", "max", "float", "int", "len", "round", "ceil", "floor", "get", "dict"),
    *("sqrt", "log", "log2", "log10", "exp", "pow", "power", "ppf", "isf", "radians", "deg2rad", "finfo"),
}
_MAX_DEPTH = 8  # variables that are made of variables; also what ends a cycle


def operands_of(node: Check) -> list[ast.expr]:
    return [node.left, *node.comparators] if isinstance(node, ast.Compare) else node.args


def can_be_limit(module: IndexedModule, node: Check, operand: int, is_upper: bool) -> bool:
    """Whether a comparison or call is asserted, and holds a value on that side of one of its operands."""
    for asserted in _orderings_of(module, node):
        is_larger_on_the_right = asserted.ordering.operator.startswith("<")
        if operand == asserted.position + (is_larger_on_the_right == is_upper):
            return True
    return False


def bound_at(module: IndexedModule, frame: StackFrame, is_turned: bool) -> Assertion:
    """The bound whose limit a frame spans or, if the bound was turned round, whose value."""
    for node in module.checks:
        for asserted in _orderings_of(module, node):
            if asserted.ordering.span == (frame.line, frame.end_line, frame.column, frame.end_column):
                is_on_the_right = asserted.ordering.limit_first == is_turned
                limit = operands_of(node)[asserted.position + is_on_the_right]
                value = operands_of(node)[asserted.position + (not is_on_the_right)]
                family = families.SIZE if _is_a_size(module, value) else families.BOUND
                return Assertion(module, node, family, limit)
    raise CannotEdit(f"there is no bound at {frame.file}:{frame.line}")


def refuse_a_result_as_limit(bound: Assertion) -> None:
    """Raises CannotEdit for `score > baseline.score(x)`. A number in its place would no longer say "better than"."""
    assert bound.limit
    if _is_result(bound.module, bound.limit, 0):
        code = " ".join(bound.module.source.code(bound.limit).split())
        raise CannotEdit(
            f"its limit, {code}, is itself a result, and a number in its place would change what is tested"
        )


def own_assignment(module: IndexedModule, limit: ast.expr) -> ast.Assign | None:
    """The `floor = 0.9` of a local variable that nothing reads but this limit, and the words of a message."""
    function = module.function_around(limit)
    if not isinstance(limit, ast.Name) or not function or limit.id in parameter_names(function):
        return None
    assignment = module.binding(limit.id, limit)
    if not isinstance(assignment, ast.Assign) or assignment not in function.body:
        return None
    if len(assignment.targets) > 1 or number(assignment.value) is None:
        return None
    mentions = [node for node in ast.walk(function) if isinstance(node, ast.Name) and node.id == limit.id]
    uses = [node for node in mentions if not isinstance(module.parents[node], ast.FormattedValue)]
    is_shared = any(isinstance(node, ast.Global | ast.Nonlocal) for node in ast.walk(function))
    return assignment if len(uses) == 2 and not is_shared else None


def _is_a_size(module: IndexedModule, value: ast.expr) -> bool:
    """Whether it is `abs(x)`, or a variable that was set to that."""
    expression = module.value_of(value)
    return isinstance(expression, ast.Call) and last_name(expression.func) in ABS_NAMES


def _orderings_of(module: IndexedModule, node: Check) -> list[AssertedOrdering]:
    if isinstance(node, ast.Call):
        return ordering_of_call(node, earlier=())
    return orderings_in(node, earlier=()) if _is_asserted(module, node) else []


def _is_asserted(module: IndexedModule, node: ast.Compare) -> bool:
    for outer in module.ancestors(node):
        if isinstance(outer, ast.Call) and last_name(outer.func).startswith("assert"):
            return True
        if isinstance(outer, ast.stmt | ast.UnaryOp):
            return isinstance(outer, ast.Assert)
    return False


def _is_result(module: IndexedModule, expression: ast.expr, depth: int) -> bool:
    for node in ast.walk(expression):
        if isinstance(node, ast.Call) and last_name(node.func) not in _ARITHMETIC:
            return True
        if not isinstance(node, ast.Name) or depth >= _MAX_DEPTH or _is_only_counted(module, node):
            continue
        if any(_is_result(module, value, depth + 1) for value in _assigned_values(module, node)):
            return True
    return False


def _is_only_counted(module: IndexedModule, name: ast.Name) -> bool:
    """Whether it is the `x` of `len(x)` or `x.size`, which is no result even if `x` is one."""
    parent = module.parents[name]
    if isinstance(parent, ast.Call):
        return last_name(parent.func) == "len"
    return isinstance(parent, ast.Attribute) and parent.attr in ("size", "shape")


def _assigned_values(module: IndexedModule, name: ast.Name) -> list[ast.expr]:
    """What the function around a variable assigns to it, alone or among others."""
    function = module.function_around(name)
    if not function:
        return []
    values = []
    for node in ast.walk(function):
        if not isinstance(node, ast.Assign):
            continue
        targets = [inner for target in node.targets for inner in ast.walk(target) if isinstance(inner, ast.Name)]
        if any(target.id == name.id and isinstance(target.ctx, ast.Store) for target in targets):
            values.append(node.value)
    return values
