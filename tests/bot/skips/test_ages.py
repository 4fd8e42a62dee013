"""How old a skip is."""

import subprocess
from datetime import UTC, datetime

from bot.skips import ages
from tests.support.skips import (
    Project,
)


def test_ages_come_from_git_and_are_cached(tmp_path, commit_all, monkeypatch):
    origin = tmp_path / "origin"
    project = Project(origin)
    text = ""
    for year in (2019, 2023, None):
        text = f"@skipIfRocm\ndef test_{year}(): ...\n\n\n" + text
        project.write("test_a.py", text.replace("@skipIfRocm", f"@skipIfRocm  # {year}", 1))
        text = project.read("test_a.py")
        if year:
            monkeypatch.setenv("GIT_AUTHOR_DATE", f"{year}-01-01T00:00:00Z")
            commit_all(origin)
    expected = [None, datetime(2023, 1, 1, tzinfo=UTC), datetime(2019, 1, 1, tzinfo=UTC)]
    assert [skip.since for skip in ages.with_ages(origin, project.skips())] == expected

    subprocess.run(["git", "clone", "-q", "--depth=1", origin.as_uri(), tmp_path / "shallow"], check=True)
    shallow = Project(tmp_path / "shallow")
    assert [skip.since for skip in ages.with_ages(shallow.root, shallow.skips())] == [None, None]

    monkeypatch.setattr(ages, "_blame", None)
    assert [skip.since for skip in ages.with_ages(origin, project.skips()[1:])] == expected[1:]
