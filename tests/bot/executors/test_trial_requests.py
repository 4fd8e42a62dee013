import json
from typing import get_args

import pytest

from bot.executors.shard import seeds_of
from bot.executors.shard_fix import fix_outcome_of
from bot.executors.shard_results import with_results
from bot.fix.changes import parse_changes
from bot.fix.model import ORIGINAL_SEED, FixDecision, FixProposal, FlakeCause
from bot.fix.tolerances.model import ToleranceChange
from bot.settings.load import Settings
from bot.trials.request import CauseName, TrialProgress, TrialRequest, TrialResult, VerdictName
from bot.verify.model import FixVerdict
from collectors.errors import UserError
from collectors.records import Kind, Signature

REQUEST = {"nonce": "abcdef012345", "kind": "confirm", "commit": "a" * 40, "platform": "rocm", "tests": ["t.py::t"]}


@pytest.mark.parametrize(
    "change",
    [
        {"tests": ["--pdb"]},
        {"tests": ["../t.py"]},
        {"tests": ["a[/../../t.py::test_a[1]"]},
        {"tests": ["/t.py"]},
        {"tests": []},
        {"commit": "main"},
        {"command": "make"},
        {"version": 2},
        {"kind": "fix", "shards": 2},
        {"kind": "verify"},
        {"kind": "verify", "base": "HEAD~1"},
        {"kind": "verify", "base": "b" * 40, "after": ["--pdb"]},
        {"base": "b" * 40},
        {"tests": ["t" * 1000] * 100},
    ],
)
def test_a_request_is_data_only(change):
    with pytest.raises(UserError, match="not a TrialRequest"):
        TrialRequest.from_json(json.dumps(REQUEST | change))


def test_keys_that_the_first_release_refuses_are_sent_only_where_they_are_used():
    sent = json.loads(TrialRequest(**REQUEST | {"kind": "fix"}, logged=[Signature(Kind.TOLERANCE)]).to_json())
    assert sent.keys() == {*REQUEST, "version", "skips", "runs", "seeds", "logged", "shards", "seconds"}
    assert sent["logged"][0].keys().isdisjoint({"value", "limit"})

    nothing = fix_outcome_of(FixProposal(test="t", decision=FixDecision.NONE, reason="", seed=ORIGINAL_SEED))
    answer = json.loads(TrialResult(nonce=REQUEST["nonce"], commit="a" * 40, shard=1, fix=nothing).to_json())
    assert answer.keys() == {"version", "nonce", "commit", "shard", "seconds", "void", "results", "fix", "skips"}
    assert answer["fix"].keys() == {"decision", "reason", "evidence", "changes", "verified", "bug"}


def test_a_tolerance_travels_without_its_kind():
    change = ToleranceChange(file="t.py", line=3, atol=1e-6, cause=FlakeCause.ROUNDING)
    outcome = fix_outcome_of(FixProposal(test="t", decision=FixDecision.PATCH, reason="", changes=(change,)))
    assert "kind" not in outcome.changes[0]
    assert parse_changes(outcome.changes) == (change,)


@pytest.mark.parametrize(
    "new", [{"kind": "verify", "base": "b" * 40}, {"logged": [Signature(Kind.BOUND, value=0.8, limit=0.9)]}]
)
def test_a_new_request_that_gets_no_result_says_what_to_upgrade(new):
    request = TrialRequest(**REQUEST | new)
    assert TrialRequest.from_json(request.to_json()) == request
    assert "upgrade flakewarden where" in with_results(TrialProgress(), request, lambda shard: None).problem


def test_every_cause_and_verdict_can_travel():
    assert (set(get_args(CauseName)), set(get_args(VerdictName))) == (set(FlakeCause), set(FixVerdict))


def test_shards_and_trials_never_repeat_a_seed():
    request = TrialRequest(**REQUEST, runs=10, shards=3, seeds=[7])
    shards = [seeds_of(request, shard, Settings()) for shard in (1, 2, 3)]
    other = seeds_of(TrialRequest(**REQUEST | {"nonce": "another-one".replace("-", "")}, runs=10), 1, Settings())
    assert shards[0][0] == 7
    assert len({seed for seeds in (*shards, other) for seed in seeds}) == 21
