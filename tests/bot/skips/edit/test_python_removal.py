"""The blocks and lists that held a skip are repaired."""

import pytest

from tests.support.skips import NEWLINES, assert_removal, cases

REMOVALS = cases(r'''
=== operands on lines of their own
 @skipIf(
     A  # TODO stays
-    or TEST_WITH_ROCM  # goes
     or B,
     "x",
 )
 @skipIf(
-    TEST_WITH_ROCM
-    or A,
+    A,
     "x",
 )
-@skipIf(A or
-        TEST_WITH_ROCM, "x")
+@skipIf(A, "x")
-@skipIf(TEST_WITH_ROCM or
-        A, "x")
+@skipIf(A, "x")
 def test_a():
-    if A or \
-            TEST_WITH_ROCM:
+    if A:
         pytest.skip()
=== else is dedented, but not the inside of its strings
 def test_a():
-    if IS_ROCM:
-        pytest.skip("x")
-    else:
-        # a comment
-        text = """
+    # a comment
+    text = """
         kept
         """
-        check(text,
-              1)
+    check(text,
+          1)
=== a clause in the middle, and a skip in the else
 def test_a():
     if A:
         a()
-    elif IS_ROCM:
-        pytest.skip("x")
     else:
         b()
-    if not IS_ROCM:
-        c()
-    else:
-        pytest.skip("x")
+    c()
     if A:
         a()
-    elif torch.version.hip is None:
+    else:
         b()
-    else:
-        pytest.skip("x")
-    if IS_ROCM: pytest.skip("x")
-    else: d()
+    d()
=== no block is left empty
 class TestA:
     def setUp(self):
-        if IS_ROCM:
-            self.skipTest("x")  # goes
-        if IS_ROCM and A:
-            self.skipTest("y")
+        pass

     def test_a(self):
-        if A:
-            if IS_ROCM:
-                self.skipTest("x")
         for x in xs:
-            if IS_ROCM:
-                self.skipTest("x")
+            pass
         if A:
-            if IS_ROCM:
-                self.skipTest("x")
+            pass
         else:
             b()
         if A:
             a()
-        else:
-            if IS_ROCM:
-                self.skipTest("x")
=== an if that acts stays when its block empties
 def test_a():
     if prepare():
-        if IS_ROCM:
-            pytest.skip("x")
+        pass
''')


@pytest.mark.parametrize("newline", NEWLINES)
@pytest.mark.parametrize("name", REMOVALS)
def test_removal_makes_just_this_diff(tmp_path, name, newline):
    assert_removal(tmp_path, REMOVALS[name], newline)
