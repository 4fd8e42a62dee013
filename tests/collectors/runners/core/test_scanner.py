from itertools import zip_longest

from collectors.reading import read_text
from tests.support.logs import tries
from tests.support.sample_logs import GTEST, PYTEST


def test_parallel_stages_are_read_apart():
    green = [*PYTEST[:4], "a.py::test_b PASSED [100%]", "=== 2 passed in 1.00s ==="]
    rows = zip_longest(PYTEST, GTEST, green, fillvalue="")
    report = read_text("".join(f"[gpu] {a}\n[c++] {b}\n[cpu] {c}\n" for a, b, c in rows))
    assert (tries(report), report.problems) == ({"a.py::test_b": ("failed", 1, 0), "A::Bad": ("failed", 1, 0)}, ())
