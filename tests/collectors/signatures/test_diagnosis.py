import pytest

from collectors.signatures import diagnose, error_size, read_signature
from tests.support.signatures import ACL, ALLCLOSE, TVM


def allclose(absolute, relative, rtol=1e-5, atol=0, values="8., 1."):
    return (
        f"AssertionError: \nNot equal to tolerance rtol={rtol}, atol={atol}\nMax absolute difference: {absolute}\n"
        f"Max relative difference: {relative}\n x: array([{values}])\n y: array([{values}])"
    )


@pytest.mark.parametrize(
    ("text", "code"),
    [
        (allclose(2e-6, 0.01), "near_zero"),
        (allclose(2e-6, 0.01, atol=1e-8), "near_zero"),
        (allclose(2e-9, 1e-9), "near_zero"),  # numpy 1 leaves a reference of 0 out of the relative maximum
        (allclose(1e-4, 2e-5), "rounding"),
        (allclose(3e-5, 0.5, atol=1e-5), "rounding"),
        (allclose(16, 2), "too_large"),
        (allclose(1e-12, 0.5, values="2e-12, 1e-12"), "too_large"),  # small outputs are not "near zero"
        (allclose(0.02, 0.003), "unclear"),
        (allclose(1e-6, 1e-3, rtol=1e-12), "unclear"),  # too much even for the 8, so no matter of values near zero
        (allclose(8e-7, 1e-7, rtol=1e-12), "unclear"),  # float32's last digit, but not float64's
        (f"AssertionError: \n{ALLCLOSE}(mismatch 0.1%)\n x: array([1., 2.])\n y: array([1., 2.])", "unclear"),
        ("assert 99 == 100 ± 0.1", "unclear"),
        (f"AssertionError: \n{ALLCLOSE}x and y nan location mismatch:", "not_finite"),
        (f"AssertionError: \n{ALLCLOSE}(shapes (2,), (3,) mismatch)", "wrong_shape"),
        (ACL, "near_zero"),
        (TVM.format("1 2 900 4", "1 2 600 4", ""), "singularity"),
        (TVM.format("1 2 3 4", "-1 -2 3 4", ""), "wrong_gradient"),
        (TVM.format("1 2 3 4", "2 4 6 8", ""), "wrong_gradient"),
        (TVM.format("1 2 ... 3 4", "1 2 ... 3 4", ""), "unclear"),
        (TVM.format("1 9 ... 3 4", "1 2 ... 3 4", ""), "unclear"),  # more may differ out of sight
        (
            TVM.format("1 ... 4", "1 ... 4", "0% of elements differ, first 10 of wrong positions: [(7,)]\n"),
            "singularity",
        ),
    ],
)
def test_diagnosis(text, code):
    assert diagnose(read_signature(text)).code == code


def test_an_ordinary_error_has_no_diagnosis_or_size():
    signature = read_signature("KeyError: 'a'")
    assert (diagnose(signature), error_size(signature)) == (None, None)
