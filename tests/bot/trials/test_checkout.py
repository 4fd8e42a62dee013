"""An edit that the probe cannot load is tried in a copy of the project."""

import pytest

from collectors.errors import UserError
from tests.support.trial_project import Sample

pytestmark = pytest.mark.slow


def test_other_edits_are_built_and_tried_in_a_copy(tmp_path, commit_all):
    sample = Sample(tmp_path).write({"check.in": "exit 1", ".gitignore": "check", "check": "exit 1"})
    commit_all(tmp_path)
    sample.write({"uncommitted": ""})
    before = sample.contents()
    options = {"command": ["sh", str(sample.folder / "check")], "edits": {"check.in": "test -f uncommitted"}}
    outcome = sample.run(**options, settings={"build": "cp check.in check"})
    assert [run.passed for run in outcome.runs] == [True] and not outcome.invalid
    assert sample.contents() == before
    with pytest.raises(UserError, match=r"\[trials\] build"):
        sample.run(**options)
    with pytest.raises(UserError, match=r"(?s)the build failed.*no compiler"):
        sample.run(**options, settings={"build": "echo no compiler; exit 1"})
    with pytest.raises(UserError, match="outside the repository"):
        sample.run(command=["true"], edits={"../other.txt": ""}, settings={"build": "true"})
