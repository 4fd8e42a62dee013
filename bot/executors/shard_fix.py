"""The work of a `fix` trial: measures one test, and verifies a new tolerance for it."""

from pathlib import Path

from bot.fix.fixing import FixRequest, fix_test
from bot.settings.load import Settings
from bot.trials.request import FixOutcome, TrialRequest
from collectors.masking.text import mask

MAX_EVIDENCE_LINES = 20


def try_fix(
    request: TrialRequest, folder: Path, python: str | None, settings: Settings, test_program: list[str]
) -> FixOutcome:
    fix_request = FixRequest(
        folder=folder,
        test=request.tests[0],
        python=python,
        runs=request.runs,
        platform=request.platform,
        logged=request.logged,
        seeds=request.seeds,
        command=test_program or None,
        budget=request.seconds,
    )
    proposal = fix_test(fix_request, settings)
    return FixOutcome(
        decision=proposal.decision.value,
        reason=mask(f"{proposal.reason} {proposal.next_step}".strip()),
        evidence=tuple(mask(line) for line in proposal.evidence[:MAX_EVIDENCE_LINES]),
        changes=tuple(change.model_dump(mode="json") for change in proposal.changes),
        verified=proposal.verified,
        bug=proposal.bug,
    )
