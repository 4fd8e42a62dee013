"""Many runs of a test as it is, each with other inputs, and each seen through to its last assertion."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, replace
from functools import cached_property
from statistics import fmean

from bot.fix.measure.samples import AssertionSeries, series_of
from bot.fix.measure.seed_parameter import OBSERVERS, SeedCases, find_seed_cases
from bot.fix.measure.session import MeasuringSession
from bot.fix.tolerances.decide.not_noise import refuse_what_is_not_noise
from bot.trials.local import require_tests
from bot.trials.model import RunStatus, Trial, TrialRun
from bot.trials.readings import AssertionSite
from bot.trials.spread import BLOCK, count_hash_seeds, pinned_hash_seed, spread_seeds
from collectors.errors import UserError

PILOT_RUNS = 5  # that show whether a test runs at all, and whether its inputs vary
MAX_TESTS = 64
XFAIL = "it is marked as an expected failure"
MAX_RUNS_FACTOR = 10  # times the usual runs, for a quick test that has not failed yet
MIN_RUNS = 300  # before a patch, however few were asked for: fewer say too little of how the errors are spread
_HASH_SEEDS_FACTOR = 4  # times the usual hash seeds, for a test that has always passed or always failed
_MAX_PATIENT_SECONDS = 30.0
_MIN_RUN_SECONDS = 1e-4
_MAX_ROUNDS = 8  # of carrying on past assertions that failed

# Of the time that is left when each trial starts.
_PILOT_SHARE = 0.25
_MEASURING_SHARE = 0.4
_PATIENT_SHARE = 0.25
_LEAST_RUNS_SHARE = 0.5


@dataclass(frozen=True)
class Measurement:
    """The runs of one test, before any patch."""

    test: str
    runs: tuple[TrialRun, ...]  # that passed or failed
    _: KW_ONLY
    original: TrialRun | None = None  # with the test's own seed, where `runs` have that seed varied
    ending: frozenset[AssertionSite] = frozenset()  # assertions that end the test by failing; these runs went on
    skipped: str = ""  # why nothing ran
    set_aside: str = ""  # why the trial makes no claim about the test
    note: str = ""
    replayed: frozenset[int] = frozenset()  # seeds that were run only because they once failed
    seed_cases: SeedCases | None = None  # that it stands for, if it has a seed for a parameter
    other_seed_cases: frozenset[str] = frozenset()  # its function's cases for which others stand: they are no siblings

    @property
    def seed_varied(self) -> bool:
        """Whether the test sets its own seed, and these runs had others."""
        return self.original is not None

    @property
    def fails_with_own_seed(self) -> bool:
        return self.original is not None and self.original.failed

    @cached_property
    def failures(self) -> list[TrialRun]:
        return [run for run in self.runs if run.failed]

    @property
    def all_failures(self) -> list[TrialRun]:
        """The failures, with that of its own seed first."""
        if self.original and self.original.failed:
            return [self.original, *self.failures]
        return self.failures

    @property
    def fails_as_written(self) -> bool:
        """Whether it fails here as its own runner would run it, and not only with its seed varied."""
        return self.fails_with_own_seed if self.seed_varied else bool(self.failures)

    @cached_property
    def bound_sites(self) -> list[AssertionSite]:
        """The bounds whose value differs from run to run."""
        values = defaultdict(set)
        for run in self.runs:
            for bound in run.bounds:
                values[bound.site].add(bound.value - bound.limit)
        return [site for site, seen in values.items() if len(seen) > 1]

    @cached_property
    def series(self) -> list[AssertionSeries]:
        return series_of(self.runs, self.ending)

    @property
    def mostly_fails(self) -> bool:
        return bool(self.failures) and 2 * len(self.failures) >= len(self.runs)

    @property
    def is_one_sample(self) -> bool:
        """Whether every run gave the same errors. A fixed seed is not enough: kernels and threads can still differ."""
        if failing := [series for series in self.series if series.failures]:
            return all(len(series.samples) > 1 and series.identical for series in failing)
        outcomes = {run.failed for run in self.runs}
        if self.bound_sites or len(outcomes) > 1 or len(self.runs) < 2:
            return False
        if not self.series:
            return any(run.bounds for run in self.runs)
        return all(len(series.samples) > 1 and series.identical for series in self.series)


def measure(
    session: MeasuringSession, names: Sequence[str], seeds: Sequence[int] = (), *, offset_seeds: bool = False
) -> list[Measurement]:
    """Measures each test that the names stand for. `seeds` are ones that once failed.

    A seed that a test sets itself is varied if all its runs are alike, and with `offset_seeds` in any case.
    """
    pilots = _run_pilot(session, names)
    replayed = frozenset(seed for seed in seeds if seed > session.runs)
    later_seeds = [*range(PILOT_RUNS + 1, session.runs + 1), *sorted(replayed)]

    with_fixed_inputs = []
    with_random_inputs = []
    for test, pilot in pilots.items():
        sets_own_seed = any(run.own_seed for run in pilot.runs)
        if pilot.is_one_sample or (sets_own_seed and (offset_seeds or pilot.seed_cases)):
            with_fixed_inputs.append(test)
        elif pilot.runs and not _is_hopeless(pilot):
            with_random_inputs.append(test)

    measurements = dict(pilots)
    if with_random_inputs:
        trial = Trial(with_random_inputs, seeds=later_seeds)
        for test, runs in session.run("Measuring", trial, _MEASURING_SHARE).by_test().items():
            measurements[test] = _measurement_of(test, [*pilots[test].runs, *runs])
    if with_fixed_inputs:
        trial = Trial(with_fixed_inputs, seeds=[*range(1, PILOT_RUNS + 1), *later_seeds], offset_seeds=True)
        for test, runs in session.run("Measuring with other seeds", trial, _MEASURING_SHARE).by_test().items():
            measurements[test] = _with_seed_varied(pilots[test], _measurement_of(test, runs))

    finished = []
    for test, measurement in measurements.items():
        pilot = pilots[test]
        measurement = replace(
            measurement, replayed=replayed, seed_cases=pilot.seed_cases, other_seed_cases=pilot.other_seed_cases
        )
        finished.append(_carry_on(session, measurement))
    return finished


def wait_for_failure(session: MeasuringSession, measurement: Measurement) -> Measurement:
    """Adds runs to a quick test that has not failed yet, as many real flakes fail once in several thousand."""
    is_measured = measurement.series or measurement.bound_sites
    if measurement.failures or not is_measured or measurement.is_one_sample:
        return measurement
    seconds = _MAX_PATIENT_SECONDS
    if session.seconds_left is not None:
        seconds = min(seconds, _PATIENT_SHARE * session.seconds_left)
    seconds_per_run = max(fmean(run.seconds for run in measurement.runs), _MIN_RUN_SECONDS)
    affordable_rounds = int(seconds / seconds_per_run) // session.runs
    last_seed = min(MAX_RUNS_FACTOR, 1 + affordable_rounds) * session.runs
    if last_seed <= session.runs:
        return measurement
    return with_seeds(session, measurement, range(session.runs + 1, last_seed + 1))


def with_more_hash_seeds(session: MeasuringSession, measurement: Measurement) -> Measurement:
    """Adds runs under other hash seeds to a test whose runs all ended alike. A few may agree by chance."""
    outcomes = {run.status for run in measurement.runs}
    if outcomes not in ({RunStatus.PASSED}, {RunStatus.FAILED}) or pinned_hash_seed():
        return measurement
    per_block = session.settings.trials.hash_seeds
    missing = _HASH_SEEDS_FACTOR * per_block - count_hash_seeds(measurement.runs)
    if missing <= 0:
        return measurement
    seeds = spread_seeds(missing, missing, per_block, first_block=1 + session.runs // BLOCK)
    return with_seeds(session, measurement, seeds, _PATIENT_SHARE)


def with_least_runs(session: MeasuringSession, measurement: Measurement) -> Measurement:
    """The measurement with `MIN_RUNS` runs, or as many as the budget allows."""
    known = {run.seed for run in measurement.runs}
    seeds = [seed for seed in range(session.runs + 1, MIN_RUNS + 1) if seed not in known]
    if not seeds or measurement.is_one_sample:
        return measurement
    return with_seeds(session, measurement, seeds, _LEAST_RUNS_SHARE)


def with_seeds(
    session: MeasuringSession, measurement: Measurement, seeds: Sequence[int], share: float | None = None
) -> Measurement:
    """The measurement with a run for each of these seeds added."""
    trial = Trial([measurement.test], seeds=seeds, offset_seeds=measurement.seed_varied)
    known = {run.seed for run in measurement.runs}
    added = [run for run in _passed_or_failed(session.run("Measuring", trial, share).runs) if run.seed not in known]
    return _carry_on(session, replace(measurement, runs=(*measurement.runs, *added)))


def _run_pilot(session: MeasuringSession, names: Sequence[str]) -> dict[str, Measurement]:
    outcome = session.run("Starting", Trial(names, runs=PILOT_RUNS, workers=1, observers=OBSERVERS), _PILOT_SHARE)
    require_tests(outcome)
    runs_by_test = outcome.by_test()
    groups = find_seed_cases(session, [runs[0] for runs in runs_by_test.values() if runs])
    by_chosen = {cases.chosen: cases for cases in groups}
    represented = frozenset(test for cases in groups for test in cases.tests if test != cases.chosen)

    pilots = {}
    for test, runs in runs_by_test.items():
        if test not in represented:
            pilot = _measurement_of(test, runs)
            pilots[test] = replace(pilot, seed_cases=by_chosen.get(test), other_seed_cases=represented)
    if len(pilots) > MAX_TESTS:
        raise UserError(f"that names {len(pilots)} tests. Name one, or use `flakewarden audit --measure` for many")
    return pilots


def _carry_on(session: MeasuringSession, measurement: Measurement) -> Measurement:
    """Repeats the failed runs without stopping at the failure, or the assertions after it would go unseen."""
    if measurement.mostly_fails or any(refuse_what_is_not_noise(series) for series in measurement.series):
        return measurement  # it will be refused, whatever comes after
    for _ in range(_MAX_ROUNDS):
        runs = list(measurement.runs)
        if measurement.original:
            runs.append(measurement.original)
        new_sites = {run.ended_by for run in runs if run.ended_by} - measurement.ending
        if not new_sites:
            break
        measurement = _repeat_beyond(session, measurement, new_sites)
    return measurement


def _repeat_beyond(session: MeasuringSession, measurement: Measurement, sites: set[AssertionSite]) -> Measurement:
    """Repeats the runs that these assertions ended, and lets them go on."""
    ending = measurement.ending | sites

    def repeat(seeds: list[int], offset_seeds: bool) -> dict[int, TrialRun]:
        if not seeds:
            return {}
        trial = Trial([measurement.test], seeds=seeds, carry_past=list(ending), offset_seeds=offset_seeds)
        return {run.seed: run for run in session.run("Measuring", trial).runs}

    repeated = repeat([run.seed for run in measurement.runs if run.ended_by in sites], measurement.seed_varied)
    runs = tuple(_fuller(run, repeated.get(run.seed)) for run in measurement.runs)

    original = measurement.original
    if original and original.ended_by in sites:
        repeated = repeat([original.seed], offset_seeds=False)
        original = _fuller(original, repeated.get(original.seed))
    return replace(measurement, runs=runs, original=original, ending=ending)


def _fuller(first: TrialRun, again: TrialRun | None) -> TrialRun:
    """The repeated run if it failed as badly as the first. A failure that its seed does not bring back must stay."""

    def failing_error(run: TrialRun) -> float:
        failing = [reading for reading in run.readings if reading.failures and reading.site == first.ended_by]
        broken = [bound for bound in run.bounds if bound.failures and bound.site == first.ended_by]
        errors = [reading.max_abs for reading in failing] + [abs(bound.value - bound.limit) for bound in broken]
        return max(errors, default=-1)

    if again and again.failed and failing_error(again) >= failing_error(first):
        return again
    return first


def _is_hopeless(pilot: Measurement) -> bool:
    """Whether a test will be refused whatever more runs show. They may be slow to show it."""
    hangs = any(run.status is RunStatus.HUNG for run in pilot.runs)
    always_fails_elsewhere = all(run.failed and not run.ended_by for run in pilot.runs)
    return hangs or always_fails_elsewhere


def _measurement_of(test: str, runs: Sequence[TrialRun]) -> Measurement:
    if any(run.marked_xfail for run in runs):
        return Measurement(test, (), skipped=XFAIL)
    set_aside = next((run.reason for run in runs if run.status is RunStatus.SET_ASIDE), "")
    if set_aside:
        return Measurement(test, (), set_aside=set_aside)
    if finished := _passed_or_failed(runs):
        return Measurement(test, finished)
    if not runs:
        return Measurement(test, (), skipped="no time was left")
    return Measurement(test, (), skipped=runs[0].reason or runs[0].status.value)


def _passed_or_failed(runs: Sequence[TrialRun]) -> tuple[TrialRun, ...]:
    return tuple(run for run in runs if run.conclusive)


def _with_seed_varied(pilot: Measurement, varied: Measurement) -> Measurement:
    """What counts as the measurement of a test whose first runs were all alike."""
    if not varied.runs or varied.is_one_sample:
        note = "Every run has the same inputs and the same error, so the runs are one sample."
        return replace(varied if varied.runs else pilot, note=note)
    if not any(run.own_seed for run in (*pilot.runs, *varied.runs)):
        return varied  # the first few were alike by chance
    if varied.mostly_fails and not pilot.failures:
        note = (
            f"It sets its own seed, and failed {len(varied.failures):,} of {len(varied.runs):,} runs with others. "
            "So its expected values or its limits were made for that seed, and those runs were left out."
        )
        return replace(pilot, note=note)
    original = (pilot.failures or pilot.runs)[0]
    return replace(varied, original=original, note=_why_seed_was_varied(pilot))


def _why_seed_was_varied(pilot: Measurement) -> str:
    if cases := pilot.seed_cases:
        return (
            f"It fails with {cases.failures:,} of the {len(cases.tests):,} values of {cases.parameter}. "
            "They were measured as one test, with other seeds."
        )
    if pilot.is_one_sample:
        return "It sets its own seed, so every run gave the same error. That seed was varied to measure."
    return "It sets its own seed, which was varied to measure."
