"""`audit --measure`: running a suite under the probe."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from bot.audit.gaps import NOT_NUMBERS_OBSERVER, UnmeasuredAssertion, find_gaps
from bot.audit.headroom import Headroom, Risk, measured_rows, needs_other_seeds
from bot.audit.listing import Listed
from bot.audit.other_seeds import LuckyTest, lucky_tests
from bot.fix.measure.session import MeasuringSession
from bot.trials.model import RunStatus, Trial, TrialOutcome, TrialRun
from bot.trials.withheld import withheld_note
from collectors.errors import UserError

_FIRST_SHARE = 0.7  # of the time; the rest is for tests that set their own seed
_SHARE_WITH_ALL_VARIED = 0.8


@dataclass(frozen=True)
class Unmeasured:
    """A test, or a file of them, whose assertions were not all seen."""

    test: str
    reason: str


@dataclass(frozen=True, kw_only=True)
class Audit:
    """The measurement of a suite."""

    outcome: TrialOutcome  # with the tests' own seeds
    runs: int  # with other seeds too
    rows: list[Headroom]
    gaps: list[UnmeasuredAssertion]
    lucky: Sequence[LuckyTest]
    unmeasured: list[Unmeasured]
    skipped: list[Unmeasured]  # by their own marks or conditions, as under their own runner

    @property
    def is_whole(self) -> bool:
        ran = any(run.conclusive for run in self.outcome.runs)
        return ran and not self.unmeasured


def measure_suite(session: MeasuringSession, trial: Trial, listed: Sequence[Listed], share: float) -> Audit:
    """Makes a trial of a suite in at most this share of the time, and sets its readings against what was listed."""
    trial = replace(trial, observers={NOT_NUMBERS_OBSERVER: None})
    first = session.run("Measuring", trial, share * (_SHARE_WITH_ALL_VARIED if trial.offset_seeds else _FIRST_SHARE))
    if not first.tests:
        raise UserError(f"no Python test could be collected there. Check the path and --python.{_why_none(first)}")
    add_other_runs = _add_own_seeds if trial.offset_seeds else _add_other_seeds
    outcome, varied = add_other_runs(session, trial, first, share)

    measured = measured_rows(outcome, varied)
    rows = [row for row, _ in measured]
    run_counts = Counter(run.test for run in first.runs)
    return Audit(
        outcome=outcome,
        runs=len(outcome.runs) + (len(varied.runs) if varied else 0),
        rows=rows,
        gaps=find_gaps(listed, measured, outcome, session.finder.modules),
        lucky=lucky_tests(outcome, varied),
        unmeasured=_unmeasured(outcome, rows, run_counts, trial.runs),
        skipped=_skipped(outcome),
    )


def _add_other_seeds(
    session: MeasuringSession, trial: Trial, own: TrialOutcome, share: float
) -> tuple[TrialOutcome, TrialOutcome | None]:
    """Returns the runs as the tests are, and runs with other seeds of those whose own seed gave only one sample."""
    self_seeded = [test for test, runs in own.by_test().items() if needs_other_seeds(runs)]
    if not self_seeded or trial.runs == 1:
        return own, None
    return own, session.run("Measuring with other seeds", replace(trial, tests=self_seeded, offset_seeds=True), share)


def _add_own_seeds(
    session: MeasuringSession, trial: Trial, varied: TrialOutcome, share: float
) -> tuple[TrialOutcome, TrialOutcome | None]:
    """Returns the same pair after a trial that varied all seeds. One run shows how a test does with its own."""
    self_seeded = dict.fromkeys(run.test for run in varied.runs if run.own_seed)
    if not self_seeded:
        return varied, None
    own_trial = replace(trial, tests=list(self_seeded), runs=1, offset_seeds=False)
    own = session.run("Measuring with their own seeds", own_trial, share)
    runs_as_they_are = [run for run in varied.runs if run.test not in self_seeded]
    runs_as_they_are += [run for run in own.runs if run.test in self_seeded]
    runs_with_other_seeds = tuple(run for run in varied.runs if run.test in self_seeded)
    return replace(varied, runs=tuple(runs_as_they_are)), replace(varied, runs=runs_with_other_seeds)


def _why_none(outcome: TrialOutcome) -> str:
    if outcome.out_of_time:
        return " The budget ran out first."
    for file, failure in outcome.errors.items():
        return f" {file}: {failure.signature.message}"
    return ""


def _unmeasured(
    outcome: TrialOutcome, rows: Sequence[Headroom], run_counts: Mapping[str, int], wanted_runs: int
) -> list[Unmeasured]:
    found = []
    for file, failure in outcome.errors.items():
        found.append(Unmeasured(file, f"It cannot be imported: {failure.signature.message}"))
    with_failed_row = {row.test for row in rows if row.risk is Risk.FAILED}
    for test, runs in outcome.by_test().items():
        if test in outcome.unsettled:
            found.append(Unmeasured(test, outcome.unsettled[test]))
        elif reason := _why_unmeasured(runs, has_failed_row=test in with_failed_row):
            found.append(Unmeasured(test, reason))
        elif run_counts[test] < wanted_runs and not _is_skipped(runs):
            found.append(Unmeasured(test, f"It had only {run_counts[test]:,} of its {wanted_runs:,} runs."))
        elif not runs:
            found.append(Unmeasured(test, "It had no run with its own seed."))
    return found


def _why_unmeasured(runs: Sequence[TrialRun], has_failed_row: bool) -> str | None:
    failed = [run for run in runs if run.failed]
    if has_failed_row:
        failed = [run for run in failed if not run.ended_by]  # the row shows the others
    if failed and failed[0].failure:
        signature = failed[0].failure.signature
        said = signature.message or signature.exception or signature.kind
        return f"It failed {len(failed):,} of {len(runs):,} runs at no tolerance or bound: {said}"

    withheld = {name for run in runs for name in run.withheld}
    if withheld and all(run.status is RunStatus.SKIPPED for run in runs):
        return f"It was skipped. {withheld_note(withheld)}"
    return None


def _skipped(outcome: TrialOutcome) -> list[Unmeasured]:
    found = [Unmeasured(file, reason) for file, reason in outcome.skipped_files.items()]
    for test, runs in outcome.by_test().items():
        if _is_skipped(runs):
            found.append(Unmeasured(test, runs[0].reason or runs[0].status))
    return found


def _is_skipped(runs: Sequence[TrialRun]) -> bool:
    return bool(runs) and all(run.status is RunStatus.SKIPPED or run.marked_xfail for run in runs)
