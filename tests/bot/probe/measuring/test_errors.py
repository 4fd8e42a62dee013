"""The errors of a comparison agree with numpy, with it and without."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bot.probe.measuring import measure as measuring
from bot.probe.measuring.families import Comparison

pytestmark = pytest.mark.slow


VALUES = st.floats(-1e6, 1e6, allow_subnormal=False) | st.sampled_from([0.0, math.inf, math.nan])
PAIRS = st.lists(st.tuples(VALUES, VALUES), min_size=1, max_size=5)


@given(
    PAIRS, st.sampled_from([0, 1e-3, 0.5]), st.sampled_from([0, 1e-3, 10]), st.sampled_from(["sum", "max", "symmetric"])
)
def test_arrays_and_plain_lists_are_measured_alike(pairs, rtol, atol, rule):
    comparison = Comparison(*map(list, zip(*pairs, strict=True)), rtol, atol, equal_nan=True)
    with_numpy = measuring.measure(comparison, rule, passed=False)
    without = measuring._measure(comparison, rule, False, None)
    assert with_numpy.pop("worst")[0] == without.pop("worst")[0]
    assert with_numpy == without


@given(PAIRS, st.sampled_from([0, 1e-3, 0.5]), st.sampled_from([0, 1e-3, 10]))
def test_the_share_and_the_needed_atol_agree_with_numpy(pairs, rtol, atol):
    actual, desired = np.array(pairs).T
    reading = measuring.measure(Comparison(actual, desired, rtol, atol, equal_nan=True), "sum", passed=False)
    assert np.allclose(actual, desired, rtol, atol, True) == (reading["share"] <= 1 and not reading["non_finite"])
    assert np.allclose(actual, desired, rtol, reading["needed_atol"] * 1.001, True) != reading["non_finite"]
