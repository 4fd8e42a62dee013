from dataclasses import replace

import pytest

from bot.quarantine.entries import parse_list
from bot.trials.request import FixOutcome
from collectors.records import Failure, Kind, Outcome, Result, Signature
from collectors.signatures import as_a_jump
from tests.support.bot import LIST, SOURCE
from tests.support.timeline import NOISE, OTHER, TEST, failed

pytestmark = pytest.mark.slow


HUGE = replace(NOISE, max_abs=4.0, max_rel=2.0)
FLAKY = ".R.R.R.R"
TYPO = Signature(exception="KeyError", message="'price'", file="shop.py", line=3, function="total")


def test_an_entry_is_proposed_and_nothing_else_changes(world, github, proposed):
    (entry,) = parse_list(world.proposed("quarantine"))
    assert (entry.test, entry.platform, entry.issue, entry.date) == (TEST, "rocm", "#1", world.now.date())
    assert entry.excuses(NOISE) and not entry.excuses(HUGE)
    assert github.objects.git("diff", "--name-only", "main", proposed["head"]["ref"]).split() == [LIST.encode()]
    assert "keeps running" in proposed["body"] and "has not been seen" not in proposed["body"]
    assert github.objects.git("fsck", "--no-dangling") == b""


def test_where_the_gate_has_not_been_seen_it_is_still_an_entry(world):
    world.play(FLAKY, gated=False)
    world.act()
    assert "flakewarden gate --platform rocm -- pytest" in world.only("quarantine")["body"]
    assert world.proposed("quarantine", "tests/test_ops.py") == SOURCE
    assert parse_list(world.proposed("quarantine"))


def test_a_skip_is_proposed_on_request(world, github):
    github.push({"tests/test_ops.py": SOURCE}, mode="100755")
    world.settings["platforms"] = {"rocm": {"condition": "ON_ROCM", "condition_import": "from env import ON_ROCM"}}
    world.policy(prefer_skips=True)
    world.play(FLAKY)
    world.act()
    assert "skipif(ON_ROCM" in world.proposed("quarantine", "tests/test_ops.py")
    assert github.objects.find(world.only("quarantine")["head"]["sha"], "tests/test_ops.py")[0] == "100755"


def test_an_entry_names_the_statement_that_failed(world, github):
    github.push({"tests/test_ops.py": "def test_matmul():\n    check(\n        a, b\n    )\n"})
    world.play(FLAKY, signature=replace(NOISE, line=2, details={"source": "check("}))
    world.act()
    assert parse_list(world.proposed("quarantine"))[0].statements == ("check(a, b)",)


def test_a_quarantine_that_cannot_be_written_holds_up_no_other(world):
    world.policy(issues=False, quarantine_share=0.01)
    world.play("RRRRRRRR", OTHER, Signature(exception="AssertionError"))
    world.play(FLAKY)
    assert world.act() == ["open_pr"]
    assert [entry.test for entry in parse_list(world.proposed("quarantine"))] == [TEST]
    assert "test_add" in world.outcome.notes[0] and "too generic" in world.outcome.notes[0]


def test_a_crash_is_skipped_and_the_issue_stays_open(world):
    world.play(FLAKY, signature=Signature(Kind.CRASH, message="Segmentation fault"))
    world.act()
    assert "flakewarden: flaky, see #1" in world.proposed("quarantine", "tests/test_ops.py")
    world.merge("quarantine")
    world.act()
    assert "in quarantine" in world.only("issue")["body"]


def test_a_skip_never_covers_platforms_where_the_test_is_sound(world):
    world.policy(prefer_skips=True)
    world.play("....", platform="other-machines")
    world.play(FLAKY, platform="odd-machines")
    world.act()
    assert world.proposed("quarantine", "tests/test_ops.py") == SOURCE
    assert parse_list(world.proposed("quarantine"))[0].platform == "odd-machines"


@pytest.mark.parametrize("gated", [True, False])
@pytest.mark.parametrize("signature", [replace(NOISE, kind=Kind.NAN), replace(NOISE, kind=Kind.SHAPE), HUGE])
def test_what_looks_like_a_bug_is_never_excused(world, signature, gated):
    world.play(FLAKY, signature=signature, gated=gated)
    assert world.act() == ["open_issue"]
    assert "looks like a real bug" in world.only("issue")["body"]


@pytest.mark.parametrize("gated", [True, False])
@pytest.mark.parametrize("jump", [replace(NOISE, max_abs=4e-5), as_a_jump(NOISE, 150)])
def test_a_small_jump_among_harmless_failures_is_not_quarantined(world, jump, gated):
    world.play("R", signature=jump, gated=gated)
    world.play(FLAKY, gated=gated)
    assert world.act() == ["open_issue"]
    assert "looks like a real bug" in world.only("issue")["body"]
    assert "near zero" not in world.only("issue")["body"]


def test_a_small_error_far_past_a_tight_limit_is_not_quarantined(world):
    world.play(FLAKY, signature=replace(NOISE, rtol=1e-12, max_abs=1e-7, max_rel=1e-7))
    assert world.act() == ["open_issue"]


def test_a_rare_nan_beside_the_noise_is_not_hidden_by_a_skip(world):
    world.policy(prefer_skips=True)
    world.play("R", signature=replace(NOISE, kind=Kind.NAN))
    world.play(FLAKY)
    world.act()
    assert world.proposed("quarantine", "tests/test_ops.py") == SOURCE


def test_a_broken_test_is_never_quarantined(world):
    world.play("....FFFF")
    assert world.act() == ["open_issue"]


@pytest.mark.parametrize("gated", [True, False])
def test_a_flaky_test_is_not_held_back_while_it_may_be_breaking(world, gated):
    world.play(".R......R......", gated=gated)
    world.play("F", signature=TYPO, gated=gated)
    assert world.act() == ["open_issue"]
    assert "KeyError" not in world.only("issue")["body"]
    world.play(".FF", gated=gated)
    assert "open_pr" not in world.act()
    world.play(".", gated=gated)
    assert "open_pr" in world.act()


def test_it_is_withdrawn_when_the_test_starts_to_fail_in_another_way(world, proposed):
    world.play("F", signature=TYPO)
    assert "close_pr" in world.act()
    assert "in another way" in proposed["body"]


def test_a_fixed_breakage_is_not_taken_for_the_flake(world):
    world.play(".R.R....")
    world.play("FFFFF..", signature=TYPO)
    assert world.act() == ["open_issue", "open_pr"]
    (entry,) = parse_list(world.proposed("quarantine"))
    assert entry.excuses(NOISE) and not entry.excuses(TYPO)


def test_one_failure_gets_an_issue_and_the_second_a_quarantine(world):
    world.play("..R..")
    assert world.act() == ["open_issue"]
    world.play("R")
    assert "open_pr" in world.act()


def test_nothing_is_started_for_a_flake_that_has_long_been_quiet(world):
    world.play("." * 20 + "R" + "." * 20 + "R")
    world.wait(days=15)
    world.play("." * 100)
    assert world.act() == []
    world.play("R")
    assert world.act() == ["open_issue", "open_pr"]


def test_a_pull_request_and_its_turn_in_the_merge_queue_are_one(world):
    world.play("....")
    world.play("R", pr=7, branch="topic")
    world.play("R", branch="gh-readonly-queue/main/pr-7-0a1b2c")
    assert world.act() == []
    world.play("R", branch="gh-readonly-queue/main/pr-8-0a1b2c")
    assert world.act() == ["open_issue", "open_pr"]


def test_no_more_than_a_share_of_the_suite(world, github):
    world.policy(issues=False, quarantine_share=0.1)
    world.add(passed=[f"tests/test_more.py::test_{number}" for number in range(19)])
    for number in range(4):
        world.play("RR", f"tests/test_more.py::test_{number}", replace(NOISE, function=f"test_{number}"))
    assert world.act() == ["open_pr"] * 2
    github.merge(1)
    assert world.act() == ["update_pr"]
    github.merge(2)
    assert world.act() == []
    assert len(parse_list(github.read(LIST))) == 2
    assert "quarantine is full" in world.outcome.notes[0]


def test_a_declined_one_returns_only_with_twice_the_evidence(world, github, proposed):
    github.close(proposed["number"])
    assert world.act() == []
    world.play("R.R.R")
    assert "open_pr" not in world.act()
    world.play(".R")
    assert "open_pr" in world.act()
    assert world.only("quarantine")["head"]["ref"] != proposed["head"]["ref"]


def test_a_reverted_one_is_not_redone_on_old_evidence(world, github, proposed):
    world.merge("quarantine")
    world.play("R.R.R")
    github.push({LIST: ""})
    assert "open_pr" not in world.act()
    world.play("R.R.R")
    assert "open_pr" in world.act()


def test_a_quarantine_outlives_the_trial_that_proved_the_flake(world, executor):
    world.policy(tolerance_prs=False)
    world.play("...")
    job = world.add(failed())
    world.act()
    executor.answer(results=(Result(TEST, Outcome.PASSED, (Failure(NOISE, seed=17),), 99),))
    assert "open_pr" in world.act()
    world.lose_database()
    world.add(failed(), run=job.run, commit=job.commit, time=job.time)
    assert world.act() == []


def test_a_refusal_as_a_bug_withdraws_the_quarantine(world, executor, measuring):
    executor.answer(fix=FixOutcome(decision="refuse", reason="The error jumps.", bug=True))
    assert "close_pr" in world.act()
    assert "The error jumps." in world.only("issue")["body"] and "real bug" in world.only("issue")["body"]
