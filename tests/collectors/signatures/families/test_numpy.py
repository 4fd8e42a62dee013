import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from collectors.signatures import diagnose
from tests.support.signatures import ALLCLOSE, check_kind_and_size, check_message, raised_by

MESSAGES = {
    "numpy 1.15": (
        f"AssertionError: \n{ALLCLOSE}\n(mismatch 50.0%)\n x: array([1., 3.], dtype=float32)\n y: array([1., 2.])",
        {"kind": "tolerance", "max_abs": None, "actual": (1, 3), "desired": (1, 2), "mismatch_percent": 50},
    ),
    "numpy 1.17": (
        f"AssertionError: \n{ALLCLOSE}\nMismatch: 50%\nMax absolute difference: 29.\nMax relative difference: nan",
        {"kind": "tolerance", "max_abs": 29, "max_rel": None, "maxima": "all"},
    ),
    "numpy 2": (
        f"AssertionError: \n{ALLCLOSE}Max absolute difference among violations: 5.e-324",
        {"max_abs": 5e-324, "maxima": "violations"},
    ),
    "flattened into the summary": (
        "FAILED t.py::test_a[a - b] - AssertionError: Not equal to tolerance rtol=1e-05, atol=0 Mismatched elements: "
        "2 / 9 (22%) Max absolute difference: 2. Max relative difference: 1. x: array([1., 4.,... y: array([1., 2.,...",
        {"rtol": 1e-5, "atol": 0, "mismatched": 2, "total": 9, "max_abs": 2, "max_rel": 1, "desired": (1, 2)},
    ),
    "double-spaced": (
        "E   AssertionError: \n\nE   Not equal to tolerance rtol=1, atol=2\n\nE   Max absolute difference: 7\n\n"
        "tests/test_a.py:4: AssertionError",
        {"atol": 2, "max_abs": 7, "file": "tests/test_a.py", "line": 4},
    ),
    "figures in the author's own words": (
        f"AssertionError: \n{ALLCLOSE}last time, Max absolute difference: 1e-9\n"
        "Mismatched elements: 1 / 2 (50%)\nMax absolute difference: 0.25",
        {"max_abs": 0.25},
    ),
}


@pytest.mark.parametrize(("text", "wanted"), MESSAGES.values(), ids=MESSAGES)
def test_message(text, wanted):
    check_message(text, wanted)


@pytest.mark.parametrize(
    ("check", "kind", "size"),
    [
        (lambda: np.testing.assert_allclose([1, 5e-324], [1, 0]), "tolerance", 5e-324),
        (lambda: np.testing.assert_allclose([30.0], [1.0]), "tolerance", 29),
        (lambda: np.testing.assert_allclose([1 + 1j], [1 + 2j]), "tolerance", 1),
        (lambda: np.testing.assert_allclose([1, math.nan], [1, 2]), "nan", None),
        (lambda: np.testing.assert_allclose([math.inf], [-math.inf]), "nan", None),
        (lambda: np.testing.assert_allclose([math.nan], [math.nan], equal_nan=False), "nan", None),
        (lambda: np.testing.assert_allclose([math.nan, 1.5], [math.nan, 1]), "tolerance", 0.5),
        (lambda: np.testing.assert_allclose(np.ones((2, 3)), np.ones((3, 2))), "shape", None),
        (lambda: np.testing.assert_almost_equal(1.0, 1.5), "tolerance", 0.5),
        (lambda: np.testing.assert_almost_equal(1.0, math.nan), "nan", None),
        (lambda: np.testing.assert_array_almost_equal([1.0], [1.25], decimal=3), "tolerance", 0.25),
        (lambda: np.testing.assert_approx_equal(1.0, 1.5), "tolerance", 0.5),
        (lambda: np.testing.assert_array_almost_equal_nulp(np.ones(1), np.ones(1) + 2**-48), "tolerance", 16),
        (lambda: np.testing.assert_array_max_ulp(np.ones(1), np.ones(1) + 2**-48), "tolerance", 16),
        (lambda: np.testing.assert_array_less([1, 5], [2, 3]), "tolerance", 2),
        (lambda: np.testing.assert_array_equal([1, 2], [1, 4]), "exact", 2),
        (lambda: np.testing.assert_array_equal(["a1"], ["b2"]), "exact", None),
        (lambda: np.testing.assert_equal({"a": 1}, {"a": 4}), "exact", 3),
        (lambda: np.testing.assert_string_equal("a", "b"), "other", None),
    ],
)
def test_a_real_failure(check, kind, size):
    check_kind_and_size(check, kind, size)


def test_assert_allclose_keeps_its_numbers_and_place():
    desired = np.array([8, 0.001, -3], dtype=np.float32)
    actual = desired + np.float32([0, 2e-6, 0])
    signature = raised_by(lambda: np.testing.assert_allclose(actual, desired, rtol=1e-5))
    assert (signature.kind, signature.family, signature.dtype) == ("tolerance", "numpy.assert_allclose", "float32")
    assert (signature.rtol, signature.atol, signature.mismatched, signature.total) == (1e-5, 0, 1, 3)
    assert (signature.max_abs, signature.max_rel) == pytest.approx((2e-6, 2e-3), rel=1e-3)
    assert signature.file.endswith("test_numpy.py")
    assert diagnose(signature).text.startswith("atol is 0, and the failing values are near zero")


@pytest.mark.slow
@given(
    st.lists(st.floats(-1e30, 1e30), min_size=1, max_size=1200),
    st.floats(1e-3, 1e3),
    st.sampled_from([np.float32, np.float64]),
)
def test_any_arrays_give_numpys_own_figures(numbers, step, dtype):
    desired = np.array(numbers, dtype)
    actual = desired.copy()
    actual[0] += step * (1 + abs(actual[0]))
    signature = raised_by(lambda: np.testing.assert_allclose(actual, desired, rtol=1e-5, atol=1e-6))
    assert (signature.mismatched, signature.total) == (1, len(numbers))
    assert signature.max_abs == pytest.approx(float(abs(actual[0] - desired[0])), rel=1e-4)
    assert len(signature.actual) == len(signature.desired) > 0
