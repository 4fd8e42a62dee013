"""Skips that are statements."""

import pytest

from tests.support.skips import NEWLINES, assert_refused, assert_removal, cases

REMOVALS = cases("""
=== a whole module
 import os

-if IS_ROCM:
-    pytest.skip("x", allow_module_level=True)
-
 import kernels
=== each way to stop
 def test_a(self):
-    if IS_ROCM:
-        self.skipTest("x")
-    if IS_ROCM: raise SkipTest
-    if IS_ROCM and dtype == half:
-        raise unittest.SkipTest("x")
-    if IS_ROCM:
-        message = "x"
-        pytest.xfail(message)
-    skip_if_rocm()
-
     check()
=== nested under the platform
 def test_a():
-    if IS_ROCM:
-        version = get_version()
-        if version < 400:
-            pytest.skip("x")
-        elif version < 500:
-            pytest.xfail("y")
     if IS_ROCM:
         atol = 1e-2
-        if dtype == half:
-            pytest.skip("x")
-        elif dtype == byte:
-            pytest.skip("y")
-        else:
-            pytest.skip("z")
     check(atol)
=== a helper and a fixture that skip
 def _maybe_skip(self):
-    if IS_ROCM:
-        pytest.xfail("x")
     prepare()
 @pytest.fixture
 def make(fn):
-    if IS_ROCM:
-        pytest.skip("x")
     def build(*args):
         return fn(*args)
     return build
=== a helper that is named like a skip, and does more
 def skip_hip_fft_bug(axes):
-    if IS_ROCM and axes:
-        pytest.skip("x")
     if IS_WINDOWS:
         pytest.skip("y")
 def test_a():
     skip_hip_fft_bug(1)
=== cases that were not skipped do not fall into the else
 def test_a():
     if IS_ROCM:
-        if half:
-            pytest.skip("x")
+        pass
     else:
         check_cudnn()
""")

BY_HAND = cases("""
=== reports a pass
def test_a():
    if IS_ROCM:
        return
=== reports a pass, in a loop
def test_a():
    for x in xs:
        if IS_ROCM and x:
            continue
=== reports a pass, under Hypothesis
def test_a(x):
    assume(not IS_ROCM)
=== works out its reason, elsewhere
def reason_to_skip():
    if IS_ROCM:
        return "no kernel"
=== shares its block
def test_a():
    if IS_ROCM:
        try:
            import kernels
        except ImportError:
            pytest.skip("x")
""")


@pytest.mark.parametrize("newline", NEWLINES)
@pytest.mark.parametrize("name", REMOVALS)
def test_removal_makes_just_this_diff(tmp_path, name, newline):
    assert_removal(tmp_path, REMOVALS[name], newline)


@pytest.mark.parametrize("name", BY_HAND)
def test_what_is_unsafe_is_listed_and_refused(tmp_path, name):
    assert_refused(tmp_path, BY_HAND[name], why=name.partition(",")[0])
