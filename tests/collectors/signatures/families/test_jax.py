import pytest

from tests.support.signatures import ALLCLOSE, check_message

MESSAGES = {
    "jax, gradients": (f"AssertionError: \n{ALLCLOSE}VJP cotangent projection", {"kind": "gradient", "rtol": 0.001}),
}


@pytest.mark.parametrize(("text", "wanted"), MESSAGES.values(), ids=MESSAGES)
def test_message(text, wanted):
    check_message(text, wanted)
