"""`audit --measure` and `--write`: running a suite under the probe, and patching what is at risk."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from bot.audit.headroom import Headroom, Risk, headroom_rows, needs_other_seeds
from bot.fix.changes import apply_changes
from bot.fix.fixing import Fixer
from bot.fix.measure.runs import MAX_TESTS
from bot.fix.measure.session import MeasuringSession
from bot.fix.model import FixDecision, FixProposal, Refusal, RefusalKind, refused
from bot.sourcecode.errors import CannotEdit
from bot.trials.model import RunStatus, Trial, TrialOutcome, TrialRun
from bot.trials.withheld import withheld_note
from collectors.errors import UserError
from collectors.test_ids import without_parameters

_FIRST_SHARE = 0.7  # of the time; the rest is for tests that set their own seed
_RUNS_WITH_BOTH_PATCHES = 3


@dataclass(frozen=True)
class Patches:
    """The answers for all the tests at risk."""

    proposals: tuple[FixProposal, ...] = ()
    texts: dict[str, bytes] = field(default_factory=dict)  # the files, with every patch among the proposals

    def with_proposal(self, proposal: FixProposal) -> "Patches":
        return replace(self, proposals=(*self.proposals, proposal))


@dataclass(frozen=True)
class Unmeasured:
    """A test, or a file of them, whose assertions were not all seen."""

    test: str
    reason: str


@dataclass(frozen=True, kw_only=True)
class Audit:
    """The measurement of a suite."""

    outcome: TrialOutcome
    rows: list[Headroom]
    unmeasured: list[Unmeasured]
    skipped: list[Unmeasured]  # by their own marks or conditions, as under their own runner

    @property
    def is_whole(self) -> bool:
        ran = any(run.conclusive for run in self.outcome.runs)
        return ran and not self.unmeasured


def measure_suite(session: MeasuringSession, paths: Sequence[str], runs: int, share: float) -> Audit:
    """Runs each test under these paths so many times, in at most this share of the time."""
    outcome = session.run("Measuring", Trial(paths, runs=runs), share * _FIRST_SHARE)
    if not outcome.tests:
        raise UserError(f"no Python test could be collected there. Check the path and --python.{_why_none(outcome)}")

    varied = None
    self_seeded = [test for test, own_runs in outcome.by_test().items() if needs_other_seeds(own_runs)]
    if self_seeded and runs > 1:
        varied = session.run("Measuring with other seeds", Trial(self_seeded, runs=runs, offset_seeds=True), share)

    rows = headroom_rows(outcome, varied)
    return Audit(outcome=outcome, rows=rows, unmeasured=_unmeasured(outcome, rows, runs), skipped=_skipped(outcome))


def _why_none(outcome: TrialOutcome) -> str:
    if outcome.out_of_time:
        return " The budget ran out first."
    for file, failure in outcome.errors.items():
        return f" {file}: {failure.signature.message}"
    return ""


def _unmeasured(outcome: TrialOutcome, rows: Sequence[Headroom], wanted_runs: int) -> list[Unmeasured]:
    found = []
    for file, failure in outcome.errors.items():
        found.append(Unmeasured(file, f"It cannot be imported: {failure.signature.message}"))
    with_failed_row = {row.test for row in rows if row.risk is Risk.FAILED}
    for test, runs in outcome.by_test().items():
        if test in outcome.unsettled:
            found.append(Unmeasured(test, outcome.unsettled[test]))
        elif reason := _why_unmeasured(runs, wanted_runs, has_failed_row=test in with_failed_row):
            found.append(Unmeasured(test, reason))
    return found


def _why_unmeasured(runs: Sequence[TrialRun], wanted_runs: int, has_failed_row: bool) -> str | None:
    failed = [run for run in runs if run.failed]
    if has_failed_row:
        failed = [run for run in failed if not run.ended_by]  # the row shows the others
    if failed and failed[0].failure:
        signature = failed[0].failure.signature
        said = signature.message or signature.exception or signature.kind
        return f"It failed {len(failed):,} of {len(runs):,} runs at no tolerance: {said}"

    withheld = {name for run in runs for name in run.withheld}
    if withheld and all(run.status is RunStatus.SKIPPED for run in runs):
        return f"It was skipped. {withheld_note(withheld)}"

    if len(runs) < wanted_runs and not _is_skipped(runs):
        return f"It had only {len(runs):,} of its {wanted_runs:,} runs."
    return None


def _skipped(outcome: TrialOutcome) -> list[Unmeasured]:
    found = [Unmeasured(file, reason) for file, reason in outcome.skipped_files.items()]
    for test, runs in outcome.by_test().items():
        if _is_skipped(runs):
            found.append(Unmeasured(test, runs[0].reason or runs[0].status))
    return found


def _is_skipped(runs: Sequence[TrialRun]) -> bool:
    return bool(runs) and all(run.status is RunStatus.SKIPPED or run.marked_xfail for run in runs)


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
        fixer = Fixer(session=session, name=name, platform=platform, at_risk=True)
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
