"""Trying a patch with the real assertions: it must cure the flake, catch planted faults, and loosen nothing else."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

from bot.fix.bounds.decision import BoundEstimate
from bot.fix.bounds.verifying import BoundChecks
from bot.fix.measure.runs import Measurement
from bot.fix.measure.samples import AssertionSeries, series_of
from bot.fix.measure.session import MeasuringSession
from bot.fix.model import FlakeCause
from bot.fix.tolerances.decide.estimate import Estimate
from bot.fix.tolerances.decide.jumps import MIN_RUNS_FOR_JUMPS
from bot.fix.tolerances.decide.round_numbers import MAX_ROUNDING_UP, roughly, spell
from bot.fix.tolerances.decide.wording import in_words, name_faults
from bot.fix.tolerances.patch.planning import ChangePlan
from bot.fix.tolerances.patched_runs import NotRepeatable, NotVerified, PatchedRuns, failure_message
from bot.trials.model import Trial, TrialRun
from bot.trials.readings import AssertionSample, SourcePlace
from bot.trials.spread import count_processes, in_processes

FAULT_RUNS = 20  # that had passed, and are repeated with planted faults
_OWN_SEED_RUNS = 3
_COMES_BACK = 0.9  # of an error, when its seed is run again


class Verifier:
    """Runs tests with the patched `texts` in place of their files. Each check gives its evidence, or raises."""

    def __init__(self, session: MeasuringSession, plan: ChangePlan, texts: Mapping[str, bytes]) -> None:
        self._session = session
        self._plan = plan
        self._texts = texts
        self._runs = PatchedRuns(session, texts)
        self._bounds = BoundChecks(self._runs, [move for move in plan.estimates if isinstance(move, BoundEstimate)])

    def check_test(self, measurement: Measurement, first_fresh_seed: int, share: float) -> list[str]:
        """Checks one patched test, in at most this share of the time that is left."""
        of_test = [estimate for estimate in self._plan.estimates if estimate.series.test == measurement.test]
        estimates = [estimate for estimate in of_test if isinstance(estimate, Estimate)]
        trial = Trial([measurement.test], edits=self._texts, offset_seeds=measurement.seed_varied)

        # The short trial goes first: it shows a patch that does not work at all.
        replayed = self._replay(trial, measurement)
        self._check_tolerances(measurement.runs, replayed, estimates)
        for estimate in estimates:
            self._check_that_seeds_decide(estimate, replayed)
        replayed_series = series_of(replayed)
        about_faults = [self._check_faults(estimate, replayed_series) for estimate in estimates]
        about_faults += [_about_shifts(estimate) for estimate in estimates if estimate.cause is FlakeCause.SAMPLING]
        about_faults += self._bounds.check_test(measurement, trial, replayed)

        if measurement.seed_varied:
            self._runs.require_passes(replace(trial, runs=_OWN_SEED_RUNS, offset_seeds=False), "its own seed")

        fresh_trial = replace(trial, runs=self._session.runs, first_seed=first_fresh_seed)
        fresh = self._runs.require_passes(fresh_trial, "a fresh seed", share)
        if len(fresh) < min(MIN_RUNS_FOR_JUMPS, self._session.runs, len(measurement.runs)):
            raise NotVerified(f"there was time for only {len(fresh)} fresh runs")
        return [_what_passed(measurement, fresh), *dict.fromkeys(filter(None, about_faults))]

    def check_siblings(self) -> list[str]:
        """Checks that the other cases of the patched functions still run, with the limits that they had."""
        patched_tests = {estimate.series.test for estimate in self._plan.estimates}
        before = {}
        by_seed = defaultdict(list)
        for test, sibling in self._plan.siblings.items():
            if test not in patched_tests and sibling.run.passed:
                before[test] = sibling.run
                by_seed[sibling.run.seed, sibling.seed_varied].append(test)
        if not before:
            return []

        for (seed, seed_varied), tests in by_seed.items():
            trial = Trial(tests, seeds=[seed], edits=self._texts, offset_seeds=seed_varied)
            for run in self._runs.run(trial).runs:
                if run.failed and not run.ended_by:
                    raise NotVerified(f"{run.test} breaks with the patch: {failure_message(run)}")
                self._check_tolerances([before[run.test]], [run], [])
                self._bounds.check_limits(before[run.test], run)
        return [f"Other cases of the test function that were run and keep their limits: {len(before)}."]

    def _replay(self, trial: Trial, measurement: Measurement) -> list[TrialRun]:
        """Repeats the runs that failed and a few that passed, and plants faults in them."""
        seeds = [run.seed for run in measurement.failures]
        seeds += [run.seed for run in measurement.runs[:FAULT_RUNS] if run.passed]
        patched_files = [SourcePlace(change.file) for change in self._plan.changes]
        return self._runs.require_passes(
            replace(trial, seeds=seeds, faults_at=patched_files), "a seed that was measured"
        )

    def _is_same_check(self, old: AssertionSample, new: AssertionSample) -> bool:
        """Whether a reading from before the patch and one from after it are of one assertion and one dtype."""
        return old.dtype == new.dtype and self._runs.before.of(old.site) == self._runs.after.of(new.site)

    def _check_tolerances(
        self, before: Sequence[TrialRun], after: Sequence[TrialRun], estimates: Sequence[Estimate]
    ) -> None:
        """Checks, run by run, that the tolerances in effect are the old ones, but for those that were to change."""
        before_by_seed = {run.seed: run for run in before}
        for run in after:
            for new in run.readings:
                earlier = [old for old in before_by_seed[run.seed].readings if self._is_same_check(old, new)]
                if earlier and not any(_is_as_planned(old, new, estimates) for old in earlier):
                    frame = new.site.frame
                    raise NotVerified(
                        f"{run.test} gets rtol={spell(new.rtol)}, atol={spell(new.atol)} for {new.dtype} "
                        f"at {frame.file}:{frame.line}, which is not what was planned"
                    )

    def _check_that_seeds_decide(self, estimate: Estimate, replayed: Sequence[TrialRun]) -> None:
        """Checks that a statistic's error comes back with its seed. One that does not may be a race's."""
        if estimate.cause is not FlakeCause.SAMPLING or estimate.series.varying:
            return
        identity = self._runs.before.of(estimate.series.site)
        first_errors = {sample.seed: sample.reading.max_abs for sample in estimate.series.failures}
        for run in replayed:
            errors = [reading.max_abs for reading in run.readings if self._runs.after.of(reading.site) == identity]
            if run.seed not in first_errors or not errors:
                continue
            if max(errors) < _COMES_BACK * first_errors[run.seed]:
                raise NotRepeatable(
                    f"seed {run.seed} gave an error of {roughly(first_errors[run.seed])} and then one of "
                    f"{roughly(max(errors))}"
                )

    def _check_faults(self, estimate: Estimate, replayed: Sequence[AssertionSeries]) -> str:
        """Checks that the patched assertion catches the planted faults that the old one did."""
        series = estimate.series
        location = series.location
        expected = estimate.faults_to_catch
        if not expected and estimate.cause is FlakeCause.SAMPLING:
            return ""  # the shift that it catches is its guard
        if not series.scale:
            return f"The patch at {location} is unguarded: the expected value is 0, so no fault can be planted."
        if not expected:
            return f"The patch at {location} is unguarded: even the old tolerance let every planted fault through."

        patched = [other for other in replayed if self._is_patched_version(estimate, other)]
        if not patched:
            raise NotVerified(f"the patched assertion at {location} was not seen to run")
        if not series.varying:
            as_written = replace(estimate, value=patched[0].old(estimate.tolerance))
            if missed := as_written.missed():
                raise NotVerified(f"as it is written, it would hide {missed}")

        readings = [sample.reading for other in patched for sample in other.samples]
        times_caught = {fault: sum(fault in reading.caught for reading in readings) for fault in expected}
        ever_missed = {fault for reading in readings for fault in reading.missed}
        always_missed = [fault for fault in expected if fault in ever_missed and not times_caught[fault]]
        # In a long loop some call always has values too small to show a fault, and that counts as a miss.
        if always_missed and all(reading.calls == 1 for reading in readings):
            raise NotVerified(f"the patched assertion at {location} lets {name_faults(always_missed)} through")

        if not any(times_caught.values()):
            return f"By its formula, the assertion at {location} still catches {name_faults(expected)}."
        tried = sum(1 for reading in readings if reading.caught or reading.missed)
        caught = ", ".join(f"{name_faults([fault])} in {count}" for fault, count in times_caught.items())
        return f"Of {tried} runs with planted faults, the assertion at {location} caught {caught}."

    def _is_patched_version(self, estimate: Estimate, replayed: AssertionSeries) -> bool:
        if not self._is_same_check(estimate.series.first, replayed.first):
            return False
        return replayed.varying or _is_near(replayed.old(estimate.tolerance), estimate.value)


def _what_passed(measurement: Measurement, fresh: Sequence[TrialRun]) -> str:
    passes = [f"{len(fresh):,} fresh runs {in_processes(count_processes(fresh))}"]
    if measurement.failures:
        passes.append(f"the {len(measurement.failures):,} that had failed")
    if measurement.seed_varied:
        passes.append("the run with its own seed")
    return f"With the patch, {in_words(passes)} passed."


def _about_shifts(estimate: Estimate) -> str:
    before, after = (roughly(estimate.scatter.shift_caught(allowance)) for allowance in estimate.allowances)
    kind = "relative shift" if estimate.tolerance == "rtol" else "shift"
    return (
        f"By its formula, the assertion at {estimate.series.location} catches a {kind} of {after} in nine runs of ten. "
        f"Before, it caught {before}."
    )


def _is_as_planned(old: AssertionSample, new: AssertionSample, estimates: Sequence[Estimate]) -> bool:
    estimate = next((estimate for estimate in estimates if estimate.series.holds(old)), None)
    if not estimate:
        return (old.rtol, old.atol) == (new.rtol, new.atol)
    if estimate.tolerance == "atol":
        return _is_near(new.atol, _planned_value(estimate, old.atol)) and _is_near(new.rtol, old.rtol)
    return _is_near(new.rtol, _planned_value(estimate, old.rtol)) and _is_near(new.atol, old.atol)


def _planned_value(estimate: Estimate, old_in_this_run: float) -> float:
    if estimate.series.varying and old_in_this_run:
        # The test works its tolerance out anew in each run, and the patch multiplies that.
        return estimate.value * old_in_this_run / estimate.series.old(estimate.tolerance)
    return estimate.value


def _is_near(value: float, wanted: float) -> bool:
    return 0.999 * wanted <= value <= MAX_ROUNDING_UP * wanted
