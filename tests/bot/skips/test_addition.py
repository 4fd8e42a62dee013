"""Each case is the diff that adding a skip must make. Removing the skip must then undo it, byte for byte."""

import pytest

from bot.skips.edit.add_to_table import TableEntry
from bot.skips.edit.addition import Narrowing
from bot.skips.model import CannotEdit
from bot.sourcecode.imports import add_import
from tests.support.skips import Project, cases, sides

COMMON = """
import pytest
TEST_WITH_ROCM = False
off = pytest.mark.skipif(TEST_WITH_ROCM, reason="fails")
def skipIfRocm(func=None, *, msg=""): ...
def skip_if_rocm(reason): ...
def skipOnRocm(): ...
"""

DIFFS = cases('''
=== test_a.py::TestA::test_b | the file's decorator, with the keyword that it is defined with
 from common import skipIfRocm
 class TestA(TestCase):
     @skipIfRocm
     def test_a(self): ...
+    @skipIfRocm(msg="fails")
     @slow
     def test_b(self): ...
=== test_a.py::test_b | a factory is called, even where the file has used it bare
 from common import skip_if_rocm
 @skip_if_rocm
 def test_a(): ...
+@skip_if_rocm("fails")
 def test_b(): ...
=== test_a.py::test_b | a factory with no arguments
 import common
 @common.skipOnRocm()
 def test_a(): ...
+@common.skipOnRocm()  # fails
 def test_b(): ...
=== test_a.py::test_b | a decorator whose definition is not at hand
 from torch.testing import skipIfRocm
 @skipIfRocm
 def test_a(): ...
+@skipIfRocm  # fails
 def test_b(): ...
=== test_a.py::test_b | an alias
 from common import off
 @off
 def test_a(): ...
+@off  # fails
 def test_b(): ...
=== test_a.py::test_b | a pair
 on_rocm = (IS_ROCM, "x")
 @skipIf(*on_rocm)
 def test_a(): ...
+@skipIf(*on_rocm)  # fails
 def test_b(): ...
=== test_a.py::test_a | a list of devices
-@jtu.skip_on_devices("tpu")
+@jtu.skip_on_devices("tpu", "rocm")
 def test_a(): ...
=== test_a.py::test_a | a second decorator, with the file's predicate and quotes
 import pytest
 from cupy.cuda import runtime
 N = 64 if runtime.is_hip else 32
+@pytest.mark.skipif(runtime.is_hip, reason='fails')
 @pytest.mark.skipif(A, reason='x')
 def test_a(): ...
=== test_a.py::TestA::test_a | a neighbour's predicate, and unittest for a TestCase
 """Doc."""

 import os
+import unittest

-from common import TestCase, run_tests
+from common import TEST_WITH_ROCM, TestCase, run_tests
 class TestA(TestCase):
+    @unittest.skipIf(TEST_WITH_ROCM, "fails")
     def test_a(self): ...
=== test_a.py::test_a | a file with no imports
+import pytest
+from common import TEST_WITH_ROCM
+
+
+@pytest.mark.skipif(TEST_WITH_ROCM, reason="fails")
 def test_a(): ...
=== test_a.py::test_a[two] | one pytest case
 import pytest
 from common import TEST_WITH_ROCM
 X = 1 if TEST_WITH_ROCM else 2
-@pytest.mark.parametrize("n", [1, pytest.param(2, id="two")])
+@pytest.mark.parametrize("n", [1, pytest.param(2, id="two", marks=pytest.mark.skipif(TEST_WITH_ROCM, reason="fails"))])
 def test_a(n): ...
=== test_a.py::test_a[dtype1--3] | one case of a product
 import pytest
 from common import TEST_WITH_ROCM
 X = 1 if TEST_WITH_ROCM else 2
 @pytest.mark.parametrize("n", [1, -3])
 @pytest.mark.parametrize("dtype", [torch.float, torch.half])
 def test_a(n, dtype):
     """Doc."""
+    if TEST_WITH_ROCM and dtype == torch.half and n == -3:
+        pytest.skip("fails")

     check()
=== test_a.py::TestACUDA::test_a_cuda_float16 | one of PyTorch's generated cases
 from common import TEST_WITH_ROCM
 X = 1 if TEST_WITH_ROCM else 2
 class TestA(TestCase):
     def test_a(self, device, dtype):
+        if TEST_WITH_ROCM and self.device_type == 'cuda' and str(dtype) == 'torch.float16':
+            self.skipTest("fails")
         # about the check
         check()
=== test_a.py::TestA::test_a | not the subclasses' copies of the test
 from common import TEST_WITH_ROCM
 X = 1 if TEST_WITH_ROCM else 2
 class TestA(TestCase):
     def test_a(self):
+        if TEST_WITH_ROCM and type(self) is TestA:
+            self.skipTest("fails")
         check()
 class TestB(TestA): ...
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
=== a_test.cc::Gemm.Small | GoogleTest
 #ifdef USE_ROCM
 #endif
 TEST(Gemm, Small) {  // stays
+#ifdef USE_ROCM
+    GTEST_SKIP() << "fails";
+#endif
     Run();
 }
''')  # noqa: E501


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize("name", DIFFS)
def test_adding_makes_just_this_diff_and_removing_undoes_it(tmp_path, name, newline):
    before, after = (side.replace("\n", newline) for side in sides(DIFFS[name]))
    test = name.partition(" |")[0]
    file = test.partition(":")[0]
    neighbour = "from common import TEST_WITH_ROCM\n"
    project = Project(tmp_path, {"common.py": COMMON, "test_b.py": neighbour, file: before.encode()})
    old = {skip.key for skip in project.skips()}
    narrowing = Narrowing(entry=TableEntry("T::test_a", "cuda", "half"))
    project.add(test, narrowing=narrowing)
    assert project.read(file) == after
    if "::" in test:
        assert project.add(test, narrowing=narrowing) == {}
    project.remove([skip for skip in project.skips() if skip.key not in old])
    assert project.read(file) == before


@pytest.mark.parametrize(
    ("file", "before", "after"),
    [
        ("rocm_skips.txt", "a.py::test_a", "a.py::test_a\n# fails\na.py::test_b[x]"),
        ("rocm_skips.txt", "", "# fails\na.py::test_b[x]\n"),
        ("rocm_skips.json", '[\n  "a.py::test_a"\n]\n', '[\n  "a.py::test_a",\n  "a.py::test_b[x]"\n]\n'),
        ("rocm_skips.json", "[]", '["a.py::test_b[x]"]'),
        ("skips.yml", "rocm:\n- a.py\nxpu: []\n", 'rocm:\n- a.py\n- "a.py::test_b[x]"  # fails\nxpu: []\n'),
    ],
)
def test_adding_to_a_list(tmp_path, file, before, after):
    project = Project(tmp_path, {file: before})
    project.add("a.py::test_b[x]", narrowing=Narrowing(skip_list=file))
    assert project.read(file) == after
    project.remove(project.skips()[-1:])
    assert project.read(file) == before


@pytest.mark.parametrize(
    ("test", "added"),
    [
        ("test_a.py::test_a", "@pytest.mark.skip(reason='flakewarden: crashes on linux')"),
        ("test_a.py::test_a[2]", "    if n == 2:\n        pytest.skip('flakewarden: crashes on linux')"),
        ("test_a.py::TestA::test_a", "@unittest.skip('flakewarden: crashes on linux')"),
        ("a_test.cc::A::B", '{\n  GTEST_SKIP() << "flakewarden: crashes on linux";'),
    ],
)
def test_our_own_skip_of_all_platforms_can_be_tried_and_removed(tmp_path, test, added):
    python = "@mark.parametrize('n', [1, 2])\ndef test_a(n):\n    n\nclass TestA(TestCase):\n    def test_a(self): 1\n"
    files, file = {"test_a.py": python, "a_test.cc": "TEST(A, B) {\n  Run();\n}\n"}, test.partition("::")[0]
    project = Project(tmp_path, files)
    project.add(test, "all", "flakewarden: crashes on linux")
    assert added in project.read(file)
    assert [(skip.platform, skip.worth_a_trial) for skip in project.skips(None)] == [("all", True)]
    project.remove(platform="all")
    assert project.read(file) == files[file]


def test_a_short_row_is_padded_and_a_second_type_is_appended(tmp_path):
    project = Project(tmp_path, {"test_a.py": 'types = []\nrows = [("a", f, g)]\n'})
    with pytest.raises(CannotEdit, match="row_defaults"):  # nothing shows that its rows have the usual columns
        project.add("test_a.py:2", narrowing=Narrowing(entry=TableEntry(dtype="HalfTensor")))
    known = 'more = [("b", f, g, "", types, False, "skipIfRocm:ByteTensor")]\n'
    project.write("test_a.py", project.read("test_a.py") + known)
    for dtype in ("HalfTensor", "ByteTensor"):
        project.add("test_a.py:2", narrowing=Narrowing(entry=TableEntry(dtype=dtype)))
    assert """("a", f, g, '', types, False, "skipIfRocm:HalfTensor,ByteTensor")""" in project.read("test_a.py")


def test_the_settings_condition_outranks_the_files_idiom(tmp_path):
    platforms = {
        "rocm-mi300": {"condition": "IS_ROCM and arch() == 'mi300'", "condition_import": "from hw import arch"}
    }
    text = "IS_ROCM = False\n@skipIfRocm\ndef test_a(): ...\ndef test_b(): ...\n"
    project = Project(tmp_path, {"test_a.py": text}, platforms=platforms)
    project.add("test_a.py::test_b", "rocm-mi300")
    assert "skipif(IS_ROCM and arch() == 'mi300', " in project.read("test_a.py")
    project.remove(platform="rocm-mi300")
    assert project.read("test_a.py") == text


@pytest.mark.parametrize(
    ("test", "platform", "why"),
    [
        ("test_a.py", "windows", "name one test"),
        ("test_a.py::TestA", "windows", "is a class"),
        ("test_a.py::TestA::test_inherited", "windows", "inherited or generated"),
        ("test_a.py::TestA::test_a[x]", "windows", "--when"),
        ("test_a.py::TestA::test_a", "rocm", "set condition"),
        ("test_a.py::TestA::test_a", "linux-avx2", "set condition"),
        ("test_a.py:1", "windows", "no row, dict or OpInfo"),
        ("../test_a.py::test_a", "windows", "no file of this project"),
    ],
)
def test_a_refusal_says_what_to_do(tmp_path, test, platform, why):
    project = Project(tmp_path, {"test_a.py": "class TestA(Base):\n    def test_a(self, n): ...\n"})
    with pytest.raises(CannotEdit, match=why):
        project.add(test, platform)


@pytest.mark.parametrize(
    ("statement", "diff"),
    [
        ("import sys", " import os\n+import sys\n import time\n from a import b"),
        ("import sys", " from __future__ import annotations\n+\n+import sys\n \n import numpy"),
        ("import sys", "+import sys\n+\n import numpy"),
        ("import sys", " #!/usr/bin/env python\n+import sys\n x = 1"),
        ("from a import c", " from a import (\n     b,  # one\n+    c,\n     d,\n )"),
        ("from a import c", " from a import b, c"),
    ],
)
def test_imports_go_in_order(statement, diff):
    before, after = sides(diff)
    assert add_import(before, statement) == after
