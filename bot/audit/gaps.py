"""The listed assertions that got no row of headroom, each with the reason."""

import ast
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import StrEnum

from bot.audit.headroom import MeasuredRow
from bot.audit.listing import Listed
from bot.fix.tolerances.find.families import BOUND, FUNCTIONS
from bot.fix.tolerances.find.indexed_modules import IndexedModule, IndexedModules
from bot.probe.measuring.foreign_code import has_compiling_decorator
from bot.probe.measuring.instrument import watched_lines
from bot.sourcecode import cpp
from bot.trials.model import RunStatus, TrialOutcome
from bot.trials.readings import AssertionSite
from collectors.test_ids import file_of, function_name

NOT_NUMBERS_OBSERVER = "not_numbers"

# The assertions that are known by name, but that the probe does not wrap and that call none which it does.
_NOT_WRAPPED = re.compile(r"^cupy\.(?!testing)|^jax\.numpy|assert\w*Near$|assert_(index|extension_array)_equal$")

Place = tuple[str, int]  # a file and a line


class Gap(StrEnum):
    """Why an assertion was not measured."""

    CPP = "cpp"
    COMPILED = "compiled"  # in a function that a compiler takes
    CANNOT_WATCH = "cannot_watch"  # in a form or a file that the probe does not watch
    NOT_NUMBERS = "not_numbers"
    EXPECTED_TO_FAIL = "expected_to_fail"  # the test catches its failure, or is marked so
    STEADY = "steady"  # a distance that could only be measured as a bound, and that has no risk
    SKIPPED = "skipped"
    TEST_FAILED = "test_failed"  # before it came to the assertion, or when it was imported
    NOT_RUN = "not_run"  # its test had no run that counts
    NEVER_REACHED = "never_reached"


@dataclass(frozen=True, kw_only=True)
class UnmeasuredAssertion:
    """A listed assertion with no row of headroom."""

    file: str
    line: int
    function: str
    reason: Gap


def find_gaps(
    listed: Sequence[Listed], rows: Sequence[MeasuredRow], outcome: TrialOutcome, modules: IndexedModules
) -> list[UnmeasuredAssertion]:
    measured = _places_of(row.site for row in rows)
    by_file = defaultdict(list)
    for assertion in listed:
        if (assertion.file, assertion.line) not in measured:
            by_file[assertion.file].append(assertion)

    seen = _SeenInRuns(outcome)
    gaps = []
    for file, assertions in by_file.items():
        source = None if cpp.is_cpp(file) else _PythonSource(modules.read(file))
        for assertion in assertions:
            if source and source.statement_at(assertion.line) & measured:
                continue  # interpreters differ on which line of a statement they report
            reason = _reason(assertion, source, seen) if source else Gap.CPP
            gaps.append(UnmeasuredAssertion(file=file, line=assertion.line, function=assertion.function, reason=reason))
    return gaps


def _places_of(sites: Iterable[AssertionSite]) -> set[Place]:
    return {(frame.file, frame.line) for site in set(sites) for frame in site.frames}


class _PythonSource:
    """One file, as far as it explains why an assertion in it was not measured."""

    def __init__(self, module: IndexedModule) -> None:
        self._module = module
        self._checks = {node.lineno: node for node in reversed(module.checks)}  # the outermost on each line
        is_instrumented = "test" in module.file.lower()
        self.watched_lines = watched_lines(ast.parse(module.source.text)) if is_instrumented else set()

    def statement_at(self, line: int) -> set[Place]:
        node = self._checks[line]
        statement = self._module.statement_around(node)
        whole = node if hasattr(statement, "body") else statement
        return {(self._module.file, number) for number in range(whole.lineno, (whole.end_lineno or line) + 1)}

    def functions_around(self, line: int) -> list[ast.FunctionDef]:
        functions = self._module.functions_around(self._checks[line])
        return [function for function in functions if isinstance(function, ast.FunctionDef)]


class _SeenInRuns:
    """What the runs showed, besides the rows."""

    def __init__(self, outcome: TrialOutcome) -> None:
        runs = outcome.runs
        self.tolerances = _places_of(reading.site for run in runs for reading in run.readings)
        self.bounds = _places_of(bound.site for run in runs for bound in run.bounds)
        self.not_numbers = {(file, line) for run in runs for file, line in run.observed.get(NOT_NUMBERS_OBSERVER, ())}
        self._of_files = dict.fromkeys(outcome.skipped_files, Gap.SKIPPED) | dict.fromkeys(
            outcome.errors, Gap.TEST_FAILED
        )
        self._statuses: dict[tuple[str, str], set[RunStatus]] = defaultdict(set)  # by file and function
        for test, own_runs in outcome.by_test().items():
            self._statuses[file_of(test), function_name(test)].update(run.status for run in own_runs)

    def why_not_reached(self, file: str, function: str) -> Gap:
        statuses = self._statuses.get((file, function))
        if statuses is None:
            return self._of_files.get(file, Gap.NEVER_REACHED)
        if statuses & {RunStatus.FAILED, RunStatus.CRASHED, RunStatus.HUNG} and RunStatus.PASSED not in statuses:
            return Gap.TEST_FAILED
        if RunStatus.SKIPPED in statuses:
            return Gap.SKIPPED
        if RunStatus.XFAILED in statuses:
            return Gap.EXPECTED_TO_FAIL
        return Gap.NEVER_REACHED if statuses - {RunStatus.SET_ASIDE} else Gap.NOT_RUN


def _reason(assertion: Listed, source: _PythonSource, seen: _SeenInRuns) -> Gap:
    statement = source.statement_at(assertion.line)
    if statement & seen.tolerances:
        return Gap.EXPECTED_TO_FAIL
    if statement & seen.not_numbers:
        return Gap.NOT_NUMBERS
    if statement & seen.bounds:
        return Gap.STEADY

    functions = source.functions_around(assertion.line)
    if any(map(has_compiling_decorator, functions)):
        return Gap.COMPILED
    family = FUNCTIONS.get(assertion.function)
    needs_instrumenting = assertion.function == BOUND.name or (family is not None and family.boolean)
    if _NOT_WRAPPED.search(assertion.function) or (needs_instrumenting and assertion.line not in source.watched_lines):
        return Gap.CANNOT_WATCH
    return seen.why_not_reached(assertion.file, functions[-1].name if functions else "")
