import pytest

from collectors.signatures import read_signature

CHECK = "net.cc:40: Failure\nValue of: matches\n  Actual: false\nExpected: true\n"


def test_the_numbers_of_a_tests_own_message_are_read():
    said = read_signature(
        CHECK + "expected 2 (40000000), got 2.25 (40100000), diff: 0.25, tol=0.125 idx=1. 3 of 8 differ"
    )
    assert (said.kind, said.max_abs, said.atol, said.mismatched, said.total) == ("tolerance", 0.25, 0.125, 3, 8)
    assert (said.actual, said.desired) == ((2.25,), (2,))


@pytest.mark.parametrize(
    ("message", "kind"),
    [
        ("Expected: 2, actual: 2.25, rtol=0.01", "tolerance"),
        ("expected 2, got nan, diff: nan, tol=0.125", "nan"),
        ("expected 2 retries, got 3 in total", "other"),
    ],
)
def test_only_a_tolerance_makes_it_approximate(message, kind):
    assert read_signature(CHECK + message).kind == kind
