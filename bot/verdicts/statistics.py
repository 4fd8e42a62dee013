"""What counts of runs do and do not show."""

import math
from functools import lru_cache

DOUBT = 0.01  # a rate is ruled out when it would give so many clean runs less often than this
_TAIL = 0.025  # on each side of a 95% interval
_PRECISION = 1e-9  # of a step of Newton's method, after which the error is about its square
_MAX_STEPS = 50


@lru_cache(maxsize=65536)
def rate_interval(failures: int, runs: int) -> tuple[float, float]:
    """Return the exact (Clopper-Pearson) 95% interval of a failure rate."""
    if not failures:
        high = 1 - math.pow(_TAIL, 1 / runs) if runs else 1.0
        return 0.0, high
    low = _rate_at_which_rare(failures, runs)
    high = 1 - _rate_at_which_rare(runs - failures, runs) if failures < runs else 1.0
    return low, high


def _rate_at_which_rare(events: int, runs: int) -> float:
    """Return the rate at which so many events or more have the chance `_TAIL`.

    SciPy has this as `betaincinv`, but takes longer to import than `status` takes to run. This is Newton's method on
    the logarithms of the rate and of the chance, where the curve is concave and so leads straight to the root.
    """
    if events == runs:
        return math.pow(_TAIL, 1 / runs)
    log_choices = _log_choices(runs, events)
    log_rate = math.log(events / runs)
    for _ in range(_MAX_STEPS):
        log_miss = math.log(-math.expm1(log_rate))
        log_of_exactly = log_choices + events * log_rate + (runs - events) * log_miss
        times = _times_as_likely(events, runs, odds=math.exp(log_rate - log_miss))
        step = (log_of_exactly + math.log(times / _TAIL)) * times / events
        log_rate -= step
        if abs(step) <= _PRECISION * abs(log_rate):
            break
    return math.exp(log_rate)


def _times_as_likely(events: int, runs: int, odds: float) -> float:
    """Return the chance of so many events or more, over the chance of exactly so many."""
    total = term = 1.0
    for count in range(events, runs):
        term *= odds * (runs - count) / (count + 1)
        total += term
        if term < total * 1e-16:
            break
    return total


def lowest_rate(failures: int, runs: int) -> float:
    """Return the lower end of `rate_interval`."""
    low, _ = rate_interval(failures, runs)
    return low


def runs_to_rule_out(rate: float) -> int:
    """Return the fewest clean runs for which (1 - rate) ** runs < DOUBT."""
    if rate >= 1:
        return 1
    return math.floor(math.log(DOUBT) / math.log1p(-rate)) + 1


def rate_ruled_out(clean_runs: int) -> float:
    """Return the failure rate that so many clean runs rule out with 95% confidence."""
    return 1 - math.pow(0.05, 1 / clean_runs) if clean_runs else 1.0


def chance_of_so_many(failures: int, runs: int, other_failures: int, other_runs: int) -> float:
    """Return the chance that the first group gets so many of the failures, if both fail alike (Fisher's exact test)."""
    all_failures = failures + other_failures
    chance = 0.0
    for share in range(failures, min(all_failures, runs) + 1):
        ways = _log_choices(runs, share) + _log_choices(other_runs, all_failures - share)
        chance += math.exp(ways - _log_choices(runs + other_runs, all_failures))
    return min(chance, 1.0)


def _log_choices(count: int, chosen: int) -> float:
    return math.lgamma(count + 1) - math.lgamma(chosen + 1) - math.lgamma(count - chosen + 1)
