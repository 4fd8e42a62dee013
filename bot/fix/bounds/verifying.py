"""The checks of a moved bound: it has the planned limit, its value follows its seed, and it catches a planted shift."""

import math
from collections.abc import Sequence
from dataclasses import replace

from bot.fix.bounds.decision import BoundEstimate
from bot.fix.bounds.limits import show
from bot.fix.measure.runs import Measurement
from bot.fix.tolerances.decide.round_numbers import roughly
from bot.fix.tolerances.patched_runs import NotRepeatable, NotVerified, PatchedRuns
from bot.sourcecode.text import Splice, splice
from bot.trials.model import Trial, TrialRun
from bot.trials.readings import BoundSample

SHIFT_RUNS = 20
_MIN_CAUGHT = 0.6  # of those runs: nine in ten should be, and so few can fall well short of that
_COMES_BACK = 0.25  # spreads that a value may differ by, when its seed is run again


class BoundChecks:
    """Checks the bounds that one patch moves. Each check gives its evidence, or raises NotVerified."""

    def __init__(self, runs: PatchedRuns, moves: Sequence[BoundEstimate]) -> None:
        self._runs = runs
        self._moves = moves
        # Other tests and other callers can reach these statements too.
        self._edited = {runs.before.of(move.series.site)[1][-1] for move in moves}

    def check_test(self, measurement: Measurement, trial: Trial, replayed: Sequence[TrialRun]) -> list[str]:
        """`replayed` are measured seeds that were run again with the patch."""
        before = {run.seed: run for run in measurement.runs}
        for run in replayed:
            self.check_limits(before[run.seed], run)
        evidence = []
        for move in self._moves:
            if move.series.test == measurement.test:
                self._check_that_seeds_decide(move, replayed)
                evidence.append(self._check_shift(move, trial, replayed))
        return evidence

    def check_limits(self, before: TrialRun, after: TrialRun) -> None:
        """Checks that the limits in effect are the old ones, but for those that were to move."""
        for old in before.bounds:
            identity = self._runs.before.of(old.site)
            if identity[1][-1] not in self._edited:
                continue
            moves = (move for move in self._moves if move.series.test == before.test and move.series.holds(old))
            planned = next((move.value for move in moves), old.limit)
            readings = [new for new in after.bounds if self._runs.after.of(new.site) == identity]
            if readings and not any(_has_limit(new, planned) for new in readings):
                frame = old.site.frame
                raise NotVerified(f"{after.test} does not get the limit that was planned at {frame.file}:{frame.line}")

    def _patched_reading(self, move: BoundEstimate, run: TrialRun) -> BoundSample | None:
        identity = self._runs.before.of(move.series.site)
        readings = (new for new in run.bounds if self._runs.after.of(new.site) == identity)
        return next((new for new in readings if _has_limit(new, move.value)), None)

    def _check_that_seeds_decide(self, move: BoundEstimate, replayed: Sequence[TrialRun]) -> None:
        first_values = {sample.seed: sample.reading.value for sample in move.series.failures}
        for run in replayed:
            reading = self._patched_reading(move, run)
            if not reading or run.seed not in first_values:
                continue
            value = reading.value if reading.is_upper == move.series.first.is_upper else reading.limit
            if abs(value - first_values[run.seed]) > _COMES_BACK * move.series.scatter.spread:
                raise NotRepeatable(f"seed {run.seed} gave {show(first_values[run.seed])} and then {show(value)}")

    def _check_shift(self, move: BoundEstimate, trial: Trial, replayed: Sequence[TrialRun]) -> str:
        """Plants the shift that the old limit was there to catch. The real assertion must then fail the test."""
        series = move.series
        scatter = series.scatter
        readings = {run.seed: self._patched_reading(move, run) for run in replayed}
        reached = {seed: reading for seed, reading in readings.items() if reading}
        if not reached:
            raise NotVerified(f"the patched bound at {series.location} was not seen to run")
        # The lowest seeds are a fair sample, and those that failed are not.
        seeds = sorted(reached)[:SHIFT_RUNS]
        shift = scatter.shift_to_catch(move.old_limit)
        past_usual = shift - abs(scatter.usual - scatter.origin)
        edits = {**self._runs.texts, **self._with_shift(reached[seeds[0]], past_usual)}

        runs = self._runs.run(replace(trial, seeds=seeds, edits=edits)).runs
        caught = sum(run.ended_by is not None for run in runs)
        if not caught or caught < _MIN_CAUGHT * len(runs):
            raise NotVerified(f"the patched bound at {series.location} lets a shift of {roughly(shift)} through")
        if series.p_values:  # the size of a shift says nothing of a p-value
            return f"The bound at {series.location} caught a planted shift in {caught} of {len(runs)} runs."
        before, after = (roughly(scatter.shift_caught(limit)) for limit in (move.old_limit, move.value))
        return (
            f"The bound at {series.location} caught a planted shift of {roughly(shift)} in {caught} of {len(runs)} "
            f"runs. It catches {after} in nine runs of ten. Before, it caught {before}."
        )

    def _with_shift(self, reading: BoundSample, shift: float) -> dict[str, bytes]:
        """The file with the two sides brought nearer by so much. It is added to the limit, as a value may be a list."""
        frame = reading.site.frames[-1]
        assert frame.column is not None and frame.end_line is not None and frame.end_column is not None
        source = self._runs.modules.load(frame.file).source
        start = source.offset(frame.line, frame.column)
        end = source.offset(frame.end_line, frame.end_column)
        shifted = f"(({source.text[start:end]}) {'-' if reading.is_upper else '+'} {shift!r})"
        return {frame.file: source.encode(splice(source.text, [Splice(start, end, shifted)]))}


def _has_limit(reading: BoundSample, limit: float) -> bool:
    """Once a limit is no plain number, the probe may take it for the value, and the value for the limit."""
    return math.isclose(reading.limit, limit, rel_tol=1e-6) or reading.value == limit
