import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binom

from bot.support.formatting import percent
from bot.verdicts.statistics import rate_interval, rate_ruled_out, runs_to_rule_out


@given(st.integers(1, 500), st.integers(1, 5000))
def test_each_end_of_the_interval_leaves_out_its_share(failures, passes):
    low, high = rate_interval(failures, failures + passes)
    assert binom.sf(failures - 1, failures + passes, low) == pytest.approx(0.025)
    assert binom.cdf(failures, failures + passes, high) == pytest.approx(0.025)


@given(st.floats(1e-5, 0.999))
def test_the_runs_that_rule_a_rate_out_are_the_fewest_that_do(rate):
    runs = runs_to_rule_out(rate)
    assert (1 - rate) ** runs < 0.01 + 1e-12 <= (1 - rate) ** (runs - 1) + 1e-11


def test_299_clean_runs_rule_out_one_percent():
    assert rate_ruled_out(299) < 0.01 < rate_ruled_out(298)


def test_a_percentage_never_rounds_to_always_or_never():
    assert [percent(rate) for rate in (0, 1e-7, 0.0004, 0.022, 0.5, 0.998, 1)] == [
        "0%",
        "<0.001%",
        "0.04%",
        "2.2%",
        "50%",
        ">99%",
        "100%",
    ]
