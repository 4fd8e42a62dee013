"""A new skip uses the project's own predicate."""

import pytest

from tests.support.skips import NEWLINES, Project, assert_addition, cases

ADDITIONS = cases('''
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
''')


@pytest.mark.parametrize("newline", NEWLINES)
@pytest.mark.parametrize("name", ADDITIONS)
def test_adding_makes_just_this_diff_and_removing_undoes_it(tmp_path, name, newline):
    assert_addition(tmp_path, name.partition(" |")[0], ADDITIONS[name], newline)


def test_a_neighbours_predicate_is_not_imported_from_a_module_that_acts(tmp_path):
    files = {"common.py": "seed_everything()\nIS_WINDOWS = False\n", "test_b.py": "from common import IS_WINDOWS\n"}
    project = Project(tmp_path, {"test_a.py": "def test_a(): ...\n", **files})
    project.add("test_a.py::test_a", "windows")
    assert "common" not in project.read("test_a.py")
