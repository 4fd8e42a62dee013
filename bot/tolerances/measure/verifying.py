"""Trying a patch with the real assertions: it must cure the flake, catch planted faults, and loosen nothing else."""

import ast
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache

from bot.tolerances.decide.estimate import Estimate, hidden_faults, in_words, name_faults
from bot.tolerances.decide.jumps import ENOUGH_RUNS
from bot.tolerances.decide.round_numbers import roughly, spell
from bot.tolerances.find.indexed_modules import Modules
from bot.tolerances.measure.runs import Measurement
from bot.tolerances.measure.samples import AssertionSeries, series_of
from bot.tolerances.measure.session import MeasuringSession
from bot.tolerances.model import NoiseCause
from bot.tolerances.patch.planning import ChangePlan
from bot.trials.model import AssertionSample, AssertionSite, SourcePlace, Trial, TrialOutcome, TrialRun
from bot.trials.spread import count_processes, in_processes

FAULT_RUNS = 20
_COMES_BACK = 0.9  # of an error, when its seed is run again
_ROUNDING = 1.11  # a multiple of eps is rounded up to two digits

Identity = Callable[[AssertionSite], tuple[object, ...]]


class NotVerified(Exception):
    def __init__(self, reason: str, seeds: Sequence[int] = ()) -> None:
        super().__init__(reason)
        self.seeds = seeds  # fresh ones that failed


@dataclass(frozen=True)
class Verifier:
    bench: MeasuringSession
    plan: ChangePlan
    texts: Mapping[str, bytes]
    before: Identity
    after: Identity

    def check_test(self, measured: Measurement, first_seed: int, share: float) -> list[str]:
        """What was shown, in sentences."""
        estimates = [one for one in self.plan.estimates if one.series.test == measured.test]
        trial = Trial([measured.test], edits=self.texts, offset_seeds=measured.varied)
        failed_before = [run.seed for run in measured.failures]
        places = [SourcePlace(change.file) for change in self.plan.changes]
        # The short trial goes first: it shows a patch that does not work at all.
        seeds = [*failed_before, *(run.seed for run in measured.runs[:FAULT_RUNS] if run.passed)]
        replayed = self._run(replace(trial, seeds=seeds, faults_at=places), "a seed that was measured")
        self._check_tolerances(measured.runs, replayed, estimates)
        for estimate in estimates:
            self._check_that_seeds_decide(estimate, replayed)
        faults = [self._check_faults(estimate, series_of(replayed)) for estimate in estimates]
        if measured.original:
            self._run(replace(trial, runs=3, offset_seeds=False), "its own seed")
        fresh = self._run(replace(trial, runs=self.bench.runs, first_seed=first_seed), "a fresh seed", share)
        if len(fresh) < min(ENOUGH_RUNS, self.bench.runs, len(measured.runs)):
            raise NotVerified(f"there was time for only {len(fresh)} fresh runs")
        passes = [f"{len(fresh):,} fresh runs {in_processes(count_processes(fresh))}"]
        passes += [f"the {len(failed_before):,} that had failed"] * bool(failed_before)
        passes += ["the run with its own seed"] * measured.varied
        return [f"With the patch, {in_words(passes)} passed.", *dict.fromkeys(faults)]

    def check_siblings(self) -> list[str]:
        patched = {estimate.series.test for estimate in self.plan.estimates}
        others = [one for test, one in self.plan.siblings.items() if test not in patched and one.run.passed]
        before = {one.run.test: one.run for one in others}
        for seed, offset in {(one.run.seed, one.varied) for one in others}:
            tests = [one.run.test for one in others if (one.run.seed, one.varied) == (seed, offset)]
            trial = Trial(tests, seeds=[seed], edits=self.texts, offset_seeds=offset)
            for run in self._outcome(trial).runs:
                if run.failed and not run.ended_by:
                    raise NotVerified(f"{run.test} breaks with the patch: {_message(run)}")
                self._check_tolerances([before[run.test]], [run], [])
        return [f"Other cases of the test function that were run and keep their tolerances: {len(before)}."] * bool(
            before
        )

    def _outcome(self, trial: Trial, share: float | None = None) -> TrialOutcome:
        outcome = self.bench.run("Verifying", trial, share)
        for file, failure in outcome.errors.items():
            raise NotVerified(f"{file} cannot be imported with the patch: {failure.signature.message}")
        for test, reason in outcome.unsettled.items():
            raise NotVerified(f"no claim can be made about {test} ({reason})")
        if outcome.void:
            raise NotVerified(f"the tests never loaded the patched {', '.join(outcome.unloaded)}")
        return outcome

    def _run(self, trial: Trial, what: str, share: float | None = None) -> list[TrialRun]:
        runs = self._outcome(trial, share).runs
        if failed := [run for run in runs if run.failed]:
            reason = f"it still fails with {what} ({failed[0].seed}): {_message(failed[0])}"
            raise NotVerified(reason, [run.seed for run in failed] if share else ())
        if not (passed := [run for run in runs if run.passed]):
            raise NotVerified("it no longer runs")
        return passed

    def _check_tolerances(
        self, before: Sequence[TrialRun], after: Sequence[TrialRun], estimates: Sequence[Estimate]
    ) -> None:
        """Run by run, the tolerances in effect are the old ones, but for those that were to change."""
        by_seed = {run.seed: run for run in before}
        for run in after:
            for reading in run.readings:
                identity = self.after(reading.site)
                old = [
                    one
                    for one in by_seed[run.seed].readings
                    if (self.before(one.site), one.dtype) == (identity, reading.dtype)
                ]
                if old and not any(_is_as_planned(one, reading, estimates) for one in old):
                    frame = reading.site.frame
                    raise NotVerified(
                        f"{run.test} gets rtol={spell(reading.rtol)}, atol={spell(reading.atol)} for {reading.dtype} "
                        f"at {frame.file}:{frame.line}, which is not what was planned"
                    )

    def _check_that_seeds_decide(self, estimate: Estimate, replayed: Sequence[TrialRun]) -> None:
        """A statistic's error comes back with its seed. One that does not, and is no rounding, is a race's."""
        if estimate.cause is not NoiseCause.SAMPLING or estimate.series.varying:
            return
        site = self.before(estimate.series.site)
        first = {sample.seed: sample.reading.max_abs for sample in estimate.series.failures}
        for run in replayed:
            again = [reading.max_abs for reading in run.readings if self.after(reading.site) == site]
            if run.seed in first and again and max(again) < _COMES_BACK * first[run.seed]:
                raise NotVerified(
                    f"seed {run.seed} gave an error of {roughly(first[run.seed])} and then one of "
                    f"{roughly(max(again))}. Something other than its inputs decides, such as a race or a clock"
                )

    def _check_faults(self, estimate: Estimate, every: Sequence[AssertionSeries]) -> str:
        series = estimate.series
        expected = series.caught(series.old("rtol"), series.old("atol"))
        if not series.scale:
            return f"The patch at {series.place} is unguarded: the expected value is 0, so no fault can be planted."
        if not expected:
            return f"The patch at {series.place} is unguarded: even the old tolerance let every planted fault through."
        same = [
            one
            for one in every
            if (self.after(one.site), one.first.dtype) == (self.before(series.site), series.first.dtype)
        ]
        now = [one for one in same if one.varying or _is_near(one.old(estimate.knob), estimate.value)]
        readings = [sample.reading for one in now for sample in one.samples]
        if not readings:
            raise NotVerified(f"the patched assertion at {series.place} was not seen to run")
        if hidden := not series.varying and hidden_faults(replace(estimate, value=now[0].old(estimate.knob))):
            raise NotVerified(f"as it is written, it would hide {name_faults(hidden)}")
        counts = {fault: sum(fault in one.caught for one in readings) for fault in expected}
        tried = sum(bool(one.caught or one.missed) for one in readings)
        # In a long loop some call always has values too small to show a fault, and that counts as a miss.
        missed = [fault for fault in expected if not counts[fault] and any(fault in one.missed for one in readings)]
        if missed and all(one.calls == 1 for one in readings):
            raise NotVerified(f"the patched assertion at {series.place} lets {name_faults(missed)} through")
        if not any(counts.values()):
            return f"By its formula, the assertion at {series.place} still catches {name_faults(expected)}."
        caught = ", ".join(f"{name_faults([fault])} in {count}" for fault, count in counts.items())
        return f"Of {tried} runs with planted faults, the assertion at {series.place} caught {caught}."


def verifier(bench: MeasuringSession, plan: ChangePlan, texts: Mapping[str, bytes]) -> Verifier:
    patched = Modules(lambda file: texts.get(file) or bench.read(file))
    return Verifier(bench, plan, texts, _identity(bench.modules, texts), _identity(patched, texts))


def _identity(modules: Modules, edited: Mapping[str, bytes]) -> Identity:
    """A patch moves lines, but adds no statement other than an import. So a statement is known by its number."""

    @cache
    def statements(file: str) -> list[ast.stmt]:
        every = (node for node in ast.walk(modules.load(file).tree) if isinstance(node, ast.stmt))
        return [node for node in every if not isinstance(node, ast.Import | ast.ImportFrom)]

    @cache
    def position(file: str, line: int) -> int:
        if file not in edited:
            return line
        around = [index for index, node in enumerate(statements(file)) if node.lineno <= line <= (node.end_lineno or 0)]
        return around[-1] if around else -1

    return lambda site: (site.family, *((frame.file, position(frame.file, frame.line)) for frame in site.frames))


def _is_as_planned(old: AssertionSample, new: AssertionSample, estimates: Sequence[Estimate]) -> bool:
    for estimate in estimates:
        series = estimate.series
        if series.holds(old):
            (was, kept), (now, other) = (
                (one.atol, one.rtol) if estimate.knob == "atol" else (one.rtol, one.atol) for one in (old, new)
            )
            wanted = estimate.value * was / series.old(estimate.knob) if series.varying and was else estimate.value
            return _is_near(now, wanted) and _is_near(other, kept)
    return (old.rtol, old.atol) == (new.rtol, new.atol)


def _is_near(value: float, wanted: float) -> bool:
    return 0.999 * wanted <= value <= _ROUNDING * wanted


def _message(run: TrialRun) -> str:
    signature = run.failure.signature if run.failure else None
    return (signature.message or signature.exception or signature.kind.value) if signature else ""
