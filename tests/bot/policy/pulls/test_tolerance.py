import json

import pytest

from bot.trials.request import FixOutcome
from tests.support.bot import SOURCE

pytestmark = pytest.mark.slow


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
