"""What the probe records of asserted orderings, and that the test sees no change."""

import math

import pytest

from tests.support.probing import Probed

SETUP = "score = 0.75; x = np.array([1, 3, 2], 'f4'); LOW = 0.5; tol = 1; other = 0.25\n"


def described(test):
    """Returns each bound as it would be written, with the limit's own text."""
    words = []
    for bound in test.run().bounds:
        operator = ("<" if bound.is_upper else ">") + ("" if bound.is_strict else "=")
        words.append(f"{bound.value:g} {operator} {test.text_at(bound.site)}")
    return words


@pytest.mark.parametrize("by_pytest", [True, False])
@pytest.mark.parametrize(
    ("statement", "bounds"),
    [
        ("assert score > 0.5", ["0.75 > 0.5"]),
        ("assert 1 - 0.5 <= score, 'low'", ["0.75 >= 1 - 0.5"]),
        ("assert LOW < score and tol > score", ["0.75 > LOW", "0.75 < tol"]),
        ("assert score > other", ["0.75 > other"]),
        ("assert other < score <= x[0]", ["0.75 > other", "0.75 <= x[0]"]),
        ("assert np.all(x < 4)", ["3 < 4"]),
        ("assert ((x > 0) & (x < 4)).all()", ["1 > 0", "3 < 4"]),
        ("assert all(value >= -1 for value in x)", ["1 >= -1"]),
        ("assert (np.ma.array(x, mask=[0, 1, 0]) < 2.5).all()", ["2 < 2.5"]),
        ("self.assertGreaterEqual(score, 0.5, 'low')", ["0.75 >= 0.5"]),
        ("self.assertLess(0.5, score)", ["0.75 > 0.5"]),
        ("self.assertTrue(score < 1)", ["0.75 < 1"]),
        ("np.testing.assert_(score < 1)", ["0.75 < 1"]),
        ("np.testing.assert_array_less([1, 3], 4)", ["3 < 4"]),
        ("assert score > 1 or score > 0", []),
        ("assert not score > 1 and (x > 2).any()", []),
        ("assert {1} < {1, 2} and (1, 9) < (2, 0) and 'a' < 'b'; self.assertLess((1, 9), (2, 0))", []),
        ("assert np.all(x[:0] < 0)", []),
        ("assert abs(score - 1) < 0.5", []),
        ("def sent(n): assert n > 0\nlist(map(sent, [1]))", []),
        ("def sent(n): assert np.linalg.norm(n - x) < 9\nlist(map(lambda n: sent(n), [1]))", []),
        ("def kept(n): assert n > 0\nkept(1)", ["1 > 0"]),
        ("assert (0.5 if tol else 0.6) < score", ["0.75 > 0.5 if tol else 0.6"]),
    ],
)
def test_each_spelling_gives_its_bounds(statement, bounds, by_pytest):
    test = Probed(SETUP + statement, by_pytest=by_pytest)
    assert described(test) == bounds
    assert test.error is None


@pytest.mark.parametrize("by_pytest", [True, False])
@pytest.mark.parametrize(
    "statement",
    [
        "assert (score - other) * 2 > float(x.mean())",
        "assert 0.8 < score < 1, 'a message'",
        "assert (x < 2).all()",
        "assert x < 2",
        "assert None < score",
        "self.assertLess(score, 0.5)",
        "np.testing.assert_array_less(x, 2)",
        "seen = []\ndef note(n): seen.append(n); return n\ntry: assert note(2) < note(1) < note(3)\n"
        "finally: raise ValueError(seen)",
    ],
)
def test_a_failure_reads_as_it_does_without_the_probe(statement, by_pytest):
    watched, plain = (Probed(SETUP + statement, watched=watched, by_pytest=by_pytest) for watched in (True, False))
    watched.run()
    plain.run()
    assert plain.error and repr(watched.error).split(" at 0x")[0] == repr(plain.error).split(" at 0x")[0]


@pytest.mark.parametrize("statement", ["assert 0 < score < 0.5", "assert all(x < 0.5)", "self.assertLess(score, 0.5)"])
def test_a_failed_bound_ends_the_run_unless_it_is_carried_past(statement):
    body = f"{SETUP}{statement}\nassert score > 0.1"
    test = Probed(body)
    run = test.run()
    assert test.text_at(run.ended_by) == "0.5" and run.bounds[-1].failures == 1
    assert run.bounds[-1].locals[0]["other"] == "0.25"
    carried = Probed(body, carry_past=[run.ended_by])
    assert described(carried)[-1] == "0.75 > 0.1" and carried.error is None


def test_a_long_loop_keeps_its_nearest_value_and_counts_every_call():
    (bound,) = Probed("for n in [*range(500), 900, 3]: assert n < 1000").run().bounds
    assert (bound.value, bound.calls, bound.eps, bound.limit_varies) == (900, 502, 0, False)


def test_a_nan_is_the_worst_value_and_a_limit_may_vary():
    (bound,) = Probed("assert all(np.array([9, np.nan]) < np.array([1, 2]))").run().bounds
    assert math.isnan(bound.value) and bound.non_finite and bound.limit_varies and bound.total == 2
