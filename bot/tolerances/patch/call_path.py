"""From the stack at an assertion to the calls in the source, between it and the test's own body."""

import ast
from dataclasses import dataclass
from itertools import takewhile

from bot.sourcecode.python import Function, number
from bot.tolerances.find import families
from bot.tolerances.find.assertions import Assertion, Check, Finder, may_take_tolerances
from bot.tolerances.find.indexed_modules import Module, Modules, calls_function
from bot.tolerances.measure.samples import AssertionSeries
from bot.tolerances.model import CallPlace, CannotEdit
from bot.trials.model import StackFrame
from bot.trials.request import can_request
from collectors.errors import UserError


@dataclass(frozen=True)
class Hop:
    module: Module
    node: Check
    frame: int  # its index in the site's frames

    @property
    def step(self) -> CallPlace:
        return CallPlace(file=self.module.file, line=self.node.lineno, column=self.node.col_offset)

    @property
    def function(self) -> Function | None:
        return self.module.function_around(self.node)


@dataclass(frozen=True)
class Route:
    assertion: Assertion
    hops: tuple[Hop, ...]  # the assertion first, and last the call in the test
    test: Function


def own_name(test: str) -> str:
    return test.partition("[")[0].rpartition("::")[2]


def assertion_of(series: AssertionSeries, modules: Modules, finder: Finder) -> tuple[Assertion, int]:
    """The call to be edited, and its frame. A library's wrapper counts even where the library is the project."""
    # A file outside the folder is not ours to edit, so it counts as a library's.
    frames = list(takewhile(lambda frame: can_request(frame.file), series.site.frames))
    if not frames:
        raise CannotEdit("the test's file is outside the current folder: run this from the project's root")
    found = [_assertions_at(series, frame, modules.load(frame.file), finder) for frame in frames]
    known = (index for index, here in enumerate(found) if any(finder.is_known(one.family) for one in here))
    index = next(known, len(frames) - 1)
    here, frame = found[index], frames[index]
    if not here:
        module = modules.load(frame.file)
        calls = [node for node in _checks_at(module, frame) if isinstance(node, ast.Call) and may_take_tolerances(node)]
        here = [Assertion(module, call, families.KEYWORDS) for call in calls[:1]]
    if len(here) != 1:
        what = "several assertions, and the stack does not say which failed" if here else "no assertion known by name"
        raise CannotEdit(f"the statement at {frame.file}:{frame.line} has {what}")
    return here[0], index


def route_of(series: AssertionSeries, modules: Modules, finder: Finder) -> Route:
    try:
        return _decorator_route(series, modules, finder) or _call_route(series, modules, finder)
    except (UserError, OSError) as error:  # a file on the way has syntax too new for us, say
        raise CannotEdit(str(error)) from error


def _call_route(series: AssertionSeries, modules: Modules, finder: Finder) -> Route:
    assertion, index = assertion_of(series, modules, finder)
    hops = [Hop(assertion.module, assertion.node, index)]
    while True:
        hop = hops[-1]
        around = [outer for outer in hop.module.ancestors(hop.node) if isinstance(outer, Function)]
        test = next((function for function in reversed(around) if _is_test(function, series.test)), None)
        caller = _caller(series, hop, modules) if around and around[0] is not test else None
        if caller:
            hops.append(caller)
        elif test:
            return Route(assertion, tuple(hops), test)
        else:
            users = f"`{around[0].name}`" if around else "code"
            raise CannotEdit(
                f"the assertion is in {users} that other tests may share, and the test does not call it by name"
            )


def _is_test(function: Function, test: str) -> bool:
    # Generated cases have names like test_add_cpu_float32.
    name = own_name(test)
    return name == function.name or (function.name.startswith("test") and name.startswith(function.name))


def _caller(series: AssertionSeries, hop: Hop, modules: Modules) -> Hop | None:
    """Frames in between belong to comprehensions and decorators."""
    for index in range(hop.frame - 1, -1, -1):
        frame = series.site.frames[index]
        module = modules.load(frame.file)
        name = hop.function.name if hop.function else ""
        calls = _narrowed([node for node in _checks_at(module, frame) if calls_function(module, node, name)], frame)
        if len(calls) > 1:
            raise CannotEdit(f"the statement at {frame.file}:{frame.line} calls {name} more than once")
        if calls:
            return Hop(module, calls[0], index)
    return None


def _decorator_route(series: AssertionSeries, modules: Modules, finder: Finder) -> Route | None:
    """CuPy's decorators are the assertion: the test's body has returned before they compare."""
    if any(frame.function == own_name(series.test) for frame in series.site.frames):
        return None
    module = modules.load(series.test.partition("::")[0])
    classes = series.test.partition("[")[0].split("::")[1:-1]
    for function in module.functions:
        owner = getattr(module.parents[function], "name", None)
        if function.name == own_name(series.test) and (not classes or classes[-1].startswith(owner or "")):
            for call in (node for node in function.decorator_list if isinstance(node, ast.Call)):
                if (assertion := finder.assertion(module, call)) and assertion.family.decorator:
                    return Route(assertion, (Hop(module, call, 0),), function)
    return None


def _assertions_at(series: AssertionSeries, frame: StackFrame, module: Module, finder: Finder) -> list[Assertion]:
    found = list(filter(None, (finder.assertion(module, node) for node in _checks_at(module, frame))))
    nodes = _narrowed([one.node for one in found], frame)
    found = [one for one in found if one.node in nodes]
    return [one for one in found if _has_tolerances(one, series)] or found


def _has_tolerances(assertion: Assertion, series: AssertionSeries) -> bool:
    written = (
        (number(assertion.argument("rtol")), series.old("rtol")),
        (number(assertion.argument("atol")), series.old("atol")),
    )
    return all(value in (None, measured) for value, measured in written)


def _checks_at(module: Module, frame: StackFrame) -> list[Check]:
    """Interpreters differ on which line of a long statement they report, so all of that statement counts."""
    on_line = [node for node in module.checks if node.lineno <= frame.line <= (node.end_lineno or 0)]
    statements = {module.statement_around(node) for node in on_line}
    statements |= {node for node in module.asserts if node.lineno <= frame.line <= (node.end_lineno or 0)}
    inside = [node for statement in statements if not hasattr(statement, "body") for node in ast.walk(statement)]
    return list(dict.fromkeys([*on_line, *(node for node in inside if isinstance(node, Check))]))


def _narrowed(nodes: list[Check], frame: StackFrame) -> list[Check]:
    def ends_with_frame(node: Check) -> bool:
        return (node.end_lineno, node.end_col_offset) == (frame.end_line, frame.end_column)

    on_line = [node for node in nodes if node.lineno <= frame.line <= (node.end_lineno or 0)]
    return list(filter(ends_with_frame, nodes)) or on_line or nodes
