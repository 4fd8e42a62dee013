"""A wide tolerance on a statistic is an upper bound on its error, and is moved as one. Pure."""

from bot.fix.bounds.limits import limits_past, refuse_tail
from bot.fix.bounds.shifts import Scatter
from bot.fix.bounds.tail import Tail
from bot.fix.measure.samples import AssertionSeries, error_of
from bot.fix.model import Refusal
from bot.fix.tolerances.decide.round_numbers import round_up_to_two_digits
from bot.fix.tolerances.model import ToleranceName

_PAST_THE_LARGEST = 1.02  # times the largest error


def values_past_the_tail(series: AssertionSeries, tolerance: ToleranceName) -> list[float] | Refusal:
    """The values to try for a statistic's scatter, from the loosest to the tightest. Doubling would blind the test."""
    tail = Tail(scatter_of(series, tolerance))
    if refusal := refuse_tail(tail, f"The error at {series.location}", series.worst(tolerance).seed):
        return refusal
    # A seed that once failed may be a little worse than the fresh ones. `find_bug_sign` refuses one that is far worse.
    least = round_up_to_two_digits(_PAST_THE_LARGEST * max(series.errors(tolerance)))
    return [max(limit, least) for limit in limits_past(tail)]


def scatter_of(series: AssertionSeries, tolerance: ToleranceName) -> Scatter:
    errors = [error_of(sample.reading, tolerance) for sample in series.fair_samples]
    expected_size = series.scale if tolerance == "atol" else 1.0
    return Scatter(errors, is_upper=True, of_errors=True, expected_size=expected_size)
