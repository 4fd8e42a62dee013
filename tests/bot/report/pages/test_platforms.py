"""The map of failure rates."""

import pytest

from tests.support import sample_history as sample
from tests.support.report_pages import rows
from tests.support.sample_history import add, failed, near_zero

pytestmark = pytest.mark.slow
MAP = "table[@id='map']"


def test_the_map_has_a_cell_for_each_test_and_platform(history, write):
    sample.fill(history)
    assert rows(write(), "platforms.html", MAP)[:2] == [
        "tests/test_nn.py :: test_softmax – 15% 6 of 40 broken",
        "tests/test_ops.py :: test_matmul[float32] 20% 8 of 41 flaky 10% 4 of 40 flaky",
    ]


def test_cases_fold_also_where_the_parameters_are_in_the_class(history, write):
    cases = [f"a.py::TestZoom_param_{number}_{{order={number}}}::test_zoom" for number in range(16)]
    add(history, 0, [failed(case, near_zero(), passes=1) for case in cases])
    assert rows(write(), "platforms.html", MAP) == ["a.py :: TestZoom :: test_zoom 16 cases 50% 1 of 2 16 cases flaky"]
