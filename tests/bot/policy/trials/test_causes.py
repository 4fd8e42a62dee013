"""Flakes of every kind go to `fix`, and what it finds goes on the issue."""

from dataclasses import replace

import pytest

from bot.trials.request import FixOutcome
from collectors.records import Kind, Signature
from tests.support.bot import SOURCE
from tests.support.bot_pulls import WRONG
from tests.support.timeline import NOISE, OTHER, TEST

pytestmark = pytest.mark.slow

FILE = "tests/test_ops.py"
TOO_LOW = Signature(
    kind=Kind.BOUND, message="assert 0.89 > 0.9", file=FILE, function="test_matmul", value=0.89, limit=0.9
)
BOUNDED = "def test_matmul():\n    assert accuracy() > 0.9\n"
LOWER_BOUND = {"kind": "bound", "file": FILE, "line": 2, "column": 11, "operand": 1, "is_upper": False}
LOWER_BOUND |= {"old_limit": 0.9, "runs": 1000}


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
    assert f"flakewarden verify {TEST} --base origin/main --seed 7 --after '{polluter}' --offset-seeds\n" in body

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

    world.wait(days=8)
    world.play(".R", signature=WRONG)
    world.once()
    executor.answer(fix=FixOutcome(decision="none", reason="Not reproduced."))
    world.once()
    assert (world.github.ours("quarantine", "open"), executor.pending()) == ([], [])
    assert "It ignores its seed." in world.only("issue")["body"]


def test_a_new_way_of_failing_does_not_inherit_the_old_cause(world, executor):
    world.policy(quarantine_prs=False)
    world.play(".R.R")
    world.once()
    found = {"cause": "rounding", "seed": 7, "offset_seeds": True}
    executor.answer(fix=FixOutcome(decision="refuse", reason="It cannot be edited.", **found))
    world.once()
    old = world.only("issue")["body"]
    assert "`rounding`" in old and "--seed 7" in old and "Run `flakewarden fix`" not in old

    world.play(".R.R.R", signature=WRONG)
    world.once()
    new = world.only("issue")["body"]
    assert "KeyError" in new and "rounding" not in new and "--offset-seeds" not in new
    assert not any(flake.offset_seeds for flake in world.ledger.open_flakes)
    assert [request.logged[-1] for request in executor.pending()] == [WRONG]


@pytest.mark.parametrize(("decision", "worst"), [("refuse", 0.88), ("patch", 1.7e308)])
def test_a_forged_result_stops_no_cycle_and_gets_no_patch(world, executor, decision, worst):
    world.github.push({FILE: BOUNDED})
    world.policy(issues=False, quarantine_prs=False)
    world.play(".R.R", signature=TOO_LOW)
    world.once()
    changes = [LOWER_BOUND | {"limit": -1.7e308, "worst": worst}]
    evidence = ["word " * 300] * 30
    executor.answer(fix=FixOutcome(decision=decision, reason="R", changes=changes, verified=True, evidence=evidence))
    assert [done.entry.action for done in world.once().actions] == ["finish_trial"]
    (tracked,) = world.ledger.watches.values()
    assert len("".join(tracked.fix.evidence)) <= 20_000


def test_half_of_the_budget_is_kept_for_suspects(world, executor):
    world.policy(daily_minutes=20, trial_shards=1)
    for number in range(2):
        world.play(".R.R", f"{FILE}::test_{number}", replace(WRONG, function=f"f{number}", message=f"'{'k' * number}'"))
    world.once()
    world.play(".F", OTHER.replace("test_add", "test_suspect"))
    world.once()
    assert [request.kind for request in executor.started] == ["fix", "confirm"]


def test_a_bound_is_measured_with_cis_worst_value_and_patched(world, executor):
    world.github.push({FILE: BOUNDED})
    world.play(".R", signature=replace(TOO_LOW, value=0.88))
    world.play(".R", signature=TOO_LOW)
    world.once()
    assert [signature.value for signature in executor.started[0].logged] == [0.88, 0.89]

    changes = [LOWER_BOUND | {"limit": 0.85, "worst": 0.88}]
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

    for name in ("one", "two"):  # the leak goes on to do what looks like a bug, and the patch loosens nothing
        world.play(".R", f"{FILE}::test_{name}", replace(NOISE, function=name, max_abs=30.0, max_rel=30.0))
    world.once()
    assert world.only("tolerance")["number"] == pull["number"]
