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
