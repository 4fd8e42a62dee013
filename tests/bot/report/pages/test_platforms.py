"""The map of failure rates."""

import pytest

from tests.support import sample_history as sample
from tests.support.report_pages import rows

pytestmark = pytest.mark.slow


def test_the_map_has_a_cell_for_each_test_and_platform(history, write):
    sample.fill(history)
    assert rows(write(), "platforms.html", "table[@id='map']")[:2] == [
        "tests/test_nn.py:: test_softmax – 15% broken",
        "tests/test_ops.py:: test_matmul[float32] 20% flaky 10% flaky",
    ]
