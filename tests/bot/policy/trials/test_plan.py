import subprocess

import pytest

from collectors.records import Failure, Origin, Outcome, Result, Signature
from tests.support.timeline import NOISE, OTHER, TEST, failed

pytestmark = pytest.mark.slow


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


def clean(runs, test=TEST):
    return (Result(test, Outcome.PASSED, passes=runs),)


@pytest.fixture(autouse=True)
def no_digest(world):
    world.policy(digest=False)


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


def test_with_no_runners_and_several_platforms_no_trial_is_guessed_at(world, executor):
    world.play("..F", platform="windows")
    world.play("..F", platform="linux")
    assert world.act() == []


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
