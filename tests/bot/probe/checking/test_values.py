from collections import namedtuple

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from bot.probe.checking.values import summarize, with_fault
from bot.probe.frames import is_test_code

Pair = namedtuple("Pair", "statistic name")


@pytest.mark.parametrize(
    "value",
    [
        2.0,
        np.float32(2),
        np.full((2, 2), 2, "f2"),
        [2.0, 2.0],
        {"a": 2.0},
        Pair(2.0, "t"),
        pd.DataFrame({"a": [2.0]}),
        sparse.csr_array([[2.0, 0.0]]),
    ],
    ids=lambda value: type(value).__name__,
)
def test_a_scaled_copy_keeps_its_type_and_leaves_the_value_alone(value):
    faulty = with_fault(value, "scale", 0.5, seed=1)
    assert (type(faulty), summarize(faulty).mean, summarize(value).mean) == (type(value), 3, 2)


@pytest.mark.parametrize("value", [0.0, 3, np.zeros(2), None, "text", object(), np.array([True, False])])
def test_a_fault_that_would_change_nothing_is_not_planted(value):
    assert with_fault(value, "scale", 0.01, seed=1) is value


def test_a_moved_element_keeps_the_sum():
    faulty = with_fault(np.arange(1.0, 7), "move", 0, seed=1)
    assert (faulty.sum(), (faulty == 0).sum()) == (21, 1)


def test_a_module_about_statistical_tests_is_no_test_code():
    assert all(map(is_test_code, ["test_a.py", "a/tests/util.py", "conftest.py", "a_test.py", "a/_testing.py"]))
    assert not any(map(is_test_code, ["stats/_hypotests.py", "latest.py"]))
