"""Telling rounding from a small bug. `benchmarks/tolerances.py` measures this on many more generated tests."""

from dataclasses import replace

import numpy as np
import pytest

from bot.fix.measure.runs import Measurement
from bot.fix.model import FlakeCause, RefusalKind
from bot.fix.tolerances.decide.decision import judge
from bot.fix.tolerances.find.families import APPROX, BOUND, NUMPY
from bot.probe.measuring.inputs import describe_other_inputs
from collectors.records import Kind, Signature
from tests.support import numerics
from tests.support.numerics import first_flaky
from tests.support.tolerances import measured, reading_of, run_of

f32 = np.float32
RUNS = 300


def decided(measurement, *logged):
    return judge(measurement, logged, lambda series: NUMPY)


def product(rng, dtype=f32):
    return numerics.matmul(rng, dtype, (8, 8))


def plus(error):
    def compute(rng):
        actual, exact = product(rng)
        return actual + np.asarray(error(rng, exact), f32), exact

    return compute


@pytest.mark.slow
def test_most_generated_harmless_tests_are_patched():
    refusals = [first_flaky(numerics.harmless_test, seed, RUNS)[1] for seed in range(12)]
    assert refusals.count(None) >= 11


@pytest.mark.slow
@pytest.mark.parametrize("bug", [bug for bug in numerics.BUGS if bug is not numerics.more_noise])
def test_a_generated_bug_of_each_kind_is_refused(bug):
    subject, refusal = first_flaky(numerics.buggy_test, list(bug.__name__.encode()), RUNS, 10, bug)
    assert refusal, str(subject)


def through_float32(rng):
    actual, exact = product(rng, np.float64)
    return actual / 3 + (2 * actual / 3).astype(f32), exact.astype(float)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("compute", "kind"),
    [
        (plus(lambda rng, exact: 5e-6), RefusalKind.LEANS),
        (plus(lambda rng, exact: 2e-6 * exact), RefusalKind.LEANS),
        (plus(lambda rng, exact: 1e-5 * rng.standard_normal()), RefusalKind.LEANS),
        (plus(lambda rng, exact: 1e-5 * numerics.edge_either_way(rng, exact)), RefusalKind.CONFINED),
        (plus(lambda rng, exact: 1e-5 * numerics.stray_term_either_way(rng, exact)), RefusalKind.IMPRECISE),
        (plus(lambda rng, exact: 2e-5 * numerics.more_noise(rng, exact)), RefusalKind.IMPRECISE),
        (plus(lambda rng, exact: 8e-6 * numerics.common_branch(rng, exact)), RefusalKind.JUMP),
        (through_float32, RefusalKind.IMPRECISE),
    ],
)
def test_a_small_bug_is_refused_with_the_value_to_set_by_hand(compute, kind):
    limit = np.quantile([run.readings[0].max_rel for run in measured(compute, runs=RUNS).runs], 0.95)
    refusal = decided(measured(compute, limit, runs=RUNS))
    assert refusal.kind is kind
    assert kind.suggests_bug
    assert refusal.next_step.endswith(" at test_a.py:7 by hand.")


def test_the_noise_of_large_values_does_not_cover_a_bias_in_another_turn_of_a_loop():
    rng = np.random.default_rng(0)

    def run(seed):
        large = [side * 1024 for side in product(rng)]
        return run_of(seed, reading_of(*large, 1e-2, 0, plus(lambda rng, exact: 2e-5)(rng)))

    assert decided(Measurement("t", tuple(map(run, range(1, RUNS))))).kind is RefusalKind.LEANS


def test_a_patch_may_not_blind_another_turn_of_a_loop():
    rng = np.random.default_rng(0)

    def run(seed):
        tiny = rng.uniform(1e-8, 2e-8, 8)
        return run_of(seed, reading_of(*product(rng), 1e-4, 0, (tiny.astype(f32), tiny)))

    assert decided(Measurement("t", tuple(map(run, range(1, RUNS))))).kind is RefusalKind.HIDES_FAULT


def test_a_small_value_that_is_badly_wrong_is_not_covered_by_the_rounding_of_large_ones():
    def compute(rng):
        x = rng.uniform(-10, 10, 16).astype(f32)
        return np.exp(x) * np.where(x < -9.97, f32(1.02), 1), np.exp(x.astype(float))

    assert decided(measured(compute, 1e-6, runs=RUNS)).kind is RefusalKind.JUMP


def test_a_dtype_that_only_a_rare_branch_returns_is_a_broken_path():
    def compute(rng):
        actual, exact = product(rng, np.float64)
        return actual.astype(f32 if rng.random() < 0.05 else float), exact.astype(float)

    assert decided(measured(compute, 1e-9, runs=RUNS)).kind is RefusalKind.BROKEN


@pytest.mark.parametrize(("shift", "outcome"), [(0, FlakeCause.SAMPLING), (0.1, RefusalKind.LEANS)])
def test_a_monte_carlo_check_keeps_its_patch_unless_it_is_biased(shift, outcome):
    found = decided(measured(lambda rng: (rng.normal(shift, 1, 100).mean(), 0.0), 0, 0.25, runs=RUNS))
    assert (found[0].cause if isinstance(found, list) else found.kind) is outcome


@pytest.mark.parametrize(("family", "setting"), [(NUMPY, "atol="), (APPROX, "abs="), (BOUND, "the limit to ")])
def test_a_biased_statistic_is_offered_a_value_just_past_its_tail(family, setting):
    measurement = measured(lambda rng: (rng.normal(0.1, 0.04), 0.0), 0, 0.17, runs=100)
    step = judge(measurement, (), lambda series: family).next_step
    assert 0.24 < float(step.split(f"set {setting}")[1].split()[0]) < 0.36  # the tail ends at 0.27


def holding(measurement, *arrays):
    """As if the test had these in its variables."""
    held = describe_other_inputs(arrays, [])
    runs = (replace(run, readings=(replace(run.readings[0], **held),)) for run in measurement.runs)
    return replace(measurement, runs=tuple(runs))


def test_an_exact_law_that_is_off_by_one_term_is_no_monte_carlo_check():
    sample = np.random.default_rng(1).standard_normal(400)

    def centred_without_the_last(rng):
        x = rng.standard_normal(400)
        return (x - x[:-1].mean()).mean(), 0.0

    broken = measured(centred_without_the_last, 0, 0.005, runs=RUNS)
    assert decided(holding(broken, sample)).kind is RefusalKind.IMPRECISE
    estimate = measured(lambda rng: (rng.standard_normal(400).mean(), 0.0), 0, 0.1, runs=RUNS)
    assert decided(holding(estimate, sample))[0].cause is FlakeCause.SAMPLING


def test_two_statistics_of_one_sample_are_no_monte_carlo_check():
    def mean_without_the_last(rng):
        x = rng.normal(100, 1, 12)
        return x[:-1].mean(), x.mean()

    broken = measured(mean_without_the_last, 0, 0.17, runs=RUNS)
    assert decided(holding(broken, np.linspace(98.5, 101.5, 12))).kind is RefusalKind.IMPRECISE


def test_a_mean_of_half_the_data_is_no_monte_carlo_check_but_that_of_another_sample_is():
    def against(is_same_sample):
        def means(rng):
            data, other = rng.normal(2, 0.05, (2, 1000))
            return (data[:500] if is_same_sample else other).mean(), data.mean()

        return decided(measured(means, 0, 0.004, runs=RUNS))

    assert against(is_same_sample=True).kind is RefusalKind.IMPRECISE
    assert against(is_same_sample=False)[0].cause is FlakeCause.SAMPLING


def test_a_formula_that_cancels_half_of_its_digits_is_refused():
    def one_pass_variance(rng):
        x = rng.normal(30, 1, 256).astype(f32)
        return (x * x).mean() - x.mean() ** 2, x.astype(float).var()

    assert decided(measured(one_pass_variance, 1.2e-4, 0, runs=RUNS)).kind is RefusalKind.IMPRECISE


def test_half_precision_explains_an_error_only_if_an_input_has_it():
    def through_half(rng):
        actual, exact = product(rng)
        return actual.astype(np.float16).astype(f32), exact

    flaky = measured(through_half, 0, 0.0045, runs=RUNS)
    given = np.random.default_rng(1).standard_normal(24)
    assert decided(holding(flaky, given.astype(f32))).kind is RefusalKind.IMPRECISE
    assert decided(holding(flaky, given, given.astype(np.float16)))[0].cause is FlakeCause.ROUNDING


@pytest.fixture(scope="module")
def flaky():
    return measured(product, 1e-4, runs=RUNS)


def test_a_failure_in_ci_must_be_like_the_reruns_though_their_margin_would_cover_it(flaky):
    (estimate,) = decided(flaky)
    usual = Signature(Kind.TOLERANCE, max_abs=estimate.largest / 4, max_rel=1.0, mismatched=1)
    assert decided(flaky, usual) == [estimate]
    assert decided(flaky, replace(usual, max_abs=1.8 * estimate.largest)).kind is RefusalKind.CI_WORSE
    assert decided(flaky, replace(usual, mismatched=40)).kind is RefusalKind.CI_WORSE


def test_seeds_that_failed_before_are_no_cluster_but_may_not_be_worse_than_fresh_ones(flaky):
    worst = max(flaky.runs, key=lambda run: run.readings[0].max_abs)
    again = tuple(replace(worst, seed=seed) for seed in range(5000, 5040))
    replayed = replace(flaky, runs=flaky.runs + again, replayed=frozenset(range(5000, 5041)))
    assert len(decided(replayed)) == 1
    worse = run_of(5040, replace(worst.readings[0], max_abs=1.8 * worst.readings[0].max_abs, failures=1))
    assert decided(replace(replayed, runs=(*replayed.runs, worse))).seed == 5040


def test_readings_without_elements_give_no_patch(flaky):
    bare = tuple(replace(run, readings=(replace(run.readings[0], elements=()),)) for run in flaky.runs)
    assert decided(replace(flaky, runs=bare)).kind is RefusalKind.TOO_FEW_RUNS
