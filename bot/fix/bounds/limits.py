"""From a statistic's values to a limit just past their tail, or a refusal. For bounds and wide tolerances. Pure."""

import math
from collections.abc import Callable
from decimal import ROUND_CEILING, ROUND_FLOOR, Decimal

from bot.fix.bounds.shifts import Scatter
from bot.fix.bounds.tail import Tail
from bot.fix.model import FlakeCause, Refusal, RefusalKind
from bot.fix.tolerances.decide.round_numbers import spell

EXTRAPOLATION = "It should then fail about once in 100,000 runs, which is an extrapolation."

# What rounding may add to a limit's distance from the usual value. The first that hides no shift is taken.
_ROUNDING_SHARES = (0.12, 0.03)
_MAX_RATE = 3e-5  # of failures, where the usual target would hide a shift. The fit is cautious by about as much.


def refuse_tail(tail: Tail, subject: str, worst_seed: int) -> Refusal | None:
    """Refuses values that are more than one smooth spread with a light tail. `subject` names them."""
    scatter = tail.scatter
    facts = f"{subject} is usually {show(scatter.usual)} and at worst {show(scatter.worst)}."
    step = "Repeat that run, and look for what goes differently in it, such as a fit that does not converge."
    if not tail.can_be_fitted:
        reason = f"{facts} It takes too few different values to be a statistic's scatter, so that is a jump."
        return Refusal(RefusalKind.JUMP, reason, step, worst_seed)
    if tail.runs_apart:
        runs = "run stands" if tail.runs_apart == 1 else f"{tail.runs_apart:,} runs stand"
        reason = f"{facts} The worst {runs} apart from the rest: probably a bug, not chance."
        return Refusal(RefusalKind.JUMP, reason, step, worst_seed)
    if tail.ends_abruptly:
        reason = f"{facts} It fills a range and stops at its edge, where a statistic would thin out."
        step = "The code's range is wider than the test allows. Look for a wrong end, or one that is off by one."
        return Refusal(RefusalKind.BROKEN, reason, step, worst_seed)
    if tail.is_heavy:
        reason = f"{facts} It has a heavy tail, from a singularity or a rare bug, so no limit would last."
        step += " If nothing does, assert on a steadier statistic, such as the median of several runs."
        return Refusal(RefusalKind.HEAVY_TAIL, reason, step, worst_seed)
    return None


def limits_past(tail: Tail) -> list[float]:
    """Limits that would steady the test, from the easiest to read down to the tightest that will do."""
    usual_limits = round_limits(tail.scatter, tail.reach())
    tightest = round_limits(tail.scatter, tail.reach(_MAX_RATE))[-1]
    return list(dict.fromkeys([*usual_limits, tightest]))


def round_limits(scatter: Scatter, reach: float) -> list[float]:
    """Limits just past the reach, the easiest to read first."""
    distance = abs(reach - scatter.origin)
    are_counts = all(float(value).is_integer() for value in scatter.values)
    limits = [_round_outward(reach, share * distance, scatter.is_upper) for share in _ROUNDING_SHARES]
    if are_counts:
        outward: Callable[[float], int] = math.ceil if scatter.is_upper else math.floor
        limits = [float(outward(limit)) for limit in limits]
    return list(dict.fromkeys(limits))


def refuse_missed_shift(missed: str, needed: str, times_more: int | None, seed: int) -> Refusal:
    """The refusal for a test that is too weak to be both steady and of use. `needed` says what would steady it."""
    reason = f"{needed} That would miss {missed}, which the test is there to catch."
    if times_more:
        step = f"Keep the limit, and draw a larger sample: about {max(times_more, 2):,} times as many values."
    else:
        step = "The usual value is on the limit, so no larger sample would help. Check what the test should expect."
    return Refusal(RefusalKind.HIDES_FAULT, reason, step, seed, FlakeCause.SAMPLING)


def show(value: float) -> str:
    """Writes a measured value with four digits."""
    return spell(float(f"{value:.4g}"))


def spell_limit(limit: float) -> str:
    """Writes a limit for source code, with all of its digits."""
    text = spell(limit)
    return text if float(text) == limit else repr(limit)


def _round_outward(value: float, slack: float, is_upward: bool) -> float:
    """The roundest number that is at most `slack` past the value."""
    exact = Decimal(f"{value:.12g}")
    exponent = Decimal(max(abs(value), slack)).adjusted() + 1
    while True:
        for step in (Decimal(1).scaleb(exponent), Decimal(5).scaleb(exponent - 1)):
            rounded = (exact / step).to_integral_value(ROUND_CEILING if is_upward else ROUND_FLOOR) * step
            if abs(rounded - exact) <= slack:
                return float(rounded) + 0.0  # never -0.0
        exponent -= 1
