FLAKY = ".R.R.R.R"


def test_a_branch_with_the_bots_name_is_named_until_it_is_gone(world, github):
    github.push({"flakewarden.toml": ""}, "flakewarden")
    world.play(FLAKY)
    result = world.once()
    assert ([done.entry.action for done in result.actions], result.problems) == (["open_issue"], [])
    assert "Rename or delete the branch flakewarden" in result.notes[-1]
    (github.folder / "refs/heads/flakewarden").unlink()
    assert [done.entry.action for done in world.once().actions] == ["open_pr"]


def test_a_repository_with_no_pull_requests_still_gets_its_issues(world, github):
    github.has_pull_requests = False
    world.play(FLAKY)
    result = world.once()
    assert ([done.entry.action for done in result.actions], result.problems) == (["open_issue"], [])
    assert "Pull requests are turned off" in result.notes[-1]
    assert github.asked("/pulls") == []
