"""`abs(x) < limit` says that x should be 0. Only its size is recorded, so a bias must be told from the sizes. Pure.

Noise around 0 is often near 0. For a bell curve, the mean size is 0.80 of the root mean square, and a bias raises that.
"""

import math

import numpy as np

from bot.fix.bounds.decision import BoundEstimate
from bot.fix.bounds.limits import show, spell_limit
from bot.fix.model import Refusal, RefusalKind
from bot.fix.tolerances.decide.wording import by_hand

_BELL_RATIO = math.sqrt(2 / math.pi)
_RATIO_ERROR = 0.21  # its standard error, times the root of the number of runs
_CHANCE = 4  # standard errors that the ratio may be off by
_MAX_HARMLESS_RATIO = 0.83  # the mean of a few draws, or a small count, is a little flatter than a bell curve


def refuse_size_that_leans(estimate: BoundEstimate) -> Refusal | None:
    """Finds a bias of a little more than the scatter, or a larger one."""
    series = estimate.series
    is_largest_of_several = any(sample.reading.calls * sample.reading.total > 1 for sample in series.samples)
    if is_largest_of_several or not series.first.is_upper:
        return None
    sizes = np.array(series.scatter.values)
    ratio = sizes.mean() / math.sqrt(np.mean(sizes**2))
    by_chance = _BELL_RATIO + _CHANCE * _RATIO_ERROR / math.sqrt(len(sizes))
    if ratio <= max(by_chance, _MAX_HARMLESS_RATIO):
        return None
    reason = (
        f"The value at {series.location} is usually {show(series.scatter.usual)} away from 0, and is near 0 less "
        "often than sampling noise would be."
    )
    advice = by_hand(f"the limit to {spell_limit(estimate.value)}", series.location)
    return Refusal(RefusalKind.LEANS, reason, f"Look for a bias in the code. {advice}", series.worst.seed)
