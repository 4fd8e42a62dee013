"""Where a new skip goes in a Python test."""

import pytest

from tests.support.skips import NEWLINES, assert_addition, cases

ADDITIONS = cases("""
=== test_a.py::test_a | a list of devices
-@jtu.skip_on_devices("tpu")
+@jtu.skip_on_devices("tpu", "rocm")
 def test_a(): ...
=== test_a.py::test_a | a file with no imports
+import pytest
+from common import TEST_WITH_ROCM
+
+
+@pytest.mark.skipif(TEST_WITH_ROCM, reason="fails")
 def test_a(): ...
=== test_a.py::test_a[two] | one pytest case
 import pytest
 from common import TEST_WITH_ROCM
 X = 1 if TEST_WITH_ROCM else 2
-@pytest.mark.parametrize("n", [1, pytest.param(2, id="two")])
+@pytest.mark.parametrize("n", [1, pytest.param(2, id="two", marks=pytest.mark.skipif(TEST_WITH_ROCM, reason="fails"))])
 def test_a(n): ...
""")


@pytest.mark.parametrize("newline", NEWLINES)
@pytest.mark.parametrize("name", ADDITIONS)
def test_adding_makes_just_this_diff_and_removing_undoes_it(tmp_path, name, newline):
    assert_addition(tmp_path, name.partition(" |")[0], ADDITIONS[name], newline)
