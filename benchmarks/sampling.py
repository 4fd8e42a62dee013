"""How well `fix` moves a bound on a statistic, beside the rule for rounding: twice the largest error.

    python -m benchmarks.sampling [--seed S] [--runs N] [--each N] [--truth N]

Each test holds one statistic to a limit that fails 0.5% to 5% of its runs. The truth is a few million more draws.
Looseness is the new limit's distance from the median, over that of the true 1 - 1e-5 quantile. Exits 1 if the patched
tests fail too often, too few harmless ones are patched, or too few bugs are refused.
"""

import argparse
import sys
from collections import Counter

import numpy as np

from bot.fix.bounds.decision import judge_bounds
from bot.fix.bounds.tail import TARGET_RATE
from bot.fix.model import Refusal
from bot.fix.tolerances.decide.round_numbers import round_up
from tests.support.statistics import series_with

MAX_MEAN_RATE = 3e-5
HARMLESS_PATCHED = 0.85
BUGS_REFUSED = 0.95
FLOOR, CEILING = False, True


def kolmogorov(rng, size):
    """The limiting distribution of a Kolmogorov-Smirnov distance, for 500 values."""
    grid = np.linspace(0.25, 3.5, 4000)
    terms = np.arange(1, 40)[:, None]
    below = 1 - 2 * ((-1.0) ** (terms - 1) * np.exp(-2 * terms**2 * grid**2)).sum(axis=0)
    return np.interp(rng.random(size), below, grid) / np.sqrt(500)


def f1_score(rng, size, count=100):
    found, false_alarms = rng.binomial(count, 0.92, size), rng.binomial(count, 0.06, size)
    return 2 * found / (count + found + false_alarms)


def worst_of(count, draw):
    return lambda rng, size: np.max([draw(rng, size) for _ in range(count)], axis=0)


HARMLESS = {
    "mean": (CEILING, lambda rng, size: rng.normal(5, 0.1, size)),
    "log-likelihood": (FLOOR, lambda rng, size: -200 - rng.gamma(10, 1, size)),
    "distance of means": (CEILING, lambda rng, size: np.abs(rng.normal(0, 0.04, size))),
    "worst of 10 means": (CEILING, worst_of(10, lambda rng, size: np.abs(rng.normal(0, 0.01, size)))),
    "t, 30 values": (CEILING, lambda rng, size: np.abs(rng.standard_t(29, size))),
    "accuracy of 150": (FLOOR, lambda rng, size: rng.binomial(150, 0.95, size) / 150),
    "accuracy of 50": (FLOOR, lambda rng, size: rng.binomial(50, 0.97, size) / 50),
    "accuracy of 2,000": (FLOOR, lambda rng, size: rng.binomial(2000, 0.8, size) / 2000),
    "F1 score": (FLOOR, f1_score),
    "F1 score of 30": (FLOOR, lambda rng, size: f1_score(rng, size, 30)),
    "R squared": (FLOOR, lambda rng, size: rng.beta(90, 6, size)),
    "correlation": (FLOOR, lambda rng, size: np.tanh(rng.normal(1.5, 0.1, size))),
    "count": (CEILING, lambda rng, size: rng.poisson(40, size)),
    "count of rare events": (CEILING, lambda rng, size: rng.poisson(2, size)),
    "KS distance": (CEILING, kolmogorov),
    "chi-squared, 9": (CEILING, lambda rng, size: rng.chisquare(9, size)),
    "squared error, 3": (CEILING, lambda rng, size: rng.chisquare(3, size) / 100),
    "variance": (FLOOR, lambda rng, size: 4 * rng.chisquare(199, size) / 199),
    "log-normal loss": (CEILING, lambda rng, size: rng.lognormal(-3, 0.25, size)),
    "largest of a sample": (CEILING, lambda rng, size: rng.gumbel(3, 0.3, size)),
    "p-value": (FLOOR, lambda rng, size: rng.random(size)),
}


def sometimes(share, spreads, width=1.0):
    """A score that in some runs falls by so many of its standard deviations."""

    def draw(rng, size):
        falls = (rng.random(size) < share) * rng.normal(spreads, width, size)
        return 0.9 - 0.01 * (rng.standard_normal(size) + falls)

    return FLOOR, draw


def collapses(rng, size):
    return rng.binomial(100, np.where(rng.random(size) < 0.01, 0.5, 0.96)) / 100


def biased_p_value(rng, size):
    return np.exp(-rng.noncentral_chisquare(2, 1.5, size) / 2)


BUGGY = {
    "1% collapse to chance": (FLOOR, collapses),
    "0.5% fall by 10 sd": sometimes(0.005, 10),
    "1% fall by 6 sd": sometimes(0.01, 6),
    "5% fall by 6 sd": sometimes(0.05, 6),
    "15% fall by 5 sd": sometimes(0.15, 5, width=0),
    "30% fall by 4 sd": sometimes(0.3, 4, width=0),
    "30% fall by 8 sd": sometimes(0.3, 8),
    "3% fall by any amount": sometimes(0.03, 8, width=5),
    "range too wide": (CEILING, lambda rng, size: rng.uniform(2, 3, size)),
    "index off by one": (CEILING, lambda rng, size: rng.integers(0, 41, size)),
    "1% NaN": (CEILING, lambda rng, size: np.where(rng.random(size) < 0.01, np.nan, rng.normal(5, 0.1, size))),
    "ratio near a pole": (CEILING, lambda rng, size: np.abs(rng.standard_cauchy(size))),
    "power-law tail": (CEILING, lambda rng, size: 2 + rng.pareto(3, size)),
    "loss over decades": (CEILING, lambda rng, size: rng.lognormal(-3, 1, size)),
    "biased p-value": (FLOOR, biased_p_value),
    "rounding-sized error": (CEILING, lambda rng, size: np.abs(rng.normal(0, 1e-7, size))),
}
# These are not in the totals. The first three overlap the sound runs, and the tails of the others thicken far out.
BORDERLINE = {
    "1% fall by 4 sd": sometimes(0.01, 4),
    "5% fall by 4 sd": sometimes(0.05, 4, width=0),
    "10% fall by 3 sd": sometimes(0.1, 3),
    "log-normal, 0.5": (CEILING, lambda rng, size: rng.lognormal(-3, 0.5, size)),
    "t, 8 values": (CEILING, lambda rng, size: np.abs(rng.standard_t(7, size))),
}


class Truth:
    """Many draws of a statistic, turned so that larger is worse."""

    def __init__(self, draws, is_upper):
        self.sign = 1 if is_upper else -1
        self.ordered = np.sort(self.sign * draws[np.isfinite(draws)])

    def limit_failing(self, rate):
        return float(self.sign * self.ordered[-int(rate * len(self.ordered))])

    def rate(self, limit):
        return 1 - np.searchsorted(self.ordered, self.sign * limit) / len(self.ordered)

    def looseness(self, limit):
        median = self.limit_failing(0.5)
        return (limit - median) / (self.limit_failing(TARGET_RATE) - median)


def twice_the_largest(values, is_upper):
    """The peer. The error of a positive value under a ceiling is that value, if it comes near 0."""
    median = np.median(values)
    origin = 0 if is_upper and 0 <= values.min() < median / 2 else median
    return (
        origin + round_up(2 * (values.max() - origin)) if is_upper else origin - round_up(2 * (origin - values.min()))
    )


def try_kind(name, is_upper, draw, options):
    """Prints one kind's row, and gives the true failure rates of its patched tests."""
    rng = np.random.default_rng([options.seed, *name.encode()])
    truth = Truth(draw(rng, options.truth).astype(float), is_upper)
    limits, peers, refusals = [], [], Counter()
    while len(peers) < options.each:
        old_limit = truth.limit_failing(0.005 * 10 ** rng.random())
        values = draw(rng, options.runs)
        decision = judge_bounds(series_with(values, **{"below" if is_upper else "above": old_limit}))
        if isinstance(decision, Refusal):
            refusals[decision.kind.value] += 1
        elif decision:
            limits.append(decision[0].value)
        else:
            continue  # no run failed
        peers.append(twice_the_largest(values[np.isfinite(values)], is_upper))

    row = f"{name:22} {len(limits):3} patched"
    if limits:
        row += f" | {describe(truth, limits)} | twice the largest: {describe(truth, peers)}"
    print(row, "|", dict(refusals), flush=True)
    return [(truth.rate(limit), truth.looseness(limit)) for limit in limits], [truth.looseness(peer) for peer in peers]


def describe(truth, limits):
    rates = [truth.rate(limit) for limit in limits]
    looseness = np.median([truth.looseness(limit) for limit in limits])
    return f"fails {np.mean(rates):.0e} (worst {max(rates):.0e}), looseness {looseness:.2f}"


def try_kinds(title, kinds, options):
    print(f"\n{title}, {options.each} tests of each kind")
    patched, peers = [], []
    for name, kind in kinds.items():
        of_kind, peers_of_kind = try_kind(name, *kind, options)
        patched += of_kind
        peers += peers_of_kind
    print(f"Patched: {len(patched)} of {len(peers)}")
    return np.array(patched), np.array(peers)


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--seed", type=int, default=2026)
    parser.add_argument("--runs", type=int, default=1000, help="of each test")
    parser.add_argument("--each", type=int, default=40, help="tests of each kind")
    parser.add_argument("--truth", type=int, default=3_000_000, help="draws of each kind")
    options = parser.parse_args()

    patched, peers = try_kinds("Harmless", HARMLESS, options)
    rates, looseness = patched.T
    print(f"They then fail {rates.mean():.1e} of their runs, and {np.sum(rates > 1e-4)} fail more than 1e-4.")
    print(f"Median looseness: {np.median(looseness):.2f}, and {np.median(peers):.2f} for twice the largest error.")
    missed, bugs = try_kinds("Buggy", BUGGY, options)
    try_kinds("Borderline", BORDERLINE, options)
    is_good = len(patched) >= HARMLESS_PATCHED * len(peers) and len(missed) <= (1 - BUGS_REFUSED) * len(bugs)
    return int(not is_good or rates.mean() > MAX_MEAN_RATE)


if __name__ == "__main__":
    sys.exit(main())
