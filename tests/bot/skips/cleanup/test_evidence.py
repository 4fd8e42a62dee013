"""A trial is void once the code that it ran has changed, and only then."""

import pytest

from collectors.errors import UserError
from tests.support.skips import Project, run_skips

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
PARAM = """
    from math import floor as f
    from common import json, plugin
    RATE = 0
    STATE["x"] = 1
    @pytest.mark.parametrize("n", [1, pytest.param(2, marks=skipIfRocm)])
    def test_a(n): assert f(n) > RATE + test_b()
    @pytest.fixture(autouse=True)
    def test_data(): prepare(1)
    def setup_function(): prepare(2)
    def test_b(): return 3
    def test_c(): assert json.loads("4")
"""
STACKED = "@skipIfRocm\nclass TestA:\n    def test_a(self): ...\n    @skipIfRocm\n    def test_b(self): ..."
NEIGHBOURS = """
    import sys, unittest, pytest
    from common import IS_ROCM, IS_WINDOWS, skipIfRocm
    @pytest.mark.parametrize("n", [pytest.param(1, marks=skipIfRocm), pytest.param(2, marks=skipIfRocm)])
    def test_a(n): ...
    @unittest.skipIf(IS_ROCM or IS_WINDOWS, "fails")
    class TestB:
        def test_b(self): ...
    class TestC:
        def setUp(self):
            if sys.platform == "darwin":
                self.skipTest("fails")
        def test_c(self): ...
    def check():
        if IS_ROCM:
            pytest.skip("fails")
    def test_d(): check()
    rows = [("add", 1, 2, "skipIfRocm"), ("sub", 3, 4, "skipIfRocm")]
"""
OPS = "class TestOps:\n    def test_out(self): assert 1\n    def test_in(self): assert 2"
HELPER = "def check():\n    if IS_ROCM:\n        pytest.skip('fails')"
GTEST = "int limit = 1;\nTEST(S, DISABLED_ON_ROCM(A)) { if (x) { One(); } Two(); }\nTEST(S, B) { Three(); }"

# The files, of which the first has the skip, and the test that its trial ran.
PROJECTS = {
    "method": ({"a.py": METHOD}, "a.py::TestA::test_a"),
    "param": ({"t/a.py": PARAM, "conftest.py": "seed(1)"}, "t/a.py::test_a[2]"),
    "stacked": ({"a.py": STACKED}, "a.py::TestA::test_a"),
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
        ("method", "a.py", "LIMIT = 1", "import os\n\nLIMIT = 1", True),
        ("method", "a.py", "pass", "return", True),
        ("method", "a.py", "assert 2", "assert 0", False),
        ("method", "a.py", "assert 3", "assert 0", False),
        ("param", "t/a.py", "RATE = 0", "RATE = 1", True),
        ("param", "t/a.py", '"x"] = 1', '"x"] = 2', True),
        ("param", "t/a.py", "floor", "ceil", True),
        ("param", "t/a.py", ", plugin", "", True),
        ("param", "t/a.py", "prepare(1)", "prepare(0)", True),
        ("param", "t/a.py", "prepare(2)", "prepare(0)", True),
        ("param", "t/a.py", "return 3", "return 0", True),
        ("param", "t/a.py", '"4")', '"0")\ndef test_new(): ...', False),
        ("param", "conftest.py", "1", "2", True),
        ("stacked", "a.py", "    @skipIfRocm\n", "", True),
        ("gtest", "a.cc", "limit = 1", "limit = 2", True),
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


def test_a_new_conftest_voids_a_trial(tmp_path):
    project = Project(tmp_path, {"t/a.py": METHOD})
    project.tried(project.skips()[0])
    project.write("t/conftest.py", "seed(1)")
    assert project.clean_up().skips[0].prospect.outlook == "void"


def test_a_note_that_does_not_say_what_it_ran_is_void(tmp_path):
    project = Project(tmp_path, {"a.py": METHOD})
    del project.tried(project.skips()[0])["source"]
    assert project.clean_up().skips[0].prospect.outlook == "void"


@pytest.fixture
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Project(tmp_path, {"flakewarden.toml": ""})


def test_the_commands_of_one_file_can_be_pasted_one_after_another(project):
    project.write("test_a.py", NEIGHBOURS)
    for skip in project.skips(None):
        project.tried(skip, tests=["test_a.py::test_a"])
    commands = {
        planned.skip.platform + planned.skip.key: planned.remove_command for planned in project.clean_up().skips
    }
    assert len(commands) == 8
    for name in sorted(commands)[:-1]:  # the last shares its condition with a ROCm skip, and so changes
        run_skips(commands[name])
    assert [skip.platform for skip in project.skips(None)] == ["windows"]


@pytest.mark.parametrize(
    ("files", "decision", "changed"),
    [
        ({"a.py": "@skipIfRocm\n" + OPS}, "remove", "a.py"),
        ({"a.py": "@skipIfRocm\n" + OPS}, "narrow", "a.py"),
        ({"a.py": HELPER, "b.py": OPS}, "remove", "b.py"),
    ],
)
def test_a_command_that_rests_on_a_trial_refuses_once_that_is_void(project, files, decision, changed):
    for name, text in files.items():
        project.write(name, text)
    project.tried(project.skips()[0], decision, [f"{changed}::TestOps::test_out"], partial={"parts": ["test_out"]})
    command = project.clean_up().skips[0].remove_command
    project.edit(changed, "assert 1", "assert 0")
    before = project.read("a.py")
    with pytest.raises(UserError, match=r"is void, .* try it again with `flakewarden skips trial 'a\.py#"):
        run_skips(command)
    assert project.read("a.py") == before
    project.edit(changed, "assert 0", "assert 1")
    run_skips(command)
    assert project.read("a.py") != before
