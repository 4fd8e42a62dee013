"""`audit --measure`: running a suite under the probe."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from bot.audit.gaps import NOT_NUMBERS_OBSERVER, UnmeasuredAssertion, find_gaps
from bot.audit.headroom import Headroom, measured_rows, needs_other_seeds
from bot.audit.listing import Listed
from bot.audit.other_seeds import LuckyTest, lucky_tests
from bot.audit.ranking import Risk
from bot.fix.measure.session import MeasuringSession
from bot.trials.model import RunStatus, Trial, TrialOutcome, TrialRun
from bot.trials.withheld import withheld_note
from collectors.errors import UserError

# Of the time, for the runs with the tests' own seeds. The rest is for those with others.
_SHARE_FOR_ALL_RUNS = 0.7
_SHARE_FOR_ONE_RUN = 0.5

_WITH_OTHER_SEEDS = "Measuring with other seeds"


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
    run_both_ways = _run_with_all_seeds_varied if trial.offset_seeds else _run_with_some_seeds_varied
    outcome, varied = run_both_ways(session, trial, share)

    measured = measured_rows(outcome, varied)
    rows = [row for row, _ in measured]
    all_runs = [*outcome.runs, *varied.runs]
    return Audit(
        outcome=outcome,
        runs=len(all_runs),
        rows=rows,
        gaps=find_gaps(listed, measured, outcome, session.finder.modules),
        lucky=lucky_tests(outcome, varied),
        unmeasured=_unmeasured(outcome, rows, _count_seeds(all_runs), trial.runs),
        skipped=_skipped(outcome),
    )


class _BothWays(NamedTuple):
    own: TrialOutcome  # of all tests, as they are
    varied: TrialOutcome  # of tests that set their own seed, with others


def _run_with_some_seeds_varied(session: MeasuringSession, trial: Trial, share: float) -> _BothWays:
    """Gives other seeds only to the tests whose own seed gave one sample."""
    own = _first_run(session, trial, share * _SHARE_FOR_ALL_RUNS)
    self_seeded = [test for test, runs in own.by_test().items() if needs_other_seeds(runs)]
    if not self_seeded or trial.runs == 1:
        return _BothWays(own, TrialOutcome())
    return _BothWays(own, session.run(_WITH_OTHER_SEEDS, replace(trial, tests=self_seeded, offset_seeds=True), share))


def _run_with_all_seeds_varied(session: MeasuringSession, trial: Trial, share: float) -> _BothWays:
    """Runs each test only once as it is. For one that sets no seed, the runs with offset seeds are as it is too."""
    once = _first_run(session, replace(trial, runs=1, offset_seeds=False), share * _SHARE_FOR_ONE_RUN)
    offset = session.run(_WITH_OTHER_SEEDS, trial, share)
    self_seeded = {run.test for run in (*once.runs, *offset.runs) if run.own_seed}
    unseeded = {run.test for run in offset.runs} - self_seeded
    own_runs = [run for run in once.runs if run.test not in unseeded]
    own_runs += [run for run in offset.runs if run.test in unseeded]
    own = replace(
        once,
        tests=tuple(dict.fromkeys([*once.tests, *offset.tests])),  # an id may have a random number in it
        runs=tuple(own_runs),
        notes=tuple(dict.fromkeys([*once.notes, *offset.notes])),
        unreliable={**once.unreliable, **offset.unreliable},
        out_of_time=once.out_of_time or offset.out_of_time,
    )
    return _BothWays(own, replace(offset, runs=tuple(run for run in offset.runs if run.test in self_seeded)))


def _first_run(session: MeasuringSession, trial: Trial, share: float) -> TrialOutcome:
    outcome = session.run("Measuring", trial, share)
    if not outcome.tests:
        raise UserError(f"no Python test could be collected there. Check the path and --python.{_why_none(outcome)}")
    return outcome


def _count_seeds(runs: Sequence[TrialRun]) -> Counter[str]:
    """How many different seeds each test was run with."""
    return Counter(test for test, _ in {(run.test, run.seed) for run in runs})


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
