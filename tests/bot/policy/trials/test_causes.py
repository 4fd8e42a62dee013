"""Flakes of every kind go to `fix`, and what it finds goes on the issue."""

from dataclasses import replace

import pytest

from bot.trials.request import FixOutcome
from collectors.records import Kind, Signature
from tests.support.bot import FILES, SOURCE
from tests.support.bot_pulls import WRONG
from tests.support.timeline import OTHER, TEST

pytestmark = pytest.mark.slow

FILE = "tests/test_ops.py"
TOO_LOW = Signature(
    kind=Kind.BOUND, message="assert 0.89 > 0.9", file=FILE, function="test_matmul", value=0.89, limit=0.9
)


@pytest.fixture(autouse=True)
def no_digest(world):
    world.policy(digest=False)


def test_the_issue_gets_the_cause_and_the_commands_and_the_quarantine_does_not_wait(world, github, executor):
    world.play(".R.R", signature=WRONG)
    assert world.act() == ["start_trial", "open_issue", "open_pr"]
    assert (executor.started[0].kind, executor.started[0].logged) == ("fix", (WRONG,))
    assert f"flakewarden verify {TEST} --base origin/main\n" in world.only("issue")["body"]

    polluter = "tests/test_a.py::test_b[$(x y)]"
    found = {"cause": "order", "seed": 7, "after": [polluter], "offset_seeds": True}
    executor.answer(fix=FixOutcome(decision="refuse", reason="It leaks a cache.", **found))
    assert world.act() == ["finish_trial", "update_issue"]
    assert "its cause is `order`" in world.outcome.actions[0].entry.reason
    body = world.only("issue")["body"]
    assert "**Cause: `order`**" in body and "It leaks a cache." in body and "See the measured cause" in body
    assert f"flakewarden stress '{polluter}' {TEST} -n 1 --seed 7 --in-order --offset-seeds\n" in body
    assert f"flakewarden verify {TEST} --base origin/main --after '{polluter}' --offset-seeds\n" in body

    github.push({FILE: SOURCE.replace("1e-5", "1e-4")}, "topic")
    github.open_pull("topic")
    world.once()
    (request,) = executor.pending()
    assert (request.kind, request.seeds, request.after, request.offset_seeds) == ("verify", (7,), (polluter,), True)


def test_a_bug_withdraws_the_quarantine(world, executor):
    world.play(".R.R", signature=WRONG)
    world.once()
    executor.answer(fix=FixOutcome(decision="refuse", reason="It ignores its seed.", cause="bug"))
    world.once()
    assert "points to a bug" in world.only("quarantine", "closed")["body"]


def test_half_of_the_budget_is_kept_for_suspects(world, executor):
    world.policy(daily_minutes=20, trial_shards=1)
    for number in range(2):
        world.play(".R.R", f"{FILE}::test_{number}", replace(WRONG, function=f"f{number}", message=f"'{'k' * number}'"))
    world.once()
    world.play(".F", OTHER.replace("test_add", "test_suspect"))
    world.once()
    assert [request.kind for request in executor.started] == ["fix", "confirm"]


def test_a_bound_is_measured_with_cis_worst_value_and_patched(world, executor):
    source = "def test_matmul():\n    assert accuracy() > 0.9\n"
    world.github.push(FILES | {FILE: source})
    world.play(".R", signature=replace(TOO_LOW, value=0.88))
    world.play(".R", signature=TOO_LOW)
    world.once()
    assert [signature.value for signature in executor.started[0].logged] == [0.88, 0.89]

    change = {"kind": "bound", "file": FILE, "line": 2, "limit": 0.85, "old_limit": 0.9, "is_upper": False}
    changes = [change | {"column": 11, "operand": 1, "worst": 0.88, "runs": 1000}]
    executor.answer(
        fix=FixOutcome(decision="patch", reason="R", changes=changes, verified=True, cause="sampling", seed=3)
    )
    world.once()
    pull = world.only("tolerance")
    assert pull["title"] == f"Set a measured bound for {TEST}" and pull["head"]["ref"].startswith("flakewarden/bound-")
    assert "-n 1 --seed 3" in pull["body"] and f"flakewarden verify {TEST}" in pull["body"]
    assert "assert accuracy() > 0.85" in world.proposed("tolerance", FILE)


def test_the_victims_of_one_polluter_share_a_pull_request(world, executor):
    world.github.push({"tests/test_a.py": "import numpy as np\n\n\ndef test_b():\n    np.seterr(all='raise')\n"})
    world.policy(issues=False, quarantine_prs=False)
    for name in ("one", "two"):
        world.play(".R.R", f"{FILE}::test_{name}", replace(WRONG, function=name, message=name))
    world.once()
    change = {"kind": "restore", "file": "tests/test_a.py", "line": 4, "scope": "test", "function": "test_b"}
    found = {"changes": [change | {"states": [{"kind": "errstate"}]}], "after": ["tests/test_a.py::test_b"]}
    for _ in range(2):
        executor.answer(fix=FixOutcome(decision="patch", reason="R", verified=True, cause="order", seed=1, **found))
    world.once()
    pull = world.only("tolerance")
    assert pull["title"].startswith("Put back the state") and "--after tests/test_a.py::test_b" in pull["body"]
    assert "errstate" in world.proposed("tolerance", "tests/test_a.py")
    assert len(world.ledger.pulls[pull["number"]].about) == 2
