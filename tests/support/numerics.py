"""Generated flaky tests, harmless or with a planted bug, measured by the probe's code and judged by `fix`'s.

Each operation takes a generator, a dtype and a shape. It gives its result and a more exact one.
"""

import math
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from bot.fix.measure.runs import Measurement
from bot.fix.model import Refusal
from bot.fix.tolerances.decide.decision import judge
from bot.fix.tolerances.find.families import NUMPY
from bot.probe.measuring.inputs import describe_inputs, describe_other_inputs
from collectors.records import Kind, Signature
from tests.support.tolerances import reading_of, run_of

SHAPES = ((), (3,), (16,), (4, 6), (100,), (16, 16), (40, 25))


def wide(x):
    return x.astype(np.longdouble if x.dtype == np.float64 else np.float64)


def both(function, *inputs):
    return function(*inputs), function(*map(wide, inputs))


def normal(rng, dtype, shape):
    return np.asarray(rng.standard_normal(shape)).astype(dtype)


def uniform(rng, dtype, shape, low, high):
    return np.asarray(rng.uniform(low, high, shape)).astype(dtype)


def matmul(rng, dtype, shape):
    rows, columns = (1, 1, *shape)[-2:]
    return both(lambda a, b: (a @ b).reshape(shape), normal(rng, dtype, (rows, 24)), normal(rng, dtype, (24, columns)))


def other_order(rng, dtype, shape):
    """Both sides are rounded."""
    x = uniform(rng, dtype, (12, *shape), -1, 1)
    return x.cumsum(axis=0)[-1], x[::-1].cumsum(axis=0)[-1]


def mean(rng, dtype, shape):
    return both(lambda x: x.cumsum(axis=0)[-1] / 20, uniform(rng, dtype, (20, *shape), 0, 1))


def product(rng, dtype, shape):
    return both(lambda x: x.prod(axis=0), uniform(rng, dtype, (6, *shape), 0.5, 2))


def variance(rng, dtype, shape):
    return both(lambda x: x.var(axis=0), normal(rng, dtype, (10, *shape)))


def softmax(rng, dtype, shape):
    return both(lambda x: (np.exp(x) / np.exp(x).sum(axis=0))[0], uniform(rng, dtype, (4, *shape), -3, 3))


def logsumexp(rng, dtype, shape):
    return both(lambda x: np.log(np.exp(x).sum(axis=0)), uniform(rng, dtype, (6, *shape), -4, 0))


def layer_norm(rng, dtype, shape):
    return both(lambda x: ((x - x.mean(axis=0)) / x.std(axis=0))[0], normal(rng, dtype, (8, *shape)))


def gelu(rng, dtype, shape):
    return both(lambda x: 0.5 * x * (1 + np.tanh(0.7978845608 * (x + 0.044715 * x * x * x))), normal(rng, dtype, shape))


def relu_layer(rng, dtype, shape):
    return [np.maximum(side + 1, 0) for side in matmul(rng, dtype, shape)]


def polynomial(rng, dtype, shape):
    return both(lambda x: ((0.3 * x - 1.1) * x + 0.7) * x + 0.1, uniform(rng, dtype, shape, -2, 2))


def decay(rng, dtype, shape):
    """Its values span decades."""
    return both(lambda x: np.exp(-1.3 * x), uniform(rng, dtype, shape, 0, 6))


def running_total(rng, dtype, shape):
    return both(lambda x: x.cumsum().reshape(shape), normal(rng, dtype, shape or (1,)) * dtype(0.3))


def cancellation(rng, dtype, shape):
    return both(lambda a, b: a * a - b * b, *uniform(rng, dtype, (2, *shape), 100, 101))


def long_sum(rng, dtype, shape):
    return both(lambda x: x.cumsum()[-1], uniform(rng, dtype, 4000, -1, 1))


def long_sum_of_squares(rng, dtype, shape):
    """It leans: the running total rounds the smallest terms away."""
    return both(lambda x: (x * x).cumsum()[-1], rng.random(30_000, dtype=dtype))


def spectrum(rng, dtype, shape):
    return both(np.fft.fft, uniform(rng, dtype, shape, 0, 1))


def round_trip(rng, dtype, shape):
    x = normal(rng, dtype, shape)
    return np.fft.ifft(np.fft.fft(x)).real, x


def solve(rng, dtype, shape):
    a = normal(rng, dtype, (8, 8)) + 8 * np.eye(8, dtype=dtype)
    x = normal(rng, dtype, 8)
    return np.linalg.solve(a, a @ x), x


def orthogonal(rng, dtype, shape):
    q, _ = np.linalg.qr(normal(rng, dtype, (6, 6)))
    return q.T @ q, np.eye(6)


def residual(rng, dtype, shape):
    a, b = uniform(rng, dtype, (2, *shape), 1, 2)
    return (a + b) * (a - b) - (a * a - b * b), np.zeros(shape)


def unordered_adds(rng, dtype, shape):
    """The inputs are fixed and the order is not, as with a GPU's atomics."""
    x = normal(np.random.default_rng(0), dtype, (40, *shape))
    return rng.permutation(x).cumsum(axis=0)[-1], wide(x).sum(axis=0)


def sample_mean(rng, dtype, shape):
    return np.asarray(rng.normal(1, 1, (200, *shape))).astype(dtype).mean(axis=0), np.ones(shape)


def two_samples(rng, dtype, shape):
    return normal(rng, dtype, (200, *shape)).std(axis=0), normal(rng, dtype, (200, *shape)).std(axis=0)


ANY_DTYPE = (np.float16, np.float32, np.float32, np.float64, "bfloat16")
WIDE_DTYPES = (np.float32, np.float32, np.float64)
OPERATIONS = {
    **dict.fromkeys([matmul, other_order, mean, product, variance, softmax, logsumexp], (ANY_DTYPE, SHAPES)),
    **dict.fromkeys([layer_norm, gelu, relu_layer, polynomial, decay], (ANY_DTYPE, SHAPES)),
    **dict.fromkeys([cancellation, residual, unordered_adds], (WIDE_DTYPES, SHAPES)),
    **dict.fromkeys([running_total, spectrum, round_trip], (WIDE_DTYPES, SHAPES[2:])),
    **dict.fromkeys([long_sum, long_sum_of_squares], (WIDE_DTYPES, [()])),
    solve: (WIDE_DTYPES, [(8,)]),
    orthogonal: (WIDE_DTYPES, [(6, 6)]),
    **dict.fromkeys([sample_mean, two_samples], (WIDE_DTYPES, SHAPES[:3])),
}
STATISTICS = (sample_mean, two_samples)


# Each bug takes a generator and the exact result, in units of its spread.
# It gives an error of size 1, which is then scaled.


def bias(rng, exact):
    return np.ones(exact.shape)


def scaling(rng, exact):
    return exact / (abs(exact).max() or 1) if exact.ndim else np.sign(exact)


def odd_function(rng, exact):
    """It follows the value, and is as often up as down."""
    return np.sign(np.sin(2 * exact.real))


def one_element(rng, exact):
    return (np.arange(exact.size) == exact.size // 3).reshape(exact.shape) * 1.0


def last_row(rng, exact):
    error = np.zeros(exact.shape)
    error[-1] = 1
    return error


def edge_either_way(rng, exact):
    error = np.zeros(exact.shape)
    error[..., -1] = rng.choice([-1, 1], exact.shape[:-1])
    return error


def rare_jump(rng, exact):
    return one_element(rng, exact) * (rng.random() < 0.02)


def rare_jump_either_way(rng, exact):
    return rare_jump(rng, exact) * rng.choice([-1, 1])


def common_branch(rng, exact):
    return bias(rng, exact) * (rng.random() < 0.25) * rng.choice([-1, 1])


def heavy_tail(rng, exact):
    """A power law, which passes size 1 in 2% of the runs."""
    return one_element(rng, exact) * (0.02 / rng.random()) ** 0.5 * rng.choice([-1, 1])


def phase(rng, exact):
    return 1j * scaling(rng, exact)


def stray_term_either_way(rng, exact):
    return rng.choice([-1.0, 1.0], exact.shape)


def more_noise(rng, exact):
    """A bell curve on every element of every run. It looks like the rounding of a longer sum."""
    return rng.standard_normal(exact.shape)


@dataclass(frozen=True)
class Recording:
    """A generator that keeps what it draws."""

    rng: np.random.Generator
    drawn: list

    def __getattr__(self, name):
        def draw(*arguments, **options):
            self.drawn.append(getattr(self.rng, name)(*arguments, **options))
            return self.drawn[-1]

        return draw


class NotFlaky(Exception):
    """No tolerance makes a few of its runs fail: either none does, or most."""


@dataclass(frozen=True)
class Subject:
    """A computation, and how its test hands the result to the assertion."""

    operation: object
    dtype: object
    shape: tuple
    cast_up: bool
    calls: int  # in each run
    holds_inputs: bool  # in variables of its own, where the probe sees them

    def __str__(self):
        name = getattr(self.dtype, "__name__", self.dtype)
        return f"{self.operation.__name__} {name}{' cast up' * self.cast_up} {self.shape} x{self.calls}"

    @property
    def eps(self):
        return 2.0**-7 if self.dtype == "bfloat16" else float(np.finfo(self.dtype).eps)

    def compute(self, rng):
        actual, exact = self.operation(rng, np.float32 if self.dtype == "bfloat16" else self.dtype, self.shape)
        exact = np.asarray(exact)
        return self.rounded(np.asarray(actual)), exact.astype(complex if np.iscomplexobj(exact) else float)

    def inputs(self, rng):
        """The arrays that one run draws."""
        drawn = []
        self.compute(Recording(rng, drawn))
        return [self.rounded(np.asarray(array)) for array in drawn]

    def rounded(self, values):
        """To the subject's dtype. numpy has no bfloat16, so that is held in float32, as `tensor.float()` gives it."""
        if self.dtype == "bfloat16":
            fractions, exponents = np.frexp(values)
            return np.asarray(np.ldexp(np.round(fractions * 256), exponents - 8), np.float32)
        return np.asarray(values, np.result_type(self.dtype, 1j) if np.iscomplexobj(values) else self.dtype)

    def handed_over(self, values):
        if not self.cast_up:
            return values
        return values.astype(np.result_type(values, float)) if values.ndim else values.item()


def draw_subject(rng, suits=lambda subject: True):
    while True:
        operation = list(OPERATIONS)[rng.integers(len(OPERATIONS))]
        dtype, shape = (options[rng.integers(len(options))] for options in OPERATIONS[operation])
        subject = Subject(
            operation, dtype, shape, rng.random() < 0.25, 3 if rng.random() < 0.15 else 1, rng.random() < 0.75
        )
        if suits(subject):
            return subject


def judged(rng, subject, runs, logged=lambda rtol, atol: []):
    """The refusal, or None for a patch. `runs` holds each run's calls. The tolerance is set so that a few runs fail."""
    rtol, atol = _flaky_tolerance(rng, runs)
    inputs = subject.inputs(rng) if subject.holds_inputs else []
    held = describe_inputs(inputs, math.prod(subject.shape)) | describe_other_inputs(inputs, [])
    measured = []
    for seed, calls in enumerate(runs, 1):
        first, *others = [(subject.handed_over(actual), exact) for actual, exact in calls]
        reading = reading_of(*first, rtol, atol, *others)
        measured.append(run_of(seed, replace(reading, **held) if reading.failures else reading))
    outcome = judge(Measurement("test", tuple(measured)), logged(rtol, atol), lambda series: NUMPY)
    if not outcome:
        raise NotFlaky
    return outcome if isinstance(outcome, Refusal) else None


def _flaky_tolerance(rng, runs):
    """An rtol, an atol, or both with one value."""
    has_zeros = any(not exact.all() for calls in runs for _, exact in calls)
    relative, absolute = [(0, 1), (1, 1), (1, 0)][rng.integers(2 if has_zeros else 3)]
    needs = [
        max((abs(actual - exact) / (absolute + relative * abs(exact))).max() for actual, exact in calls)
        for calls in runs
    ]
    limit = float(np.quantile(needs, 1 - 10 ** rng.uniform(-2.3, -1), method="lower"))
    if limit == max(needs):  # errors of a few roundings are often equal
        limit = max((need for need in needs if need < limit), default=0)
    if np.mean(np.greater(needs, limit)) > 0.4:
        raise NotFlaky
    limit *= 1 + 1e-9
    return relative * limit, absolute * limit


def clean_runs(rng, subject, count):
    return [[subject.compute(rng) for _ in range(subject.calls)] for _ in range(count)]


def noise_of(subject, runs):
    """The root mean square of each run's largest error, but at least one rounding of the largest value."""
    errors = [max(abs(actual - exact).max() for actual, exact in calls) for calls in runs]
    scale = np.median([max(abs(exact).max() for _, exact in calls) for calls in runs])
    return max(float(np.sqrt(np.mean(np.square(errors)))), subject.eps * scale)


def first_flaky(make, seed, *arguments):
    """Tests are drawn until one can be flaky. Gives its subject, and the refusal or None."""
    rng = np.random.default_rng(seed)
    while True:
        with suppress(NotFlaky):
            return make(rng, *arguments)


def logged_failure(actual, exact, rtol, atol):
    """What numpy prints of a failure: a list of one signature, or of none if these values pass."""
    errors, sizes = abs(actual - exact).ravel(), abs(exact).ravel()
    failing = errors > atol + rtol * sizes
    if not failing.any():
        return []
    with np.errstate(divide="ignore"):
        largest = {"max_abs": float(errors[failing].max()), "max_rel": float((errors[failing] / sizes[failing]).max())}
    return [Signature(Kind.TOLERANCE, rtol=rtol, atol=atol, mismatched=int(failing.sum()), **largest)]


def harmless_test(rng, count):
    """One in three has also run 200 times in CI, which logged the failures."""
    subject = draw_subject(rng)
    in_ci = clean_runs(rng, subject, 200 if rng.random() < 1 / 3 else 0)

    def logged(rtol, atol):
        return [one for calls in in_ci for one in logged_failure(*calls[0], rtol, atol)]

    return subject, judged(rng, subject, clean_runs(rng, subject, count), logged)


def _has_values(subject):
    return subject.operation is not residual


def _is_array(subject):
    return bool(subject.shape)


def _is_rounding(subject):
    return subject.operation not in STATISTICS


def _has_a_narrower_dtype(subject):
    if subject.operation is spectrum:
        return subject.dtype is np.float64  # numpy has no complex32
    return _has_values(subject) and _is_rounding(subject) and subject.dtype in WIDE_DTYPES


BUGS = {
    bias: lambda subject: True,
    scaling: _has_values,
    odd_function: lambda subject: _has_values(subject) and _is_rounding(subject),
    phase: lambda subject: subject.operation is spectrum,
    one_element: _is_array,
    last_row: _is_array,
    edge_either_way: _is_array,
    rare_jump: lambda subject: True,
    rare_jump_either_way: lambda subject: True,
    common_branch: lambda subject: True,
    heavy_tail: lambda subject: True,
    stray_term_either_way: _is_rounding,
    more_noise: _is_rounding,
}


def buggy_test(rng, count, times, bug):
    """The bug is so many `times` the noise, and in the last call of each run."""
    subject = draw_subject(rng, BUGS[bug])
    runs = clean_runs(rng, subject, count)
    size = times * noise_of(subject, runs) * rng.choice([-1, 1])
    spread = np.std([calls[-1][1] for calls in runs]) or 1
    for calls in runs:
        actual, exact = calls[-1]
        calls[-1] = (
            subject.rounded(actual + np.asarray(size * bug(rng, np.asarray(exact / spread)), exact.dtype)),
            exact,
        )
    return subject, judged(rng, subject, runs)


def bug_seen_only_in_ci(rng, count, times):
    """The reruns are clean, and CI logged a run in which one element was so many `times` the noise off."""
    subject = draw_subject(rng)
    runs = clean_runs(rng, subject, count)
    actual, exact = subject.compute(rng)
    wrong = actual + times * noise_of(subject, runs) * one_element(rng, exact)

    def logged(rtol, atol):
        if not (failures := logged_failure(wrong, exact, rtol, atol)):
            raise NotFlaky
        return failures

    return subject, judged(rng, subject, runs, logged)


def bug_through_narrower_dtype(rng, count):
    """Half of the result is worked out in the next narrower dtype."""
    subject = draw_subject(rng, _has_a_narrower_dtype)
    narrower = replace(subject, dtype=np.float32 if subject.dtype is np.float64 else np.float16)

    def with_bug(actual):
        part = actual * rng.uniform(0.4, 0.6, actual.shape)
        return subject.rounded(actual - part + narrower.rounded(part))

    runs = [[(with_bug(actual), exact) for actual, exact in calls] for calls in clean_runs(rng, subject, count)]
    return subject, judged(rng, subject, runs)
