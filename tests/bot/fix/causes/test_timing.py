import numpy as np

from bot.fix.causes.timing import is_within_rounding
from tests.support.tolerances import measured

TERMS = np.random.default_rng(0).standard_normal(512).astype(np.float32)


def unordered_sum(rng, lost_share=0.0):
    terms = rng.permutation(TERMS)
    kept = terms[1:] if rng.random() < lost_share else terms
    return kept.cumsum()[-1], TERMS.sum(dtype=float)


def test_the_order_of_a_sum_is_rounding_and_a_lost_term_is_not():
    [series] = measured(unordered_sum, rtol=0, atol=1e-5, runs=100).series
    assert is_within_rounding(series, max(series.errors("atol")))
    assert not is_within_rounding(series, 0.1)


def test_nothing_is_rounding_where_some_runs_jump():
    [series] = measured(lambda rng: unordered_sum(rng, 0.05), rtol=0, atol=1e-5, runs=100).series
    assert not is_within_rounding(series, 1e-6)
