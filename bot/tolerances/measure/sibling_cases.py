"""Finding the other cases that reach an assertion, and what tells the failing one from them."""

import ast
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from bot.sourcecode.python import Function, last_name, parameter_names
from bot.tolerances.decide.estimate import Estimate
from bot.tolerances.measure.runs import Measurement
from bot.tolerances.measure.samples import AssertionSeries
from bot.tolerances.measure.session import MeasuringSession
from bot.tolerances.model import CLASS_NAME, PYTEST_ID, CannotEdit, CaseCondition
from bot.tolerances.patch.arguments import is_by_dtype, override_slot, slot_of
from bot.tolerances.patch.call_path import Route, own_name
from bot.tolerances.patch.case_condition import Clue, Variables, clues_in, fewest, loop_variables
from bot.trials.model import AssertionSample, Trial, TrialRun

MAX_SIBLINGS = 100  # that are run, to learn how they differ and that they keep their tolerances


@dataclass(frozen=True)
class Sibling:
    """Another case of the test's function, before the patch."""

    run: TrialRun
    varied: bool  # its own seed was


def siblings_of(bench: MeasuringSession, test: str, route: Route) -> list[str]:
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


def clues_for(
    bench: MeasuringSession,
    seen: dict[str, Sibling],
    measured: Measurement,
    estimate: Estimate,
    route: Route,
    siblings: Sequence[str],
) -> list[Clue]:
    """Adds the siblings' runs to `seen`."""
    series, dtype = estimate.series, estimate.series.first.dtype
    by_dtype = _goes_by_dtype(route, estimate)
    rivals = [one for one in measured.series if one.site == series.site and not series.holds(one.first)]
    rivals = [one for one in rivals if not by_dtype or one.first.dtype == dtype]
    if not rivals and not siblings:
        return []
    runs = _survey(bench, measured, siblings, series.samples[0].seed)
    seen |= {test: Sibling(run, measured.varied) for test, run in runs.items() if test != measured.test}
    readings = runs[measured.test].readings if measured.test in runs else ()
    own = next(filter(series.holds, readings), None)
    found = [
        clue
        for index, hop in reversed(list(enumerate(route.hops)))
        if own and hop.function
        for clue in clues_in(hop.module, hop.function, index, own.locals[hop.frame])
    ]
    if by_dtype:
        apart = {test for test, run in runs.items() if all(one.dtype != dtype for one in run.readings)}
        siblings = [test for test in siblings if test not in apart]
    among = _among_siblings(found, measured.test, route, siblings, runs)
    return list(dict.fromkeys([*among, *_within_test(found, series, route, rivals, readings)]))


def _goes_by_dtype(route: Route, estimate: Estimate) -> bool:
    assertion, knob = route.assertion, estimate.knob
    slot = override_slot(assertion, knob, 0, estimate.series.first.dtype) or slot_of(assertion, knob, 0, False)
    return is_by_dtype(slot) and len(route.hops) == 1


def _survey(bench: MeasuringSession, measured: Measurement, siblings: Sequence[str], seed: int) -> dict[str, TrialRun]:
    tests, ending = [measured.test, *siblings[:MAX_SIBLINGS]], list(measured.ending)
    trial = Trial(tests, seeds=[seed], record_locals=True, carry_past=ending, offset_seeds=measured.varied)
    return {run.test: run for run in bench.run("Telling cases apart", trial).runs}


def _within_test(
    found: Sequence[Clue],
    series: AssertionSeries,
    route: Route,
    rivals: Sequence[AssertionSeries],
    readings: Sequence[AssertionSample],
) -> list[Clue]:
    """Tells one turn of a loop from the others."""

    def is_steady(clue: Clue) -> bool:
        hop = route.hops[clue.hop]
        names = loop_variables(hop.module, hop.node) | set(parameter_names(hop.function) if hop.function else ())
        return clue.name in names or clue.names_dtype(series.first.dtype)  # any other may be random

    def rules_out(clue: Clue, rival: AssertionSeries) -> bool:
        if other := next((one for one in readings if rival.holds(one)), None):
            return clue.rules_out(other.locals[route.hops[clue.hop].frame])
        return clue.names_dtype(series.first.dtype) and rival.first.dtype != series.first.dtype

    clues = list(filter(is_steady, found))
    ruled_out = [{index for index, rival in enumerate(rivals) if rules_out(clue, rival)} for clue in clues]
    if (chosen := fewest(clues, ruled_out, len(rivals))) is None:
        others = ", ".join(sorted({rival.first.dtype for rival in rivals}))
        raise CannotEdit(f"the same call also checks other cases ({others}), and no variable tells them apart")
    return chosen


def _among_siblings(
    found: Sequence[Clue], test: str, route: Route, siblings: Sequence[str], runs: dict[str, TrialRun]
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
        clues.append(Clue(last, variable, part(test), CaseCondition(variable=variable, value=repr(part(test)))))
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
        parts[CLASS_NAME] = lambda name: name.partition("[")[0].split("::")[-2]
        if own_name(test) != function.name:
            parts["self._testMethodName"] = own_name
    if "[" in test:
        parts[PYTEST_ID] = lambda name: name.partition("[")[2][:-1]
    return parts


def _arguments(run: TrialRun | None, function: Function) -> Variables:
    for reading in run.readings if run else ():
        for frame, variables in zip(reading.site.frames, reading.locals, strict=True):
            if frame.function == function.name:
                return variables
    return {}
