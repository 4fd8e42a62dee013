import pytest

from tests.support.signatures import check_message

LIMIT = " not less than or equal to 0.1 : "
MESSAGES = {
    "0.4.0": (f"AssertionError: tensor(1.00000e+01 *\n       2.5000){LIMIT}", {"max_abs": 25, "atol": 0.1}),
    "before 0.4.0": (
        f"AssertionError: \n1.00000e+01 *\n  2.5\n[torch.FloatTensor of size ()]\n{LIMIT}",
        {"max_abs": 25},
    ),
    "1.2": (f"AssertionError: tensor(0.5000, grad_fn=<MaxBackward1>){LIMIT}", {"kind": "tolerance", "max_abs": 0.5}),
    "1.9, whole numbers": (
        "AssertionError: False is not true : Scalars failed to compare as equal! 3 != 4",
        {"kind": "exact", "actual": (3,)},
    ),
}


@pytest.mark.parametrize(("text", "wanted"), MESSAGES.values(), ids=MESSAGES)
def test_message(text, wanted):
    check_message(text, wanted)
