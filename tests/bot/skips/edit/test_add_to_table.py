"""Adding a skip to an entry of a table."""

import pytest

from bot.skips.edit.add_to_table import TableEntry
from bot.skips.edit.addition import Narrowing
from bot.sourcecode.errors import CannotEdit
from tests.support.skips import NEWLINES, Project, assert_addition, cases

ADDITIONS = cases("""
=== test_a.py:2 | a row
 rows = [
-    ("a", f, g, "", types, False),
+    ("a", f, g, "", types, False, "skipIfRocm:half"),
 ]
=== test_a.py:3 | a flag
+from common import TEST_WITH_ROCM
+
+
 rows = [
     dict(desc="a"),
     dict(
         desc="b",
+        test_cuda=(not TEST_WITH_ROCM),  # fails
     ),
 ]
=== test_a.py:4 | an operator
 import unittest
 import torch
-from common import DecorateInfo
+from common import TEST_WITH_ROCM, DecorateInfo
 OpInfo("a", dtypes=[torch.half], skips=(
     DecorateInfo(unittest.skip("x")),
+    DecorateInfo(unittest.skip("fails"), "T", "test_a", device_type="cuda", dtypes=(torch.half,), active_if=TEST_WITH_ROCM),
 ))
""")  # noqa: E501


@pytest.mark.parametrize("newline", NEWLINES)
@pytest.mark.parametrize("name", ADDITIONS)
def test_adding_makes_just_this_diff_and_removing_undoes_it(tmp_path, name, newline):
    assert_addition(tmp_path, name.partition(" |")[0], ADDITIONS[name], newline)


def test_a_short_row_is_padded_and_a_second_type_is_appended(tmp_path):
    project = Project(tmp_path, {"test_a.py": 'types = []\nrows = [("a", f, g)]\n'})
    with pytest.raises(CannotEdit, match="row_defaults"):  # nothing shows that its rows have the usual columns
        project.add("test_a.py:2", narrowing=Narrowing(entry=TableEntry(dtype="HalfTensor")))
    known = 'more = [("b", f, g, "", types, False, "skipIfRocm:ByteTensor")]\n'
    project.write("test_a.py", project.read("test_a.py") + known)
    for dtype in ("HalfTensor", "ByteTensor"):
        project.add("test_a.py:2", narrowing=Narrowing(entry=TableEntry(dtype=dtype)))
    assert """("a", f, g, '', types, False, "skipIfRocm:HalfTensor,ByteTensor")""" in project.read("test_a.py")
