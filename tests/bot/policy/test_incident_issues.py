"""An issue follows its incident, whatever becomes of the tests in it."""

import re
from dataclasses import replace
from datetime import timedelta

import pytest

from bot.cycle import offline
from bot.policy import markdown
from bot.settings.load import Settings
from collectors.records import Flaw, Kind, Origin, Problem, Signature
from tests.support.timeline import NOISE, OTHER, TEST, failed

HELPER = replace(NOISE, file=None, line=None, function=None)
PRICE = Signature(exception="KeyError", message="'price'", file="shop.py", function="total")
CASES = [f"tests/test_ops.py::test_zoom[{number}]" for number in range(16)]
LARGE = [f"tests/test_all.py::test_{number:03}" for number in range(300)]
NO_TORCH = Problem(Flaw.COLLECTION_ERROR, "pytest could not collect a.py: No module named 'torch'")
INVISIBLE = re.compile("[\u200b-\u200f\u2060\ufeff\xad]")


@pytest.fixture(autouse=True)
def only_issues(world):
    world.policy(quarantine_prs=False, digest=False, issues_per_day=10)


def run(world, failing, times=1, suite=CASES, signature=HELPER, **facts):
    for _ in range(times):
        passed = [OTHER, *(test for test in suite if test not in failing)]
        job = world.add(*(failed(test, signature) for test in failing), passed=passed, **facts)
    return job


def halt(world, **facts):
    for _ in range(3):
        world.add(passed=(), more={"problems": (NO_TORCH,), "unnamed_failed": 1}, **facts)


def states(github):
    return [issue["state"] for issue in github.ours("issue")]


def test_one_issue_tells_of_all_the_cases_with_one_example_until_the_last_is_fixed(world, github):
    run(world, [], more={"environment": {"ROCm": "4.0"}})
    run(world, CASES, 3, more={"environment": {"ROCm": "4.2"}})
    assert world.act() == ["open_issue"]
    issue = world.only("issue")
    assert issue["title"] == "Broken test: test_zoom (16 cases) on rocm: not equal to tolerance"
    assert (issue["body"].count("the excerpt"), issue["body"].count("(https://ci.example.org/4)")) == (1, 1)
    assert "`ROCm 4.0 -> 4.2`" in issue["body"]
    run(world, CASES[:2], 3)
    assert world.act() == ["update_issue"]
    assert issue["title"].startswith("Broken test: test_zoom (2 cases)")
    run(world, [], 2)
    assert "close_issue" not in world.act()
    assert "stays open until enough runs have passed" in issue["body"]
    run(world, [])
    assert world.act() == ["close_issue"]


def test_tests_that_only_share_a_helper_get_an_issue_each(world, github):
    one, other = "tests/test_a.py::test_x", "tests/test_b.py::test_x"
    run(world, [one], suite=[one, other])
    run(world, [one, other], 3)
    assert world.act() == ["open_issue"] * 2
    assert len({issue["title"] for issue in github.ours("issue")}) == 2


def test_older_logs_move_the_start_but_make_no_second_issue(world, github):
    earlier = world.now - timedelta(days=1)
    run(world, CASES, 3)
    world.act()
    for hours, failing in enumerate(([], CASES)):
        run(world, failing, time=earlier + timedelta(hours=hours))
    assert world.act() == ["update_issue"]
    assert "Last good: 2026-03-02 01:00" in world.only("issue")["body"]


def test_a_renamed_test_and_a_new_message_keep_the_issue(world, github):
    others = [f"tests/test_rest.py::test_{number}" for number in range(3)]
    run(world, ["tests/test_a.py::test_x"], 3, others)
    world.act()
    run(world, ["tests/test_b.py::test_x"], 5, others, PRICE)
    assert world.act() == ["update_issue"]
    assert world.only("issue")["title"] == "Broken test: test_x on rocm: KeyError: 'price'"


def test_a_row_of_failures_that_turns_out_to_be_a_flake_keeps_its_issue(world, github):
    world.play("..FFF")
    world.act()
    world.play(".F.F.F.")
    assert world.act() == ["update_issue"]
    assert world.only("issue")["title"].startswith("Flaky test")


def test_a_flaky_functions_bad_luck_is_no_second_issue_until_it_goes_on(world, github):
    for failing in [CASES[:1], []] * 3:
        run(world, failing)
    world.act()
    run(world, CASES[1:2], 4)
    assert "open_issue" not in world.act()
    run(world, CASES[1:2], 6)
    assert "open_issue" in world.act()


def test_a_declined_issue_does_not_silence_a_mass_failure_or_a_nan(world, github):
    world.play(".R.R", signature=HELPER)
    world.act()
    github.close(1, "not_planned")
    world.play("RR", signature=HELPER)
    assert world.act() == []
    world.play("R", signature=replace(HELPER, kind=Kind.NAN))
    assert world.act() == ["open_issue"]
    suite = [TEST, *(f"tests/test_all.py::test_{number}" for number in range(50))]
    run(world, [], 20, suite)
    run(world, suite, 2, suite)
    assert "open_issue" not in world.act()  # it is pending
    run(world, suite, 1, suite)
    assert "open_issue" in world.act()
    assert "and 50 more" in github.ours("issue")[-1]["title"]


@pytest.mark.parametrize(("signature", "state"), [(NOISE, "closed"), (replace(NOISE, kind=Kind.NAN), "open")])
def test_a_rare_flake_that_has_long_been_quiet_is_closed_unless_it_looks_like_a_bug(world, github, signature, state):
    world.play("." * 10 + "R", signature=signature)
    world.act()
    world.wait(days=31)
    world.play("." * 60)
    world.act()
    assert states(github) == [state]
    assert ("Not seen for a long time" in github.threads[1]["body"]) == (state == "closed")


def test_a_deleted_tests_issue_is_closed_and_says_so(world, github):
    world.play("FFF")
    world.act()
    world.wait(days=31)
    run(world, [], 10)
    assert world.act() == ["close_issue"]
    assert "**No longer run.**" in github.threads[1]["body"]


def test_a_job_that_does_not_finish_gets_an_issue_until_it_does(world, github):
    world.play("..")
    halt(world)
    assert world.act() == ["open_issue"]
    assert world.only("issue")["title"] == "The tests of rocm do not finish: No module named 'torch'"
    world.play(".")
    assert world.act() == ["close_issue"]


def test_titles_are_short_and_distinct_whatever_the_names(world, github):
    tests = [f"tests/{folder}/test_a.py::Test{'Long' * 30}::test_{'x' * 90}" for folder in "abc"]
    run(world, tests, 3, signature=replace(HELPER, kind=Kind.GRADIENT), platform="linux-" * 4)
    world.act()
    titles = [issue["title"] for issue in github.ours("issue")]
    assert len(set(titles)) == 3 and max(map(len, titles)) <= 120


def test_what_is_meant_to_be_copied_is_exact(world, github):
    tests = [f"tests/test_a.py::test_x[{case}]" for case in ("@home", "a@b.org-#1", "http://x/<!--y", "a @b fixes #2")]
    run(world, tests, 3, signature=replace(PRICE, message="ask @someone, fixes #1"))
    world.act()
    body = world.only("issue")["body"]
    assert all(f"\n{test}\n" in body for test in tests)
    assert not INVISIBLE.search(body + world.only("issue")["title"]) and "@someone" not in body
    diff = "@@ -1 +1 @@\n-@pytest.mark.slow\n+/ skip"
    assert markdown.block(diff, "diff") == f"```diff\n{diff}\n```"
    assert markdown.code("a.py::t[\u200b]") == "`a.py::t[\ufffd]`"


def test_an_id_that_changes_each_run_is_neither_quarantined_nor_given_to_a_command(world, github):
    world.policy(quarantine_prs=True)
    for number in range(4):
        world.play("R", f"tests/test_ops.py::test_matmul[<object at 0x7f000000{number}>]")
    assert world.act() == ["open_issue"]
    assert "flakewarden stress tests/test_ops.py::test_matmul -n 1000" in world.only("issue")["body"]


def test_a_comment_folds_a_breakage_and_blames_a_mass_failure_of_its_own(world, github):
    suite = [*CASES, *(f"tests/test_all.py::test_{number}" for number in range(60))]
    pull = github.open_pull("topic")
    run(world, [], suite=suite)
    run(world, CASES, 3, suite)
    results = [*(failed(test, HELPER) for test in CASES), *(failed(test, PRICE) for test in suite[16:])]
    world.add(*results, pr=pull["number"], branch="topic", head=github.objects.head("topic"))
    world.act()
    (body,) = github.said(pull["number"])
    assert "**60 failures may come from this change.**" in body
    assert re.findall(r"and (\d+) more tests", body) == ["59", "15"] and "See #2." in body


def test_a_replay_tells_how_far_it_is(world):
    for letter in "FFF...":
        world.wait(days=1)
        world.play(letter)
    told = []
    outcome = offline.replay(world.history, Settings(), lambda done, total: told.append((done, total)))
    assert told == [(done, 6) for done in range(6)]
    assert [one.entry.action for one in outcome.actions if "update" not in one.entry.action] == [
        "open_issue",
        "close_issue",
    ]


@pytest.mark.parametrize("declined", [False, True])
def test_the_last_few_tests_of_a_large_incident_keep_its_issue(world, github, declined):
    run(world, [], 2, LARGE)
    run(world, LARGE, 3, LARGE)
    world.act()
    if declined:
        github.close(1, "not_planned")
    run(world, LARGE[-2:], 3, LARGE)
    assert world.act() == ([] if declined else ["update_issue"])


def test_a_mended_breakage_is_closed_though_one_of_its_tests_flakes(world, github):
    suite = LARGE[:150]
    world.add(failed(suite[-1], passes=1), passed=suite[:-1])
    for _ in range(3):
        world.add(*(failed(test, replace(PRICE, function=test)) for test in suite))
    world.act()
    run(world, [], 3, suite)
    world.act()
    assert {issue["title"][:6]: issue["state"] for issue in github.ours("issue")} == {
        "Broken": "closed",
        "Flaky ": "open",
    }


def test_a_flakes_issue_waits_for_a_case_that_has_broken(world, github):
    world.add(*(failed(test, passes=1) for test in CASES[:2]))
    world.act()
    run(world, CASES[:1], 3, signature=PRICE)
    world.act()
    run(world, CASES[:1], 400, signature=PRICE)
    world.act()
    assert states(github) == ["open", "open"]


def test_a_declined_flake_reopens_no_other_issue_and_silences_no_breakage(world, github):
    world.play(".R.R")
    world.act()
    github.close(1, "not_planned")
    world.play(".R", signature=replace(NOISE, kind=Kind.NAN))
    world.act()
    github.close(2)
    world.play("..R" + "." * 10)
    assert world.act() == []
    world.play("F" * 10)
    assert world.act() in (["open_issue"], ["reopen_issue"])
    assert world.only("issue")["title"].startswith("Broken test")


def test_a_case_that_flaked_only_with_uncommitted_changes_is_no_part_of_the_issue(world, github):
    world.add(failed(CASES[0], passes=1))
    world.add(failed(CASES[1], passes=999), passed=(), origin=Origin.LOCAL, edit="mine")
    world.act()
    assert CASES[1] not in world.only("issue")["body"]
    world.wait(days=31)
    run(world, [], 400)
    assert world.act() == ["close_issue"]


def test_a_lost_history_neither_closes_an_issue_by_its_older_logs_nor_doubles_one(world, github):
    start = world.now

    def older_logs():
        for minutes, letter in enumerate("..FFF...."):
            world.play(letter, time=start + timedelta(minutes=minutes))

    older_logs()
    world.wait(days=2)
    world.play("FFFF")
    halt(world, platform="cuda")
    assert world.act() == ["open_issue"] * 2
    world.lose_database()
    older_logs()
    assert world.act() == []
    halt(world, platform="cuda")
    assert "open_issue" not in world.act()


@pytest.mark.parametrize("what", ["platform", "job", "failures"])
def test_an_issue_is_closed_weeks_after_its_platform_its_job_or_its_failures_are_gone(world, github, what):
    if what == "job":
        halt(world, name="old")
    else:
        world.play("FFF", platform="old" if what == "platform" else "rocm")
    world.act()
    if what == "failures":
        world.lose_database()
    world.play("." * 30)
    assert "close_issue" not in world.act()
    world.wait(days=31)
    world.play(".")
    assert world.act() == ["close_issue"]


def test_a_pull_request_is_not_blamed_for_a_pending_outage(world, github):
    run(world, [], 3, LARGE[:60])
    run(world, LARGE[:60], 1, LARGE[:60])
    world.wait(days=1)
    pull = github.open_pull("topic")
    run(world, LARGE[:60], 1, LARGE[:60], pr=pull["number"], branch="topic", head=github.objects.head("topic"))
    world.act()
    assert "It is not clear whether this change is at fault" in github.said(pull["number"])[0]
