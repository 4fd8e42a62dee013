"""A new skip is spelt as its project would."""

import pytest

from tests.support.skips import NEWLINES, Project, assert_addition, cases

ADDITIONS = cases("""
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
""")


@pytest.mark.parametrize("newline", NEWLINES)
@pytest.mark.parametrize("name", ADDITIONS)
def test_adding_makes_just_this_diff_and_removing_undoes_it(tmp_path, name, newline):
    assert_addition(tmp_path, name.partition(" |")[0], ADDITIONS[name], newline)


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
