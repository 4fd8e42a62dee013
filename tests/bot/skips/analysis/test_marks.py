"""What a decorator or a mark means, whichever way it is spelt."""

import pytest

from tests.support.skips import NEWLINES, Project, assert_refused, assert_removal, cases

REMOVALS = cases("""
=== an alias's use goes and its definition stays
 import pytest
 off = pytest.mark.skipif(is_ROCM(), reason="fails")
-@off
 def test_a(): ...
=== a starred pair
 on_rocm = (TEST_WITH_ROCM, "fails")
-@skipIf(*on_rocm)
 def test_a(): ...
=== a list of devices
-@jtu.skip_on_devices("tpu", "rocm")
+@jtu.skip_on_devices("tpu")
-@jtu.skip_on_devices("rocm", "cpu")
+@jtu.skip_on_devices("cpu")
-@jtu.skip_on_devices("rocm")
 @jtu.run_on_devices("rocm")
 def test_a(): ...
=== one of several conditions
-@pytest.mark.skipif(IS_ROCM, not HAS_GPU, reason="x")
+@pytest.mark.skipif(not HAS_GPU, reason="x")
-@pytest.mark.xfail(A, IS_ROCM or B, "IS_ROCM", reason="x")
+@pytest.mark.xfail(A, B, reason="x")
-@pytest.mark.skipif("IS_ROCM", "A")
+@pytest.mark.skipif("A")
-@pytest.mark.skipif(IS_ROCM, IS_ROCM and A, reason="x")
 def test_a(): ...
=== a mark under another name, and a decorator that only skips
 when = pytest.mark.skipif
 def off(func=None, *, msg=""):
     def decorate(test):
         @wraps(test)
         def run(*args, **kwargs):
             if IS_ROCM:
                 raise SkipTest(msg)
             return test(*args, **kwargs)
         return run
     return decorate(func) if func else decorate
-@when(IS_ROCM, reason="x")
-@off
 def test_a(): ...
=== definitions that agree
 if NEW:
     off = skipIf(IS_ROCM, "x")
 else:
     off = skipIf(IS_ROCM, "y")
-@off
 def test_a(): ...
=== an alias means what it did when it was used
 off = skipIf(IS_ROCM, "x")
-@off
 def test_a(): ...
 off = skipIf(IS_WINDOWS, "x")
 @off
 def test_b(): ...
=== an alias in a class hides the module's
 off = skipIf(IS_ROCM, "x")
 class TestA:
     off = skipIf(IS_WINDOWS, "x")
     own = skipIf(IS_ROCM, "x")
     @off
-    @own
     def test_a(self): ...
""")

BY_HAND = cases("""
=== every platform
@unittest.skip("fails on ROCm")
def test_a(): ...
=== works out its reason
@pytest.mark.skipif(IS_ROCM, reason=explain())
def test_a(): ...
=== only a part of off
off = pytest.mark.skipif(IS_WINDOWS or IS_ROCM, reason="x")
@off
def test_a(): ...
=== only a part of skipIfRocmOrWindows
@skipIfRocmOrWindows
def test_a(): ...
=== a condition in a string
@pytest.mark.skipif("IS_ROCM or A", reason="x")
def test_a(): ...
=== what off can mean
if IS_ROCM:
    off = unittest.skip("x")
else:
    off = slow
@off
def test_a(): ...
=== what skipIfRocm can mean
skipIfRocm = skipIf(IS_WINDOWS, "x")
@skipIfRocm
def test_a(): ...
=== a list of conditions
@pytest.mark.skipif(IS_ROCM, *more, reason="x")
def test_a(): ...
""")


@pytest.mark.parametrize("newline", NEWLINES)
@pytest.mark.parametrize("name", REMOVALS)
def test_removal_makes_just_this_diff(tmp_path, name, newline):
    assert_removal(tmp_path, REMOVALS[name], newline)


@pytest.mark.parametrize("name", BY_HAND)
def test_what_is_unsafe_is_listed_and_refused(tmp_path, name):
    assert_refused(tmp_path, BY_HAND[name], why=name.partition(",")[0])


def test_aliases_are_followed_across_modules(tmp_path):
    files = {
        "src/lib/__init__.py": "",
        "src/lib/testing/__init__.py": "from .marks import *",
        "src/lib/testing/marks.py": """
            from ..system import red_team
            off = pytest.mark.skipif(red_team(), reason="wrong sums")
            pair = (red_team(), "fails")
            def broken(fn):
                return skipIf(red_team(), "broken")(fn)
            loop = loop
        """,
        "src/lib/system.py": "def red_team():\n    return torch.version.hip is not None",
        "tests/test_a.py": """
            import lib.testing
            from lib import testing as t
            from lib.testing import off as disabled, loop
            @disabled
            @lib.testing.broken
            @skipIf(*t.pair)
            @loop
            def test_a(): ...
        """,
    }
    skips = Project(tmp_path, files).skips()
    assert [(skip.line, skip.reason) for skip in skips] == [(4, "wrong sums"), (5, "broken"), (6, "fails")]
