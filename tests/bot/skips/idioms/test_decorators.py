"""Skips that decorate a function or a class."""

import pytest

from bot.sourcecode.errors import CannotEdit
from tests.support.skips import NEWLINES, Project, assert_refused, assert_removal, cases, sides

REMOVALS = cases("""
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
=== a class
-@skipIfRocm
 class TestA:
-    pytestmark = pytest.mark.skipif(IS_ROCM, reason="x")
+    pass
""")

BY_HAND = cases("""
=== inside a decorator
def on_gpu(test):
    def run(*args):
        start()
        if IS_ROCM:
            pytest.skip("x")
        return test(*args)
    return run
""")


@pytest.mark.parametrize("newline", NEWLINES)
@pytest.mark.parametrize("name", REMOVALS)
def test_removal_makes_just_this_diff(tmp_path, name, newline):
    assert_removal(tmp_path, REMOVALS[name], newline)


@pytest.mark.parametrize("name", BY_HAND)
def test_what_is_unsafe_is_listed_and_refused(tmp_path, name):
    assert_refused(tmp_path, BY_HAND[name], why=name.partition(",")[0])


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


@pytest.mark.slow
@pytest.mark.parametrize(
    ("member", "why"),
    [("IS_ROCM = True", "means something else inside"), ("test_c = test_a", "are assigned")],
)
def test_a_class_skip_is_not_moved_to_where_it_would_mean_less(tmp_path, flakewarden, member, why):
    text = f"@skipIf(IS_ROCM, 'x')\nclass TestA:\n    def test_a(self): ...\n    def test_b(self): ...\n    {member}\n"
    project = Project(tmp_path, {"test_a.py": text, "test_b.py": text.replace(member, "pass")})
    result = flakewarden.json("skips", "remove", ".", "--platform", "rocm", "--test", "test_a", "--write")
    assert why in result["by_hand"][0]["refusal"]
    assert (project.read("test_a.py"), result["written"]) == (text, ["test_b.py"])
