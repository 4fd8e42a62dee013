"""`audit --write`: patching the tests that are at risk."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from bot.audit.headroom import Headroom
from bot.fix.changes import apply_changes
from bot.fix.fixing import Fixer
from bot.fix.measure.runs import MAX_TESTS
from bot.fix.measure.session import MeasuringSession
from bot.fix.model import FixDecision, FixProposal, Refusal, RefusalKind, refused
from bot.sourcecode.errors import CannotEdit
from bot.trials.model import Trial, TrialOutcome
from collectors.test_ids import without_parameters

_RUNS_WITH_BOTH_PATCHES = 3


@dataclass(frozen=True)
class Patches:
    """The answers for all the tests at risk."""

    proposals: tuple[FixProposal, ...] = ()
    texts: dict[str, bytes] = field(default_factory=dict)  # the files, with every patch among the proposals

    def with_proposal(self, proposal: FixProposal) -> "Patches":
        return replace(self, proposals=(*self.proposals, proposal))


def patch_at_risk(
    session: MeasuringSession, outcome: TrialOutcome, rows: Sequence[Headroom], platform: str | None
) -> Patches:
    """Measures each test function that failed or is at risk in full, and decides on it as `fix` would."""
    by_function = defaultdict(list)
    for test in dict.fromkeys(row.test for row in rows if row.needs_attention):
        by_function[without_parameters(test)].append(test)

    patches = Patches()
    for name, tests in by_function.items():
        if session.seconds_left is not None and session.seconds_left < 0:
            refusal = Refusal(RefusalKind.TOO_FEW_RUNS, "No time was left for it.", "Give a larger --budget.")
            patches = patches.with_proposal(refused(name, refusal))
            continue
        failed_seeds = [run.seed for run in outcome.runs if run.test in tests and run.failed]
        offset_seeds = any(row.seed_varied for row in rows if row.needs_attention and row.test in tests)
        fixer = Fixer(session=session, name=name, platform=platform, at_risk=True, offset_seeds=offset_seeds)
        patches = _add(session, patches, fixer.fix(tests[:MAX_TESTS], failed_seeds), tests)
    return patches


def _add(session: MeasuringSession, patches: Patches, proposal: FixProposal, tests: Sequence[str]) -> Patches:
    """Adds a proposal, or a refusal in its place if its patch does not go with the earlier ones."""
    if proposal.decision is not FixDecision.PATCH:
        return patches.with_proposal(proposal)
    try:
        texts = _combine(session, patches, proposal, tests)
    except CannotEdit as error:
        reason = f"Its patch clashes with another: {error}."
        step = "Run `flakewarden fix` on it once the other patches are in."
        return patches.with_proposal(refused(proposal.test, Refusal(RefusalKind.CANNOT_EDIT, reason, step)))
    return replace(patches.with_proposal(proposal), texts=texts)


def _combine(
    session: MeasuringSession, patches: Patches, proposal: FixProposal, tests: Sequence[str]
) -> dict[str, bytes]:
    """The files with one more patch in them."""
    earlier = [change for other in patches.proposals for change in other.changes]
    texts = apply_changes(session.read, [*earlier, *proposal.changes], session.settings)

    # Each patch was verified alone. Where two meet in one helper, the test must still pass with both.
    earlier_lines = {(change.file, change.line) for change in earlier}
    if any((change.file, change.line) in earlier_lines for change in proposal.changes):
        outcome = session.run("Verifying", Trial(tests, runs=_RUNS_WITH_BOTH_PATCHES, edits=texts))
        if outcome.errors or not all(run.passed for run in outcome.runs):
            raise CannotEdit("the test fails with both")
    return texts
