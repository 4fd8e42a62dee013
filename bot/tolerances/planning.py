"""From new tolerances to changes that reach the failing case, and no other."""

import ast
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

from bot.tolerances.bench import Bench
from bot.tolerances.cases import Clue, Variables, clues_in, fewest, loop_variables
from bot.tolerances.estimate import Estimate, hidden_faults
from bot.tolerances.measuring import Measurement
from bot.tolerances.model import KNOBS, PYTEST_ID, CannotEdit, Case, Change
from bot.tolerances.modules import Function, last_name, names_in, parameter_names
from bot.tolerances.routes import Route, own_name, route_of
from bot.tolerances.series import Series
from bot.tolerances.slots import is_by_dtype, is_table, override_slot, slot_of
from bot.trials.model import Reading, Run, Trial

MAX_SIBLINGS = 100  # that are run, to learn how they differ and that they keep their tolerances
MAX_CASES = 4  # at one call: more would make it unreadable


@dataclass
class Plan:
    changes: list[Change] = field(default_factory=list)
    estimates: list[Estimate] = field(default_factory=list)
    siblings: dict[str, Run] = field(default_factory=dict)  # the test function's other cases, before the patch
    offset: dict[str, bool] = field(default_factory=dict)  # whether each of those had its own seed varied
    notes: list[str] = field(default_factory=list)


def plan_changes(bench: Bench, judged: Sequence[tuple[Measurement, Estimate]], platform: str | None) -> Plan:
    plan = Plan()
    about = bench.settings.platforms.get(platform or "")
    only_on = platform if about and about.condition else None
    for measured, estimate in judged:
        route = route_of(estimate.series, bench.modules, bench.finder)
        plan.notes += _table_notes(route, estimate.series)
        siblings = _siblings(bench, measured.test, route)
        if shared := _common_estimate(estimate, siblings, [other for _, other in judged]):
            plan.estimates.append(replace(estimate, value=shared.value))
            if shared is not estimate:
                continue
            siblings = []
        else:
            plan.estimates.append(estimate)
        clues = _clues(bench, plan, measured, estimate, route, siblings)
        plan.changes.append(_change(bench, estimate, route, clues, only_on, len(measured.runs)))
    places = [(change, *change.callers)[-1] for change in plan.changes]
    for place in places:
        if sum((one.file, one.line) == (place.file, place.line) for one in places) > MAX_CASES:
            raise CannotEdit(f"more than {MAX_CASES} cases at {place.file}:{place.line} each need a value of their own")
    return plan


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
    bench: Bench, estimate: Estimate, route: Route, clues: Sequence[Clue], platform: str | None, runs: int
) -> Change:
    series = estimate.series
    steps = [
        hop.step.model_copy(update={"when": tuple(clue.case for clue in clues if clue.hop == index)})
        for index, hop in enumerate(route.hops)
    ]
    if not any(step.when for step in steps[1:]) and _serves_one_test(bench, route, estimate):
        steps = steps[:1]
    return Change(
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
    )


def _serves_one_test(bench: Bench, route: Route, estimate: Estimate) -> bool:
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


def _table_notes(route: Route, series: Series) -> list[str]:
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


def _siblings(bench: Bench, test: str, route: Route) -> list[str]:
    """The other tests that run the same function: its other parameters, generated cases and subclasses."""
    function, module = route.test, route.hops[-1].module
    owner = module.parents[function]
    names = {node for nodes in module.bindings.values() for node in nodes if isinstance(node, ast.ClassDef)}
    inherited = isinstance(owner, ast.ClassDef) and any(owner.name in map(last_name, one.bases) for one in names)
    as_written = "::".join([module.file, *([owner.name] if isinstance(owner, ast.ClassDef) else []), function.name])
    if test == as_written and not inherited:
        return []
    own = {(getattr(module.parents[one], "name", ""), one.name) for one in module.functions if one is not function}
    longer = [name for _, name in own if name != function.name and name.startswith(function.name)]

    def runs_it(other: str) -> bool:
        holder, name = other.partition("[")[0].split("::")[-2:]
        generated = name.startswith(function.name) and not any(
            name == one or name.startswith(f"{one}_") for one in longer
        )
        return generated and ("" if holder.endswith(".py") else holder, name) not in own

    return [other for other in bench.tests_in(test.partition("::")[0]) if other != test and runs_it(other)]


def _clues(
    bench: Bench, plan: Plan, measured: Measurement, estimate: Estimate, route: Route, siblings: Sequence[str]
) -> list[Clue]:
    series = estimate.series
    slot = override_slot(route.assertion, estimate.knob, 0, series.first.dtype) or slot_of(
        route.assertion, estimate.knob, 0, False
    )
    rivals = [one for one in measured.series if one.site == series.site and not series.holds(one.first)]
    if is_by_dtype(slot) and len(route.hops) == 1:
        rivals = [one for one in rivals if one.first.dtype == series.first.dtype]
    if not rivals and not siblings:
        return []
    seed = series.samples[0].seed
    trial = Trial(seeds=[seed], record_locals=True, carry_past=list(measured.ending), offset_seeds=measured.varied)
    runs = {
        run.test: run
        for run in bench.run(
            "Telling cases apart", replace(trial, tests=[measured.test, *siblings[:MAX_SIBLINGS]])
        ).runs
    }
    plan.siblings |= {test: run for test, run in runs.items() if test != measured.test}
    plan.offset |= dict.fromkeys(runs, measured.varied)
    readings = runs[measured.test].readings if measured.test in runs else ()
    own = next((one for one in readings if series.holds(one)), None)
    found = [
        clue
        for index, hop in reversed(list(enumerate(route.hops)))
        if own and hop.function
        for clue in clues_in(hop.module, hop.function, index, own.locals[hop.frame])
    ]
    if is_by_dtype(slot) and len(route.hops) == 1:
        siblings = [
            test
            for test in siblings
            if test not in runs or any(one.dtype == series.first.dtype for one in runs[test].readings)
        ]
    chosen = [
        *_among_siblings(found, measured.test, route, siblings, runs),
        *_within_test(found, series, route, rivals, readings),
    ]
    return list(dict.fromkeys(chosen))


def _within_test(
    found: Sequence[Clue], series: Series, route: Route, rivals: Sequence[Series], readings: Sequence[Reading]
) -> list[Clue]:
    """Tells one turn of a loop from the others."""

    def is_steady(clue: Clue) -> bool:
        hop = route.hops[clue.hop]
        names = loop_variables(hop.module, hop.node) | set(parameter_names(hop.function) if hop.function else ())
        return clue.name in names or clue.names_dtype(series.first.dtype)  # any other may be random

    def rules_out(clue: Clue, rival: Series) -> bool:
        if seen := next((one for one in readings if rival.holds(one)), None):
            return clue.rules_out(seen.locals[route.hops[clue.hop].frame])
        return clue.names_dtype(series.first.dtype) and rival.first.dtype != series.first.dtype

    clues = list(filter(is_steady, found))
    ruled_out = [{index for index, rival in enumerate(rivals) if rules_out(clue, rival)} for clue in clues]
    if (chosen := fewest(clues, ruled_out, len(rivals))) is None:
        others = ", ".join(sorted({rival.first.dtype for rival in rivals}))
        raise CannotEdit(f"the same call also checks other cases ({others}), and no variable tells them apart")
    return chosen


def _among_siblings(
    found: Sequence[Clue], test: str, route: Route, siblings: Sequence[str], runs: dict[str, Run]
) -> list[Clue]:
    """Tells one of a function's tests from the others."""
    if not siblings:
        return []
    last, function = len(route.hops) - 1, route.test
    names = set(parameter_names(function)) - {"self", "cls"}
    clues = [clue for clue in found if clue.hop == last and clue.name in names]
    seen = [_arguments(runs.get(other), function) for other in siblings]
    ruled_out = [{index for index, variables in enumerate(seen) if clue.rules_out(variables)} for clue in clues]
    # These hold even for a case that is skipped on this machine, and so could not be seen.
    for variable, part in _identities(test, function, route).items():
        clues.append(Clue(last, variable, part(test), Case(variable=variable, value=repr(part(test)))))
        ruled_out.append({index for index, other in enumerate(siblings) if part(other) != part(test)})
    by_value = len(clues) - len(_identities(test, function, route))
    for count in range(by_value, len(clues) + 1):
        if (chosen := fewest(clues[:count], ruled_out[:count], len(siblings))) is not None:
            return chosen
    raise CannotEdit(f"{len(siblings)} other tests run the same code, and no variable tells this one from them")


def _identities(test: str, function: Function, route: Route) -> dict[str, Callable[[str], str]]:
    """Expressions that give a part of the running test's name, with how to read that part from a test's id."""
    if route.assertion.family.decorator:
        return {}
    parts: dict[str, Callable[[str], str]] = {}
    if parameter_names(function)[:1] == ["self"]:
        parts["type(self).__name__"] = lambda name: name.partition("[")[0].split("::")[-2]
        if own_name(test) != function.name:
            parts["self._testMethodName"] = own_name
    if "[" in test:
        parts[PYTEST_ID] = lambda name: name.partition("[")[2][:-1]
    return parts


def _arguments(run: Run | None, function: Function) -> Variables:
    for reading in run.readings if run else ():
        for frame, variables in zip(reading.site.frames, reading.locals, strict=True):
            if frame.function == function.name:
                return variables
    return {}
