from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from bot.fix.bounds.decision import judge_bounds
from bot.fix.bounds.limits import round_limits, spell_limit
from bot.fix.bounds.series import bound_series_of
from bot.fix.bounds.shifts import Scatter
from bot.fix.measure.runs import Measurement
from bot.fix.model import FlakeCause, RefusalKind
from bot.fix.tolerances.decide.decision import judge
from bot.fix.tolerances.find.families import BOUND, SIZE
from collectors.records import Kind, Signature
from tests.support.statistics import TEST, bound, run_with, series_with

RUNS = 1000


def drawn(distribution, seed=0):
    return distribution.rvs(RUNS, random_state=seed)


def with_some(values, count, bad):
    return np.concatenate([values[count:], np.resize(bad, count)])


ACCURACY = drawn(stats.binom(150, 0.95)) / 150
SCORE = drawn(stats.norm(0.9, 0.01))


@pytest.mark.parametrize(
    ("distribution", "is_upper"),
    [
        (stats.norm(5, 0.1), True),
        (stats.norm(-200, 3), False),
        (stats.halfnorm(0, 0.04), True),
        (stats.kstwobign(0, 0.05), True),
        (stats.chi2(9), True),
        (stats.beta(90, 6), False),
        (stats.poisson(40), True),
        (stats.binom(150, 0.95), False),
        (stats.uniform(), False),
        (stats.uniform(), True),
    ],
)
def test_a_limit_goes_just_past_the_true_tail(distribution, is_upper):
    quantile = distribution.isf if is_upper else distribution.ppf
    side = {"below" if is_upper else "above": quantile(0.02)}
    (estimate,) = judge_bounds(series_with(drawn(distribution), **side))
    failure_rate = distribution.sf(estimate.value - 1e-9) if is_upper else distribution.cdf(estimate.value)
    assert failure_rate < 5e-5
    assert (estimate.value - distribution.median()) / (quantile(1e-5) - distribution.median()) < 1.4


def test_a_limit_is_a_round_number_and_whole_for_counts():
    assert judge_bounds(series_with(ACCURACY, above=0.9))[0].value in (0.84, 0.85)
    assert judge_bounds(series_with(drawn(stats.poisson(3)), below=8, eps=0))[0].value.is_integer()


def test_the_smallest_of_many_p_values_gets_a_smaller_limit():
    smallest = drawn(stats.beta(1, 10))
    assert judge_bounds(series_with(smallest, above=0.005, calls=10))[0].value == 1e-6


@pytest.mark.parametrize(
    ("values", "side", "kind", "words"),
    [
        (with_some(SCORE, 3, np.nan), {"above": 0.875}, RefusalKind.NAN, "NaN"),
        (with_some(SCORE, 1, 0.8), {"above": 0.875}, RefusalKind.JUMP, "worst run stands apart"),
        (with_some(SCORE, 300, SCORE - 0.1), {"above": 0.875}, RefusalKind.JUMP, "300 runs stand apart"),
        (with_some(SCORE, 200, SCORE - 0.05), {"above": 0.84}, RefusalKind.JUMP, "runs stand apart"),
        (with_some(ACCURACY, 5, [0.5, 0.52]), {"above": 0.9}, RefusalKind.JUMP, "5 runs stand apart"),
        (with_some(drawn(stats.binom(100, 0.12))[:300], 5, 0), {"above": 5}, RefusalKind.JUMP, "5 runs stand apart"),
        (with_some(np.ones(RUNS), 20, 0.75), {"above": 0.9}, RefusalKind.JUMP, "too few different values"),
        (drawn(stats.lognorm(0.9)), {"below": 7}, RefusalKind.HEAVY_TAIL, "heavy tail"),
        (SCORE, {"above": 0.901}, RefusalKind.BROKEN, "broken"),
        (drawn(stats.randint(0, 21)), {"below": 20}, RefusalKind.BROKEN, "stops at its edge"),
        (SCORE[:50], {"above": 0.89}, RefusalKind.TOO_FEW_RUNS, "Only 50"),
        (drawn(stats.beta(0.6, 1)), {"above": 0.01}, RefusalKind.LEANS, "p-value"),
        (with_some(drawn(stats.uniform()), 1, 1e-20), {"above": 0.01}, RefusalKind.LEANS, "p-value"),
        (drawn(stats.norm(0.56, 0.02)), {"above": 0.4, "below": 0.6}, RefusalKind.LEANS, "middle of its range"),
        (drawn(stats.halfnorm(0, 4e-7)), {"below": 1e-6}, RefusalKind.CANNOT_EDIT, "rounding"),
        (1 - drawn(stats.halfnorm(0, 4e-7)), {"above": 0.999999}, RefusalKind.CANNOT_EDIT, "rounding"),
        (drawn(stats.binom(60, 0.72)) / 60, {"above": 0.6}, RefusalKind.HIDES_FAULT, "a fall to 0.5"),
        (drawn(stats.norm(0.2, 0.1)), {"above": 0}, RefusalKind.HIDES_FAULT, "a fall to 0"),
        (drawn(stats.norm(0.96, 0.02)), {"below": 1}, RefusalKind.HIDES_FAULT, "a rise to 1"),
        (SCORE, {"above": 0.897}, RefusalKind.HIDES_FAULT, "a shift of"),
    ],
)
def test_what_is_no_harmless_scatter_is_refused_with_a_seed_that_failed(values, side, kind, words):
    all_series = series_with(values, **side)
    refusal = judge_bounds(all_series)
    assert (refusal.kind, words in refusal.reason) == (kind, True), refusal.reason
    if kind is not RefusalKind.TOO_FEW_RUNS:
        assert refusal.seed in [sample.seed for series in all_series for sample in series.failures]


@pytest.mark.parametrize(
    ("bias", "family", "facts", "is_refused"),
    [(0, SIZE, {}, False), (1.5, SIZE, {}, True), (1.5, BOUND, {}, False), (1.5, SIZE, {"total": 4}, False)],
)
def test_a_size_that_keeps_away_from_zero_is_a_bias(bias, family, facts, is_refused):
    sizes = abs(drawn(stats.norm(bias, 1)))
    runs = [run_with(seed, bound(size, bias + 2.3, True, **facts)) for seed, size in enumerate(sizes, 1)]
    decision = judge(Measurement(TEST, tuple(runs)), (), lambda series: family)
    assert (decision.kind is RefusalKind.LEANS) if is_refused else isinstance(decision, list)


def test_the_sample_that_a_weak_test_is_told_to_draw_is_enough():
    refusal = judge_bounds(series_with(drawn(stats.binom(60, 0.72)) / 60, above=0.6))
    size = 60 * int(refusal.next_step.split("about ")[1].split()[0])
    assert refusal.cause is FlakeCause.SAMPLING
    assert 1e-12 < stats.binom(size, 0.72).cdf(0.6 * size) < 5e-5


def test_two_sides_that_both_vary_have_no_limit_to_move():
    runs = [run_with(seed, bound(value, SCORE[-seed] - 0.03, False)) for seed, value in enumerate(SCORE, 1)]
    assert "Both sides vary" in judge_bounds(bound_series_of(runs)).reason


def test_the_side_that_never_changes_is_the_limit():
    runs = [run_with(seed, bound(0.875, value, True)) for seed, value in enumerate(SCORE, 1)]
    (estimate,) = judge_bounds(bound_series_of(runs))
    assert estimate.value == judge_bounds(series_with(SCORE, above=0.875))[0].value
    assert estimate.series.holds(runs[0].bounds[0])


def test_the_other_end_of_a_range_moves_only_if_it_would_soon_fail():
    shares = np.clip(drawn(stats.norm(0.3, 0.03)), None, 0.39)
    assert len(judge_bounds(series_with(shares, above=0.23, below=0.395))) == 2
    assert len(judge_bounds(series_with(shares, above=0.23, below=1))) == 1


def test_a_failure_that_the_test_catches_on_purpose_moves_nothing():
    runs = [run_with(seed, bound(value, 0.88, False)) for seed, value in enumerate(SCORE)]
    assert judge_bounds(bound_series_of([replace(run, failure=None, ended_by=None) for run in runs])) == []


def test_a_seed_that_failed_before_must_lie_in_the_tail_of_the_fresh_ones():
    assert judge_bounds(series_with([*SCORE, 0.864], above=0.865, replayed=[RUNS + 1]))[0].value < 0.864
    assert judge_bounds(series_with([*SCORE, 0.83], above=0.865, replayed=[RUNS + 1])).kind is RefusalKind.JUMP


@pytest.mark.parametrize("swapped", [False, True])
def test_a_failure_in_ci_counts_if_the_reruns_explain_it(swapped):
    def decide(value, limit=0.865):
        sides = {"value": limit, "limit": value} if swapped else {"value": value, "limit": limit}
        return judge_bounds(series_with(SCORE, above=0.865), [Signature(kind=Kind.BOUND, **sides)])

    assert decide(0.863)[0].value < 0.863
    assert (decide(0.8).kind, decide(0.8).cause) == (RefusalKind.CI_WORSE, FlakeCause.BUG)
    assert decide(0.87, limit=0.88) == []  # from before the limit was last changed


def test_a_test_whose_bound_mostly_fails_is_broken():
    runs = tuple(run_with(seed, bound(value, 0.95, False)) for seed, value in enumerate(SCORE[:20]))
    refusal = judge(Measurement(TEST, runs), (), family_of=None)
    assert (refusal.kind, "where the limit is 0.95" in refusal.reason) == (RefusalKind.BROKEN, True)


@pytest.mark.parametrize("is_upper", [True, False])
def test_the_shift_that_a_limit_catches_fails_nine_runs_in_ten(is_upper):
    scatter = Scatter(list(SCORE), is_upper)
    limit = 0.9 + scatter.sign * 0.03
    shifted = SCORE + scatter.sign * scatter.shift_caught(limit)
    assert np.mean(scatter.sign * shifted > scatter.sign * limit) == pytest.approx(0.9, abs=0.005)


@settings(derandomize=True, max_examples=30)
@given(st.floats(-1e7, 1e7), st.floats(1e-2, 1e4), st.booleans())
def test_rounding_goes_outward_and_not_far(usual, distance, is_upper):
    scatter = Scatter([usual + 0.0012345], is_upper)
    reach = scatter.usual + scatter.sign * distance
    for limit in round_limits(scatter, reach):
        assert -1e-4 <= scatter.sign * (limit - reach) <= 0.121 * distance
        assert float(spell_limit(limit)) == limit
