import pytest

from tests.support.signatures import check_message

MESSAGES = {
    "gradcheck": (
        "torch.autograd.gradcheck.GradcheckError: Jacobian mismatch for output 0 with respect to input 0,\n"
        "numerical:tensor([[2., 0.],\n        [0., 2.]], dtype=torch.float64)\n"
        "analytical:tensor([[-2., 0.],\n        [0., -2.]], dtype=torch.float64)\n",
        {"kind": "gradient", "differing": 2, "flipped": 2, "compared": 2},
    ),
}


@pytest.mark.parametrize(("text", "wanted"), MESSAGES.values(), ids=MESSAGES)
def test_message(text, wanted):
    check_message(text, wanted)
