"""From the stack at an assertion to the calls in the source, between it and the test's own body."""

import ast
from dataclasses import dataclass
from itertools import takewhile

from bot.fix.bounds.limit_source import bound_at
from bot.fix.bounds.series import BoundSeries
from bot.fix.measure.samples import AssertionSeries
from bot.fix.tolerances.find import families
from bot.fix.tolerances.find.assertions import Assertion, may_take_tolerances
from bot.fix.tolerances.find.families import EditableFamily
from bot.fix.tolerances.find.finder import Finder
from bot.fix.tolerances.find.indexed_modules import Check, IndexedModule, IndexedModules
from bot.fix.tolerances.model import TOLERANCE_NAMES
from bot.sourcecode.errors import CannotEdit
from bot.sourcecode.python import Function, number, parameter_names
from bot.trials.readings import StackFrame
from bot.trials.request import can_request
from collectors.errors import UserError
from collectors.test_ids import classes_of, file_of, function_name

_ABSOLUTE_ONLY = ("abs", "unittest.assertAlmostEqual")  # as the probe names them
_COMPREHENSIONS = ("<genexpr>", "<listcomp>")


@dataclass(frozen=True)
class Hop:
    """One call on the way from a test to its assertion, or the assertion itself."""

    module: IndexedModule
    node: Check
    frame: int  # its index in the site's frames

    @property
    def function(self) -> Function | None:
        return self.module.function_around(self.node)


@dataclass(frozen=True)
class CallPath:
    """How a test reaches an assertion."""

    assertion: Assertion
    hops: tuple[Hop, ...]  # the assertion first, and last the call in the test
    test: Function

    @property
    def test_hop(self) -> int:
        """The index of the hop that is in the test's own body."""
        return len(self.hops) - 1

    @property
    def test_module(self) -> IndexedModule:
        return self.hops[-1].module

    @property
    def test_is_method(self) -> bool:
        return parameter_names(self.test)[:1] == ["self"]


def path_to(series: AssertionSeries | BoundSeries, finder: Finder) -> CallPath:
    """Finds the calls that a series' stack stands for, or raises CannotEdit."""
    try:
        if isinstance(series, BoundSeries):
            return _path_by_calls(series, *_bound_to_edit(series, finder.modules), finder)
        return _path_to_decorator(series, finder) or _path_by_calls(series, *_assertion_to_edit(series, finder), finder)
    except (UserError, OSError) as error:  # a file on the way has syntax too new for us, say
        raise CannotEdit(str(error)) from error


def family_of(series: AssertionSeries | BoundSeries, finder: Finder) -> EditableFamily:
    """The family of a series' assertion, or a guess at it where the source does not tell."""
    try:
        if isinstance(series, BoundSeries):
            assertion, _ = _bound_to_edit(series, finder.modules)
        else:
            assertion, _ = _assertion_to_edit(series, finder)
    except (UserError, OSError):  # `path_to` says so, once it is known that the errors are harmless
        return families.BOUND if series.site.family in _ABSOLUTE_ONLY else families.KEYWORDS
    return assertion.family


def _assertion_to_edit(series: AssertionSeries, finder: Finder) -> tuple[Assertion, int]:
    """The call to be edited, and the index of its frame."""
    # A file outside the folder is not ours to edit, so it counts as a library's.
    frames = list(takewhile(lambda frame: can_request(frame.file), series.site.frames))
    if not frames:
        raise CannotEdit("the test's file is outside the current folder: run this from the project's root")

    by_frame = [_assertions_at(series, frame, finder) for frame in frames]
    index = _frame_to_edit(by_frame, finder)
    frame = frames[index]
    assertions = by_frame[index] or _unknown_assertion_at(frame, finder.modules)
    statement = f"the statement at {frame.file}:{frame.line}"
    if not assertions:
        raise CannotEdit(f"{statement} has no assertion known by name")
    if len(assertions) > 1:
        raise CannotEdit(f"{statement} has several assertions, and the stack does not say which failed")
    return assertions[0], index


def _frame_to_edit(by_frame: list[list[Assertion]], finder: Finder) -> int:
    """The outermost frame that calls a library's assertion, even if that library is the project, or the innermost."""
    for index, assertions in enumerate(by_frame):
        if any(finder.is_known(assertion.family) for assertion in assertions):
            return index
    return len(by_frame) - 1


def _unknown_assertion_at(frame: StackFrame, modules: IndexedModules) -> list[Assertion]:
    module = modules.load(frame.file)
    for node in _checks_at(module, frame):
        if may_take_tolerances(node):
            return [Assertion(module, node, families.KEYWORDS)]
    return []


def _bound_to_edit(series: BoundSeries, modules: IndexedModules) -> tuple[Assertion, int]:
    """The comparison to be edited, and the index of the frame of the function that it is in."""
    frames = series.site.frames
    if not all(can_request(frame.file) for frame in frames):
        raise CannotEdit("the assertion is outside the current folder: run this from the project's root")
    index = len(frames) - 1
    while index and frames[index].function in _COMPREHENSIONS:
        index -= 1
    return bound_at(modules.load(frames[-1].file), frames[-1], series.is_turned), index


def _path_by_calls(series: AssertionSeries | BoundSeries, assertion: Assertion, frame: int, finder: Finder) -> CallPath:
    hops = [Hop(assertion.module, assertion.node, frame)]
    while True:
        hop = hops[-1]
        functions = hop.module.functions_around(hop.node)
        test = next((function for function in reversed(functions) if _is_test(function, series.test)), None)
        is_in_helper = bool(functions) and functions[0] is not test
        caller = _caller(series, hop, functions[0].name, finder.modules) if is_in_helper else None
        if caller:
            hops.append(caller)
            continue
        if test:
            return CallPath(assertion, tuple(hops), test)
        holder = f"`{functions[0].name}`" if functions else "code"
        raise CannotEdit(
            f"the assertion is in {holder} that other tests may share, and the test does not call it by name"
        )


def _is_test(function: Function, test: str) -> bool:
    name = function_name(test)
    # Generated cases have names like test_add_cpu_float32.
    is_generated_from_it = function.name.startswith("test") and name.startswith(function.name)
    return name == function.name or is_generated_from_it


def _caller(series: AssertionSeries | BoundSeries, hop: Hop, helper: str, modules: IndexedModules) -> Hop | None:
    """The call of the helper that a hop is in. Frames in between belong to comprehensions and decorators."""
    for index in reversed(range(hop.frame)):
        frame = series.site.frames[index]
        module = modules.load(frame.file)
        calls = _narrowed([node for node in _checks_at(module, frame) if module.is_call_of(node, helper)], frame)
        if len(calls) > 1:
            raise CannotEdit(f"the statement at {frame.file}:{frame.line} calls {helper} more than once")
        if calls:
            return Hop(module, calls[0], index)
    return None


def _path_to_decorator(series: AssertionSeries, finder: Finder) -> CallPath | None:
    """The path to one of CuPy's decorators, which are the assertion: they compare once the test has returned."""
    name = function_name(series.test)
    if any(frame.function == name for frame in series.site.frames):
        return None
    module = finder.modules.load(file_of(series.test))
    classes = classes_of(series.test)
    for function in module.functions:
        if function.name != name:
            continue
        if classes and not classes[-1].startswith(module.owner_name(function)):  # generated classes have a suffix
            continue
        calls: list[Check] = [node for node in function.decorator_list if isinstance(node, ast.Call)]
        for assertion in finder.among(module, calls):
            if assertion.family.decorator:
                return CallPath(assertion, (Hop(module, assertion.node, 0),), function)
    return None


def _assertions_at(series: AssertionSeries, frame: StackFrame, finder: Finder) -> list[Assertion]:
    module = finder.modules.load(frame.file)
    in_statement = finder.among(module, _checks_at(module, frame))
    nodes = _narrowed([assertion.node for assertion in in_statement], frame)
    candidates = [assertion for assertion in in_statement if assertion.node in nodes]
    return [assertion for assertion in candidates if _agrees_with(assertion, series)] or candidates


def _agrees_with(assertion: Assertion, series: AssertionSeries) -> bool:
    """Whether the tolerances that are written as numbers are those that were measured."""
    return all(number(assertion.argument(name)) in (None, series.old(name)) for name in TOLERANCE_NAMES)


def _checks_at(module: IndexedModule, frame: StackFrame) -> list[Check]:
    """The calls and comparisons of a frame's whole statement, as interpreters differ on which line they report."""
    checks = [node for node in module.checks if _covers(node, frame.line)]
    statements = [module.statement_around(node) for node in checks]
    statements += [node for node in module.asserts if _covers(node, frame.line)]
    for statement in dict.fromkeys(statements):
        if not hasattr(statement, "body"):
            checks += [node for node in ast.walk(statement) if isinstance(node, Check)]
    return list(dict.fromkeys(checks))


def _narrowed(nodes: list[Check], frame: StackFrame) -> list[Check]:
    """Those of the nodes that fit a frame best: by where its call ends, or else by its line."""
    frame_end = (frame.end_line, frame.end_column)
    ending_there = [node for node in nodes if (node.end_lineno, node.end_col_offset) == frame_end]
    on_line = [node for node in nodes if _covers(node, frame.line)]
    return ending_there or on_line or nodes


def _covers(node: ast.expr | ast.stmt, line: int) -> bool:
    return node.lineno <= line <= (node.end_lineno or 0)
