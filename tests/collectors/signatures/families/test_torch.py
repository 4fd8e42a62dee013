import math

import pytest

from tests.support.signatures import TORCH, check_message

MESSAGES = {
    "torch": (
        f"AssertionError: {TORCH}",
        {"kind": "tolerance", "rtol": 1.3e-6, "atol": 1e-5, "max_abs": 4e-5, "max_rel": math.inf, "total": 64},
    ),
    "torch, a NaN": (f"AssertionError: {TORCH.replace('4e-05', 'nan')}", {"kind": "nan", "max_abs": None}),
    "torch, whole numbers": (
        "AssertionError: Scalars are not equal!\n\nExpected 2 but got 5.\nAbsolute difference: 3\n",
        {"kind": "exact", "max_abs": 3, "actual": (5,), "desired": (2,)},
    ),
    "torch, shapes": (
        "AssertionError: The values for attribute 'shape' do not match: torch.Size([2, 3]) != torch.Size([3]).",
        {"kind": "shape", "shape": "(2, 3)", "desired_shape": "(3)"},
    ),
    "torch 1.7": (
        "AssertionError: False is not true : Tensors failed to compare as equal! With rtol=0.1 and atol=1e-05, found 2 "
        "element(s) (out of 8) whose difference(s) exceeded the margin of error (including 0 nan comparisons). "
        "The greatest difference was 0.5 (1.5 vs. 1.0), which occurred at index 3.",
        {"kind": "tolerance", "rtol": 0.1, "atol": 1e-5, "max_abs": 0.5, "mismatched": 2, "total": 8},
    ),
    "torch 1.7, scalars": (
        "AssertionError: Comparing 1.5 and 1.0 gives a difference of 0.5, but the allowed difference with rtol=0.1 "
        "and atol=0.2 is only 0.3!",
        {"kind": "tolerance", "rtol": 0.1, "atol": 0.2, "max_abs": 0.5},
    ),
    "torch 1.4": (
        "AssertionError: tensor(2.5e-05, device='cuda:0') not less than or equal to 1e-05 : ",
        {"family": "torch.assertEqual", "atol": 1e-5, "max_abs": 2.5e-5},
    ),
    "torch 1.4, assert_allclose": (
        "AssertionError: Not within tolerance rtol=0.1 atol=0.2 at input[0, 1] (3.0 vs. 1.0) and 3 other locations",
        {"kind": "tolerance", "mismatched": 4, "actual": (3,)},
    ),
}


@pytest.mark.parametrize(("text", "wanted"), MESSAGES.values(), ids=MESSAGES)
def test_message(text, wanted):
    check_message(text, wanted)
