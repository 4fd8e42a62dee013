"""Which tests a change to their file touches."""

import pytest

from bot.stress.changed_tests import compare
from tests.support.changed_module import SOURCE

TESTS = [
    "test_add[a::b]",
    "test_add_twice",
    "TestOpsCPU::test_sum_cpu_float32",
    "TestOpsCPU::test_mean",
    "TestOpsCPU::test_inherited",
    "TestOther::test_sum",
]


@pytest.mark.parametrize(
    ("old", "new", "touched"),
    [
        ('"""Tests."""', "# a comment", []),
        ("\n", "\r\n", []),
        ("import pytest", "import os, pytest", []),
        ("add(1, 2)", "add(1, 3)", [0]),
        ("1e-5", "1e-6", [0]),
        ("from ops", "from fast_ops", [0]),
        ("return 7", "return 9", [1]),
        ("return 5", "return 9", [2]),
        ("return 6", "return 9", [3]),
        ("return 4", "return 9", [4]),
        ("return 8", "return 9", [5]),
        ("size = 3", "size = 9", [2, 3, 4]),
        ("class TestOther", "@slow\nclass TestOther", [5]),
        ("@pytest.fixture", "@pytest.fixture(autouse=True)", range(6)),
        ("LIMIT = ", "seed(0)\nLIMIT = ", range(6)),
        ("def check(x)", "def check(", range(6)),
    ],
)
def test_a_change_touches_the_tests_that_depend_on_it(old, new, touched):
    change = compare(SOURCE.encode(), SOURCE.replace(old, new).encode())
    assert [test for test in TESTS if change.touches(f"test_a.py::{test}")] == [TESTS[number] for number in touched]
