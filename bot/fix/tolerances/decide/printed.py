"""Whether failures look like rounding, going only by the values that they printed. Pure.

These are the rules of `causes`, for C++, where nothing is known of the runs that passed.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import median

import numpy as np

from bot.fix.model import FlakeCause, Refusal, RefusalKind
from bot.fix.tolerances.decide.precision import DOUBLE, FEW_ROUNDINGS, HALF, MAX_ROUNDINGS, SINGLE, STEADY_ROUNDINGS
from bot.fix.tolerances.decide.round_numbers import roughly

MIN_FAILURES_FOR_A_PATTERN = 6  # that so many have one sign is chance once in 32 times
JUMP = 5  # times the limit, or the usual error

_TENSOR_SIZE = 4  # validate() prints only the values that failed, which are the small ones of sums about this large
_PRINTED_EXACTLY = 10  # digits: a float32 needs nine, so a value with fewer may be one
_LOOK_OR_NARROW = "Look for a bug, or narrow the inputs."


@dataclass(frozen=True, kw_only=True)
class PrintedFailures:
    """What the failures of one assertion printed."""

    location: str
    errors: Sequence[float]  # the largest of each failure
    pairs: Sequence[tuple[float, float]]  # actual and expected values
    limit: float  # the absolute one that they exceeded
    of_tensors: bool  # validate(), and not EXPECT_NEAR
    half_precision: bool
    runs: int  # 0 from logs alone

    @cached_property
    def scale(self) -> float:
        """The size of the values, or 1 where that is not known or is 0."""
        if self.of_tensors:
            return _TENSOR_SIZE
        if not self.pairs:
            return 1.0
        return median(min(abs(actual), abs(desired)) for actual, desired in self.pairs) or 1.0

    @cached_property
    def rounding(self) -> float:
        """The size of one rounding. The values are taken to be float32 unless their digits show a double."""
        if self.half_precision:
            return HALF * self.scale
        # An expected value such as 0.75 fits any format, so the side with more digits decides.
        longest = [max(pair, key=_digits) for pair in self.pairs]
        is_single = all(_digits(value) < _PRINTED_EXACTLY or _fits_single(value) for value in longest)
        return (SINGLE if is_single else DOUBLE) * self.scale

    @cached_property
    def one_sided_share(self) -> float:
        """Of the errors, the share that go up, down, away from zero or towards it, whichever is largest."""
        if not self.pairs:
            return 1.0
        total = len(self.pairs)
        up = sum(actual > desired for actual, desired in self.pairs)
        counts = [up, total - up]
        if all(actual and desired for actual, desired in self.pairs):  # beside 0, every error is outward or inward
            outward = sum(abs(actual) > abs(desired) for actual, desired in self.pairs)
            counts += [outward, total - outward]
        return max(counts) / total

    @property
    def goes_both_ways(self) -> bool:
        return self.one_sided_share < 1

    @cached_property
    def usual_error(self) -> float:
        return median(self.errors)

    @property
    def is_too_large_for_rounding(self) -> bool:
        return self.usual_error > MAX_ROUNDINGS * self.rounding

    @property
    def cause(self) -> FlakeCause:
        """What the errors are, given that `refuse_printed` has no objection."""
        return FlakeCause.SAMPLING if self.is_too_large_for_rounding else FlakeCause.ROUNDING


def refuse_printed(printed: PrintedFailures) -> Refusal | None:
    """Refuses failures that look neither like rounding nor like a statistic's scatter."""
    refusal = _refuse_cluster(printed) or _refuse_jump(printed) or _refuse_lean(printed)
    if refusal:
        return refusal
    if printed.is_too_large_for_rounding:
        return _refuse_unless_a_statistic(printed)
    return _refuse_possible_bias(printed)


def _has_a_limit(printed: PrintedFailures) -> bool:
    """Whether the errors failed by crossing an absolute limit. Those of validate() crossed a relative one."""
    return bool(printed.limit) and not printed.of_tensors


def _refuse_cluster(printed: PrintedFailures) -> Refusal | None:
    if not _has_a_limit(printed) or len(printed.errors) < MIN_FAILURES_FOR_A_PATTERN:
        return None
    # Noise that crosses a limit mostly does so by a hair.
    least_past = min(printed.errors) - printed.limit
    most_past = max(printed.errors) - printed.limit
    if least_past > max(most_past / 3, STEADY_ROUNDINGS * printed.rounding):
        reason = f"The failures at {printed.location} form a cluster of their own, well past the limit."
        return Refusal(RefusalKind.JUMP, reason, _LOOK_OR_NARROW)
    return None


def _refuse_jump(printed: PrintedFailures) -> Refusal | None:
    largest = max(printed.errors)
    if largest <= _reach_of_noise(printed):
        return None
    reason = f"The largest error at {printed.location}, {roughly(largest)}, is far above the usual."
    return Refusal(RefusalKind.JUMP, f"{reason} That is a jump or a heavy tail.", _LOOK_OR_NARROW)


def _reach_of_noise(printed: PrintedFailures) -> float:
    """The largest error that is no jump."""
    if printed.of_tensors:
        return JUMP * printed.usual_error
    if not printed.limit:
        return JUMP * max(printed.usual_error, printed.rounding)
    limit = max(printed.limit, printed.rounding)
    if not printed.runs:
        return JUMP * limit
    # How often the errors pass the limit says how far an exponential tail could reach.
    times = math.log(50 * printed.runs) / math.log(printed.runs / len(printed.errors))
    return times * limit


def _refuse_lean(printed: PrintedFailures) -> Refusal | None:
    count = len(printed.pairs)
    if count < MIN_FAILURES_FOR_A_PATTERN:
        return None
    by_chance = min(0.5 + 1.75 / math.sqrt(count), 1)  # 3.5 standard deviations of a fair coin
    # Only the tails are seen, and a lean that is lost in the noise already fills one more than the other.
    if printed.one_sided_share < max(by_chance, 0.9):
        return None
    usual = median(abs(actual - desired) for actual, desired in printed.pairs)
    harmless = STEADY_ROUNDINGS * printed.rounding
    if printed.of_tensors:
        harmless /= _TENSOR_SIZE
    if usual <= harmless:
        return None
    reason = (
        f"The errors at {printed.location} lean to one side, by about {roughly(usual)}. Rounding would err both ways."
    )
    step = "Look for a stray term, a wrong factor or a constant with too few digits."
    return Refusal(RefusalKind.LEANS, reason, step)


def _refuse_unless_a_statistic(printed: PrintedFailures) -> Refusal | None:
    if _may_be_a_statistic(printed):
        return None
    roundings = printed.usual_error / printed.rounding
    reason = f"The error at {printed.location} is {roughly(roundings)} times what rounding causes."
    step = "Look for a step that passes through a narrower type, or for a term that is left out."
    return Refusal(RefusalKind.IMPRECISE, reason, step)


def _may_be_a_statistic(printed: PrintedFailures) -> bool:
    """Whether a number errs both ways around a fixed one, and by more than a step through float32 could cause."""
    if printed.of_tensors or not printed.goes_both_ways:
        return False
    has_fixed_side = any(len(set(side)) == 1 for side in zip(*printed.pairs, strict=True))
    return has_fixed_side and printed.usual_error > MAX_ROUNDINGS * SINGLE * printed.scale


def _refuse_possible_bias(printed: PrintedFailures) -> Refusal | None:
    """Refuses errors that have not been seen to go both ways. Only small ones get the benefit of the doubt."""
    if printed.of_tensors and not printed.runs:
        # A log of validate() shows a value or two of a sum whose size is unknown, so it cannot be held to this.
        return None
    if not printed.goes_both_ways and printed.usual_error > FEW_ROUNDINGS * printed.rounding:
        reason = f"The few failures at {printed.location} all err one way, so rounding cannot be told from a bias."
        step = "Measure it with --command, and enough --runs for ten failures."
        return Refusal(RefusalKind.TOO_FEW_RUNS, reason, step)
    return None


def _digits(value: float) -> int:
    """The fewest digits that give a value back exactly."""
    return next(count for count in range(1, 18) if float(f"{value:.{count}g}") == value)


def _fits_single(value: float) -> bool:
    with np.errstate(over="ignore"):
        return math.isclose(float(np.float32(value)), value, rel_tol=1e-14)
