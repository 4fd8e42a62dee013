"""Which bounds get a row of headroom, and with what risk."""

import pytest

from bot.audit.headroom import headroom_rows
from bot.trials.model import TrialOutcome
from tests.support.probing import Probed


def rows_of(statement):
    test = Probed(statement, by_pytest=False)
    return headroom_rows(TrialOutcome(tests=("test",), runs=tuple(map(test.run, range(40)))))


@pytest.mark.parametrize(
    ("statement", "risk"),
    [
        ("assert rng.normal(0.92, 0.02) > 0.9", "failed"),
        ("assert rng.normal(0.92, 0.007) > 0.9", "at_risk"),
        ("assert rng.normal(0.92, 0.002) > 0.9", "ok"),
        ("assert rng.binomial(100, 0.5) < 67", "at_risk"),
        ("assert rng.random() > 0.001", "at_risk"),
        ("assert rng.random() > 1e-9", "ok"),
        ("assert rng.normal(1, 1) > 0", "failed"),
        ("assert 1 > 2", "failed"),
    ],
)
def test_a_bound_that_varies_or_fails_has_a_row(statement, risk):
    (row,) = rows_of(statement)
    assert (row.risk, row.function, row.line) == (risk, "bound", 2)
    assert statement.endswith(row.bound.replace("e-0", "e-"))


@pytest.mark.parametrize(
    "statement",
    [
        "assert len(rng.random(3)) > 2",
        "assert rng.random(3).var() > 0",
        "assert 0 <= rng.random() <= 1",
        "assert all(rng.uniform(0, 10, 50) < 10)",
        "assert rng.integers(20, size=9).max() < 20",
        "x = rng.random(4); assert x[:2].max() <= x.max()",
        "with self.assertRaises(AssertionError): assert rng.random() > 5",
    ],
)
def test_a_steady_bound_and_a_check_of_a_range_have_none(statement):
    assert rows_of(statement) == []
