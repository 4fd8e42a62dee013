import pytest

from tests.support.signatures import check_message

MESSAGES = {
    "mxnet's ratio is no difference": (
        "AssertionError: \nItems are not equal:\nError 1.25 exceeds tolerance rtol=0.000010, atol=0.000020.  "
        "Location of maximum error:(0, 1), a=1.500000, b=1.500044",
        {"kind": "tolerance", "atol": 2e-5, "max_abs": None, "ratio": 1.25, "desired": (1.500044,)},
    ),
    "mxnet, gradients": (
        "AssertionError: \nItems are not equal:\nError 3.0 exceeds tolerance rtol=1.0e-02, atol=0.0e+00 (mismatch 5%)."
        "\nLocation of maximum error: (1,), NUMERICAL_data=1.03, BACKWARD_data=1.00",
        {"kind": "gradient", "rtol": 0.01},
    ),
}


@pytest.mark.parametrize(("text", "wanted"), MESSAGES.values(), ids=MESSAGES)
def test_message(text, wanted):
    check_message(text, wanted)
