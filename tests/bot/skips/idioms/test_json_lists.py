"""Skip lists in JSON, and PyTorch's file of disabled tests."""

import json

import pytest

from bot.sourcecode.errors import CannotEdit
from tests.support.skips import (
    NEWLINES,
    Project,
    assert_removal_from_file,
    cases,
)

REMOVALS = cases("""
=== skip_list.json
 {
   "rocm": [
-    "test_a.py::test_a",
-    "test_a.py::test_b"
   ],
   "xpu": ["test_a.py::test_a"]
 }
""")


@pytest.mark.parametrize("newline", NEWLINES)
@pytest.mark.parametrize("file", REMOVALS)
def test_removal_makes_just_this_diff(tmp_path, file, newline):
    assert_removal_from_file(tmp_path, file, REMOVALS[file], newline)


@pytest.mark.parametrize("text", ['["test_a", "test_b", "test_c"]', '{\n "test_a": "x",\n "test_b": "y"\n}\n'])
def test_any_entry_of_json_can_go_and_leave_json(tmp_path, text):
    for index in range(2):
        project = Project(tmp_path, {"rocm_skips.json": text})
        project.remove([project.skips()[-index]])
        assert len(json.loads(project.read("rocm_skips.json"))) == len(json.loads(text)) - 1


def test_disabled_tests_point_to_their_issue(tmp_path):
    disabled = {
        "test_a_cuda_float16 (__main__.TestACUDA)": [1, "https://example.org/1", ["rocm"]],
        "test_b (__main__.TestA)": ["https://example.org/2", ["rocm", "win"]],
        "test_gone (__main__.TestA)": [3, "https://example.org/3", []],
    }
    tests = "class TestA:\n    def test_a(self): ...\n    def test_b(self): ...\n"
    project = Project(tmp_path, {".pytorch-disabled-tests.json": json.dumps(disabled), "test_a.py": tests})
    only, shared = project.skips()
    assert (only.tests, only.issue) == (("TestACUDA::test_a_cuda_float16",), "https://example.org/1")
    assert "`Platforms:` line" in shared.refusal
    with pytest.raises(CannotEdit, match="close that issue"):
        project.remove([only])
    assert [skip.platform for skip in project.skips(None)] == ["rocm", "rocm", "windows", "all"]
    assert [entry.entry for entry in project.listing(None).unmatched] == ["TestA::test_gone"]
