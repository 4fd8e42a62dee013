import json
import subprocess
from dataclasses import replace

import pytest

from bot.trials.request import FixOutcome, TrialProgress
from collectors.records import Failure, Kind, Origin, Outcome, Result, Signature
from tests.support.bot import SOURCE
from tests.support.timeline import NOISE, OTHER, TEST, failed

CHANGE = {
    "file": "tests/test_ops.py",
    "line": 5,
    "column": 23,
    "atol": 2e-6,
    "old_rtol": 1e-5,
    "largest": 1e-6,
    "runs": 9,
    "cause": "rounding",
}
PATCH = FixOutcome(decision="patch", reason="It is noise.", changes=[CHANGE], verified=True)


def clean(runs, test=TEST):
    return (Result(test, Outcome.PASSED, passes=runs),)


@pytest.fixture(autouse=True)
def no_digest(world):
    world.policy(digest=False)


@pytest.fixture
def measuring(world, executor):
    world.play(".R.R.R.R")
    assert world.act() == ["start_trial", "open_issue", "open_pr"]
    assert (executor.started[0].kind, executor.started[0].logged[0].max_abs) == ("fix", NOISE.max_abs)


def test_a_suspect_is_tried_where_it_failed_and_the_trial_outlives_its_cycle(world, executor):
    world.play("...")
    job = world.add(failed())
    assert world.act() == ["start_trial"]
    (request,) = executor.started
    assert (request.kind, request.tests, request.commit, request.platform) == ("confirm", (TEST,), job.commit, "rocm")
    assert world.act() == []
    executor.answer(results=(Result(TEST, Outcome.PASSED, (Failure(NOISE, seed=17),), 99), *clean(5, OTHER)))
    assert world.act() == ["finish_trial", "start_trial", "open_issue", "open_pr"]
    assert "-n 1 --seed 17" in world.only("issue")["body"]
    (stored,) = [one for one in world.history.snapshot().jobs if one.job.origin is Origin.TRIAL]
    assert len(stored.files[0].results) == 1
    assert executor.started[1].seeds == (17,)


@pytest.mark.parametrize("spoilt", [None, {"nonce": "anothertrial"}, {"commit": "f" * 40}, {"void": "no GPU"}])
def test_a_lost_or_misdirected_trial_is_no_evidence(world, executor, spoilt):
    world.play("...F")
    world.act()
    executor.answer(results=clean(1000), **spoilt or {})
    if not spoilt:
        executor.progress[executor.started[0].nonce] = TrialProgress(over=True, problem="it was cancelled")
    assert world.act() == ["finish_trial"]
    assert "no evidence" in world.outcome.actions[0].entry.reason
    world.wait(hours=2)
    assert world.act() == ["start_trial"]


def test_the_budget_holds_and_comes_back_each_day(world, executor):
    world.policy(daily_minutes=30, trial_minutes=10)
    world.settings["platforms"] = {platform: {"runner": platform} for platform in "abcd"}
    for platform in ("a", "b", "c"):
        world.play("..F", platform=platform)
    assert world.act() == ["start_trial"] * 2
    assert [request.shards for request in executor.started] == [2, 1]
    world.lose_database()
    world.play("..F", platform="d")
    assert world.act() == []
    world.wait(days=1)
    assert world.act() == ["start_trial"]


def test_trials_go_only_to_platforms_with_a_runner_and_never_to_a_forks_code(world, executor):
    world.settings["platforms"] = {"rocm": {"runner": "gpu"}}
    world.play("..F", platform="windows")
    world.play("..")
    world.play("FRF", fork=True, pr=4)
    assert world.act() == []


def test_a_verified_patch_takes_the_place_of_the_quarantine(world, github, executor, measuring):
    executor.answer(fix=PATCH)
    github.push({"tests/test_ops.py": f"# A new first line\n{SOURCE}"})
    assert {"open_pr", "close_pr"} <= set(world.act())
    patched = world.proposed("tolerance", "tests/test_ops.py")
    assert patched.startswith("# A new first line") and "rel=1e-5, abs=2e-" in patched
    world.merge("tolerance")
    assert world.act() == []


def test_a_patch_whose_lines_have_changed_is_withdrawn(world, github, executor, measuring):
    executor.answer(fix=PATCH)
    world.act()
    github.push({"tests/test_ops.py": SOURCE.replace("1e-5", "1e-4")})
    world.act()
    assert "have changed" in world.only("tolerance", "closed")["body"]


def test_a_patch_in_a_ledger_of_the_first_release_is_withdrawn_and_measured_again(world, github, executor, measuring):
    executor.answer(fix=PATCH)
    world.act()
    stored = json.loads(github.read("ledger.json", "flakewarden-state"))
    github.push({"ledger.json": json.dumps(stored | {"version": 1})}, "flakewarden-state")
    assert {"close_pr", "start_trial"} <= set(world.act())
    assert "older flakewarden" in world.only("tolerance", "closed")["body"]
    executor.answer(fix=PATCH)
    world.act()
    assert world.only("tolerance")


def test_a_declined_patch_is_not_proposed_again(world, github, executor, measuring):
    executor.answer(fix=PATCH)
    world.act()
    github.close(world.only("tolerance")["number"])
    world.wait(days=10)
    world.play("R")
    assert "start_trial" not in world.act()
    assert github.ours("tolerance", "open") == []


@pytest.mark.parametrize(
    "fix",
    [
        PATCH.model_copy(update={"verified": False}),
        PATCH.model_copy(update={"changes": [CHANGE | {"file": ".github/CODEOWNERS"}]}),
        PATCH.model_copy(update={"changes": [CHANGE | {"atol": "exit()"}]}),
    ],
)
def test_only_a_verified_change_of_a_tolerance_is_proposed(world, github, executor, measuring, fix):
    executor.answer(fix=fix)
    world.act()
    assert github.ours("tolerance") == []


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


def test_release_trials_add_up_replay_seeds_and_double_after_a_failure(world, executor):
    world.policy(tolerance_prs=False)
    world.play(".R.R.R.R")
    world.act()
    world.merge("quarantine")
    assert "start_trial" not in world.act()
    world.wait(days=4)
    assert world.act() == ["start_trial"]
    needed = executor.started[0].runs
    executor.answer(results=(Result(TEST, Outcome.FAILED, (Failure(NOISE, seed=5),), 3),))
    assert "start_trial" not in world.act()
    world.wait(days=8)
    world.act()
    assert (executor.started[1].runs, executor.started[1].seeds) == (2 * needed, (5,))
    executor.answer(results=clean(2 * needed - 10), processes={TEST: 20})
    assert "open_pr" not in world.act()
    world.lose_database()
    assert executor.started[2].runs == 10
    executor.answer(results=clean(10))  # one of these replayed seed 5, which has been counted
    assert "open_pr" not in world.act()
    executor.answer(results=clean(4))
    assert "open_pr" in world.act()


def test_a_release_needs_several_processes_and_nothing_set_aside(world, executor):
    world.policy(tolerance_prs=False)
    world.play(".R.R.R.R")
    world.act()
    world.merge("quarantine")
    world.act()
    world.wait(days=4)
    world.act()
    executor.answer(results=clean(1000))  # as an older release answers: all with one hash seed
    assert "open_pr" not in world.act()
    executor.answer(results=clean(3), processes={TEST: 3}, unsettled={TEST: "It fails beside its copy."})
    assert "open_pr" not in world.act()
    world.wait(days=1)
    world.act()
    executor.answer(results=clean(3), processes={TEST: 3})
    assert "open_pr" in world.act()


def test_with_no_executor_a_failed_job_is_rerun_once_if_allowed(world, github):
    job = github.add_run({"test": "FAILED"}).attempts[0][0]
    world.play("...")
    world.play("F", source="github", source_id=str(job.id))
    world.play("F", test=f"{TEST}2", signature=replace(NOISE, function="f"), fork=True, source="github", source_id="1")
    assert world.act() == []
    world.policy(rerun_failed_jobs=True)
    assert world.act() == ["rerun_job"]
    assert github.reruns == [job]


def test_with_no_runners_and_several_platforms_no_trial_is_guessed_at(world, executor):
    world.play("..F", platform="windows")
    world.play("..F", platform="linux")
    assert world.act() == []


def test_a_merged_quarantine_is_undone_when_the_measurement_finds_a_bug(world, github, executor, measuring):
    world.merge("quarantine")
    executor.answer(fix=FixOutcome(decision="refuse", reason="The error jumps.", bug=True))
    assert "open_pr" in world.act()
    assert "The error jumps." in world.only("unquarantine")["body"]
    world.merge("unquarantine")
    world.play("R.R.R")
    assert "open_pr" not in world.act()


def test_the_bots_own_skip_is_tried_and_taken_out_again(world, github, executor):
    world.play(".R.R.R.R", signature=Signature(Kind.CRASH, message="Segmentation fault"))
    world.act()
    world.merge("quarantine")
    world.act()
    world.wait(days=4)
    assert world.act() == ["start_trial"]
    request = executor.started[0]
    (place,) = request.skips
    assert "flakewarden" in github.read(place.file).split("\n")[place.line - 1]
    executor.answer(
        skips=[{"file": place.file, "line": place.line, "tests": [TEST], "passes": request.runs, "processes": 20}]
    )
    assert "open_pr" in world.act()
    assert world.proposed("reenable", place.file) == SOURCE
    world.merge("reenable")
    assert world.act() == ["close_issue"]


GOOGLETEST = """\
#!/bin/sh
echo "[==========] Running 1 test from 1 test suite."
echo "[ RUN      ] Gemm.Small"
if [ $((GTEST_RANDOM_SEED % 2)) = 0 ]; then
  echo "[       OK ] Gemm.Small (0 ms)"
  echo "[==========] 1 test from 1 test suite ran. (0 ms total)"
  echo "[  PASSED  ] 1 test."
else
  printf 'gemm.cc:5: Failure\\nValue of: ready\\n  Actual: false\\nExpected: true\\n'
  echo "[  FAILED  ] Gemm.Small (0 ms)"
  echo "[==========] 1 test from 1 test suite ran. (0 ms total)"
  printf '[  PASSED  ] 0 tests.\\n[  FAILED  ] 1 test, listed below:\\n[  FAILED  ] Gemm.Small\\n'
  exit 1
fi
"""


def test_a_googletest_suspect_is_tried_with_the_checkouts_own_program(world, github, monkeypatch):
    github.push({"gemm": GOOGLETEST}, mode="100755")
    tip = github.push({"flakewarden.toml": '[skips]\ncommand = ["./gemm"]\n'})
    subprocess.run(["git", "clone", "-q", github.folder, "clone"], check=True)
    monkeypatch.chdir("clone")
    monkeypatch.setenv("FLAKEWARDEN_PLATFORM", "rocm")
    world.settings["trials"] = {"executor": "local"}
    world.policy(trial_runs=6)
    signature = Signature(message="Value of: ready", file="gemm.cc", line=5)
    world.play("..", "Gemm::Small")
    world.play("F", "Gemm::Small", signature, commit=tip)
    assert world.act()[:3] == ["start_trial", "finish_trial", "open_issue"]
    body = world.only("issue")["body"]
    assert "3 of 6 trial runs" in body and "--command" in body
