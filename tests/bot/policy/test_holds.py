"""The bot asks as much of a person's skip as `skips trial` does."""

import subprocess

import pytest

pytestmark = pytest.mark.slow


@pytest.fixture
def skip_with(world, github, executor, monkeypatch):
    def make(reason):
        github.push({"tests/test_a.py": f"@skipIfRocm(msg={reason!r})\ndef test_a(): ...\n"})
        subprocess.run(["git", "clone", "-q", github.folder, "clone"], check=True)
        monkeypatch.chdir("clone")
        world.policy(digest=False, skip_age_days=0)
        world.play(".")
        assert world.act() == ["start_trial"]

    return make


def fail_the_trial(world, executor, **more):
    executor.answer(skips=[{"file": "tests/test_a.py", "line": 1, "failure": "it failed"} | more])
    assert world.act() == ["finish_trial"]
    world.wait(days=8)
    assert world.act() == ["start_trial"]


def test_counts_in_its_reason_ask_for_more_runs(executor, skip_with):
    skip_with("flaky: 1 of 500 runs failed")
    assert [request.runs for request in executor.started] == [90_948]


def test_a_failed_trial_doubles_the_runs_of_one_that_is_called_flaky(world, executor, skip_with):
    skip_with("flaky")
    fail_the_trial(world, executor)
    assert [request.runs for request in executor.started] == [299, 598]


def test_steady_failures_cost_it_nothing_until_it_turns_out_to_be_flaky(world, executor, skip_with):
    skip_with("fails")
    fail_the_trial(world, executor)
    fail_the_trial(world, executor)
    fail_the_trial(world, executor, unsteady=True)
    assert [request.runs for request in executor.started] == [20, 20, 20, 4 * 299]
