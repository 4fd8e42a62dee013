"""From new tolerances to changes that reach the failing case, and no other."""

import ast
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

from bot.fix.bounds.decision import BoundEstimate
from bot.fix.bounds.limit_source import operands_of, refuse_a_result_as_limit
from bot.fix.bounds.model import BoundChange
from bot.fix.measure.runs import Measurement
from bot.fix.measure.samples import AssertionSeries
from bot.fix.measure.session import MeasuringSession
from bot.fix.measure.sibling_cases import (
    NothingInCommon,
    OtherCases,
    Sibling,
    siblings_of,
    tell_apart,
    tell_bound_apart,
)
from bot.fix.tolerances.decide.estimate import Estimate
from bot.fix.tolerances.find.indexed_modules import IndexedModule
from bot.fix.tolerances.model import CLASS_NAME, TOLERANCE_NAMES, CallPlace, ToleranceChange, ToleranceName
from bot.fix.tolerances.patch.call_path import CallPath, path_to
from bot.fix.tolerances.patch.case_condition import Clue, name_clue
from bot.sourcecode.errors import CannotEdit
from bot.sourcecode.python import last_name, names_in, parameter_names
from collectors.test_ids import classes_of, file_of

MAX_CASES = 4  # at one call: more would make it unreadable

AnyEstimate = Estimate | BoundEstimate


class Loosening(NamedTuple):
    """A new tolerance or limit that one test needs at one assertion."""

    measurement: Measurement
    estimate: AnyEstimate


@dataclass
class ChangePlan:
    changes: list[ToleranceChange | BoundChange] = field(default_factory=list)
    estimates: list[AnyEstimate] = field(default_factory=list)  # each with the value that it will really get
    siblings: dict[str, Sibling] = field(default_factory=dict)  # other cases, which must keep their tolerances
    notes: list[str] = field(default_factory=list)  # for the evidence


def plan_changes(session: MeasuringSession, loosenings: Sequence[Loosening], platform: str | None) -> ChangePlan:
    """Decides at which call each value goes, and under which condition. It raises CannotEdit if there is none."""
    platform_settings = session.settings.platforms.get(platform or "")
    only_on = platform if platform_settings and platform_settings.condition else None

    by_argument = defaultdict(list)
    for loosening in loosenings:
        by_argument[loosening.estimate.argument_key].append(loosening)

    plan = ChangePlan()
    for alike in by_argument.values():
        try:
            _add_change(plan, session, alike, only_on)
        except NothingInCommon:
            for loosening in alike:
                _add_change(plan, session, [loosening], only_on)

    _refuse_too_many_cases(plan.changes)
    return plan


def _add_change(plan: ChangePlan, session: MeasuringSession, alike: Sequence[Loosening], platform: str | None) -> None:
    """Adds one change that gives all these cases the loosest one's value, or raises NothingInCommon."""
    measurement, estimate = max(alike, key=lambda loosening: loosening.estimate.looseness)
    path = path_to(estimate.series, session.finder)
    if isinstance(estimate, Estimate):
        plan.notes += _notes_on_tables(path, estimate.series)
    else:
        refuse_a_result_as_limit(path.assertion)

    siblings = siblings_of(session, measurement.test, path)
    siblings = [sibling for sibling in siblings if sibling not in measurement.other_seed_cases]
    others = [other for other in alike if other.estimate is not estimate]
    if not all(_can_share(other, estimate, path, siblings) for other in others):
        raise NothingInCommon
    peers = [other.measurement.test for other in others]
    cases = OtherCases(peers=peers, siblings=[sibling for sibling in siblings if sibling not in peers])

    if isinstance(estimate, Estimate):
        distinction = tell_apart(session, measurement, estimate, path, cases)
    else:
        distinction = tell_bound_apart(session, measurement, estimate.series, path, cases)
    calls = _calls(path, _subclass_clues(measurement.test, path) + distinction.clues)
    callers_have_conditions = any(call.when for call in calls[1:])
    if not callers_have_conditions and _serves_one_test(session.project.folder, path, estimate):
        calls = calls[:1]

    plan.siblings |= distinction.siblings
    plan.estimates += [replace(loosening.estimate, value=estimate.value) for loosening in alike]
    if isinstance(estimate, Estimate):
        # The comment tells of every case that the change serves.
        largest = max(other.estimate.largest for other in alike if isinstance(other.estimate, Estimate))
        plan.changes.append(_change(replace(estimate, largest=largest), calls, platform, len(measurement.runs)))
    else:
        plan.changes.append(_bound_change(estimate, path, calls, platform, len(measurement.runs)))


def _can_share(other: Loosening, loosest: AnyEstimate, path: CallPath, siblings: Sequence[str]) -> bool:
    """Whether another case of the same function may get the loosest one's value."""
    test = other.measurement.test
    if test not in siblings or not other.estimate.could_be(loosest.value):
        return False
    return _subclass_clues(test, path) == _subclass_clues(loosest.series.test, path)


def _refuse_too_many_cases(changes: Sequence[ToleranceChange | BoundChange]) -> None:
    edited_calls = [change.callers[-1] if change.callers else change for change in changes]
    cases = Counter(f"{call.file}:{call.line}" for call in edited_calls)
    for location, count in cases.items():
        if count > MAX_CASES:
            raise CannotEdit(f"more than {MAX_CASES} cases at {location} each need a value of their own")


def _subclass_clues(test: str, path: CallPath) -> list[Clue]:
    """The name of the test's class, if it inherits the test from another file: that may have heirs in any file."""
    classes = classes_of(test)
    is_inherited = file_of(test) != path.test_module.file
    if classes and is_inherited and path.test_is_method:
        return [name_clue(path.test_hop, CLASS_NAME, classes[-1])]
    return []


def _calls(path: CallPath, clues: Sequence[Clue]) -> list[CallPlace]:
    """Each hop of a path, with the conditions that are tested there."""
    calls = []
    for index, hop in enumerate(path.hops):
        conditions = tuple(dict.fromkeys(clue.case for clue in clues if clue.hop == index))
        calls.append(CallPlace(file=hop.module.file, line=hop.node.lineno, column=hop.node.col_offset, when=conditions))
    return calls


def _change(estimate: Estimate, calls: Sequence[CallPlace], platform: str | None, runs: int) -> ToleranceChange:
    series = estimate.series
    assertion, *callers = calls
    return ToleranceChange(
        file=assertion.file,
        line=assertion.line,
        column=assertion.column,
        when=assertion.when,
        atol=estimate.value if estimate.tolerance == "atol" else None,
        rtol=estimate.value if estimate.tolerance == "rtol" else None,
        old_atol=series.old("atol"),
        old_rtol=series.old("rtol"),
        callers=tuple(callers),
        platform=platform,
        dtype=series.first.dtype if series.first.dtype.isidentifier() else "",
        varying=series.varying,
        largest=estimate.largest,
        runs=runs,
        cause=estimate.cause,
    )


def _bound_change(
    estimate: BoundEstimate, path: CallPath, calls: Sequence[CallPlace], platform: str | None, runs: int
) -> BoundChange:
    assertion, *callers = calls
    assert path.assertion.limit
    return BoundChange(
        file=assertion.file,
        line=assertion.line,
        column=assertion.column,
        when=assertion.when,
        operand=operands_of(path.assertion.node).index(path.assertion.limit),
        is_upper=estimate.series.first.is_upper,
        limit=estimate.value,
        old_limit=estimate.old_limit,
        callers=tuple(callers),
        platform=platform,
        worst=estimate.series.worst.reading.value,
        runs=runs,
    )


def _serves_one_test(folder: Path, path: CallPath, estimate: AnyEstimate) -> bool:
    """Whether each helper on the path has one caller, so that the assertion itself can be edited."""
    # The limit of a bound is found where that of `abs(a - b) < limit` is.
    if _caller_has_a_say(path, estimate.tolerance if isinstance(estimate, Estimate) else "atol"):
        return False
    module = path.test_module
    helpers = [hop.function.name for hop in path.hops[:-1] if hop.function]
    if not helpers or any(hop.module is not module for hop in path.hops):
        return False
    mentions = Counter(last_name(node) for node in ast.walk(module.tree))
    if any(mentions[helper] != 1 for helper in helpers):
        return False
    return not _may_be_imported(folder / module.file)


def _caller_has_a_say(path: CallPath, tolerance: ToleranceName) -> bool:
    """Whether the tolerance depends on the arguments of the function around the assertion."""
    if path.assertion.may_be_unpacked(tolerance):
        return True
    written = path.assertion.argument(tolerance)
    function = path.hops[0].function
    if not written or not function:
        return False
    return not names_in(written).isdisjoint(parameter_names(function))


def _may_be_imported(file: Path) -> bool:
    """Whether any Python file beside or below this one has its name in it."""
    for other in file.parent.rglob("*.py"):
        if other != file and other.is_file() and file.stem.encode() in other.read_bytes():
            return True
    return False


def _notes_on_tables(path: CallPath, series: AssertionSeries) -> list[str]:
    """Says of each table that a tolerance is looked up in why it is not edited."""
    module = path.assertion.module
    notes = []
    for tolerance in TOLERANCE_NAMES:
        written = path.assertion.argument(tolerance)
        if not written:
            continue
        lookup = module.value_of(written)
        if not _is_lookup(lookup):
            continue
        code = " ".join(module.source.code(lookup).split())
        if not series.old("rtol") and not series.old("atol"):
            raise CannotEdit(f"{code} is 0 for this case, which may be a deliberate claim that the result is exact")
        table = code.partition("[")[0].partition(".get(")[0]
        lines = ", ".join(str(line) for line in _lines_that_read(module, table))
        notes.append(f"{code} is left as it is: {module.file} reads that table on line {lines}.")
    return notes


def _lines_that_read(module: IndexedModule, table: str) -> list[int]:
    lines = set()
    for node in ast.walk(module.tree):
        if isinstance(node, ast.expr) and _is_lookup(node) and module.source.code(node).startswith(table):
            lines.add(node.lineno)
    return sorted(lines)


def _is_lookup(node: ast.expr) -> bool:
    return isinstance(node, ast.Subscript) or (isinstance(node, ast.Call) and last_name(node.func) == "get")
