import pytest

from tests.support.signatures import TVM, check_message

MESSAGES = {
    "tvm": (TVM.format("1 2", "1 3", ""), {"kind": "gradient", "rtol": 0.1, "atol": 0.01, "max_abs": None}),
}


@pytest.mark.parametrize(("text", "wanted"), MESSAGES.values(), ids=MESSAGES)
def test_message(text, wanted):
    check_message(text, wanted)
