import pytest

from tests.support.signatures import ALLCLOSE, check_message

MESSAGES = {
    "tensorflow": (
        f"AssertionError: \n{ALLCLOSE}Mismatched value: a is different from b. \nnot close where = (array([1]),)\n"
        "not close lhs = [2.5]\nnot close rhs = [2.]\nnot close dif = [0.5]\ndtype = float16, shape = (4,)\n",
        {"family": "tensorflow.assertAllClose", "actual": (2.5,), "desired": (2,), "dtype": "float16", "shape": "(4,)"},
    ),
    "tensorflow, near": ("AssertionError: False is not true : 1.5 != 1.0 +/- 0.25", {"atol": 0.25}),
    "tensorflow, shapes": ("AssertionError: Shape mismatch: expected (2,), got (3,).", {"kind": "shape"}),
}


@pytest.mark.parametrize(("text", "wanted"), MESSAGES.values(), ids=MESSAGES)
def test_message(text, wanted):
    check_message(text, wanted)
