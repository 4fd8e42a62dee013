"""The decision on one test: new tolerances and limits for its assertions, or the reason for none. Pure.

`judge` has the refusals that are about the whole test, `estimate.py` those about one tolerance, and
`bot/fix/bounds/decision.py` those about one bound. The first refusal that applies is the answer.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace

from bot.fix.bounds.decision import BoundEstimate, judge_bounds, refuse_non_finite
from bot.fix.bounds.limits import show, spell_limit
from bot.fix.bounds.series import BoundSeries, bound_series_of
from bot.fix.bounds.sizes import refuse_size_that_leans
from bot.fix.measure.runs import Measurement
from bot.fix.measure.samples import AT_RISK, AssertionSeries, series_of
from bot.fix.model import ORIGINAL_SEED, Refusal, RefusalKind
from bot.fix.tolerances.decide.estimate import Estimate, estimate_tolerance
from bot.fix.tolerances.decide.jumps import MIN_RUNS_FOR_JUMPS
from bot.fix.tolerances.decide.match_ci_failures import failures_that_still_count
from bot.fix.tolerances.decide.not_noise import (
    LOOK_AT_THE_RUN,
    may_be_random_counts,
    refuse_logged,
    refuse_other_failures,
    refuse_what_is_not_noise,
)
from bot.fix.tolerances.decide.wording import worst_element
from bot.fix.tolerances.find.families import SIZE, EditableFamily
from bot.trials.model import TrialRun
from collectors.records import Signature

_MIN_SAMPLES = 60  # of one assertion with one dtype


def judge(
    measurement: Measurement,
    logged: Sequence[Signature],
    family_of: Callable[[AssertionSeries | BoundSeries], EditableFamily],
    *,
    at_risk: bool = False,
) -> list[Estimate | BoundEstimate] | Refusal:
    """Gives a new value for each assertion that failed, here or in CI. One refused assertion refuses the test.

    With `at_risk`, an assertion that came near its limit is treated like one that failed.
    """
    all_series = _all_series(measurement)
    all_bounds = _all_bounds(measurement)
    refusal = _refuse_outright(measurement, all_series, all_bounds) or refuse_logged(logged)
    if refusal:
        return refusal

    estimates = []
    for series, in_ci in zip(all_series, failures_that_still_count(logged, all_series), strict=True):
        needs_more = series.failures or in_ci or (at_risk and _is_at_risk(series))
        if not needs_more:
            continue
        decision = _judge_assertion(series, in_ci, family_of(series), measurement.is_one_sample)
        if isinstance(decision, Refusal):
            return decision
        estimates.append(decision)

    moves = judge_bounds(all_bounds, logged)
    if isinstance(moves, Refusal):
        return moves
    for move in moves:
        if family_of(move.series) is SIZE and (refusal := refuse_size_that_leans(move)):
            return refusal
    return [*estimates, *moves]


def refuse_too_few_runs(measurement: Measurement) -> Refusal | None:
    """Refuses a patch that would rest on the few runs that the budget allowed."""
    if len(measurement.runs) >= MIN_RUNS_FOR_JUMPS or measurement.is_one_sample:
        return None
    reason = f"Only {len(measurement.runs)} runs were measured, too few to tell noise from a jump."
    return Refusal(RefusalKind.TOO_FEW_RUNS, reason, "Give it a larger --budget.")


def _original_runs(measurement: Measurement) -> list[TrialRun]:
    """The run with the test's own seed, if the others had that varied. It gets a seed that none of them has."""
    if not measurement.original:
        return []
    return [replace(measurement.original, seed=ORIGINAL_SEED)]


def _all_series(measurement: Measurement) -> list[AssertionSeries]:
    """The series of all runs. Those that were not drawn at random are marked as replayed."""
    if measurement.original:
        all_series = series_of([*measurement.runs, *_original_runs(measurement)], measurement.ending)
    else:
        all_series = measurement.series
    replayed = measurement.replayed | {ORIGINAL_SEED}
    return [replace(series, replayed=replayed) for series in all_series]


def _all_bounds(measurement: Measurement) -> list[BoundSeries]:
    runs = [*measurement.runs, *_original_runs(measurement)]
    return bound_series_of(runs, measurement.ending, measurement.replayed | {ORIGINAL_SEED})


def _is_at_risk(series: AssertionSeries) -> bool:
    return AT_RISK < series.used <= 1 and not series.first.integers


def _refuse_outright(
    measurement: Measurement, all_series: Sequence[AssertionSeries], all_bounds: Sequence[BoundSeries]
) -> Refusal | None:
    for series in all_series:
        if refusal := refuse_what_is_not_noise(series):
            return refusal
    for bound in all_bounds:
        if refusal := refuse_non_finite(bound):
            return refusal
    runs = [*_original_runs(measurement), *measurement.runs]
    if failed_elsewhere := [run for run in runs if run.failed and not run.ended_by]:
        return refuse_other_failures(failed_elsewhere)
    if measurement.mostly_fails:
        return _refuse_broken_test(measurement, [*all_series, *all_bounds])
    return None


def _refuse_broken_test(measurement: Measurement, all_series: Sequence[AssertionSeries | BoundSeries]) -> Refusal:
    fails_most = max(all_series, key=lambda series: len(series.failures))
    if isinstance(fails_most, BoundSeries):
        run = fails_most.worst
        seed = run.seed
        example = f": one value is {show(run.reading.value)} where the limit is {spell_limit(run.reading.limit)}"
    else:
        worst = fails_most.worst("atol")
        seed = worst.seed
        example = worst_element(worst.reading)
    reason = (
        f"It fails {len(measurement.failures):,} of {len(measurement.runs):,} runs{example}. "
        "That is a broken test, not a flaky one."
    )
    return Refusal(RefusalKind.BROKEN, reason, "Look for the bug in the code or in the expected values.", seed)


def _judge_assertion(
    series: AssertionSeries, in_ci: Sequence[Signature], family: EditableFamily, is_one_sample: bool
) -> Estimate | Refusal:
    if series.first.integers and not may_be_random_counts(series.first):
        reason = f"CI logged integers that differ at {series.location}."
        return Refusal(RefusalKind.INTEGERS, reason, "Look for the bug.")
    decision = estimate_tolerance(series, family, in_ci)
    if isinstance(decision, Refusal) or is_one_sample:
        return decision
    return _refuse_rare_path(series) or decision


def _refuse_rare_path(series: AssertionSeries) -> Refusal | None:
    """Refuses a branch that few runs take, or a dtype that few return: it has no ordinary runs to be set against."""
    reached = len(series.fair_samples)
    failures = sum(sample.failed for sample in series.fair_samples)
    dtype = series.first.dtype
    if 2 * failures >= reached:
        worst = series.worst("atol")
        reason = (
            f"The assertion at {series.location} fails in {failures:,} of the {reached:,} runs that reach it "
            f"with {dtype}{worst_element(worst.reading)}. That path is broken, not flaky."
        )
        return Refusal(RefusalKind.BROKEN, reason, LOOK_AT_THE_RUN, worst.seed)
    if reached < _MIN_SAMPLES:
        reason = f"Only {reached:,} runs reach {series.location} with {dtype}, too few to tell noise from a bug."
        return Refusal(RefusalKind.TOO_FEW_RUNS, reason, "Give it more --runs, or a larger --budget.")
    return None
