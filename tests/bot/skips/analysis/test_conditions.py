"""Which platforms a condition names, and what is left of it without one."""

import pytest

from tests.support.skips import NEWLINES, Project, assert_refused, assert_removal, cases

REMOVALS = cases("""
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
=== a local variable and a local import
 def test_a():
-    import pytest as pt
     there = IS_ROCM
-    if there:
-        pt.skip("x")
""")

BY_HAND = cases("""
=== only a part of BAD
BAD = IS_WINDOWS or IS_ROCM
@skipIf(BAD, "x")
def test_a(): ...
=== what is_hip can mean
@pytest.mark.parametrize("is_hip", [False, True])
def test_a(is_hip):
    if is_hip:
        pytest.skip("x")
=== what IS_ROCM can mean
from common import IS_ROCM
IS_ROCM = IS_ROCM or OLD_DRIVER
@skipIf(IS_ROCM, "x")
def test_a(): ...
=== what is_hip can mean, in a comprehension
cases = [pytest.param(1, marks=pytest.mark.skipif(is_hip, reason="x")) for is_hip in (False, True)]
=== what is_hip can mean, as an attribute
class TestA(TestCase):
    def setUp(self):
        self.is_hip = IS_ROCM or OLD_DRIVER
    def test_a(self):
        if self.is_hip:
            self.skipTest("x")
=== what BROKEN can mean
BROKEN = OLD_DRIVER
if IS_ROCM:
    BROKEN = True
@skipIf(BROKEN, "x")
def test_a(): ...
""")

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
""")


@pytest.mark.parametrize("newline", NEWLINES)
@pytest.mark.parametrize("name", REMOVALS)
def test_removal_makes_just_this_diff(tmp_path, name, newline):
    assert_removal(tmp_path, REMOVALS[name], newline)


@pytest.mark.parametrize("name", BY_HAND)
def test_what_is_unsafe_is_listed_and_refused(tmp_path, name):
    assert_refused(tmp_path, BY_HAND[name], why=name.partition(",")[0])


@pytest.mark.parametrize("name", LOOK_ALIKES)
def test_look_alikes_are_not_listed(tmp_path, name):
    assert Project(tmp_path, {"test_a.py": LOOK_ALIKES[name]}).skips() == []


@pytest.mark.parametrize(
    ("decorator", "platforms"),
    [
        ("skipIfXpu", ["xpu"]),
        ("skipCUDAIfRocm", ["rocm"]),
        ('skipCUDAIf(True, "x")', ["cuda"]),
        ('skipIf(TEST_CUDA, "x")', ["cuda"]),
        ('skipIf(not torch.cuda.is_available(), "x")', ["other"]),
        ('skipIf(sys.platform.startswith("win") or IS_MACOS, "x")', ["windows", "macos"]),
        ('skipIf(os.name == "nt", "x")', ["windows"]),
        ('skipIf(platform.system() == "Darwin", "x")', ["macos"]),
        ('skipIf(platform.machine() in ("arm64", "aarch64"), "x")', ["arm"]),
        ('skipIf(sys.platform != "linux", "x")', ["other"]),
        ('skip("x")', ["all"]),
        ('skipIf(not HAS_SCIPY or windows, "x")', ["other"]),
    ],
)
def test_platforms(tmp_path, decorator, platforms):
    skips = Project(tmp_path, {"test_a.py": f"@{decorator}\ndef test_a(): ..."}).skips(None)
    assert [skip.platform for skip in skips] == platforms
