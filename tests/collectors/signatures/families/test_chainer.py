import pytest

from tests.support.signatures import ALLCLOSE, check_message

MESSAGES = {
    "chainer": (
        f"AssertionError: \n{ALLCLOSE}\nassert_allclose failed: \n  shape: (2,) (2,)\n  dtype: float16 float32\n"
        "  x[i]: 1.5\n  y[i]: 2.0\n  relative error[i]: 0.25\n  absolute error[i]: 0.5",
        {"family": "chainer.assert_allclose", "max_abs": 0.5, "dtype": "float16", "actual": (1.5,)},
    ),
    "chainer, gradients": (
        f"AssertionError: check_backward failed (eps=0.001 atol=1e-06 rtol=0.001)\n{ALLCLOSE}",
        {"kind": "gradient", "atol": 1e-6},
    ),
}


@pytest.mark.parametrize(("text", "wanted"), MESSAGES.values(), ids=MESSAGES)
def test_message(text, wanted):
    check_message(text, wanted)
