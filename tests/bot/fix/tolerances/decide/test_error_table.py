import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bot.probe.measuring.elements import unpack
from bot.probe.measuring.families import Comparison
from bot.probe.measuring.inputs import describe_inputs
from bot.probe.measuring.measure import _measure, measure

NUMBERS = st.floats(-1e6, 1e6, allow_subnormal=False)


@given(st.lists(st.tuples(NUMBERS, NUMBERS | st.builds(complex, NUMBERS, NUMBERS)), min_size=1, max_size=40))
def test_the_sampled_elements_are_real_pairs_and_begin_with_the_largest_error(pairs):
    comparison = Comparison(*map(list, zip(*pairs, strict=True)), 0, 0)
    for reading in (measure(comparison, "sum", False), _measure(comparison, "sum", False, None)):
        elements = unpack(reading["elements"][0])
        assert set(zip(elements.actual, elements.desired, strict=True)) <= set(pairs)
        assert abs(elements.actual[0] - elements.desired[0]) == pytest.approx(reading["max_abs"])
        assert elements.total == len(pairs)


def test_inputs_are_arrays_and_lists_of_floats():
    held = [np.full((40, 50), -3.5), [0.5] * 70, np.arange(9000), np.arange(9.0), "text", [np.inf], None]
    assert describe_inputs(held, total=40) == {"input_length": 70, "input_scale": 3.5}
    assert describe_inputs(held, total=1)["input_length"] == 2000
