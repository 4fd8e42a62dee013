import sys

import pytest

from bot.fix.measure.runs import Measurement
from bot.fix.measure.session import MeasuringSession
from bot.fix.model import FixDecision, FixProposal, FlakeCause, RefusalKind
from bot.fix.pinning import pin_seed
from bot.settings.load import Settings
from bot.trials.model import Trial
from bot.trials.project import open_project

TEST = "test_a.py::test_a"


def proposal_for(cause, **fields):
    return FixProposal(test=TEST, reason="Why.", cause=cause, **{"decision": FixDecision.REFUSE} | fields)


def pin(folder, body):
    (folder / "test_a.py").write_text(f"import random\n\n\n{body}")
    settings = Settings(trials={"hash_seeds": 1})
    session = MeasuringSession(project=open_project(folder, sys.executable, settings), settings=settings, runs=12)
    runs = session.run("Measuring", Trial([TEST], runs=12, workers=1, vetted=False)).runs
    return pin_seed(session, Measurement(TEST, runs), proposal_for(FlakeCause.INPUT))


@pytest.mark.parametrize(
    "proposal",
    [
        proposal_for(FlakeCause.BUG),
        proposal_for(None, bug=True),
        proposal_for(FlakeCause.HASH_ORDER),
        proposal_for(FlakeCause.TIMING),
        proposal_for(FlakeCause.ORDER, decision=FixDecision.PATCH, texts={"test_a.py": b""}, diff="+"),
    ],
)
def test_no_seed_is_pinned_for_a_bug_or_where_it_cannot_help(proposal):
    answer = pin_seed(None, Measurement(TEST, ()), proposal)
    assert answer.decision is FixDecision.REFUSE
    assert answer.reason.startswith("No seed is pinned")
    assert (answer.cause, answer.bug, answer.texts, answer.diff) == (proposal.cause, proposal.bug, {}, "")


@pytest.mark.slow
def test_the_first_seed_with_room_to_spare_is_pinned(tmp_path):
    # Seed 0 draws 0.84, which passes narrowly, and seed 1 draws 0.13.
    answer = pin(tmp_path, "def test_a():\n    assert abs(random.random() - 0.0) < 0.85\n")
    assert answer.verified
    assert "+    random.seed(1)  # flakewarden: this seed hides a flake\n" in answer.diff
    assert "cures nothing" in answer.reason
    assert "Why." in answer.evidence


@pytest.mark.slow
def test_inputs_that_the_seed_does_not_reach_are_refused(tmp_path):
    body = "def test_a():\n    random.random()\n    assert [random.Random().random() for _ in range(2)]\n"
    answer = pin(tmp_path, body)
    assert answer.ground is RefusalKind.NOT_VERIFIED
    assert "does not reach" in answer.reason
