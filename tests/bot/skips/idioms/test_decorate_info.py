"""Skips in PyTorch's tables of operators."""

import pytest

from tests.support.skips import NEWLINES, assert_removal, cases

REMOVALS = cases("""
=== operator tables
 OpInfo(
     "a",
-    skips=(DecorateInfo(skipIfRocm, "T", "test_a"), DecorateInfo(skip("x"), "T")),
+    skips=(DecorateInfo(skip("x"), "T"),),
-    decorators=[onlyCUDA, skipCUDAIfRocm],
+    decorators=[onlyCUDA],
 )
 OpInfo(
     "b",
     skips=(
-        # https://example.org/issues/1
-        DecorateInfo(unittest.expectedFailure, "T", "test_a",
-                     active_if=(TEST_CUDNN and TEST_WITH_ROCM)),
         # too slow
-        DecorateInfo(unittest.skip, "T", "test_b", active_if=IS_LINUX or TEST_WITH_ROCM),
+        DecorateInfo(unittest.skip, "T", "test_b", active_if=IS_LINUX),
         DecorateInfo(toleranceOverride({}), "T", active_if=TEST_WITH_ROCM),
     ),
 )
-OpInfo("d", decorators=(skipIfRocm, slow, skipCUDAIfRocm))
+OpInfo("d", decorators=(slow,))
-OpInfo("c", skips=(DecorateInfo(skipIfRocm, "T"),))
+OpInfo("c", skips=())
""")


@pytest.mark.parametrize("newline", NEWLINES)
@pytest.mark.parametrize("name", REMOVALS)
def test_removal_makes_just_this_diff(tmp_path, name, newline):
    assert_removal(tmp_path, REMOVALS[name], newline)
