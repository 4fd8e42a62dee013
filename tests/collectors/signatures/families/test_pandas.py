import math

import pandas as pd
import pytest

from tests.support.signatures import check_kind_and_size, check_message

MESSAGES = {
    "pandas, nullable": (
        "AssertionError: Series are different\n\nSeries values are different (50.0 %)\n[left]:  <FloatingArray>\n"
        "[1.0, 2.5]\nLength: 2, dtype: Float64\n[right]: <FloatingArray>\n[1.0, 2.0]\nLength: 2, dtype: Float64",
        {"kind": "tolerance", "actual": (1, 2.5), "desired": (1, 2)},
    ),
}


@pytest.mark.parametrize(("text", "wanted"), MESSAGES.values(), ids=MESSAGES)
def test_message(text, wanted):
    check_message(text, wanted)


@pytest.mark.parametrize(
    ("check", "kind", "size"),
    [
        (lambda: pd.testing.assert_series_equal(pd.Series([1.0, 2]), pd.Series([1, 2.5])), "tolerance", 0.5),
        (lambda: pd.testing.assert_series_equal(pd.Series([1.0, 2]), pd.Series([1, math.nan])), "nan", None),
        (lambda: pd.testing.assert_series_equal(pd.Series([1, 2]), pd.Series([1, 3])), "exact", 1),
        (lambda: pd.testing.assert_series_equal(pd.Series([1]), pd.Series([1.0])), "other", None),
        (lambda: pd.testing.assert_frame_equal(pd.DataFrame([1, 2]), pd.DataFrame([1])), "shape", None),
    ],
)
def test_a_real_failure(check, kind, size):
    check_kind_and_size(check, kind, size)
