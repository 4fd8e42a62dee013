"""From new tolerances to changes that reach the failing case, and no other."""

import ast
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from bot.sourcecode.python import last_name, names_in, parameter_names
from bot.tolerances.decide.estimate import Estimate, hidden_faults
from bot.tolerances.measure.runs import Measurement
from bot.tolerances.measure.samples import AssertionSeries
from bot.tolerances.measure.session import MeasuringSession
from bot.tolerances.measure.sibling_cases import Sibling, clues_for, siblings_of
from bot.tolerances.model import CLASS_NAME, KNOBS, CannotEdit, CaseCondition, ToleranceChange
from bot.tolerances.patch.arguments import is_table
from bot.tolerances.patch.call_path import Route, route_of
from bot.tolerances.patch.case_condition import Clue

MAX_CASES = 4  # at one call: more would make it unreadable


@dataclass
class ChangePlan:
    changes: list[ToleranceChange] = field(default_factory=list)
    estimates: list[Estimate] = field(default_factory=list)
    siblings: dict[str, Sibling] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)


def plan_changes(
    bench: MeasuringSession, judged: Sequence[tuple[Measurement, Estimate]], platform: str | None
) -> ChangePlan:
    plan = ChangePlan()
    about = bench.settings.platforms.get(platform or "")
    only_on = platform if about and about.condition else None
    for measured, estimate in judged:
        route = route_of(estimate.series, bench.modules, bench.finder)
        plan.notes += _table_notes(route, estimate.series)
        siblings = siblings_of(bench, measured.test, route)
        if shared := _common_estimate(estimate, siblings, [other for _, other in judged]):
            plan.estimates.append(replace(estimate, value=shared.value))
            if shared is not estimate:
                continue
            siblings = []
        else:
            plan.estimates.append(estimate)
        clues = _subclass_clue(measured.test, route) + clues_for(
            bench, plan.siblings, measured, estimate, route, siblings
        )
        plan.changes.append(_change(bench, estimate, route, clues, only_on, len(measured.runs)))
    places = [(change, *change.callers)[-1] for change in plan.changes]
    for place in places:
        if sum((one.file, one.line) == (place.file, place.line) for one in places) > MAX_CASES:
            raise CannotEdit(f"more than {MAX_CASES} cases at {place.file}:{place.line} each need a value of their own")
    return plan


def _subclass_clue(test: str, route: Route) -> list[Clue]:
    """A method that is inherited from another file may have heirs in any file."""
    file, *classes, _ = test.partition("[")[0].split("::")
    if not classes or file == route.hops[-1].module.file or parameter_names(route.test)[:1] != ["self"]:
        return []
    return [
        Clue(len(route.hops) - 1, CLASS_NAME, classes[-1], CaseCondition(variable=CLASS_NAME, value=repr(classes[-1])))
    ]


def _common_estimate(estimate: Estimate, siblings: Sequence[str], every: Sequence[Estimate]) -> Estimate | None:
    """Where all of a test's cases need much the same, the largest value serves them with no condition."""
    series = estimate.series
    alike = [
        other
        for other in every
        if (other.series.site, other.series.first.dtype, other.knob) == (series.site, series.first.dtype, estimate.knob)
    ]
    if not siblings or sorted(other.series.test for other in alike) != sorted([series.test, *siblings]):
        return None
    largest = max(alike, key=lambda other: other.value)
    fits = all(
        largest.value <= 2.5 * one.value and not hidden_faults(replace(one, value=largest.value)) for one in alike
    )
    return largest if fits else None


def _change(
    bench: MeasuringSession, estimate: Estimate, route: Route, clues: Sequence[Clue], platform: str | None, runs: int
) -> ToleranceChange:
    series = estimate.series
    steps = [
        hop.step.model_copy(update={"when": tuple(dict.fromkeys(clue.case for clue in clues if clue.hop == index))})
        for index, hop in enumerate(route.hops)
    ]
    if not any(step.when for step in steps[1:]) and _serves_one_test(bench, route, estimate):
        steps = steps[:1]
    return ToleranceChange(
        **dict(steps[0]),
        atol=estimate.value if estimate.knob == "atol" else None,
        rtol=estimate.value if estimate.knob == "rtol" else None,
        old_atol=series.old("atol"),
        old_rtol=series.old("rtol"),
        callers=tuple(steps[1:]),
        platform=platform,
        dtype=series.first.dtype if series.first.dtype.isidentifier() else "",
        varying=series.varying,
        largest=estimate.largest,
        runs=runs,
        cause=estimate.cause,
    )


def _serves_one_test(bench: MeasuringSession, route: Route, estimate: Estimate) -> bool:
    """Each helper on the route has one caller, so the assertion itself can be edited."""
    home, written = route.hops[-1].module, route.assertion.argument(estimate.knob)
    function = route.hops[0].function
    if route.assertion.hidden(estimate.knob) or (
        written and function and names_in(written) & set(parameter_names(function))
    ):
        return False  # the caller has a say in the tolerance
    helpers = [hop.function.name for hop in route.hops[:-1] if hop.function]
    if not helpers or any(hop.module is not home for hop in route.hops):
        return False
    if any(sum(last_name(node) == name for node in ast.walk(home.tree)) != 1 for name in helpers):
        return False
    path = bench.project.folder / home.file
    neighbours = (other for other in path.parent.rglob("*.py") if other != path and other.is_file())
    return not any(path.stem.encode() in other.read_bytes() for other in neighbours)  # which may import it


def _table_notes(route: Route, series: AssertionSeries) -> list[str]:
    module, notes = route.assertion.module, []
    for written in filter(None, map(route.assertion.argument, KNOBS)):
        if isinstance(written, ast.Name) and isinstance(binding := module.binding(written.id, written), ast.Assign):
            written = binding.value
        if is_table(written):
            code = " ".join(module.source.code(written).split())
            if not series.old("rtol") and not series.old("atol"):
                raise CannotEdit(f"{code} is 0 for this case, which may be a deliberate claim that the result is exact")
            table = code.partition("[")[0].partition(".get(")[0]
            lines = sorted(
                {
                    node.lineno
                    for node in ast.walk(module.tree)
                    if is_table(node) and isinstance(node, ast.expr) and module.source.code(node).startswith(table)
                }
            )
            notes.append(
                f"{code} is left as it is: {module.file} reads that table on line {', '.join(map(str, lines))}."
            )
    return notes
