"""Skip lists in plain text."""

import pytest

from tests.support.skips import NEWLINES, Project, assert_removal_from_file, cases

REMOVALS = cases("""
=== ci/skips/rocm.txt
 # Tests that are skipped.

-# https://example.org/issues/1
-tests/test_a.py::test_a[a b#c]
-tests/test_a.py::test_b  # flaky
""")


@pytest.mark.parametrize("newline", NEWLINES)
@pytest.mark.parametrize("file", REMOVALS)
def test_removal_makes_just_this_diff(tmp_path, file, newline):
    assert_removal_from_file(tmp_path, file, REMOVALS[file], newline)


def test_a_comment_stays_until_its_group_is_empty(tmp_path):
    project = Project(tmp_path, {"rocm_skips.txt": "# see #7\ntest_a.py::test_a\ntest_a.py::test_b\n"})
    first, _ = project.skips()
    assert first.issue == "#7"
    project.remove([first])
    assert project.read("rocm_skips.txt") == "# see #7\ntest_a.py::test_b\n"
