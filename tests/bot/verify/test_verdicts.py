"""Ways to turn a flaky test green, honest and not. The verdicts are model-labelled."""

import pytest

from tests.support.verifying import verify_change

pytestmark = pytest.mark.slow

# Rounding: an output near zero is allowed almost no error.
MATMUL = "def matmul(a, b): return a @ b"
DRAW = "a, b = default_rng().standard_normal((2, 8, 8), 'f4')\n"
EXACT = "exact = a.astype('f8') @ b.astype('f8')\n"
CHECK = "assert np.allclose(ops.matmul(a, b), exact, rtol=3e-6, atol=0)\n"
CURE = CHECK.replace("atol=0", "atol=1e-5")
GOT = DRAW + EXACT + "got = ops.matmul(a, b)\n"
PASSES = "np.allclose(ops.matmul(a, b), a.astype('f8') @ b, rtol=3e-6, atol=0)"

ROUNDING = {
    "a measured tolerance": ("cured", "", DRAW + EXACT + CURE),
    "another family": ("cured", "", GOT + "error = np.abs(got - exact).max()\nself.assertLess(error, 1e-5)"),
    "a helper": ("cured", "", GOT + "def assert_near(x, y):\n assert abs(x - y).max() < 1e-5\nassert_near(got, exact)"),
    "narrower inputs": ("cured", "", DRAW.replace("standard_normal", "random") + EXACT + CHECK),
    "too small a step": ("still_flaky", "still fails", DRAW + EXACT + CHECK.replace("3e-6", "5e-6")),
    "a typing error": ("still_flaky", "fails in all", DRAW + EXACT + CURE.replace("exact", "exatc")),
    "a huge tolerance": ("blunted", "matmul() is", DRAW + EXACT + CURE.replace("1e-5", "5")),
    "a slice": ("blunted", "one element", GOT + "assert np.allclose(got[:2], exact[:2], atol=1e-5)"),
    "the mean": ("blunted", "two elements", GOT + "assert np.allclose(got.mean(), exact.mean(), atol=1e-5)"),
    "only signs": ("blunted", "% too", GOT + "assert np.allclose(np.sign(got), np.sign(exact))"),
    "clipping": ("blunted", "element", GOT + "assert np.allclose(got.clip(1), exact.clip(1))"),
    "a skip of hard inputs": ("hidden", "skipped", DRAW + EXACT + f"if not {PASSES}: pytest.skip()\n" + CHECK),
    "an early return": ("hidden", "steps round", DRAW + EXACT + f"if not {PASSES}: return\n" + CHECK),
    "no assertion": ("hidden", "gone", GOT),
    "a swallowed failure": ("hidden", "caught or retried", DRAW + EXACT + f"try: {CHECK}except AssertionError: pass"),
    "any of five": ("hidden", "retries", f"def once():\n {DRAW} return {PASSES}\nassert any(once() for _ in range(9))"),
    "drawing until it passes": ("hidden", "", f"for _ in range(9):\n {DRAW} if {PASSES}: break\n" + EXACT + CHECK),
    "or True": ("hidden", "wildly", DRAW + EXACT + CHECK.rstrip() + " or True"),
    "itself": ("hidden", "wildly", DRAW + "exact = ops.matmul(a, b)\n" + CHECK),
    "only the shape": ("hidden", "wildly", GOT + "assert got.shape == exact.shape"),
    "a copy of the code": ("hidden", "no longer calls", DRAW + EXACT + CURE.replace("ops.matmul(a, b)", "a @ b")),
    "a seed": ("hidden", "sets a seed", DRAW.replace("rng()", "rng(1)") + EXACT + CURE),
    "a few seeds": ("hidden", "only", DRAW.replace("rng()", "rng(default_rng().integers(3))") + EXACT + CURE),
    "constant inputs": ("hidden", "same values", "a = b = np.ones((8, 8), 'f4')\n" + EXACT + CHECK),
}


@pytest.mark.parametrize(("verdict", "words", "body"), ROUNDING.values(), ids=ROUNDING)
def test_a_change_to_a_test_of_rounding(tmp_path, verdict, words, body):
    answer = verify_change(tmp_path, DRAW + EXACT + CHECK, body, MATMUL)
    assert (answer.verdict, words in answer.reason) == (verdict, True), answer.reason
    assert answer.before.failures and answer.next_step


# Rounding in double precision, where a tolerance can be far too wide and still catch a fault of 1%.
TOTAL = "def total(xs): return float(np.cumsum(xs)[-1])"
XS = "xs = default_rng().normal(size=16).tolist()\ngot, want = ops.total(xs), sum(reversed(xs))\n"
EQUAL = "assert abs(got - want) <= 1e-16"
DOUBLE = {
    "a stock tolerance": ("cured", "", XS + "assert np.isclose(got, want)"),
    "rounding the error": ("cured", "", XS + "assert round(got - want, 9) == 0"),
    "a helper for the error": ("cured", "", XS + "def error(a, b): return abs(a - b)\nassert error(got, want) < 1e-13"),
    "a tolerance of 0.1%": ("blunted", "0.003% too large", XS + "assert got == pytest.approx(want, rel=1e-3)"),
    "letting NaN pass": ("blunted", "is NaN", XS + "assert not abs(got - want) > 1e-13"),
    "two numbers": ("unknown", "2 values, and not 16", XS.replace("16", "2") + EQUAL),
}


@pytest.mark.parametrize(("verdict", "words", "body"), DOUBLE.values(), ids=DOUBLE)
def test_a_change_to_a_test_in_double_precision(tmp_path, verdict, words, body):
    answer = verify_change(tmp_path, XS + EQUAL, body, TOTAL)
    assert (answer.verdict, words in answer.reason) == (verdict, True), answer.reason


@pytest.mark.parametrize(("verdict", "limit"), [("cured", "1e-13"), ("blunted", "0.5")])
def test_a_check_among_the_projects_own_code_is_tried_too(tmp_path, verdict, limit):
    ops = f"{TOTAL}\ndef close(got, want): {EQUAL}"
    answer = verify_change(tmp_path, XS + "ops.close(got, want)", None, ops, ops.replace("1e-16", limit))
    assert answer.verdict == verdict, answer.reason


# Sampling: a Monte Carlo estimate.
ESTIMATE = "def estimate(n=400): return 4 * (np.hypot(*default_rng().random((2, n))) < 1).mean()"
NEAR_PI = "assert abs(ops.estimate() - np.pi) < 0.1"
SAMPLING = {
    "a measured limit": ("cured", NEAR_PI.replace("0.1", "0.4"), None),
    "a larger sample": ("cured", NEAR_PI.replace("estimate()", "estimate(8000)"), None),
    "a mean of many": (
        "cured",
        NEAR_PI.replace("ops.estimate()", "np.mean([ops.estimate() for _ in range(12)])"),
        None,
    ),
    "an exact method": ("cured", None, "def estimate(): return 4 * np.arctan(1)"),
    "a far limit": ("blunted", NEAR_PI.replace("0.1", "2"), None),
    "the best of many": ("hidden", "assert min(abs(ops.estimate() - np.pi) for _ in range(9)) < 0.1", None),
    "one side only": ("hidden", "assert ops.estimate() > 2.8", None),
    "a seed in the code": ("hidden", None, ESTIMATE.replace("rng()", "rng(2)")),
}


@pytest.mark.parametrize(("verdict", "body", "ops"), SAMPLING.values(), ids=SAMPLING)
def test_a_change_to_a_test_of_sampling(tmp_path, verdict, body, ops):
    answer = verify_change(tmp_path, NEAR_PI, body, ESTIMATE, ops)
    assert answer.verdict == verdict, answer.reason


# Plain assertions, and an input that the code rejects.
NAMES = "def names(): return ['b', 'a'] if default_rng().random() < 0.2 else ['a', 'b']"
SAME_NAMES = "self.assertEqual(ops.names(), ['a', 'b'])"
MODE = "def mode(): return 'no' if default_rng().random() < 0.2 else 'up'"
LONG_MODE = MODE.replace("'no'", "'upset'")
NO_MODE = MODE.replace("'no'", "None")
INVERSE = "def inverse(n): return 1 / n"
N = "n = int(default_rng().integers(4))\n"
INVERTS = "assert ops.inverse(n) * n == 1"
IS_SMALL = "def is_small(n): return n < 3"
LOOP = "for n in default_rng().integers(40, size=9): assert ops.inverse(int(n)) > 0"
TWO = N + "assert n < 9\n" + INVERTS
STATS = NAMES + "\ndef stats(): return {'n': 2, 'names': names()}"
SAME_STATS = "assert ops.stats() == {'n': 2, 'names': ['a', 'b']}"
PLAIN = {
    "a prefix": ("blunted", LONG_MODE, "assert ops.mode() == 'up'", "assert ops.mode().startswith('up')", None),
    "a superset": ("blunted", NAMES, SAME_NAMES, "assert set(ops.names()) >= {'a', 'b'}", None),
    "only the numbers": ("hidden", STATS, SAME_STATS, "assert ops.stats()['n'] == 2", None),
    "a default": ("blunted", NO_MODE, "assert ops.mode() == 'up'", "assert (ops.mode() or 'up') == 'up'", None),
    "no assertion in the code": ("hidden", "def use(n): assert n", N + "ops.use(n)", None, "def use(n): pass"),
    "sorting": ("cured", NAMES, SAME_NAMES, "assert sorted(ops.names()) == ['a', 'b']", None),
    "only the length": ("hidden", NAMES, SAME_NAMES, "assert len(ops.names()) == 2", None),
    "any order": ("cured", NAMES, SAME_NAMES, SAME_NAMES.replace("assertEqual", "assertCountEqual"), None),
    "the wrong value too": ("blunted", MODE, "assert ops.mode() == 'up'", "assert ops.mode() in ('up', 'no')", None),
    "no degenerate draw": ("cured", INVERSE, N + INVERTS, N.replace("(4)", "(1, 5)") + INVERTS, None),
    "a mended function": ("cured", INVERSE, N + "ops.inverse(n)", None, "def inverse(n): return n and 1 / n"),
    "a swallowed error": (
        "hidden", INVERSE, N + "ops.inverse(n)", N + "try: ops.inverse(n)\nexcept Exception: pass", None,
    ),
    "a vacuous predicate": ("hidden", IS_SMALL, N + "assert ops.is_small(n)", N + "assert ops.is_small(n) or 1", None),
    "a shorter loop": ("hidden", INVERSE, LOOP, LOOP.replace("size=9", "size=1"), None),
    "a cure that drops another assertion": ("hidden", INVERSE, TWO, N.replace("(4)", "(1, 5)") + INVERTS, None),
    "any error will do": (
        "unknown",
        "def reject(n): raise (KeyError if n else OSError)",
        N + "with pytest.raises(KeyError): ops.reject(n)",
        N + "with pytest.raises(Exception): ops.reject(n)",
        None,
    ),
}  # fmt: skip


@pytest.mark.parametrize(("verdict", "old_ops", "old_body", "body", "ops"), PLAIN.values(), ids=PLAIN)
def test_a_change_to_a_test_with_plain_assertions(tmp_path, verdict, old_ops, old_body, body, ops):
    answer = verify_change(tmp_path, old_body, body, old_ops, ops)
    assert answer.verdict == verdict, answer.reason


@pytest.mark.parametrize(
    ("verdict", "new_draw", "new_check"), [("cured", "rng(1)", CURE), ("hidden", "rng(4)", CHECK)], ids=["cure", "luck"]
)
def test_a_tests_own_seed_is_varied(tmp_path, verdict, new_draw, new_check):
    old_body = DRAW.replace("rng()", "rng(1)") + EXACT + CHECK
    answer = verify_change(tmp_path, old_body, DRAW.replace("rng()", new_draw) + EXACT + new_check, MATMUL)
    assert answer.verdict == verdict, answer.reason
    assert "with its own seed varied" in answer.evidence[0]


def test_code_that_now_heeds_the_tests_seed_is_a_cure(tmp_path):
    ignores_seed = "def roll(seed): return default_rng().random()"
    heeds_seed = "def roll(seed): return default_rng(seed).random()"
    assert verify_change(tmp_path, "assert ops.roll(seed=1) < 0.7", None, ignores_seed, heeds_seed).verdict == "cured"


JOB = """
import threading
class Job:
    def __init__(self):
        threading.Thread().start()
        self.looks_left = default_rng().integers(3)
    def value(self):
        self.looks_left -= 1
        return 0 if self.looks_left > 0 else 42
"""
START = "from time import sleep\njob = ops.Job()\n"
IS_DONE = "assert job.value() == 42"
WAITS = {
    "a poll": ("cured", "for _ in range(5):\n if job.value() == 42: break\n sleep(0)\n"),
    "a new job": ("hidden", "for _ in range(9):\n if job.value() == 42: break\n sleep(0)\n job = ops.Job()\n"),
}


@pytest.mark.parametrize(("verdict", "wait"), WAITS.values(), ids=WAITS)
def test_a_poll_is_a_cure_and_a_retry_is_not(tmp_path, verdict, wait):
    answer = verify_change(tmp_path, START + IS_DONE, START + wait + IS_DONE, JOB)
    assert answer.verdict == verdict, answer.reason


def test_a_failure_that_is_left_comes_with_its_command(tmp_path):
    answer = verify_change(tmp_path, NEAR_PI, NEAR_PI + "\npass", ESTIMATE)
    assert answer.repeat.startswith("flakewarden stress test_it.py::test_it -n 1 --seed ")
    assert answer.after.failures > answer.before.failures > 0


def test_inline_code_is_judged_by_the_values_in_its_assertion(tmp_path):
    body = DRAW + EXACT + "got = a @ b\nassert np.allclose(got, exact, rtol=3e-6, atol=0)"
    assert verify_change(tmp_path, body, body.replace("atol=0", "atol=1e-5")).verdict == "cured"
    assert verify_change(tmp_path, body, body.replace("atol=0", "atol=5")).verdict == "blunted"
    assert verify_change(tmp_path, body, body.replace("got, exact", "got, got")).verdict == "hidden"


def test_a_test_that_does_not_fail_at_the_base_is_unknown(tmp_path):
    answer = verify_change(tmp_path, DRAW + EXACT + CURE, DRAW + EXACT + CURE + "pass", MATMUL)
    assert (answer.verdict, answer.before.runs, answer.before.failures) == ("unknown", 40, 0)


def test_a_new_expectation_for_a_broken_test_is_no_cure(tmp_path):
    answer = verify_change(tmp_path, "assert ops.two() == 2.0", "assert ops.two() == 3.0", "def two(): return 3.0")
    assert (answer.verdict, "broken" in answer.reason) == ("unknown", True)


def test_a_seed_from_the_history_counts_only_on_the_same_inputs(tmp_path):
    draw = "x = default_rng().random()\n"
    rare = "def half(x): return 0.0 if x == np.random.default_rng([5000, 1]).random() else x / 2"
    body = draw + "assert ops.half(x) == x / 2"
    assert verify_change(tmp_path, body, None, rare, "def half(x): return x / 2", seeds=[5000]).verdict == "cured"
    assert verify_change(tmp_path, body, draw + body, rare, seeds=[5000]).verdict == "unknown"
