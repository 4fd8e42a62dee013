import pytest

from tests.support.signatures import check_message

CHECK = "Gradient Check On CPUPlace variable W max gradient diff {} over limit 0.005000, the first error element is 3"
MESSAGES = {
    "Python 2": (f"AssertionError: {CHECK.format('0.007000')}", {"kind": "gradient", "distance": 0.007, "rtol": 0.005}),
    "Python 3": (
        f"AssertionError: 0.0070004 not less than or equal to 0.005 : {CHECK.format('0.007000')}"
        ", expected 1.0, but got 1.007.",
        {"kind": "gradient", "distance": 0.0070004, "actual": (1.007,)},
    ),
    "a NaN": (f"AssertionError: {CHECK.format('nan')}", {"kind": "nan"}),
}


@pytest.mark.parametrize(("text", "wanted"), MESSAGES.values(), ids=MESSAGES)
def test_message(text, wanted):
    check_message(text, wanted)
