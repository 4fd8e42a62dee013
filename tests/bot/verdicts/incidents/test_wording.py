"""An incident's title."""

from dataclasses import replace

import pytest

from collectors.records import Kind, Signature
from tests.support.incidents import PRICE, STOCK, play


@pytest.mark.parametrize(
    ("signature", "what"),
    [
        (PRICE, "KeyError: 'price'"),
        (Signature(message="[XPASS(strict)] wrong sums"), "expected failure now passes"),
        (Signature(message="Unexpected success"), "expected failure now passes"),
        (
            Signature(exception="AssertionError", message="assert False", details={"source": "assert ok(x)"}),
            "assert ok(x)",
        ),
        (
            Signature(exception="a.BuildError", message="/tmp/x/a.cc:3:9: error: no member 'b'"),
            "BuildError: no member 'b'",
        ),
        (Signature(Kind.TIMEOUT), "times out"),
    ],
)
def test_a_title_says_what_happened(ci, signature, what):
    assert play(ci, {"a.py::test_x": ("FFF", signature)})[0].title == f"test_x: {what}"


def test_numbers_that_differ_from_run_to_run_are_left_out_of_a_title(ci):
    for number in range(3):
        incidents = play(ci, {"a.py::test_x": ("F", replace(STOCK, message=f"bad handle {number}"))})
    assert incidents[0].title == "test_x: RuntimeError: bad handle N"
