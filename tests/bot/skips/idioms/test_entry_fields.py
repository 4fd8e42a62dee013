"""Marks and flags in the fields of a call or a dict."""

import pytest

from tests.support.skips import NEWLINES, assert_refused, assert_removal, cases

REMOVALS = cases("""
=== pytest cases
 @pytest.mark.parametrize("n", [
-    pytest.param(1, marks=pytest.mark.skipif(IS_ROCM, reason="x")),
+    pytest.param(1),
-    pytest.param(2, marks=pytest.mark.xfail(IS_ROCM, reason="x"), id="two"),
+    pytest.param(2, id="two"),
-    pytest.param(3, marks=[slow, pytest.mark.skipif(IS_ROCM, reason="x")]),
+    pytest.param(3, marks=[slow]),
-    pytest.param(4, marks=(pytest.mark.skipif(IS_ROCM, reason="x"), slow)),
+    pytest.param(4, marks=(slow,)),
-    pytest.param(5, marks=pytest.mark.skipif(A or IS_ROCM, reason="x")),
+    pytest.param(5, marks=pytest.mark.skipif(A, reason="x")),
 ])
 def test_a(n): ...
=== a flag that is not true by default
 def case(test_cuda=False): ...
-case(test_cuda=not IS_ROCM)
+case(test_cuda=True)
""")

BY_HAND = cases("""
=== types that work there
OpInfo("a", dtypesIfROCM=floats())
""")


@pytest.mark.parametrize("newline", NEWLINES)
@pytest.mark.parametrize("name", REMOVALS)
def test_removal_makes_just_this_diff(tmp_path, name, newline):
    assert_removal(tmp_path, REMOVALS[name], newline)


@pytest.mark.parametrize("name", BY_HAND)
def test_what_is_unsafe_is_listed_and_refused(tmp_path, name):
    assert_refused(tmp_path, BY_HAND[name], why=name.partition(",")[0])
