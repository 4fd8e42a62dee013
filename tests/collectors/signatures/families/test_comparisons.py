import unittest

import numpy as np
import pytest

from tests.support.signatures import check_kind_and_size, check_message

CASE = unittest.TestCase()

MESSAGES = {
    "a tensor's repr on two lines": (
        "AssertionError: tensor(2.0000e-04, device='cuda:0',\n       grad_fn=<Max>) not less than or equal to 1e-05",
        {"kind": "tolerance", "max_abs": 2e-4, "atol": 1e-5},
    ),
}


@pytest.mark.parametrize(("text", "wanted"), MESSAGES.values(), ids=MESSAGES)
def test_message(text, wanted):
    check_message(text, wanted)


@pytest.mark.parametrize(
    ("check", "kind", "size"),
    [
        (lambda: np.ones(2) + np.ones(3), "shape", None),
        (lambda: CASE.assertLess(0.002, 1e-3), "tolerance", 0.002),
        (lambda: CASE.assertLess(12.5, 10.0), "bound", None),
    ],
)
def test_a_real_failure(check, kind, size):
    check_kind_and_size(check, kind, size)
