"""The decision on one test's bounds: new limits, or the reason for none. Pure.

The first refusal that applies is the answer, so their order matters.
"""

import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass

from bot.fix.bounds.limits import limits_past, refuse_missed_shift, refuse_tail, show, spell_limit
from bot.fix.bounds.series import BoundSeries
from bot.fix.bounds.tail import Tail
from bot.fix.model import ORIGINAL_SEED, FlakeCause, Refusal, RefusalKind
from bot.fix.tolerances.decide.jumps import MIN_RUNS_FOR_JUMPS
from bot.fix.tolerances.decide.match_ci_failures import values_past_bounds
from bot.fix.tolerances.decide.not_noise import AVOID_THE_NAN, LOOK_AT_THE_RUN
from bot.fix.tolerances.decide.precision import FEW_ROUNDINGS, MAX_ROUNDINGS, SINGLE
from collectors.records import Signature

_LIKELY_RATE = 1e-4  # of failures: the other end of a range is moved too if it would fail so often
_MAX_OFF_CENTRE = 1  # spreads between the usual value and the middle of its range


@dataclass(frozen=True)
class BoundEstimate:
    """A new limit for one bound."""

    series: BoundSeries
    value: float
    cause: FlakeCause = FlakeCause.SAMPLING

    @property
    def old_limit(self) -> float:
        return self.series.first.limit

    @property
    def as_argument(self) -> str:
        return f"a limit of {spell_limit(self.value)}"

    @property
    def looseness(self) -> float:
        """A number that is larger for a looser limit."""
        return self.series.scatter.sign * self.value

    @property
    def argument_key(self) -> Hashable:
        """What is equal for the estimates of several cases, if one edit can serve them all."""
        return self.series.site, self.series.first.is_upper, self.old_limit

    def could_be(self, value: float) -> bool:
        """Whether a looser limit, that another case needs, would do for this one too."""
        return not self.series.scatter.missed_shift(self.old_limit, value)


def judge_bounds(all_series: Sequence[BoundSeries], logged: Sequence[Signature] = ()) -> list[BoundEstimate] | Refusal:
    """Gives a new limit for each bound that failed, here or in CI. One refused bound refuses the test."""
    in_ci = values_past_bounds(logged, all_series)
    failed = [index for index, series in enumerate(all_series) if series.failures or in_ci[index]]
    estimates = []
    for index in failed:
        series = all_series[index]
        decision = estimate_limit(series, in_ci[index])
        if isinstance(decision, Refusal):
            return decision
        estimates.append(decision)

        for other_index, other in enumerate(all_series):
            if not _are_ends_of_one_range(series, other):
                continue
            if refusal := _refuse_lean(series, other):
                return refusal
            if other_index not in failed:
                estimates += _estimate_other_end(other)
    return estimates


def estimate_limit(series: BoundSeries, in_ci: Sequence[float] = ()) -> BoundEstimate | Refusal:
    """Decides on one bound. `in_ci` are the values with which it failed there."""
    # 1. Is it a statistic against a fixed limit, and mostly on the right side?
    if refusal := refuse_non_finite(series) or _refuse_varying_limit(series) or _refuse_few_passes(series):
        return refusal

    # 2. How far do its values reach?
    limits = _limits_past_the_tail(series)
    if isinstance(limits, Refusal):
        return limits

    # 3. Does that explain the failures that were not drawn at random?
    if refusal := _refuse_unexplained(series, limits[-1], in_ci):
        return refusal

    # 4. Does the test still do its job?
    scatter = series.scatter
    old_limit = series.first.limit
    missed = ""
    for limit in limits:
        missed = scatter.missed_shift(old_limit, limit) or ""
        if not missed:
            return BoundEstimate(series, limit)
    needed = (
        f"The value at {series.location} is usually {show(scatter.usual)}, and scatters so widely that its limit "
        f"would have to go from {spell_limit(old_limit)} to {spell_limit(limits[-1])}."
    )
    return refuse_missed_shift(missed, needed, scatter.times_more_samples(old_limit, limits[-1]), series.worst.seed)


def refuse_non_finite(series: BoundSeries) -> Refusal | None:
    for sample in series.failures:
        if sample.reading.non_finite:
            reason = f"The value at {series.location} is a NaN or an infinity in some runs."
            return Refusal(RefusalKind.NAN, reason, AVOID_THE_NAN, sample.seed)
    return None


def _refuse_varying_limit(series: BoundSeries) -> Refusal | None:
    if not series.limit_varies:
        return None
    worst = series.worst
    reason = (
        f"Both sides vary at {series.location}, so there is no one limit to move. "
        f"One run compares {show(worst.reading.value)} with {show(worst.reading.limit)}."
    )
    step = (
        "If both are statistics, draw a larger sample, or compare their means over several runs. "
        "If a loop gives each case its own limit, make the cases parameters of the test, and run this again."
    )
    return Refusal(RefusalKind.CANNOT_EDIT, reason, step, worst.seed)


def _refuse_few_passes(series: BoundSeries) -> Refusal | None:
    reached = len(series.fair_samples)
    failures = sum(sample.failed for sample in series.fair_samples)
    worst = series.worst
    if failures and 2 * failures >= reached:
        reason = (
            f"The bound at {series.location} fails in {failures:,} of the {reached:,} runs that reach it: the value "
            f"is usually {show(series.scatter.usual)}, and its limit {spell_limit(series.first.limit)}. "
            "That is broken, not flaky."
        )
        return Refusal(RefusalKind.BROKEN, reason, LOOK_AT_THE_RUN, worst.seed)
    if reached < MIN_RUNS_FOR_JUMPS:
        reason = f"Only {reached:,} runs reach {series.location}, too few to fit a tail to."
        return Refusal(RefusalKind.TOO_FEW_RUNS, reason, "Give it more --runs, or a larger --budget.")
    return None


def _limits_past_the_tail(series: BoundSeries) -> list[float] | Refusal:
    """The limits that would steady the test, the easiest to read first."""
    scatter = series.scatter
    if not scatter.spread:
        reason = f"The value at {series.location} is {show(scatter.usual)} in every fresh run, so it has no scatter."
        step = "Look for what was special about the run or the platform that failed."
        return Refusal(RefusalKind.JUMP if series.failures else RefusalKind.CI_WORSE, reason, step)

    if p_values := series.p_values:
        return _refuse_small_p_values(series) if p_values.are_too_small else [p_values.limit()]

    tail = Tail(scatter)
    if refusal := refuse_tail(tail, f"The value at {series.location}", series.worst.seed):
        return refusal
    limits = limits_past(tail)
    return _refuse_rounding(series, limits[0]) or limits


def _refuse_small_p_values(series: BoundSeries) -> Refusal:
    reason = (
        f"The value at {series.location} looks like a p-value, but is small more often than chance explains, "
        f"down to {show(series.scatter.worst)}. The hypothesis that it tests seems to be false."
    )
    step = "Repeat that run with a larger sample, which will show the difference, and look for a bias in the code."
    return Refusal(RefusalKind.LEANS, reason, step, series.worst.seed)


def _refuse_rounding(series: BoundSeries, limit: float) -> Refusal | None:
    """Refuses a value that scatters as little as rounding does. Only the two sides of an error show a small bug."""
    scatter = series.scatter
    eps = series.first.eps
    may_be_an_error = scatter.is_upper and min(scatter.values) >= 0
    scale = max(abs(scatter.usual), 1 if may_be_an_error else 0)
    of_own_dtype = FEW_ROUNDINGS * eps if may_be_an_error else eps
    if not eps or scatter.spread > max(MAX_ROUNDINGS * SINGLE, of_own_dtype) * scale:
        return None
    reason = (
        f"The value at {series.location} is usually {show(scatter.usual)}, and scatters as little as a rounding error "
        "does. What it was worked out from is not seen here, so rounding cannot be told from a small bug."
    )
    step = (
        "Compare the two results themselves, as with assert_allclose, and run this again. "
        f"If you know that it is harmless, set the limit to {spell_limit(limit)} by hand."
    )
    return Refusal(RefusalKind.CANNOT_EDIT, reason, step, series.worst.seed, FlakeCause.ROUNDING)


def _refuse_unexplained(series: BoundSeries, limit: float, in_ci: Sequence[float]) -> Refusal | None:
    sign = series.scatter.sign
    beyond = f"and the fresh runs explain nothing beyond {spell_limit(limit)}."
    worst = series.worst
    if sign * worst.reading.value >= sign * limit:
        is_own = worst.seed == ORIGINAL_SEED
        which = "its own seed" if is_own else "a seed that failed before"
        reason = f"With {which} the value at {series.location} is {show(worst.reading.value)}, {beyond}"
        return Refusal(RefusalKind.BROKEN if is_own else RefusalKind.JUMP, reason, LOOK_AT_THE_RUN, worst.seed)
    for value in in_ci:
        if sign * value >= sign * limit:
            reason = f"CI logged a value of {show(value)} at {series.location}, {beyond} They missed what CI saw."
            step = "Run `flakewarden fix` on the platform that failed, or look for a bug."
            return Refusal(RefusalKind.CI_WORSE, reason, step, cause=FlakeCause.BUG)
    return None


def _are_ends_of_one_range(series: BoundSeries, other: BoundSeries) -> bool:
    """Whether two bounds hold one value from either side, in one statement or in two."""
    if other.first.is_upper == series.first.is_upper or other.limit_varies:
        return False
    values = {sample.seed: sample.reading.value for sample in series.samples}
    pairs = [(values[sample.seed], sample.reading.value) for sample in other.samples if sample.seed in values]
    return bool(pairs) and all(math.isclose(*pair) for pair in pairs)


def _refuse_lean(series: BoundSeries, other: BoundSeries) -> Refusal | None:
    """Refuses a value that has drifted from the middle of its range towards the end that fails."""
    scatter = series.scatter
    if other.first.limit in (0, 1, -1) or not math.isfinite(other.first.limit):
        return None  # that end only says what is possible, so the middle is not what the author expects
    middle = (series.first.limit + other.first.limit) / 2
    if scatter.sign * (scatter.usual - middle) <= _MAX_OFF_CENTRE * scatter.spread:
        return None
    reason = (
        f"The value at {series.location} is usually {show(scatter.usual)}, but the middle of its range is "
        f"{show(middle)}. Sampling noise would err both ways."
    )
    step = "Look for a bias in the code. If the range is lopsided on purpose, move its limit by hand."
    return Refusal(RefusalKind.LEANS, reason, step, series.worst.seed)


def _estimate_other_end(series: BoundSeries) -> list[BoundEstimate]:
    """A new limit for the end of a range that has not failed yet, if it soon would and can be moved."""
    decision = estimate_limit(series)
    if isinstance(decision, Refusal):
        return []
    sign = series.scatter.sign
    is_likely_to_fail = sign * Tail(series.scatter).reach(_LIKELY_RATE) > sign * series.first.limit
    is_looser = sign * decision.value > sign * series.first.limit
    return [decision] if is_likely_to_fail and is_looser else []
