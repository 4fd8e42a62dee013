"""Python lists of test files."""

import pytest

from tests.support.skips import NEWLINES, assert_refused, assert_removal, cases

REMOVALS = cases("""
=== block lists
 ROCM_BLOCKLIST = [
     # keep sorted
-    "test_a",  # its own comment
-    # https://example.org/issues/2
-    "test_b",
     # about the next
     "test_c"
     "test_d",
 ]
 ROCM_BLACKLIST_BY_ARCH = {
-    "gfx90a": ["test_a", "test_b"],
+    "gfx90a": [],
 }
-SKIPPED_TESTS = {"rocm": {"test_a"}, "windows": ["test_b"]}
+SKIPPED_TESTS = {"rocm": set(), "windows": ["test_b"]}
-ROCM_BLOCKLIST.append("test_e")
 ROCM_ALLOWLIST = ["test_a"]
""")

BY_HAND = cases("""
=== want of a comma
ROCM_BLOCKLIST = ["test_a" "test_b"]
""")


@pytest.mark.parametrize("newline", NEWLINES)
@pytest.mark.parametrize("name", REMOVALS)
def test_removal_makes_just_this_diff(tmp_path, name, newline):
    assert_removal(tmp_path, REMOVALS[name], newline)


@pytest.mark.parametrize("name", BY_HAND)
def test_what_is_unsafe_is_listed_and_refused(tmp_path, name):
    assert_refused(tmp_path, BY_HAND[name], why=name.partition(",")[0])
