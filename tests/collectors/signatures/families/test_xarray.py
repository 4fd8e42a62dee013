import pytest

from tests.support.signatures import check_message

ARRAYS = (
    "AssertionError: Left and right DataArray objects are not {}\nDiffering values:\nL\n    array({})\nR\n    array({})"
)
DATASETS = "AssertionError: Left and right Dataset objects are not close\n\nDiffering data variables:\n"
RAIN = "L   rain     (day) float32 8B 1.0 2.5\nR   rain     (day) float32 8B 1.0 2.0\n"
MESSAGES = {
    "close": (ARRAYS.format("close", "[1. , 2.5]", "[1., 2.]"), {"kind": "tolerance", "largest_seen": 0.5}),
    "equal": (ARRAYS.format("equal", "[1, 4]", "[1, 2]"), {"kind": "exact", "family": "xarray.assert_equal"}),
    "identical": (ARRAYS.format("identical", "1.5", "1.25"), {"kind": "exact", "largest_seen": 0.25}),
    "a NaN": (ARRAYS.format("close", "[nan, 2.]", "[1., 2.]"), {"kind": "nan"}),
    "a NaN on both sides": (ARRAYS.format("close", "[nan, 2.5]", "[nan, 2.]"), {"kind": "tolerance"}),
    "lengths": (ARRAYS.format("close", "[1.]", "[1., 2.]"), {"kind": "shape"}),
    "text": (ARRAYS.format("equal", "['a1']", "['a2']"), {"kind": "other", "family": None}),
    "nothing in sight": (ARRAYS.format("close", "[1., ..., 9.]", "[1., ..., 9.]"), {"largest_seen": None}),
    "dimensions": (
        "AssertionError: Left and right Variable objects are not close\nDiffering dimensions:\n    (t: 4) != (t: 5)",
        {"kind": "shape", "shape": "(t: 4)"},
    ),
    "a Dataset": (
        DATASETS + RAIN,
        {"largest_seen": 0.5, "columns": "rain", "dtype": "float32", "other_failures": None},
    ),
    "rows that are cut differently": (
        DATASETS
        + "L   wind     (t) float64 0.0 1.0 2.0 ... 7.0 8.0 9.0\nR   wind     (t) float64 0.25 1.0 ... 8.0 9.0",
        {"kind": "tolerance", "largest_seen": 0.25},
    ),
    "a missing variable too": (
        f"{DATASETS}{RAIN}Data variables only on the left object:\n    snow     (day) float64 0.0 0.0",
        {"other_failures": 1},
    ),
}


@pytest.mark.parametrize(("text", "wanted"), MESSAGES.values(), ids=MESSAGES)
def test_message(text, wanted):
    check_message(text, wanted)
