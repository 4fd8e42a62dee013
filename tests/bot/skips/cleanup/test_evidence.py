"""A trial is void once the code that it ran has changed, and only then."""

import ast

import pytest

from bot.skips.trial.code_of_tests import hash_of_named_tests
from tests.support.skips import Project

METHOD = """
    LIMIT = 1
    def check(x): assert x < LIMIT
    def unused(): pass
    class TestA:
        def setUp(self): self.x = 0
        @skipIfRocm
        def test_a(self): check(self.x)
        def test_b(self): assert 2
    class TestB:
        def test_a(self): assert 3
"""
TABLE = """
    rows = [("add", 1, 2, "skipIfRocm"), ("sub", 3, 4, "skipIfRocm")]
    def make(row): return lambda: run(row)
    for row in rows: globals()["test_" + row[0]] = make(row)
"""
OPERATOR = """
    OpInfo("add", ref=one, skips=(DecorateInfo(skipIfRocm, "TestOps", "test_out"), DecorateInfo(skipIfRocm, "Other")))
"""
OPS = "class TestOps:\n    def test_out(self): assert 1\n    def test_in(self): assert 2"
HELPER = "def check():\n    if IS_ROCM:\n        pytest.skip('fails')"
GTEST = "TEST(S, DISABLED_ON_ROCM(A)) { if (x) { One(); } Two(); }\nTEST(S, B) { Three(); }"

# The files, of which the first has the skip, and the test that its trial ran.
PROJECTS = {
    "method": ({"a.py": METHOD}, "a.py::TestA::test_a"),
    "module": ({"a.py": "pytestmark = skipIfRocm\ndef test_a(): assert 1"}, "a.py::test_a"),
    "table": ({"a.py": TABLE}, "a.py::test_add"),
    "operator": ({"a.py": OPERATOR, "b.py": OPS}, "b.py::TestOpsCUDA::test_out_add_cuda"),
    "helper": ({"a.py": HELPER, "b.py": OPS}, "b.py::TestOps::test_out"),
    "list": ({"rocm_skips.txt": "b.py::TestOps::test_out", "b.py": OPS}, "b.py::TestOps::test_out"),
    "gtest": ({"a.cc": GTEST}, "S::A"),
}


@pytest.mark.parametrize(
    ("kind", "file", "old", "new", "is_void"),
    [
        ("method", "a.py", "check(self.x)", "check(-self.x)", True),
        ("method", "a.py", "self.x = 0", "self.x = 1", True),
        ("method", "a.py", "LIMIT = 1", "LIMIT = 0", True),
        ("method", "a.py", "check(self.x)", "check( self.x )  # a remark", False),
        ("method", "a.py", "LIMIT = 1", "import os\n\nLIMIT = 1", False),
        ("method", "a.py", "pass", "return", False),
        ("method", "a.py", "assert 2", "assert 0", False),
        ("method", "a.py", "assert 3", "assert 0", False),
        ("module", "a.py", "assert 1", "assert 1\ndef test_new(): ...", True),
        ("table", "a.py", "1, 2", "1, 5", True),
        ("table", "a.py", "run(row)", "run(row, 2)", True),
        ("table", "a.py", '4, "skipIfRocm"', "4", False),
        ("operator", "a.py", "ref=one", "ref=two", True),
        ("operator", "b.py", "assert 1", "assert 0", True),
        ("operator", "a.py", ' DecorateInfo(skipIfRocm, "Other")', "", False),
        ("helper", "b.py", "assert 1", "assert 0", True),
        ("list", "b.py", "assert 1", "assert 0", True),
        ("list", "b.py", "assert 2", "assert 0", False),
        ("gtest", "a.cc", "Two", "Four", True),
        ("gtest", "a.cc", "Three", "Four", False),
    ],
)
def test_what_voids_a_trial(tmp_path, kind, file, old, new, is_void):
    files, test = PROJECTS[kind]
    project = Project(tmp_path, files)
    project.tried(project.skips()[0], tests=[test])
    assert project.clean_up().skips[0].prospect.outlook == "can_go"
    project.edit(file, old, new)
    shown = project.clean_up().documents()[0]
    [trial] = shown["trials"]
    found = (shown["outlook"], trial["decision"], trial["passes"], "--write" in shown["remove_command"])
    assert found == (("void", "no_evidence", 0, False) if is_void else ("can_go", "remove", 20, True))


def test_a_note_with_only_the_hash_of_its_test_is_checked_by_that(tmp_path):
    project = Project(tmp_path, {"a.py": METHOD})
    [skip] = project.skips()
    del project.tried(skip, code=hash_of_named_tests(skip, ast.parse(project.read("a.py"))))["source"]
    assert project.clean_up().skips[0].prospect.outlook == "can_go"
    project.edit("a.py", "check(self.x)", "check(1)")
    assert project.clean_up().skips[0].prospect.outlook == "void"
