"""Skip lists in YAML."""

import pytest

from tests.support.skips import NEWLINES, assert_removal_from_file, cases

REMOVALS = cases("""
=== skips.yaml
 # Tests that are skipped.
-rocm:
-  # issue 1
-  - test_a.py::test_a
-  - "test_a.py::test_b[x]"  # flaky
+rocm: []
 xpu:
   - test_a.py::test_a
""")


@pytest.mark.parametrize("newline", NEWLINES)
@pytest.mark.parametrize("file", REMOVALS)
def test_removal_makes_just_this_diff(tmp_path, file, newline):
    assert_removal_from_file(tmp_path, file, REMOVALS[file], newline)
