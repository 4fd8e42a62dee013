import subprocess

import pytest

from bot.stress.changed_files import changed_files
from bot.stress.changed_tests import compare
from collectors.errors import UserError

SOURCE = '''"""Tests."""
import pytest
from ops import add

LIMIT = 1e-5

def check(x): assert x < LIMIT

@pytest.fixture
def data(): return 7

def test_add(): check(add(1, 2))
def test_add_twice(data): pass

class Base:
    def setUp(self): self.size = 3
    def test_inherited(self): return 4

class TestOps(Base):
    def helper(self): return 5
    def test_sum(self): self.helper()
    def test_mean(self): return 6

class TestOther:
    def test_sum(self): return 8

instantiate(TestOps)
'''
TESTS = [
    "test_add[a::b]",
    "test_add_twice",
    "TestOpsCPU::test_sum_cpu_float32",
    "TestOpsCPU::test_mean",
    "TestOpsCPU::test_inherited",
    "TestOther::test_sum",
]


@pytest.mark.parametrize(
    ("old", "new", "touched"),
    [
        ('"""Tests."""', "# a comment", []),
        ("\n", "\r\n", []),
        ("import pytest", "import os, pytest", []),
        ("add(1, 2)", "add(1, 3)", [0]),
        ("1e-5", "1e-6", [0]),
        ("from ops", "from fast_ops", [0]),
        ("return 7", "return 9", [1]),
        ("return 5", "return 9", [2]),
        ("return 6", "return 9", [3]),
        ("return 4", "return 9", [4]),
        ("return 8", "return 9", [5]),
        ("size = 3", "size = 9", [2, 3, 4]),
        ("class TestOther", "@slow\nclass TestOther", [5]),
        ("@pytest.fixture", "@pytest.fixture(autouse=True)", range(6)),
        ("LIMIT = ", "seed(0)\nLIMIT = ", range(6)),
        ("def check(x)", "def check(", range(6)),
    ],
)
def test_a_change_touches_the_tests_that_depend_on_it(old, new, touched):
    change = compare(SOURCE.encode(), SOURCE.replace(old, new).encode())
    assert [test for test in TESTS if change.touches(f"test_a.py::{test}")] == [TESTS[number] for number in touched]


def test_files_are_compared_with_where_the_branch_left_its_base(tmp_path, commit_all):
    def git(*arguments):
        subprocess.run(["git", *arguments], cwd=tmp_path, check=True, capture_output=True)

    for name in ("test_moved.py", "test_gone.py", "test_main.py", "test_edited.py"):
        (tmp_path / name).write_text(SOURCE + f"NAME = {name * 30!r}")
    commit_all(tmp_path)
    git("branch", "work")
    (tmp_path / "test_main.py").write_text("def test_on_main(): pass")
    commit_all(tmp_path)
    git("switch", "work")
    git("mv", "test_moved.py", "test_renamed.py")
    git("rm", "test_gone.py")
    (tmp_path / "test_edited.py").write_text(SOURCE.replace("return 8", "return 9"))
    (tmp_path / "né w_test.py").write_text("")
    (tmp_path / "ops.py").write_text("")
    assert list(changed_files(tmp_path, "main")) == ["né w_test.py", "test_edited.py"]
    with pytest.raises(UserError, match="cannot tell where this branch left --output=x"):
        changed_files(tmp_path, "--output=x")
