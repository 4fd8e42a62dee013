"""Whether failures look like rounding, going only by the values that they printed. Pure.

These are the rules of `causes`, for C++, where nothing is known of the runs that passed.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import median

import numpy as np

from bot.tolerances.decide.precision import DOUBLE, FEW_ROUNDINGS, HALF, MAX_ROUNDINGS, SINGLE, STEADY_ROUNDINGS
from bot.tolerances.decide.round_numbers import roughly
from bot.tolerances.model import NoiseCause, Refusal, RefusalKind

ENOUGH_FAILURES = 6  # that so many have one sign is chance once in 32 times
JUMP = 5  # times the limit, or the usual error

_TENSOR_SIZE = 4  # validate() prints only the values that failed, which are the small ones of sums about this large
_PRINTED_EXACTLY = 10  # digits: a float32 needs nine, so a value with fewer may be one


@dataclass(frozen=True)
class Printed:
    """The failures of one assertion."""

    place: str
    errors: Sequence[float]  # the largest of each failure
    pairs: Sequence[tuple[float, float]]  # actual and expected values
    limit: float  # the absolute one that they exceeded
    of_tensors: bool  # validate(), and not EXPECT_NEAR
    half_precision: bool
    runs: int  # 0 from logs alone

    @cached_property
    def scale(self) -> float:
        if self.of_tensors:
            return _TENSOR_SIZE
        return median([min(abs(actual), abs(desired)) for actual, desired in self.pairs] or [0]) or 1.0

    @cached_property
    def rounding(self) -> float:
        if self.half_precision:
            return HALF * self.scale
        # An expected value such as 0.75 fits any format, so the side with more digits decides.
        longest = [max(pair, key=_digits) for pair in self.pairs]
        is_single = all(_digits(value) < _PRINTED_EXACTLY or _fits_single(value) for value in longest)
        return (SINGLE if is_single else DOUBLE) * self.scale

    @cached_property
    def one_sided_share(self) -> float:
        """Of the errors, the share that go up, down, away from zero or towards it, whichever is largest."""
        up = sum(actual > desired for actual, desired in self.pairs)
        outward = sum(abs(actual) > abs(desired) for actual, desired in self.pairs)
        counts = [up, len(self.pairs) - up]
        if all(actual and desired for actual, desired in self.pairs):
            counts += [outward, len(self.pairs) - outward]
        return max(counts) / len(self.pairs) if self.pairs else 1.0


def cause_of_printed(printed: Printed) -> NoiseCause | Refusal:
    usual = median(printed.errors)
    if refusal := _refuse_jump(printed) or _refuse_lean(printed):
        return refusal
    goes_both_ways = printed.one_sided_share < 1
    if usual > MAX_ROUNDINGS * printed.rounding:
        if goes_both_ways and not printed.of_tensors and _may_be_a_statistic(printed):
            return NoiseCause.SAMPLING
        reason = f"The error at {printed.place} is {roughly(usual / printed.rounding)} times what rounding causes."
        step = "Look for a step that passes through a narrower type, or for a term that is left out."
        return Refusal(RefusalKind.IMPRECISE, reason, step)
    # Errors that have not been seen to go both ways may be a bias, so only small ones get the benefit of the doubt.
    # A log of validate() shows a value or two of a sum whose size is unknown, so it cannot be held to this.
    must_show_both = printed.runs or not printed.of_tensors
    if must_show_both and not goes_both_ways and usual > FEW_ROUNDINGS * printed.rounding:
        reason = f"The few failures at {printed.place} all err one way, so rounding cannot be told from a bias."
        return Refusal(
            RefusalKind.TOO_FEW_RUNS, reason, "Measure it with --command, and enough --runs for ten failures."
        )
    return NoiseCause.ROUNDING


def _refuse_jump(printed: Printed) -> Refusal | None:
    largest, smallest = max(printed.errors), min(printed.errors)
    step = "Look for a bug, or narrow the inputs."
    if printed.of_tensors or not printed.limit:
        reach = JUMP * max(median(printed.errors), 0 if printed.of_tensors else printed.rounding)
    else:
        reach = _reach_past_limit(printed) * max(printed.limit, printed.rounding)
        # Noise that crosses a limit mostly does so by a hair.
        gap = smallest - printed.limit
        stand_apart = gap > max((largest - printed.limit) / 3, STEADY_ROUNDINGS * printed.rounding)
        if stand_apart and len(printed.errors) >= ENOUGH_FAILURES:
            reason = f"The failures at {printed.place} form a cluster of their own, well past the limit."
            return Refusal(RefusalKind.JUMP, reason, step)
    if largest <= reach:
        return None
    reason = f"The largest error at {printed.place}, {roughly(largest)}, is far above the usual."
    return Refusal(RefusalKind.JUMP, f"{reason} That is a jump or a heavy tail.", step)


def _reach_past_limit(printed: Printed) -> float:
    """How many times the limit an exponential tail could reach, given how often it passes the limit."""
    if not printed.runs:
        return JUMP
    return math.log(50 * printed.runs) / math.log(printed.runs / len(printed.errors))


def _refuse_lean(printed: Printed) -> Refusal | None:
    count = len(printed.pairs)
    if count < ENOUGH_FAILURES:
        return None
    by_chance = min(0.5 + 1.75 / math.sqrt(count), 1)  # 3.5 standard deviations of a fair coin
    # Only the tails are seen, and a lean that is lost in the noise already fills one more than the other.
    if printed.one_sided_share < max(by_chance, 0.9):
        return None
    usual = median(abs(actual - desired) for actual, desired in printed.pairs)
    if usual <= STEADY_ROUNDINGS * printed.rounding / (_TENSOR_SIZE if printed.of_tensors else 1):
        return None
    reason = f"The errors at {printed.place} lean to one side, by about {roughly(usual)}. Rounding would err both ways."
    return Refusal(
        RefusalKind.LEANS, reason, "Look for a stray term, a wrong factor or a constant with too few digits."
    )


def _may_be_a_statistic(printed: Printed) -> bool:
    """It is held against one number, and is further off than a step through float32 could put it."""
    has_fixed_side = any(len(set(side)) == 1 for side in zip(*printed.pairs, strict=True))
    return has_fixed_side and median(printed.errors) > MAX_ROUNDINGS * SINGLE * printed.scale


def _digits(value: float) -> int:
    return next(count for count in range(1, 18) if float(f"{value:.{count}g}") == value)


def _fits_single(value: float) -> bool:
    with np.errstate(over="ignore"):
        return math.isclose(float(np.float32(value)), value, rel_tol=1e-14)
