"""What holds for the addition of a skip in any idiom."""

import pytest

from bot.sourcecode.errors import CannotEdit
from tests.support.skips import Project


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
    files = {"test_a.py": python, "a_test.cc": "TEST(A, B) {\n  Run();\n}\n"}
    file = test.partition("::")[0]
    project = Project(tmp_path, files)
    project.add(test, "all", "flakewarden: crashes on linux")
    assert added in project.read(file)
    assert [(skip.platform, skip.worth_a_trial) for skip in project.skips(None)] == [("all", True)]
    project.remove(platform="all")
    assert project.read(file) == files[file]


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
