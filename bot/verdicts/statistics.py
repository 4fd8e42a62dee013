"""What counts of runs do and do not show."""

import math
from functools import lru_cache

DOUBT = 0.01  # a rate is ruled out when it would give so many clean runs less often than this


@lru_cache(maxsize=65536)
def rate_interval(failures: int, runs: int) -> tuple[float, float]:
    """The exact (Clopper-Pearson) 95% interval of a failure rate."""
    if not failures:
        return 0.0, 1 - math.pow(0.025, 1 / runs) if runs else 1.0
    from scipy.special import betaincinv  # slow to import, and many commands never get here

    low = betaincinv(failures, runs - failures + 1, 0.025)
    high = betaincinv(failures + 1, runs - failures, 0.975) if failures < runs else 1.0
    return float(low), float(high)


def runs_to_rule_out(rate: float) -> int:
    """The fewest clean runs for which (1 - rate) ** runs < DOUBT."""
    return 1 if rate >= 1 else math.floor(math.log(DOUBT) / math.log1p(-rate)) + 1


def rate_ruled_out(clean_runs: int) -> float:
    """The failure rate that so many clean runs rule out with 95% confidence."""
    return 1 - math.pow(0.05, 1 / clean_runs) if clean_runs else 1.0


def chance_of_so_many(failures: int, runs: int, other_failures: int, other_runs: int) -> float:
    """How likely the first group is to get so many of all the failures, if both fail alike: Fisher's exact test."""
    all_failures = failures + other_failures
    chance = 0.0
    for share in range(failures, min(all_failures, runs) + 1):
        ways = _log_choices(runs, share) + _log_choices(other_runs, all_failures - share)
        chance += math.exp(ways - _log_choices(runs + other_runs, all_failures))
    return min(chance, 1.0)


def _log_choices(count: int, chosen: int) -> float:
    return math.lgamma(count + 1) - math.lgamma(chosen + 1) - math.lgamma(count - chosen + 1)
