from dataclasses import replace

import numpy as np
import pytest

from bot.fix.measure.runs import Measurement
from bot.fix.model import Refusal, RefusalKind
from bot.fix.tolerances.decide.decision import judge
from bot.fix.tolerances.decide.jumps import with_jumps_marked
from bot.fix.tolerances.decide.round_numbers import round_up
from bot.fix.tolerances.find.families import FUNCTIONS, NUMPY
from collectors.records import Kind, Signature
from collectors.signatures import is_a_jump
from tests.support.tolerances import measured, reading_of, run_of

f32 = np.float32


def decided(measurement, *logged, family=NUMPY, **options):
    return judge(measurement, logged, lambda series: family, **options)


def dot(rng, scale=1.0, dtype=f32):
    a, b = (scale * rng.uniform(-1, 1, (12, 16))).astype(dtype), rng.uniform(-1, 1, 16).astype(dtype)
    return (a * b).sum(axis=1, dtype=dtype), a.astype(float) @ b.astype(float)


def growth(rng):
    x = rng.uniform(1, 3, (6, 24)).astype(f32)
    return x.prod(axis=1), x.astype(float).prod(axis=1)


def softmax(rng):
    x = rng.uniform(-8, 8, 12).astype(f32)
    return np.exp(x - x.max()) / np.exp(x - x.max()).sum(), np.exp(x.astype(float)) / np.exp(x.astype(float)).sum()


def rarely(change, chance=0.02):
    def compute(rng):
        actual, desired = dot(rng)
        return (change(actual) if rng.random() < chance else actual), desired

    return compute


def near_a_pole(rng):
    x = rng.uniform(0.002, 2, 8)
    return -1 / x**2, (1 / (x + 1e-3) - 1 / (x - 1e-3)) / 2e-3


def monte_carlo(rng):
    return 4 * np.mean((rng.random((400, 2)) ** 2).sum(axis=1) < 1), np.pi


@pytest.mark.slow
@pytest.mark.parametrize(
    ("compute", "rtol", "atol", "tolerance", "most"),
    [
        (dot, 1e-5, 0, "atol", 5e-6),
        (lambda rng: dot(rng, 1e-12), 1e-5, 0, "atol", 5e-18),
        (lambda rng: dot(rng, 1e6), 1e-5, 1e-8, "atol", 5),
        (lambda rng: dot(rng, dtype=np.float16), 1e-3, 8e-4, "atol", 1e-2),
        (growth, 3.5e-7, 0, "rtol", 2e-6),
        (softmax, 5.8e-7, 0, "rtol", 2e-6),
    ],
)
def test_noise_gets_a_tolerance_that_lasts_and_fits_its_scale(compute, rtol, atol, tolerance, most):
    (estimate,) = decided(measured(compute, rtol, atol, runs=500))
    assert estimate.tolerance == tolerance
    assert estimate.series.old(tolerance) < estimate.value <= most
    assert not measured(compute, estimate.new("rtol"), estimate.new("atol"), seed=1).failures


@pytest.mark.slow
@pytest.mark.parametrize(
    ("compute", "rtol", "atol", "kind", "advice"),
    [
        (rarely(lambda x: x * f32(1.001)), 1e-5, 0, RefusalKind.JUMP, "Repeat that run"),
        (rarely(np.negative, 0.002), 1e-5, 0, RefusalKind.JUMP, "Repeat that run"),
        (rarely(lambda x: x * f32(1.001), 0.7), 1e-5, 0, RefusalKind.BROKEN, "bug"),
        (near_a_pole, 1e-3, 0, RefusalKind.HEAVY_TAIL, "Narrow the input range"),
        (monte_carlo, 0, 0.08, RefusalKind.HIDES_FAULT, "larger sample"),
        (lambda rng: (np.array([1000 + (rng.random() < 0.02)]), [1000]), 1e-7, 0, RefusalKind.INTEGERS, "ties"),
    ],
)
def test_what_is_not_noise_is_refused_with_its_seed_and_element(compute, rtol, atol, kind, advice):
    measurement = measured(compute, rtol, atol)
    refusal = decided(measurement)
    assert refusal.kind is kind
    assert advice in refusal.next_step
    assert "is expected" in refusal.reason
    assert refusal.seed in [run.seed for run in measurement.failures]


@pytest.mark.parametrize("most", [4e-5, 6e-6])
def test_a_rare_bug_of_varying_size_is_no_heavy_tail_and_no_noise(most):
    def compute(rng):
        actual, desired = dot(rng)
        return actual + f32(rng.uniform(0, most) * (rng.random() < 0.02)), desired

    measurement = measured(compute, 1e-5)
    assert decided(measurement).kind is RefusalKind.JUMP
    marked = [run for run in with_jumps_marked(measurement.runs) if run.failure and is_a_jump(run.failure.signature)]
    assert marked
    assert all(run.readings[0].max_abs > 2e-6 for run in marked)


@pytest.mark.parametrize(("compute", "rtol"), [(dot, 1e-5), (near_a_pole, 1e-3)])
def test_noise_and_tails_are_not_marked_as_jumps(compute, rtol):
    runs = measured(compute, rtol).runs
    assert tuple(with_jumps_marked(runs)) == runs


@pytest.fixture(scope="module")
def flaky():
    return measured(dot, 1e-5, runs=400)


@pytest.fixture(scope="module")
def never_fails_here():
    measurement = measured(dot, 2e-2, runs=200)
    assert not measurement.failures
    return measurement


@pytest.mark.parametrize(
    ("flaw", "kind"),
    [("non_finite", RefusalKind.NAN), ("shape_mismatch", RefusalKind.SHAPE), ("unexplained", RefusalKind.EXCEPTION)],
)
def test_one_bad_run_among_harmless_failures_refuses(flaky, flaw, kind):
    bad = run_of(9999, replace(flaky.runs[0].readings[0], failures=1, **{flaw: True}))
    refusal = decided(replace(flaky, runs=(*flaky.runs, bad)))
    assert (refusal.kind, refusal.seed) == (kind, 9999)


def test_half_precision_noise_does_not_cover_a_double_precision_bug_on_its_line():
    rng = np.random.default_rng(0)

    def run(seed):
        actual, desired = dot(rng, dtype=np.float64)
        wrong = reading_of(actual + 1e-9 * (seed % 50 == 0), desired, 1e-3, 1e-3)
        exact = replace(wrong, rtol=0, atol=1e-12, failures=int(seed % 50 == 0))
        return run_of(seed, reading_of(*dot(rng, dtype=np.float16), 1e-3, 8e-4), exact)

    assert decided(Measurement("t", tuple(map(run, range(1, 400))))).kind is RefusalKind.JUMP


def test_a_failure_that_the_test_expects_is_left_alone(flaky):
    caught = tuple(replace(run, failure=None, ended_by=None) for run in flaky.runs)
    assert decided(replace(flaky, runs=caught)) == []


@pytest.mark.slow
def test_large_elements_that_pass_by_rtol_do_not_set_the_atol():
    def mixed(rng):
        small, large = dot(rng), dot(rng, 1e5)
        return np.append(small[0], abs(large[0]) + f32(1e5)), np.append(small[1], abs(large[1]) + 1e5)

    (estimate,) = decided(measured(mixed, 1e-5))
    assert estimate.largest > 1e-2
    assert estimate.value <= 1e-4


def test_two_digits_are_used_where_a_round_number_would_hide_a_fault():
    def in_half_precision(rng):
        exact = rng.uniform(0.6, 1.2)
        return np.float16(exact + rng.normal(0, 0.0009)), exact

    (estimate,) = decided(measured(in_half_precision, 0, 0.002))
    assert 0.005 < estimate.value < 0.009  # 0.01 would let a 1% scaling through


def test_decimals_go_in_steps_of_ten():
    family = FUNCTIONS["numpy.testing.assert_almost_equal"]
    (estimate,) = decided(measured(lambda rng: [side[0] for side in dot(rng)], 0, 1.5e-7), family=family)
    assert (estimate.tolerance, estimate.value) == ("atol", 1.5e-6)


def test_a_tolerance_that_follows_the_data_is_one_series():
    rng = np.random.default_rng(0)
    pairs = (dot(rng, 10 ** rng.uniform(-3, 3)) for _ in range(500))
    runs = (run_of(seed, reading_of(a, b, 0, 1.5e-7 * abs(b).max())) for seed, (a, b) in enumerate(pairs))
    (estimate,) = decided(Measurement("t", tuple(runs)))
    assert estimate.series.varying
    assert 2 < estimate.value / estimate.series.old("atol") < 12


def in_ci(max_abs, max_rel=1.0, **more):
    return Signature(Kind.TOLERANCE, max_abs=max_abs, max_rel=max_rel, **more)


def test_an_error_in_ci_above_the_proposal_refuses(flaky):
    assert not isinstance(decided(flaky, in_ci(3e-7)), Refusal)
    assert decided(flaky, in_ci(3e-7), in_ci(1e-4)).kind is RefusalKind.CI_WORSE


def test_a_nan_in_ci_refuses_though_no_rerun_shows_one(flaky):
    assert decided(flaky, Signature(Kind.NAN)).kind is RefusalKind.NAN
    assert not isinstance(decided(flaky, Signature(Kind.NETWORK)), Refusal)


def test_a_failure_that_only_ci_saw_is_patched_from_the_passing_runs(never_fails_here):
    assert decided(never_fails_here) == []
    (estimate,) = decided(never_fails_here, in_ci(2e-7))
    assert (estimate.tolerance, estimate.value) == ("atol", round_up(2 * estimate.largest))
    assert decided(never_fails_here, in_ci(0.5)).kind is RefusalKind.CI_WORSE


def test_a_logged_failure_that_would_pass_now_is_no_ground_for_a_patch(never_fails_here):
    assert decided(never_fails_here, in_ci(2e-7, 1e-3, rtol=1e-5)) == []


def test_an_assertion_at_risk_is_patched_only_when_asked():
    measurement = measured(dot, 0, 7e-7, runs=300)
    assert decided(measurement) == []
    assert decided(measurement, at_risk=True)[0].value == 1e-6


def test_a_seeded_failure_must_lie_within_the_spread_of_other_seeds(flaky):
    assert len(decided(replace(flaky, original=flaky.failures[0]))) == 1
    actual, desired = dot(np.random.default_rng(1))
    outlier = run_of(1, reading_of(actual + f32(4e-6), desired, 1e-5, 0.0))
    assert outlier.failed
    assert decided(replace(flaky, original=outlier)).kind is RefusalKind.BROKEN


@pytest.mark.slow
@pytest.mark.parametrize(
    ("compute", "rtol", "atol", "true_tail"),
    [
        (monte_carlo, 0, 0.18, 0.37),
        (lambda rng: (rng.normal(0, 2, 200).std(), 2.0), 0.12, 0, 0.23),
        (lambda rng: (np.array(rng.binomial(1000, 0.5)), np.array(500)), 0, 38, 70),
    ],
)
def test_a_statistics_tolerance_goes_just_past_its_tail(compute, rtol, atol, true_tail):
    (estimate,) = decided(measured(compute, rtol, atol))
    assert estimate.cause == "sampling"
    assert 0.95 * true_tail < estimate.value < 1.35 * true_tail


@pytest.mark.slow
def test_integers_that_follow_the_inputs_are_no_counts_of_a_sample():
    def pixels(rng):
        exact = rng.integers(0, 250, 8)
        return exact + rng.binomial(6, 0.2, 8), exact

    assert decided(measured(pixels, 0, 4, runs=300)).kind is RefusalKind.INTEGERS
