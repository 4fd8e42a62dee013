"""Skips at the end of a table's row."""

import pytest

from bot.sourcecode.errors import CannotEdit
from tests.support.skips import NEWLINES, Project, assert_refused, assert_removal, cases

REMOVALS = cases("""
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
""")

BY_HAND = cases("""
=== other columns follow
tests = [("a", f, g, "skipIfRocm:HalfTensor", True)]
=== a fixed number of names
rows = [("a", f, g, "skipIfRocm:HalfTensor")]
for name, f, g, why in rows: ...
""")


@pytest.mark.parametrize("newline", NEWLINES)
@pytest.mark.parametrize("name", REMOVALS)
def test_removal_makes_just_this_diff(tmp_path, name, newline):
    assert_removal(tmp_path, REMOVALS[name], newline)


@pytest.mark.parametrize("name", BY_HAND)
def test_what_is_unsafe_is_listed_and_refused(tmp_path, name):
    assert_refused(tmp_path, BY_HAND[name], why=name.partition(",")[0])


def test_one_type_comes_out_of_a_row_or_an_operator(tmp_path):
    text = 'rows = [("a", f, g, "skipIfRocm:{}")]\nOpInfo("a", skips=[DecorateInfo(skipIfRocm, dtypes=({}))])\n'
    project = Project(tmp_path, {"test_a.py": text.format("half,byte,char", "torch.half, torch.byte")})
    project.remove(parts=["byte"])
    assert project.read("test_a.py") == text.format("half,char", "torch.half,")
    with pytest.raises(CannotEdit, match="choose from half, char"):
        project.remove(project.skips()[:1], parts=["byte"])
