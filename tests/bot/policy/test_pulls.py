from dataclasses import replace

import pytest

from bot.quarantine.entries import parse_list, with_entry
from bot.quarantine.new_entries import entry_for
from collectors.records import Kind, Signature
from collectors.signatures import as_a_jump
from tests.support.bot import LIST, SOURCE
from tests.support.timeline import NOISE, OTHER, TEST, failed

FLAKY = ".R.R.R.R"
TYPO = Signature(exception="KeyError", message="'price'", file="shop.py", line=3, function="total")
HUGE = replace(NOISE, max_abs=4.0, max_rel=2.0)


@pytest.fixture(autouse=True)
def no_digest(world):
    world.policy(digest=False)


@pytest.fixture
def proposed(world):
    world.play(FLAKY)
    assert world.act() == ["open_issue", "open_pr"]
    return world.only("quarantine")


@pytest.fixture
def quarantined(world, proposed):
    world.merge("quarantine")
    world.act()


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


@pytest.mark.parametrize("signature", [TYPO, replace(TYPO, kind=Kind.TIMEOUT, details={"source": "wait()"})])
def test_a_failure_with_no_size_gets_a_retry_until_it_comes_far_more_often(world, signature):
    world.play(("R" + "." * 19) * 2 + "R", signature=signature)
    world.act()
    (entry,) = parse_list(world.proposed("quarantine"))
    assert (entry.retry, entry.rate) == (True, 0.068)
    assert "can also excuse a new bug" in world.only("quarantine")["body"]
    world.merge("quarantine")
    world.wait(days=1)
    world.play("....F.....", signature=signature)
    assert "open_pr" not in world.act()
    world.play("F.F.F.F.F.", signature=signature)
    assert "open_pr" in world.act()
    assert "failed in 6 of its last 20 runs" in world.only("unquarantine")["body"]


def test_a_persons_own_entry_is_questioned_once_its_test_is_broken(world, github):
    github.push({LIST: with_entry("", entry_for(TEST, "rocm", [NOISE]))})
    world.play(FLAKY)
    assert "open_pr" not in world.act()
    world.play("FFFFFFFFFFFF")
    assert "open_pr" in world.act()
    assert "broken now" in world.only("unquarantine")["body"]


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


def test_a_logs_words_close_no_issue_when_it_is_squashed(world):
    world.play(FLAKY, signature=replace(NOISE, message="Fixes #9, closed: acme/shop#8"))
    world.act()
    body = world.only("quarantine")["body"]
    assert "#9" in body and "Fixes" not in body and "closed" not in body


def test_a_mended_breakage_is_not_taken_for_the_flake(world):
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


def test_a_dry_run_prints_no_made_up_number(world):
    world.play(FLAKY)
    assert "the new issue stays open" in world.once(apply=False).actions[1].text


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


def test_it_follows_its_base_until_a_person_pushes(world, github, proposed):
    branch = proposed["head"]["ref"]
    tip = github.push({"README.md": "News\n"})
    assert world.act() == ["update_pr"]
    assert github.objects.about(github.objects.head(branch))["parents"] == [{"sha": tip}]
    theirs = github.push({"note.txt": "Mine\n"}, branch)
    github.push({"README.md": "More news\n"})
    world.play("FFFFFFFF")
    assert world.act() == ["update_issue"]
    assert (github.objects.head(branch), proposed["state"]) == (theirs, "open")


def test_an_amended_commit_is_a_persons_too(world, github, proposed):
    branch = proposed["head"]["ref"]
    ours = github.objects.about(github.objects.head(branch))
    github.objects.move(branch, github.objects.head("main"))
    theirs = github.push({LIST: "version = 1\n"}, branch, message=ours["message"])
    github.push({"README.md": "News\n"})
    assert world.act() == []
    assert github.objects.head(branch) == theirs


def test_refreshing_can_be_kept_to_changes_of_its_files(world, github, proposed):
    world.policy(refresh="files")
    github.push({"README.md": "News\n"})
    assert world.act() == []


@pytest.mark.parametrize(
    ("then", "why"), [("F" * 12, "broken"), ("." * 45, "stopped failing")], ids=["broken", "fixed"]
)
def test_it_is_withdrawn_when_its_evidence_no_longer_holds(world, proposed, then, why):
    world.play(then)
    assert "close_pr" in world.act()
    assert proposed["state"] == "closed"
    assert proposed["body"].startswith("**Withdrawn.**") and why in proposed["body"].split("\n")[0]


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


def test_clean_runs_release_it_and_a_relapse_costs_more(world, github, quarantined):
    world.play("." * 20)
    assert "open_pr" not in world.act()
    world.play("." * 25)
    assert world.act() == ["update_issue", "open_pr"]
    assert "45 clean runs in CI" in world.only("reenable")["body"] and "Closes #1." in world.only("reenable")["body"]
    world.merge("reenable")
    assert world.act() == ["close_issue"]
    assert parse_list(github.read(LIST)) == []

    world.play("R")
    assert world.act() == ["reopen_issue", "open_pr"]
    world.merge("quarantine")
    world.act()
    (watch,) = world.ledger.watches.values()
    assert (watch.relapses, watch.held) == (1, True)


def test_implied_passes_and_other_platforms_release_nothing(world, quarantined):
    world.play("," * 60)
    world.play("." * 60, platform="cuda")
    world.play("." * 60, pr=5, branch="topic")
    assert not {"open_pr", "close_issue"} & set(world.act())


def test_a_release_is_withdrawn_by_a_failure_but_not_by_a_lost_database(world, quarantined):
    world.play("." * 45)
    world.act()
    world.lose_database()
    world.play(".")
    assert "close_pr" not in world.act()
    world.play("R")
    assert "close_pr" in world.act()
    assert "failed again" in world.only("reenable", "closed")["body"]


def test_a_declined_release_waits(world, github, quarantined):
    world.play("." * 45)
    world.act()
    github.close(world.only("reenable")["number"])
    world.act()
    world.play("." * 95)
    assert "open_pr" not in world.act()
    world.wait(days=31)
    assert "open_pr" in world.act()


def test_releases_are_batched_by_platform(world, github):
    world.settings["release"] = {"unknown_rate_runs": 5, "steady_runs": 5}
    entries = [(test, platform) for test in (TEST, OTHER) for platform in ("rocm", "cuda")]
    tables = (f'[[quarantine]]\ntest = "{test}"\nplatform = "{on}"\nfingerprint = "f"\n' for test, on in entries)
    github.push({LIST: "\n".join(tables)})
    world.play(".....")
    world.play("....", platform="cuda")
    assert world.act() == ["open_pr"]
    assert [(entry.test, entry.platform) for entry in parse_list(world.proposed("reenable"))] == entries[1::2]


def test_a_forks_failure_undoes_nothing(world, quarantined):
    world.play("." * 30)
    world.add(failed(), fork=True, pr=77)
    world.play("." * 15)
    assert "open_pr" in world.act()


def test_a_quarantined_test_that_breaks_is_not_left_excused(world, github, quarantined):
    world.play("F" * 12)
    assert world.act() == ["update_issue", "open_pr"]
    assert world.only("issue")["title"].startswith("Broken test")
    assert parse_list(world.proposed("unquarantine")) == []
    world.play(".")
    assert "close_pr" in world.act()
