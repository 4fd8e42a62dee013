import pytest

from tests.support.signatures import check_message

MESSAGES = {
    "approx, in a wrong encoding": ("assert 2.5 == 2 \ufffd 2.0e-06", {"kind": "tolerance", "allowed": 2e-6}),
    "approx, reversed": ("assert 2 ± 0.1 == nan", {"kind": "nan"}),
    "approx on a Windows console": ("assert 0.6 == 0.5 ┬▒ 5.0e-07", {"kind": "tolerance", "allowed": 5e-7}),
    "approx in ASCII": ("assert 0.6 == 0.5 ? 5.0e-07", {"kind": "tolerance", "allowed": 5e-7}),
    "approx of complex numbers": ("assert (1+2j) == (1+3j) ± 3.2e-06 ∠ ±180°", {"kind": "tolerance"}),
}


@pytest.mark.parametrize(("text", "wanted"), MESSAGES.values(), ids=MESSAGES)
def test_message(text, wanted):
    check_message(text, wanted)
