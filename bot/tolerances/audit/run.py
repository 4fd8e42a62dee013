"""`audit --measure` and `--write`: running a suite under the probe, and patching what is at risk."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from bot.tolerances.audit.headroom import Headroom, Risk, headroom_rows
from bot.tolerances.fixing import Fixer
from bot.tolerances.measure.runs import MAX_TESTS
from bot.tolerances.measure.session import MeasuringSession
from bot.tolerances.model import CannotEdit, FixDecision, FixProposal, Refusal, RefusalKind, refused
from bot.tolerances.patch.edits import apply_changes
from bot.trials.model import RunStatus, Trial, TrialOutcome, TrialRun
from bot.trials.withheld import withheld_note
from collectors.errors import UserError

_FIRST_SHARE = 0.7  # of the time; the rest is for tests that set their own seed


@dataclass(frozen=True)
class Patches:
    proposals: tuple[FixProposal, ...] = ()
    texts: dict[str, bytes] = field(default_factory=dict)  # with all of those that are patches


@dataclass(frozen=True)
class Unmeasured:
    """A test, or a file of them, whose assertions were not all seen."""

    test: str
    reason: str


@dataclass(frozen=True)
class Audit:
    outcome: TrialOutcome
    rows: list[Headroom]
    unmeasured: list[Unmeasured]
    skipped: list[Unmeasured]  # by their own marks or conditions, as under their own runner

    @property
    def is_whole(self) -> bool:
        ran = any(run.passed or run.failed for run in self.outcome.runs)
        return ran and not self.unmeasured


def measure_suite(bench: MeasuringSession, paths: Sequence[str], runs: int, share: float) -> Audit:
    outcome = bench.run("Measuring", Trial(paths, runs=runs), share * _FIRST_SHARE)
    if not outcome.tests:
        why = next((f" {file}: {failure.signature.message}" for file, failure in outcome.errors.items()), "")
        if outcome.out_of_time:
            why = " The budget ran out first."
        raise UserError(f"no Python test could be collected there. Check the path and --python.{why}")
    rows = headroom_rows(outcome)
    seeded = {run.test for run in outcome.runs if run.own_seed}
    one_sample = seeded.intersection(row.test for row in rows if row.identical and not row.failures)
    if one_sample and runs > 1:
        trial = Trial([test for test in outcome.tests if test in one_sample], runs=runs, offset_seeds=True)
        rows = headroom_rows(outcome, bench.run("Measuring with other seeds", trial, share))
    return Audit(outcome, rows, _unmeasured(outcome, rows, runs), _skipped(outcome))


def _unmeasured(outcome: TrialOutcome, rows: Sequence[Headroom], wanted_runs: int) -> list[Unmeasured]:
    found = [
        Unmeasured(file, f"It cannot be imported: {failure.signature.message}")
        for file, failure in outcome.errors.items()
    ]
    with_failed_row = {row.test for row in rows if row.risk is Risk.FAILED}
    for test, runs in outcome.by_test().items():
        failed = [run for run in runs if run.failed and not (run.ended_by and test in with_failed_row)]
        asked = {name for run in runs for name in run.withheld}
        if test in outcome.unsettled:
            found.append(Unmeasured(test, outcome.unsettled[test]))
        elif failed and (failure := failed[0].failure):
            said = failure.signature.message or failure.signature.exception or failure.signature.kind
            found.append(Unmeasured(test, f"It failed {len(failed):,} of {len(runs):,} runs at no tolerance: {said}"))
        elif asked and all(run.status is RunStatus.SKIPPED for run in runs):
            found.append(Unmeasured(test, f"It was skipped. {withheld_note(asked)}"))
        elif len(runs) < wanted_runs and not _is_skipped(runs):
            found.append(Unmeasured(test, f"It had only {len(runs):,} of its {wanted_runs:,} runs."))
    return found


def _skipped(outcome: TrialOutcome) -> list[Unmeasured]:
    found = [Unmeasured(file, reason) for file, reason in outcome.skipped_files.items()]
    for test, runs in outcome.by_test().items():
        if _is_skipped(runs):
            found.append(Unmeasured(test, runs[0].reason or runs[0].status))
    return found


def _is_skipped(runs: Sequence[TrialRun]) -> bool:
    return bool(runs) and all(run.status is RunStatus.SKIPPED or run.marked_xfail for run in runs)


def patch_at_risk(
    bench: MeasuringSession, outcome: TrialOutcome, rows: Sequence[Headroom], platform: str | None
) -> Patches:
    """Each test function is measured in full, and decided, as `fix` would."""
    by_function = defaultdict(list)
    for test in dict.fromkeys(row.test for row in rows if row.needs_attention):
        by_function[test.partition("[")[0]].append(test)
    patches = Patches()
    for name, tests in by_function.items():
        seeds = [run.seed for run in outcome.runs if run.test in tests and run.failed]
        if (bench.seconds_left or 0) < 0:
            proposal = refused(
                name, Refusal(RefusalKind.TOO_FEW_RUNS, "No time was left for it.", "Give a larger --budget.")
            )
        else:
            proposal = Fixer(bench, name, platform, at_risk=True).fix(tests[:MAX_TESTS], seeds)
        patches = _with(bench, patches, proposal, tests)
    return patches


def _with(bench: MeasuringSession, patches: Patches, proposal: FixProposal, tests: Sequence[str]) -> Patches:
    """Each patch was verified alone. Where two meet in one helper, the test must still pass with both."""
    if proposal.decision is not FixDecision.PATCH:
        return replace(patches, proposals=(*patches.proposals, proposal))
    earlier = [change for one in patches.proposals for change in one.changes]
    try:
        texts = apply_changes(bench.read, [*earlier, *proposal.changes], bench.settings)
        if {(one.file, one.line) for one in earlier} & {(one.file, one.line) for one in proposal.changes}:
            both = bench.run("Verifying", Trial(tests, runs=3, edits=texts))
            if both.errors or not all(run.passed for run in both.runs):
                raise CannotEdit("the test fails with both")
    except CannotEdit as error:
        step = "Run `flakewarden fix` on it once the other patches are in."
        clash = refused(
            proposal.test, Refusal(RefusalKind.CANNOT_EDIT, f"Its patch clashes with another: {error}.", step)
        )
        return replace(patches, proposals=(*patches.proposals, clash))
    return Patches((*patches.proposals, proposal), texts)
