from dataclasses import replace
from datetime import UTC, datetime

import pytest

from collectors.records import Kind, Origin, Signature
from tests.support.timeline import NOISE, OTHER, TEST, failed

FLAKY = ".R.R.R.R"


@pytest.fixture(autouse=True)
def only_issues(world):
    world.policy(quarantine_prs=False, digest=False)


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


def test_it_is_edited_closed_and_reopened(world, github):
    world.play(FLAKY)
    world.act()
    world.play("R")
    assert world.act() == ["update_issue"]
    assert "Failed 5 of 14" in world.only("issue")["body"]
    world.play("." * 40)
    assert world.act() == ["close_issue"]
    assert "**Fixed.**" in world.only("issue", "closed")["body"]
    world.play("R")
    assert world.act() == ["reopen_issue"]
    assert "**Fixed.**" not in world.only("issue")["body"]
    assert github.said(1) == []


def test_an_old_archive_is_followed_like_a_live_history(world, github):
    github.clock = lambda: datetime(2027, 1, 1, tzinfo=UTC)
    world.play(FLAKY)
    world.act()
    github.close(1)
    world.play("R")
    assert world.act() == ["reopen_issue"]


def test_implied_passes_close_an_issue_which_says_so(world):
    world.play(FLAKY)
    world.act()
    world.play("," * 60)
    assert world.act() == ["close_issue"]
    assert "That rests on implied passes" in world.only("issue", "closed")["body"]


def test_what_a_person_closed_stays_closed_until_it_fails_again(world, github):
    world.play(FLAKY)
    world.act()
    world.play("R")  # before the closing, but collected after it
    world.wait(minutes=5)
    github.close(1)
    assert world.act() == []
    world.play("R", pr=7, branch="old-branch")
    assert world.act() == []
    world.play("R")
    assert world.act() == ["reopen_issue"]
    github.close(1, "not_planned")
    world.play("RR")
    assert world.act() == []


def test_what_a_person_reopened_is_not_closed_again(world, github):
    world.play(FLAKY)
    world.act()
    world.play("." * 40)
    world.act()
    github.threads[1]["state"] = "open"
    world.play("....")
    assert "close_issue" not in world.act()


def test_a_persons_words_are_kept(world, github):
    world.play(FLAKY)
    world.act()
    issue = github.threads[1]
    issue.update(title="Ours now", body=f"Triage: P1\n{issue['body']}\nA note".replace("\n", "\r\n"))
    world.play("R")
    world.act()
    assert issue["title"] == "Ours now"
    assert issue["body"].startswith("Triage: P1") and issue["body"].endswith("A note")
    assert "Failed 5 of 14" in issue["body"]
    issue["body"] = issue["body"].replace("The failure", "My own heading")
    world.play("R")
    world.act()
    assert "My own heading" in issue["body"]
    issue["body"] = "All rewritten"
    world.play("R")
    assert world.act() == []
    assert len(github.threads) == 1


@pytest.mark.parametrize(
    "title", ["[Flaky Test] `test_matmul`", "DISABLED test_matmul (__main__.test_ops)", f"[CI][Flaky] {TEST} fails"]
)
def test_an_existing_issue_is_adopted(world, github, title):
    github.open_issue("[Flaky Test] test_matmul_batched")
    github.open_issue("Make test_matmul faster")
    theirs = github.open_issue(title, "Their words")
    world.play(FLAKY)
    assert world.act() == ["adopt_issue"]
    world.play("R")
    assert world.act() == ["update_issue"]
    (comment,) = github.said(theirs["number"])
    assert "Failed 5 of 14" in comment
    world.play("." * 40)
    assert world.act() == ["close_issue"]
    assert (theirs["body"], theirs["state"], github.ours("issue")) == ("Their words", "closed", [])


def test_an_ambiguous_title_is_not_adopted(world, github):
    github.open_issue("[Flaky Test] test_matmul")
    world.add(passed=["tests/test_sparse.py::test_matmul"])
    world.play(FLAKY)
    assert world.act() == ["open_issue"]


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


def test_a_broken_test_is_called_broken(world):
    world.play("....FFFF")
    world.act()
    assert world.only("issue")["title"].startswith("Broken test")
    assert "Last good: 2026-03-03 01:04" in world.only("issue")["body"]
    assert (
        "First failure: 2026-03-03 01:05, at 0000000000 ([log](https://ci.example.org/5))"
        in world.only("issue")["body"]
    )


def test_a_stray_second_cause_gets_no_issue_of_its_own(world):
    world.play(FLAKY)
    world.add(failed(TEST, Signature(Kind.NETWORK, exception="ConnectionError", message="reset"), passes=1))
    assert world.act() == ["open_issue"]


def test_a_fuller_spelling_does_not_make_a_second_issue(world, github):
    bare = Signature(exception="AssertionError")
    world.play(FLAKY, "test_ops::test_matmul", bare)
    world.act()
    world.play("R", TEST, bare)
    assert world.act() == ["update_issue"]
    assert len(github.threads) == 1


def test_an_empty_database_changes_nothing(world):
    world.policy(quarantine_prs=True)
    world.play(FLAKY)
    world.act()
    world.lose_database()
    assert world.act() == []
    world.add(passed=[TEST, OTHER])
    assert world.act() == []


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


def test_a_late_job_of_an_older_commit_reopens_nothing(world, github):
    world.play("...FF")
    old = world.add(failed())
    world.act()
    github.close(world.only("issue")["number"])
    world.act()
    world.play("F", commit=old.commit, name="a queued shard")
    assert world.act() == []
    world.play("F")
    assert world.act() == ["reopen_issue"]


def test_a_flaky_tests_breakage_is_closed_once_mended(world, github):
    world.play(".R.R....")
    world.act()
    world.play("FFFF", signature=replace(NOISE, function="breakage"))
    world.act()
    assert "test_matmul -n 1\n" in github.threads[2]["body"]
    world.play(",.")
    assert "close_issue" not in world.act()
    world.play(".")
    assert "close_issue" in world.act()
    assert [one["state"] for one in github.ours("issue")] == ["open", "closed"]


def test_another_runners_test_is_not_reproduced_with_pytest(world):
    world.play("RR", "org.shop.CartTest::testTotal", replace(NOISE, file="CartTest.java"))
    world.act()
    assert "--command TEST_PROGRAM" in world.only("issue")["body"]
