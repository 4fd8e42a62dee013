"""One generated case is skipped, and no other."""

import pytest

from bot.sourcecode.errors import CannotEdit
from tests.support.skips import NEWLINES, Project, assert_addition, cases

ADDITIONS = cases('''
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
''')


@pytest.mark.parametrize("newline", NEWLINES)
@pytest.mark.parametrize("name", ADDITIONS)
def test_adding_makes_just_this_diff_and_removing_undoes_it(tmp_path, name, newline):
    assert_addition(tmp_path, name.partition(" |")[0], ADDITIONS[name], newline)


def test_a_case_is_not_skipped_by_a_condition_that_its_twin_meets_too(tmp_path):
    project = Project(tmp_path, {"test_a.py": "@mark.parametrize('n', [1, 1.0])\ndef test_a(n):\n    n\n"})
    with pytest.raises(CannotEdit, match="cannot be compared safely"):
        project.add("test_a.py::test_a[1]", "windows")
