"""Each case is the diff that removing a file's ROCm skips must make, byte for byte."""

import pytest

from bot.skips.model import CannotEdit
from tests.support.skips import Project, cases, sides

DIFFS = cases(r'''
=== a decorator goes with its trailing comment
 # the reason above stays
 @first
-@skipIfRocm  # wrong sums
 @last  # stays
 def test_a(): ...
=== called, in parentheses, and through a module
-@(skipIfRocm)
-@common.skip_if_rocm(
-    "why",  # because
-)
-@xfailIfROCm
 async def test_a(): ...
=== an alias's use goes and its definition stays
 import pytest
 off = pytest.mark.skipif(is_ROCM(), reason="fails")
-@off
 def test_a(): ...
=== a starred pair
 on_rocm = (TEST_WITH_ROCM, "fails")
-@skipIf(*on_rocm)
 def test_a(): ...
=== every spelling of the predicate
-@skipIf(IS_ROCM, "")
-@skipIf(runtime.is_hip, "")
-@skipIf(torch.version.hip, "")
-@skipIf(not not torch.version.hip, "")
-@skipIf(bool(torch.version.hip), "")
-@skipIf(torch.version.hip != None, "")
-@skipIf(util.is_device_rocm(), "")
-@skipIf(util.device_matches(["rocm"]), "")
-@skipIf(rocm_version != (0, 0), "")
-@skipIf(tf.test.is_built_with_rocm(), "")
-@skipIf(getattr(runtime, "is_hip", False), "")
-@skipIf(os.environ.get("PYTORCH_TEST_WITH_ROCM") == "1", "")
-@skipIf(backend == "rocm", "")
-@skipUnless(torch.version.hip is None, "")
-@pytest.mark.xfail(condition=IS_ROCM, strict=True)
 def test_a(): ...
=== only the operand goes
-@skipIf(TEST_WITH_ROCM or A, "x")  # TODO stays
+@skipIf(A, "x")  # TODO stays
-@skipIf(A or TEST_WITH_ROCM or B, "x")
+@skipIf(A or B, "x")
-@skipIf(A or (TEST_WITH_ROCM and B), "x")
+@skipIf(A, "x")
-@skipIf((A or TEST_WITH_ROCM) and B, "x")
+@skipIf(A and B, "x")
-@skipIf((A and C or TEST_WITH_ROCM) and B, "x")
+@skipIf((A and C) and B, "x")
-@skipIf(not (A and not TEST_WITH_ROCM), "x")
+@skipIf(not A, "x")
-@skipUnless(A and not TEST_WITH_ROCM, "x")
+@skipUnless(A, "x")
-@skipIf(device in ("tpu", "rocm"), "x")
+@skipIf(device in ("tpu",), "x")
-@skipIf(util.device_matches(["rocm", "tpu"]), "x")
+@skipIf(util.device_matches(["tpu"]), "x")
-@skipIf(IS_ROCM and A or not IS_ROCM and B, "x")
+@skipIf(not IS_ROCM and B, "x")
 def test_a(): ...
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
=== a list of devices
-@jtu.skip_on_devices("tpu", "rocm")
+@jtu.skip_on_devices("tpu")
-@jtu.skip_on_devices("rocm", "cpu")
+@jtu.skip_on_devices("cpu")
-@jtu.skip_on_devices("rocm")
 @jtu.run_on_devices("rocm")
 def test_a(): ...
=== a class
-@skipIfRocm
 class TestA:
-    pytestmark = pytest.mark.skipif(IS_ROCM, reason="x")
+    pass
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
=== pytestmark, and the imports that it orphans
 """Doc."""

-import pytest
-import torch
-
-pytestmark = pytest.mark.skipif(torch.version.hip is not None, reason="x")
-
 X = 1
=== pytestmark in a list, and under an if
-pytestmark = [pytest.mark.slow, pytest.mark.skipif(IS_ROCM, reason="x")]
+pytestmark = [pytest.mark.slow]
-if IS_ROCM:
-    pytestmark = pytest.mark.skip("x")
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
=== rows and flags
 tests = [
-    ("größe", f, g, "", types, False, "skipIfRocm:HalfTensor"),
+    ("größe", f, g, "", types, False),
     (
         "b", f, g, "", types, False,
-        "skipIfRocm:ByteTensor",
     ),
-    ("c", f, g, "", types, False, skipIfRocm),
+    ("c", f, g, "", types, False),
-    dict(desc="2d", test_cuda=(not TEST_WITH_ROCM)),
+    dict(desc="2d"),
-    dict(test_cuda=(TEST_CUDNN and not TEST_WITH_ROCM), desc="3d"),
+    dict(test_cuda=TEST_CUDNN, desc="3d"),
-    {"test_cuda": not TEST_WITH_ROCM, "desc": "4d"},
+    {"desc": "4d"},
-    dict(desc="5d", decorator=skipIfRocm),
+    dict(desc="5d"),
     dict(desc="only there", test_cuda=TEST_WITH_ROCM),
 ]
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
=== imports
-import os, torch
+import os
 from z import unused_before
-from a import A, skipIfRocm as off, B
+from a import A, B
 from b import IS_ROCM  # noqa: F401
 from c import is_hip
-from d import (skip_if_rocm,
-               C)
+from d import (C)
 if NEW:
-    from e import TEST_WITH_ROCM, D
+    from e import D
 else:
-    from f import D, TEST_WITH_ROCM
+    from f import D
 __all__ = ["is_hip"]
-@off
-@skip_if_rocm
-@skipIf(IS_ROCM or is_hip or TEST_WITH_ROCM or torch.version.hip, "x")
 def test_a(): ...
=== an if that only imports
-import sys
-if sys.version_info > (3,):
-    from a import skipIfRocm
-else:
-    from b import skipIfRocm
-@skipIfRocm
 def test_a(): ...
=== a marker goes with its skip
-# flakewarden: trial
-@skipIfRocm
 def test_a(): ...
''')

LOOK_ALIKES = cases("""
=== the opposite polarity
@skipUnless(TEST_WITH_ROCM, "x")
@skipIf(torch.version.hip is None, "x")
@skipIf(rocm_version == (0, 0), "x")
@skipIf(not (is_sm90() or is_MI300()), "x")
@skipIf(not TEST_WITH_ROCM and A, "x")
@skipIfNotRocm
@skipCUDAIfNotRocm
@skip_unless_rocm
@skip_if_no_rocm
@runOnRocm
@rocm_only
@requires_rocm
def test_a():
    if TEST_WITH_ROCM:
        check()
    else:
        pytest.skip("x")
=== an alias of the opposite polarity
NVIDIA = not TEST_WITH_ROCM
only = pytest.mark.skipif(NVIDIA, reason="needs ROCm")
@only
def test_a(): ...
=== other uses of the words
@skipIf("amd" in cpu_vendor, "x")
@skipIf(ship or chip.is_hipster, "x")
def test_a(stream):
    "@skipIfRocm"
    if IS_ROCM:
        stream.skip(3)
    if IS_ROCM:
        unittest.skip("does nothing")
    names = ["a", "b", "c", "skipIfRocm"]
def helper():
    if IS_ROCM:
        return
=== the definitions of skips
def skipIfRocm(fn):
    @wraps(fn)
    def wrapper(*args, **kwargs):
        if TEST_WITH_ROCM:
            raise unittest.SkipTest("x")
        return fn(*args, **kwargs)
    return wrapper
def nvidia_kernel(why):
    def decorate(test):
        def run(*args):
            if TEST_WITH_ROCM:
                pytest.skip(why)
            return test(*args)
        return run
    return decorate
""")

BY_HAND = cases("""
=== every platform
@unittest.skip("fails on ROCm")
def test_a(): ...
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
=== works out its reason
@pytest.mark.skipif(IS_ROCM, reason=explain())
def test_a(): ...
=== works out its reason, elsewhere
def reason_to_skip():
    if IS_ROCM:
        return "no kernel"
=== types that work there
OpInfo("a", dtypesIfROCM=floats())
=== want of a comma
ROCM_BLOCKLIST = ["test_a" "test_b"]
=== only a part of off
off = pytest.mark.skipif(IS_WINDOWS or IS_ROCM, reason="x")
@off
def test_a(): ...
=== only a part of BAD
BAD = IS_WINDOWS or IS_ROCM
@skipIf(BAD, "x")
def test_a(): ...
=== only a part of skipIfRocmOrWindows
@skipIfRocmOrWindows
def test_a(): ...
=== a condition in a string
@pytest.mark.skipif("IS_ROCM or A", reason="x")
def test_a(): ...
=== other columns follow
tests = [("a", f, g, "skipIfRocm:HalfTensor", True)]
=== shares its block
def test_a():
    if IS_ROCM:
        try:
            import kernels
        except ImportError:
            pytest.skip("x")
""")


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize("name", DIFFS)
def test_removal_makes_just_this_diff(tmp_path, name, newline):
    before, after = sides(DIFFS[name])
    project = Project(tmp_path)
    project.write("test_a.py", before, newline)
    project.remove()
    assert project.read("test_a.py") == after.replace("\n", newline)
    assert not [skip for skip in project.skips() if skip.editable]


@pytest.mark.parametrize("name", LOOK_ALIKES)
def test_look_alikes_are_not_listed(tmp_path, name):
    assert Project(tmp_path, {"test_a.py": LOOK_ALIKES[name]}).skips() == []


@pytest.mark.parametrize("name", BY_HAND)
def test_what_is_unsafe_is_listed_and_refused(tmp_path, name):
    project = Project(tmp_path, {"test_a.py": BY_HAND[name]})
    [skip] = project.skips()
    assert not skip.worth_a_trial
    with pytest.raises(CannotEdit, match=name.partition(",")[0]):
        project.remove([skip])


@pytest.mark.parametrize(
    ("head", "encoding"), [("", "utf-8-sig"), ("# coding: latin-1\n", "latin-1"), ("#\f \u2028\n", "utf-8")]
)
def test_the_encoding_and_a_missing_last_newline_stay(tmp_path, head, encoding):
    project = Project(tmp_path)
    text = head + 'rows = [("é", f, g, "", types, False{})]\r\nx = "é"'
    project.write("test_a.py", text.format(', "skipIfRocm:A"').encode(encoding))
    (tmp_path / "test_a.py").chmod(0o755)
    project.remove()
    assert (tmp_path / "test_a.py").read_bytes() == text.format("").encode(encoding)
    assert (tmp_path / "test_a.py").stat().st_mode & 0o777 == 0o755


def test_an_import_that_another_module_relies_on_stays(tmp_path):
    helper = "from common import skipIfRocm\n{}def check(): ...\n"
    files = {"helpers.py": helper.format("@skipIfRocm\n"), "test_b.py": "from helpers import skipIfRocm\n"}
    project = Project(tmp_path, files)
    project.remove()
    assert project.read("helpers.py") == helper.format("")


def test_one_type_comes_out_of_a_row_or_an_operator(tmp_path):
    text = 'rows = [("a", f, g, "skipIfRocm:{}")]\nOpInfo("a", skips=[DecorateInfo(skipIfRocm, dtypes=({}))])\n'
    project = Project(tmp_path, {"test_a.py": text.format("half,byte,char", "torch.half, torch.byte")})
    project.remove(parts=["byte"])
    assert project.read("test_a.py") == text.format("half,char", "torch.half,")
    with pytest.raises(CannotEdit, match="choose from half, char"):
        project.remove(project.skips()[:1], parts=["byte"])


def test_one_method_comes_out_of_a_class(tmp_path):
    before, after = sides("""
 from common import skipIfRocm
-@skipIfRocm(
-    msg="wrong")  # see #4
 class TestA(TestCase):
     def helper(self): ...
     def test_good(self): ...
     # about the next
+    @skipIfRocm(
+        msg="wrong")  # see #4
     @slow
     def test_bad(self): ...
""")
    project = Project(tmp_path, {"test_a.py": before})
    project.remove(parts=["test_good"])
    assert project.read("test_a.py") == after


@pytest.mark.parametrize(("bases", "more"), [("Mixin, TestCase", ""), ("TestCase", "class TestB(TestA): ...")])
def test_a_class_skip_is_not_moved_down_past_tests_that_it_cannot_reach(tmp_path, bases, more):
    text = f"@skipIfRocm\nclass TestA({bases}):\n    def test_a(self): ...\n    def test_b(self): ...\n{more}"
    with pytest.raises(CannotEdit, match="they would run again"):
        Project(tmp_path, {"test_a.py": text}).remove(parts=["test_a"])


def test_a_skip_is_found_again_after_it_moves_but_not_after_it_changes(tmp_path):
    text = "@skipIfRocm\ndef test_a(): ...\n@skipIfRocm\ndef test_b(): ...\n"
    project = Project(tmp_path, {"test_a.py": text})
    first, second = project.skips()
    project.remove([first])
    assert [skip.key for skip in project.skips()] == [second.key]
    with pytest.raises(CannotEdit, match="has changed or gone"):
        project.remove([first])
