"""Finding the other cases that reach an assertion, and what tells the failing one from them.

A sibling is another test that runs the same function, and a peer is one that gets the same new value.
A rival is another turn of a loop within the same test.
"""

import ast
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from bot.fix.bounds.series import BoundSeries
from bot.fix.measure.runs import Measurement
from bot.fix.measure.samples import AssertionSeries
from bot.fix.measure.session import MeasuringSession
from bot.fix.tolerances.decide.estimate import Estimate
from bot.fix.tolerances.find.indexed_modules import IndexedModule
from bot.fix.tolerances.model import CLASS_NAME, METHOD_NAME, PYTEST_ID
from bot.fix.tolerances.patch.arguments import argument_in, override_argument
from bot.fix.tolerances.patch.call_path import CallPath
from bot.fix.tolerances.patch.case_condition import Clue, Variables, clues_in, fewest_clues, loop_variables, name_clue
from bot.sourcecode.errors import CannotEdit
from bot.sourcecode.python import Function, last_name, parameter_names
from bot.trials.model import Trial, TrialRun
from bot.trials.readings import AssertionSample, BoundSample
from collectors.test_ids import classes_of, file_of, function_name, parameters_of, without_parameters

MAX_SIBLINGS = 100  # that are run, to learn how they differ and that they keep their tolerances


@dataclass(frozen=True)
class Sibling:
    """Another case of the test's function, before the patch."""

    run: TrialRun
    seed_varied: bool


@dataclass(frozen=True, kw_only=True)
class OtherCases:
    """The other tests that run the failing one's function."""

    peers: Sequence[str]  # the condition must hold in these too
    siblings: Sequence[str]  # and in none of these


class NothingInCommon(Exception):
    """No one change serves these cases and no others, so each needs its own."""


@dataclass(frozen=True)
class Distinction:
    """The clues that pick out the failing case, and the siblings that were run to find them."""

    clues: list[Clue]
    siblings: dict[str, Sibling]


def siblings_of(session: MeasuringSession, test: str, path: CallPath) -> list[str]:
    """The other tests that run the same function: its other parameters, generated cases and subclasses."""
    function = path.test
    module = path.test_module
    if _is_only_case(test, module, function):
        return []

    others = {(module.owner_name(other), other.name) for other in module.functions if other is not function}
    longer_names = [name for _, name in others if name != function.name and name.startswith(function.name)]

    def runs_function(candidate: str) -> bool:
        name = function_name(candidate)
        if not name.startswith(function.name):
            return False
        if any(name == longer or name.startswith(f"{longer}_") for longer in longer_names):
            return False  # `test_add_out_cpu` is a case of `test_add_out`, and not of `test_add`
        return (_class_name(candidate), name) not in others

    return [other for other in session.tests_in(file_of(test)) if other != test and runs_function(other)]


def tell_apart(
    session: MeasuringSession, measurement: Measurement, estimate: Estimate, path: CallPath, cases: OtherCases
) -> Distinction:
    """Runs the test and its siblings once, to find variables that hold only in the failing case."""
    series = estimate.series
    dtype = series.first.dtype
    goes_by_dtype = _goes_by_dtype(path, estimate)
    rivals = [other for other in measurement.series if other.site == series.site and not series.holds(other.first)]
    if goes_by_dtype:
        rivals = [rival for rival in rivals if rival.first.dtype == dtype]
    if not rivals and not cases.siblings:
        return Distinction([], {})

    runs = _survey(session, measurement, cases, series.samples[0].seed)
    readings = runs[measurement.test].readings if measurement.test in runs else ()
    candidates = _candidate_clues(path, _reading_of(series, readings))
    if goes_by_dtype:
        of_other_dtypes = {test for test, run in runs.items() if not _checks_dtype(run, dtype)}
        cases = replace(cases, siblings=[test for test in cases.siblings if test not in of_other_dtypes])

    clues = _among_siblings(candidates, measurement.test, path, cases, runs)
    clues += _among_rivals(candidates, series, path, rivals, readings)
    return Distinction(list(dict.fromkeys(clues)), _siblings_in(runs, measurement))


def tell_bound_apart(
    session: MeasuringSession, measurement: Measurement, series: BoundSeries, path: CallPath, cases: OtherCases
) -> Distinction:
    """Does for a bound what `tell_apart` does for a tolerance. The turns of a loop share one limit."""
    if not cases.siblings:
        return Distinction([], {})
    runs = _survey(session, measurement, cases, series.samples[0].seed)
    readings = runs[measurement.test].bounds if measurement.test in runs else ()
    candidates = _candidate_clues(path, next((reading for reading in readings if series.holds(reading)), None))
    clues = _among_siblings(candidates, measurement.test, path, cases, runs)
    return Distinction(clues, _siblings_in(runs, measurement))


def _siblings_in(runs: dict[str, TrialRun], measurement: Measurement) -> dict[str, Sibling]:
    return {test: Sibling(run, measurement.seed_varied) for test, run in runs.items() if test != measurement.test}


def _is_only_case(test: str, module: IndexedModule, function: Function) -> bool:
    """Whether the test is named just as its function is written, and no class in the file inherits that."""
    owner = module.parents[function]
    if not isinstance(owner, ast.ClassDef):
        return test == f"{module.file}::{function.name}"
    bases = {last_name(base) for heir in module.classes for base in heir.bases}
    return test == f"{module.file}::{owner.name}::{function.name}" and owner.name not in bases


def _class_name(test: str) -> str:
    classes = classes_of(test)
    return classes[-1] if classes else ""


def _goes_by_dtype(path: CallPath, estimate: Estimate) -> bool:
    """Whether the value goes into a table of dtypes, so that cases of other dtypes need no telling apart."""
    argument = override_argument(path.assertion, estimate.tolerance, estimate.series.first.dtype)
    argument = argument or argument_in(path.assertion, estimate.tolerance)
    return argument.is_by_dtype and len(path.hops) == 1


def _checks_dtype(run: TrialRun, dtype: str) -> bool:
    return any(reading.dtype == dtype for reading in run.readings)


def _survey(session: MeasuringSession, measurement: Measurement, cases: OtherCases, seed: int) -> dict[str, TrialRun]:
    trial = Trial(
        [measurement.test, *cases.peers, *cases.siblings[:MAX_SIBLINGS]],
        seeds=[seed],
        record_locals=True,
        carry_past=list(measurement.ending),
        offset_seeds=measurement.seed_varied,
    )
    return {run.test: run for run in session.run("Telling cases apart", trial).runs}


def _reading_of(series: AssertionSeries, readings: Sequence[AssertionSample]) -> AssertionSample | None:
    return next((reading for reading in readings if series.holds(reading)), None)


def _candidate_clues(path: CallPath, reading: AssertionSample | BoundSample | None) -> list[Clue]:
    """The variables of the failing case, from the test's own inwards."""
    if not reading:
        return []
    clues = []
    for index in reversed(range(len(path.hops))):
        hop = path.hops[index]
        if hop.function:
            clues += clues_in(hop.module, hop.function, index, reading.locals[hop.frame])
    return clues


def _among_rivals(
    candidates: Sequence[Clue],
    series: AssertionSeries,
    path: CallPath,
    rivals: Sequence[AssertionSeries],
    readings: Sequence[AssertionSample],
) -> list[Clue]:
    """Picks the clues that tell one turn of a loop from the others."""
    dtype = series.first.dtype

    def is_steady(clue: Clue) -> bool:
        """Any variable but a loop's, a parameter or the dtype may be random."""
        hop = path.hops[clue.hop]
        names = loop_variables(hop.module, hop.node)
        if hop.function:
            names.update(parameter_names(hop.function))
        return clue.name in names or clue.names_dtype(dtype)

    def rules_out(clue: Clue, rival: AssertionSeries) -> bool:
        if reading := _reading_of(rival, readings):
            return clue.rules_out(reading.locals[path.hops[clue.hop].frame])
        return clue.names_dtype(dtype) and rival.first.dtype != dtype  # this run did not take the rival's turn

    clues = [clue for clue in candidates if is_steady(clue)]
    ruled_out = [{index for index, rival in enumerate(rivals) if rules_out(clue, rival)} for clue in clues]
    chosen = fewest_clues(clues, ruled_out, len(rivals))
    if chosen is None:
        others = ", ".join(sorted({rival.first.dtype for rival in rivals}))
        raise CannotEdit(f"the same call also checks other cases ({others}), and no variable tells them apart")
    return chosen


def _among_siblings(
    candidates: Sequence[Clue], test: str, path: CallPath, cases: OtherCases, runs: dict[str, TrialRun]
) -> list[Clue]:
    """Picks the clues that tell one of a function's tests from the others: its arguments if they do, else its name."""
    siblings = cases.siblings
    if not siblings:
        return []
    parameters = set(parameter_names(path.test)) - {"self", "cls"}
    clues = [clue for clue in candidates if clue.hop == path.test_hop and clue.name in parameters]
    for peer in cases.peers:
        variables = _arguments(runs.get(peer), path.test)
        clues = [clue for clue in clues if clue.holds_in(variables)]
    arguments = [_arguments(runs.get(sibling), path.test) for sibling in siblings]
    ruled_out = [{index for index, variables in enumerate(arguments) if clue.rules_out(variables)} for clue in clues]
    chosen = fewest_clues(clues, ruled_out, len(siblings))

    # A part of the name holds even for a case that is skipped on this machine, and so could not be seen.
    for expression, part_of in _parts_of_the_name(test, path).items():
        if chosen is not None:
            break
        if any(part_of(peer) != part_of(test) for peer in cases.peers):
            continue
        clues.append(name_clue(path.test_hop, expression, part_of(test)))
        ruled_out.append({index for index, sibling in enumerate(siblings) if part_of(sibling) != part_of(test)})
        chosen = fewest_clues(clues, ruled_out, len(siblings))

    if chosen is None and cases.peers:
        raise NothingInCommon
    if chosen is None:
        raise CannotEdit(f"{len(siblings)} other tests run the same code, and no variable tells this one from them")
    return chosen


def _parts_of_the_name(test: str, path: CallPath) -> dict[str, Callable[[str], str]]:
    """Expressions that give a part of the running test's name, with how to read that part from a test's id."""
    if path.assertion.family.decorator:
        return {}  # a decorator's arguments are worked out before any test runs
    parts: dict[str, Callable[[str], str]] = {}
    if path.test_is_method:
        parts[CLASS_NAME] = _class_name
        if function_name(test) != path.test.name:
            parts[METHOD_NAME] = function_name
    if test != without_parameters(test):
        parts[PYTEST_ID] = parameters_of
    return parts


def _arguments(run: TrialRun | None, function: Function) -> Variables:
    """The variables of a function in a run, as its first assertion saw them."""
    if not run:
        return {}
    readings: list[AssertionSample | BoundSample] = [*run.readings, *run.bounds]
    for reading in readings:
        for frame, variables in zip(reading.site.frames, reading.locals, strict=True):
            if frame.function == function.name:
                return variables
    return {}
