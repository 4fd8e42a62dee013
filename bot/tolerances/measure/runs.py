"""Many runs of a test as it is, each with other inputs, and each seen through to its last assertion."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from statistics import fmean

from bot.tolerances.decide.estimate import not_noise
from bot.tolerances.measure.samples import AssertionSeries, series_of
from bot.tolerances.measure.session import MeasuringSession
from bot.trials.local import require_tests
from bot.trials.model import AssertionSite, RunStatus, Trial, TrialRun
from collectors.errors import UserError

PILOT_RUNS = 5
MAX_TESTS = 64
XFAIL = "it is marked as an expected failure"
PATIENCE = 10  # times the usual runs, for a quick test that has not failed yet
MIN_RUNS = 300  # before a patch, however few were asked for: fewer say too little of how the errors are spread
_PATIENT_SECONDS = 30
_MAX_ROUNDS = 8  # of carrying on past assertions that failed


@dataclass(frozen=True)
class Measurement:
    test: str
    runs: tuple[TrialRun, ...]  # that passed or failed
    original: TrialRun | None = None  # with the test's own seed, where `runs` have that seed varied
    ending: frozenset[AssertionSite] = frozenset()
    skipped: str = ""  # why nothing ran
    set_aside: str = ""  # why the trial makes no claim about the test
    note: str = ""
    replayed: frozenset[int] = frozenset()  # seeds that were run only because they once failed

    @property
    def varied(self) -> bool:
        return self.original is not None

    @cached_property
    def failures(self) -> list[TrialRun]:
        return [run for run in self.runs if run.failed]

    @cached_property
    def series(self) -> list[AssertionSeries]:
        return series_of(self.runs, self.ending)

    @property
    def mostly_fails(self) -> bool:
        return bool(self.failures) and 2 * len(self.failures) >= len(self.runs)


def measure(bench: MeasuringSession, names: Sequence[str], seeds: Sequence[int] = ()) -> list[Measurement]:
    """Of each test that the names stand for. `seeds` are ones that once failed."""
    pilot = bench.run("Starting", Trial(names, runs=PILOT_RUNS, workers=1), 0.25)
    require_tests(pilot)
    if len(pilot.tests) > MAX_TESTS:
        raise UserError(f"that names {len(pilot.tests)} tests. Name one, or use `flakewarden audit --measure` for many")
    first = {test: _as_measured(test, runs) for test, runs in pilot.by_test().items()}
    replayed = frozenset(seed for seed in seeds if seed > bench.runs)
    later = [*range(PILOT_RUNS + 1, bench.runs + 1), *sorted(replayed)]
    done = dict(first)
    fixed = [test for test, one in first.items() if is_one_sample(one)]
    free = [test for test, one in first.items() if one.runs and test not in fixed and not _is_hopeless(one)]
    if free:
        for test, runs in bench.run("Measuring", Trial(free, seeds=later), 0.4).by_test().items():
            done[test] = _as_measured(test, [*first[test].runs, *runs])
    if fixed:
        trial = Trial(fixed, seeds=[*range(1, PILOT_RUNS + 1), *later], offset_seeds=True)
        for test, runs in bench.run("Measuring with other seeds", trial, 0.4).by_test().items():
            done[test] = _with_seed_varied(first[test], _as_measured(test, runs))
    return [carry_on(bench, replace(one, replayed=replayed)) for one in done.values()]


def wait_for_failure(bench: MeasuringSession, measured: Measurement) -> Measurement:
    """Many real flakes fail once in several thousand runs, and a quick test can afford those."""
    if not measured.runs or measured.failures or is_one_sample(measured) or not measured.series:
        return measured
    seconds = min(_PATIENT_SECONDS, math.inf if bench.seconds_left is None else bench.seconds_left / 4)
    affordable = int(seconds / max(fmean(run.seconds for run in measured.runs), 1e-4))
    last = min(PATIENCE * bench.runs, bench.runs + affordable // bench.runs * bench.runs)
    return with_seeds(bench, measured, range(bench.runs + 1, last + 1)) if last > bench.runs else measured


def with_least_runs(bench: MeasuringSession, measured: Measurement) -> Measurement:
    """The measurement with `MIN_RUNS` runs, or as many as the budget allows."""
    known = {run.seed for run in measured.runs}
    seeds = [seed for seed in range(bench.runs + 1, MIN_RUNS + 1) if seed not in known]
    if not seeds or is_one_sample(measured):
        return measured
    return with_seeds(bench, measured, seeds, 0.5)


def with_seeds(
    bench: MeasuringSession, measured: Measurement, seeds: Sequence[int], share: float | None = None
) -> Measurement:
    """The measurement, and some more runs."""
    more = bench.run("Measuring", Trial([measured.test], seeds=seeds, offset_seeds=measured.varied), share).runs
    known = {run.seed for run in measured.runs}
    added = [run for run in more if (run.passed or run.failed) and run.seed not in known]
    return carry_on(bench, replace(measured, runs=(*measured.runs, *added)))


def is_one_sample(measured: Measurement) -> bool:
    """Setting a seed is not enough for this: kernels and threads can still make the errors differ."""
    series = measured.series
    telling = [one for one in series if one.failures] or series
    return bool(series) and all(len(one.samples) > 1 and one.identical for one in telling)


def carry_on(bench: MeasuringSession, measured: Measurement) -> Measurement:
    """Repeats the failed runs without stopping at the failure, or the assertions after it would go unseen."""
    if measured.mostly_fails or any(map(not_noise, measured.series)):
        return measured
    for _ in range(_MAX_ROUNDS):
        runs = [*measured.runs, *filter(None, [measured.original])]
        if not (new := {run.ended_by for run in runs if run.ended_by} - measured.ending):
            break
        ending = measured.ending | new
        trial = Trial([measured.test], carry_past=list(ending), offset_seeds=measured.varied)
        seeds = [run.seed for run in measured.runs if run.ended_by in new]
        again = {run.seed: run for run in bench.run("Measuring", replace(trial, seeds=seeds)).runs} if seeds else {}
        original = measured.original
        if original and original.ended_by in new:
            repeated = bench.run("Measuring", replace(trial, seeds=[original.seed], offset_seeds=False)).runs
            original = _fuller(original, next(iter(repeated), None))
        fuller = tuple(_fuller(run, again.get(run.seed)) for run in measured.runs)
        measured = replace(measured, runs=fuller, original=original, ending=ending)
    return measured


def _is_hopeless(pilot: Measurement) -> bool:
    """It will be refused whatever more runs show, and they may be slow to show it."""
    hangs = any(run.status is RunStatus.HUNG for run in pilot.runs)
    return hangs or all(run.failed and not run.ended_by for run in pilot.runs)


def _fuller(first: TrialRun, again: TrialRun | None) -> TrialRun:
    """A failure that its seed does not bring back must not be lost."""

    def worst(run: TrialRun) -> float:
        return max((one.max_abs for one in run.readings if one.failures and one.site == first.ended_by), default=-1)

    return again if again and again.failed and worst(again) >= worst(first) else first


def _as_measured(test: str, runs: Sequence[TrialRun]) -> Measurement:
    if any(run.marked_xfail for run in runs):
        return Measurement(test, (), skipped=XFAIL)
    if reason := next((run.reason for run in runs if run.status is RunStatus.SET_ASIDE), ""):
        return Measurement(test, (), set_aside=reason)
    real = tuple(run for run in runs if run.passed or run.failed)
    skipped = "" if real else next((run.reason or run.status.value for run in runs), "no time was left")
    return Measurement(test, real, skipped=skipped)


def _with_seed_varied(pilot: Measurement, varied: Measurement) -> Measurement:
    if not varied.runs or is_one_sample(varied):
        note = "Every run has the same inputs and the same error, so the runs are one sample."
        return replace(varied if varied.runs else pilot, note=note)
    if not any(run.own_seed for run in (*pilot.runs, *varied.runs)):
        return varied  # the first few were alike by chance
    if varied.mostly_fails and not pilot.failures:
        note = "It sets its own seed and fails with most others, so its expected values belong to that seed."
        return replace(pilot, note=note)
    note = "It sets its own seed, so every run gave the same error. That seed was varied to measure."
    return replace(varied, original=pilot.runs[0], note=note)
