import math
import unittest

import numpy as np
import pytest

from tests.support.signatures import check_kind_and_size

CASE = unittest.TestCase()


@pytest.mark.parametrize(
    ("check", "kind", "size"),
    [
        (lambda: CASE.assertAlmostEqual(1.0, 1.5, places=2), "tolerance", 0.5),
        (lambda: CASE.assertAlmostEqual(np.float32(1), np.float64(1.5), delta=0.1), "tolerance", 0.5),
        (lambda: CASE.assertAlmostEqual(math.nan, 1.5), "nan", None),
        (lambda: CASE.assertEqual(3, 4), "exact", 1),
        (lambda: CASE.assertIn("Not equal to tolerance rtol=1, atol=1", "Connection refused"), "other", None),
    ],
)
def test_a_real_failure(check, kind, size):
    check_kind_and_size(check, kind, size)
