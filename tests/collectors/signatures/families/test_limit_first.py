import pytest

from tests.support.signatures import check_message, python


def failing(source, message):
    return python(f"AssertionError: {message}", source=source)


ERROR = {"kind": "tolerance", "atol": 0.25, "max_abs": 0.75}
MESSAGES = {
    "assertGreater": (failing("self.assertGreater(0.25, abs(a - b))", "0.25 not greater than 0.75"), ERROR),
    "assertGreaterEqual": (
        failing("self.assertGreaterEqual(tol, err)", "0.25 not greater than or equal to 0.75"),
        ERROR,
    ),
    "assert": (failing("assert self.atol >= norm(a - b)", "assert 0.25 >= np.float64(0.75)"), ERROR),
    "a small limit": (failing("assert 1e-3 > x", "assert 0.001 > 0.5"), {"kind": "tolerance", "max_abs": 0.5}),
    "a NaN": (failing("assert 0.25 > err", "assert 0.25 > nan"), {"kind": "nan"}),
    "a small score": (failing("assert score > 0.02", "assert 0.01 > 0.02"), {"kind": "bound"}),
    "an error that must be large": (failing("assert abs(a - b) > tol", "assert 0.01 > 0.02"), {"kind": "bound"}),
    "two errors": (failing("assert err_before > err_after", "assert 0.25 > 0.75"), {"kind": "bound"}),
    "a word in the message": (failing("assert 2.5 > load, 'error'", "error\nassert 2.5 > 3.5"), {"kind": "bound"}),
}


@pytest.mark.parametrize(("text", "wanted"), MESSAGES.values(), ids=MESSAGES)
def test_message(text, wanted):
    check_message(text, wanted)
