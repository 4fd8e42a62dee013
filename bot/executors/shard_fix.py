"""The work of a `fix` trial: finds why one test is flaky, and verifies a patch where there is one."""

from pathlib import Path

from pydantic import JsonValue

from bot.fix.fixing import FixRequest, fix_test
from bot.fix.model import Change, FixProposal
from bot.settings.load import Settings
from bot.trials.request import MAX_FIX_EVIDENCE, MAX_POLLUTERS, FixOutcome, TrialRequest, can_request
from collectors.masking.text import mask, mask_name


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
    return fix_outcome_of(fix_test(fix_request, settings))


def fix_outcome_of(proposal: FixProposal) -> FixOutcome:
    after = tuple(mask_name(test) for test in proposal.after)
    seed = proposal.seed if proposal.seed is not None and proposal.seed >= 0 else None
    if len(after) > MAX_POLLUTERS or not all(map(can_request, after)):
        after = ()
        seed = None  # which repeats nothing without them
    return FixOutcome(
        decision=proposal.decision.value,
        reason=mask(f"{proposal.reason} {proposal.next_step}".strip()),
        evidence=tuple(mask(line) for line in proposal.evidence[:MAX_FIX_EVIDENCE]),
        changes=tuple(_record_of(change) for change in proposal.changes),
        verified=proposal.verified,
        bug=proposal.bug,
        cause=proposal.cause.value if proposal.cause else None,
        seed=seed,
        offset_seeds=proposal.offset_seeds,
        after=after,
    )


def _record_of(change: Change) -> dict[str, JsonValue]:
    """Leaves out the unused keys, which an older bot may not know. A record with no kind is a tolerance."""
    record = change.model_dump(mode="json", exclude_defaults=True)
    if change.kind != "tolerance":
        record["kind"] = change.kind
    return record
