import pytest

pytestmark = pytest.mark.slow


def test_a_users_template_overrides_ours_and_is_escaped_too(world, tmp_path):
    (folder := tmp_path / "mine/github").mkdir(parents=True)
    (folder / "issue.md").write_text("Ours: {{ tests[0][0].test }}")
    world.settings["templates"] = str(folder.parent)
    world.play("RR", "t.py::test[<b>@me]")
    world.act()
    assert "Ours: t.py::test\\[&lt;b&gt;@ me\\]" in world.only("issue")["body"]
    (folder / "issue.md").write_text("{{ nothing }}")
    world.play("R", "t.py::test[<b>@me]")
    assert "github/issue.md" in world.once().problems[0]


def test_new_wording_rewrites_no_issue_and_doubles_nothing(world, tmp_path):
    world.play(".R.R.R.R")
    assert world.act() == ["open_issue", "open_pr"]
    (folder := tmp_path / "mine/github").mkdir(parents=True)
    for name in ("issue.md", "issue-title.txt", "quarantine.md"):
        (folder / name).write_text("Other words")
    world.settings["templates"] = str(folder.parent)
    assert world.act() == ["update_pr"]  # an open pull request's description is edited in place, once
    world.play("R")
    assert "update_issue" in world.act()
    assert world.only("issue")["title"] == "Other words"
