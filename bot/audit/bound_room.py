"""How much of the room between its usual value and its limit a bound used. Pure."""

import math
from statistics import median, pstdev

from bot.fix.bounds.series import BoundSeries

_CROWDED = 1.5  # standard deviations between the usual value and the limit


def is_steady(series: BoundSeries) -> bool:
    """Whether every run compared the same numbers."""
    return len({repr((sample.reading.value, sample.reading.limit)) for sample in series.samples}) == 1


def room_used(series: BoundSeries) -> float:
    """Gives 0 if the worst run was no worse than the usual one, 1 if it met the limit, and more if it passed that."""
    margins = _margins(series)
    if not margins or median(margins) <= 0:
        return math.inf if series.failures else 1.0
    return 1 - min(margins) / median(margins)


def only_checks_a_range(series: BoundSeries) -> bool:
    """Whether the limit is the end of what the value can be, as in `variance > 0`, `share <= 1` or `index < size`.

    Values come as near to such a limit as they like, and never pass it.
    """
    margins = _margins(series)
    if series.failures or not margins:
        return not series.failures
    readings = [sample.reading for sample in series.samples]
    if all(reading.limit == 0 for reading in readings):
        return True
    if all(abs(reading.limit) == 1 and abs(reading.value) <= 1 for reading in readings):
        return True
    is_real = series.first.eps > 0
    if is_real and min(margins) == 0:
        return True  # chance does not bring a real number exactly to its limit
    # Values that crowd against any other limit would have passed it in some run.
    is_one_real_number = is_real and series.first.calls * series.first.total == 1
    return not is_one_real_number and median(margins) <= _CROWDED * pstdev(margins)


def _margins(series: BoundSeries) -> list[float]:
    """How far each run stayed from its limit."""
    readings = [sample.reading for sample in series.samples]
    if series.first.is_upper:
        margins = [reading.limit - reading.value for reading in readings]
    elif all(reading.value > 0 and 0 < reading.limit < math.inf for reading in readings):
        # A p-value of 0.01 is near to a limit of 0.001, and far from one of 1e-9.
        margins = [math.log(reading.value) - math.log(reading.limit) for reading in readings]
    else:
        margins = [reading.value - reading.limit for reading in readings]
    return [margin for margin in margins if math.isfinite(margin)]
