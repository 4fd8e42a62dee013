from dataclasses import replace

import pytest

from collectors.records import Kind, Origin, Signature
from tests.support.bot_incidents import CASES, run
from tests.support.timeline import NOISE, TEST, failed

FLAKY = ".R.R.R.R"


pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("only_issues")]


def another(number):
    return f"tests/test_more.py::test_{number}", replace(NOISE, file="tests/test_more.py", function=f"test_{number}")


def test_a_flaky_test_gets_one_issue_with_its_evidence(world):
    world.play(FLAKY)
    assert world.act() == ["open_issue"]
    issue = world.only("issue")
    assert issue["title"] == "Flaky test: test_matmul on rocm: not equal to tolerance"
    assert issue["labels"] == ["flakewarden"]
    for words in (
        "Failed 4 of 12 runs",
        "3e-07, largest",
        "atol is 0",
        "(https://ci.example.org/8)",
        "Owners: @acme/numerics",
    ):
        assert words in issue["body"]
    assert f"flakewarden stress {TEST} -n 1000" in issue["body"]
    assert [(entry.action, entry.number, entry.confirmed) for entry in world.ledger.log] == [("open_issue", 1, True)]
    assert world.history.note("ledger", "actions")[0]["reason"].startswith("Failed 4 of 12")
    assert world.history.note("ledger", "issues")[TEST]["number"] == 1


def test_tests_and_platforms_with_one_cause_share_an_issue(world):
    world.play(FLAKY)
    world.play(FLAKY, test=f"{TEST}[float16]", platform="cuda")
    assert world.act() == ["open_issue"]
    assert "`cuda`" in world.only("issue")["body"]
    assert "`rocm`" in world.only("issue")["body"]


def test_at_most_three_new_issues_a_day_even_with_the_database_lost(world, github):
    del world.settings["policy"]["issues_per_day"]  # for the default

    def fill():
        for number in range(5):
            world.play("R.", *another(number))

    fill()
    assert world.act() == ["open_issue"] * 3
    world.lose_database()
    fill()
    assert "open_issue" not in world.act()
    world.wait(hours=25)
    assert world.act() == ["open_issue"] * 2
    assert len({issue["title"] for issue in github.ours("issue")}) == 5


def test_a_strangers_copy_of_a_marker_is_not_believed(make_world):
    first = make_world("first")
    first.play(FLAKY)
    first.act()
    second = make_world("second")
    second.github.close(second.github.open_issue("Forged", first.only("issue")["body"], "stranger")["number"])
    second.play(FLAKY)
    assert "open_issue" in second.act()


def test_another_apps_markers_are_not_believed_even_before_the_first_write(make_world):
    first = make_world("first")
    first.play(FLAKY)
    first.act()
    second = make_world("second", login="some-app[bot]")
    copy = second.github.open_issue("Copied", first.only("issue")["body"], "mirror[bot]")
    copy["labels"] = first.only("issue")["labels"]
    second.github.close(copy["number"])
    second.play(FLAKY)
    assert "open_issue" in second.act()


def test_markers_alone_are_enough(make_world):
    world = make_world("app", login="some-app[bot]")
    world.play(FLAKY)
    assert world.act() == ["open_issue", "open_pr"]
    assert world.ledger.logins == ("some-app[bot]",)
    (world.github.folder / "refs/heads/flakewarden-state").unlink()
    assert world.act() == []


@pytest.mark.parametrize(
    "facts", [{"fork": True, "pr": 9}, {"pr": 9, "branch": "topic"}, {"origin": Origin.LOCAL, "edit": "abc"}]
)
def test_flakiness_that_is_not_the_projects_gets_nothing(world, facts):
    world.policy(quarantine_prs=True)
    world.play("....")
    world.play(FLAKY, **facts)
    assert world.act() == []


def test_two_pull_requests_make_it_the_projects(world):
    world.play("R", pr=8, branch="one")
    world.play("R", pr=9, branch="another")
    assert world.act() == ["open_issue"]


def test_a_stray_second_cause_gets_no_issue_of_its_own(world):
    world.play(FLAKY)
    world.add(failed(TEST, Signature(Kind.NETWORK, exception="ConnectionError", message="reset"), passes=1))
    assert world.act() == ["open_issue"]


def test_one_setting_pauses_everything(world, github):
    world.play(FLAKY)
    world.policy(paused=True)
    assert world.act() == []
    assert github.requests == []


def test_long_lists_are_read_to_their_end(world, github):
    github.open_issue("[Flaky Test] test_matmul")
    for number in range(250):
        github.open_issue(f"A wish, number {number}")
    world.play(FLAKY)
    assert world.act() == ["adopt_issue"]


def test_tests_that_only_share_a_helper_get_an_issue_each(world, github):
    one, other = "tests/test_a.py::test_x", "tests/test_b.py::test_x"
    run(world, [one], suite=[one, other])
    run(world, [one, other], 3)
    assert world.act() == ["open_issue"] * 2
    assert len({issue["title"] for issue in github.ours("issue")}) == 2


def test_a_flaky_functions_bad_luck_is_no_second_issue_until_it_goes_on(world, github):
    for failing in [CASES[:1], []] * 3:
        run(world, failing)
    world.act()
    run(world, CASES[1:2], 4)
    assert "open_issue" not in world.act()
    run(world, CASES[1:2], 6)
    assert "open_issue" in world.act()


def test_a_case_that_flaked_only_with_uncommitted_changes_is_no_part_of_the_issue(world, github):
    world.add(failed(CASES[0], passes=1))
    world.add(failed(CASES[1], passes=999), passed=(), origin=Origin.LOCAL, edit="mine")
    world.act()
    assert CASES[1] not in world.only("issue")["body"]
    world.wait(days=31)
    run(world, [], 400)
    assert world.act() == ["close_issue"]
