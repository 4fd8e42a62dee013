"""An incident's grid on one platform: a column for each run, and a row for each function, with its cases."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from pyroaring import BitMap

from bot.report.details.limits import Limits
from bot.report.details.runs import Column, PlatformRuns
from bot.verdicts.assessment import Assessment
from bot.verdicts.identity.functions import function_of
from bot.verdicts.jobs.positions import union_of
from bot.verdicts.model import FAILING_MARKS, JobMark, Verdict
from collectors.records import Job

WORDS = {  # by a cell's style, in the order of the legend
    "failed": "failed",
    "some": "some cases failed",
    "retried": "passed on a retry",
    "uncounted": "failed in an outage",
    "passed": "passed",
    "implied": "implied pass",
    "skipped": "skipped",
    "unread": "not read, or an outage",
    "absent": "no result",
}
_WORST_FIRST = (JobMark.FAILED, JobMark.RETRIED, JobMark.PASSED, JobMark.IMPLIED, JobMark.SKIPPED)


class Cell(NamedTuple):
    style: str
    words: str
    job: Job | None


@dataclass(frozen=True, slots=True, kw_only=True)
class GridRow:
    name: str  # of a test, or of a function with several cases
    case_count: int
    cells: list[Cell]
    cases: list["GridRow"]  # empty where there is no room for them

    @property
    def failed_runs(self) -> int:
        return sum(cell.style in ("failed", "some", "retried", "uncounted") for cell in self.cells)


@dataclass(frozen=True, slots=True, kw_only=True)
class Grid:
    platform: str
    columns: list[Column]
    start: int  # the column of the first failure
    first_job: Job
    has_last_good: bool
    rows: list[GridRow]
    all_functions: int

    @property
    def legend(self) -> dict[str, str]:
        used = {cell.style for row in self.rows for shown in (row, *row.cases) for cell in shown.cells}
        return {style: words for style, words in WORDS.items() if style in used}


class _Outcome(NamedTuple):
    """What one run says of one test, and the job that says so."""

    mark: JobMark
    job_index: int


_Outcomes = dict[int, _Outcome]  # by run


def grid_of(verdicts: Sequence[Verdict], runs: PlatformRuns, assessment: Assessment, limits: Limits) -> Grid:
    """Lay out an incident's verdicts on one platform."""
    earliest = min(verdicts, key=lambda verdict: _first_job(verdict).time)
    by_function = defaultdict(list)
    for verdict in verdicts:
        by_function[function_of(verdict.test)].append(verdict)
    functions = list(by_function)[: limits.grid_functions]
    if function_of(earliest.test) not in functions:
        functions[-1] = function_of(earliest.test)  # or the start would be marked where no row shows it
    shown = [verdict for function in functions for verdict in by_function[function]]
    marks = {verdict.test: assessment.jobs_of(verdict).by_mark() for verdict in shown}

    start = runs.run_with(_first_job(earliest))
    last_good = None
    if earliest.onset and earliest.onset.last_good:
        last_good = runs.run_with(earliest.onset.last_good)
    relevant = _relevant_jobs(shown, runs)
    telling = union_of(jobs for by_mark in marks.values() for jobs in by_mark.values()) & relevant
    columns = runs.columns(runs.runs_with(telling) | runs.with_unread_jobs, start, last_good, limits)
    in_columns = runs.jobs_in(columns) & telling

    rows = []
    room_for_cases = limits.grid_cases
    for function in functions:
        outcomes = {case.test: _outcomes(marks[case.test], in_columns, runs) for case in by_function[function]}
        unfolds = 1 < len(outcomes) <= room_for_cases
        if unfolds:
            room_for_cases -= len(outcomes)
        rows.append(_row(function, outcomes, columns, runs, unfolds=unfolds))
    return Grid(
        platform=earliest.platform,
        columns=columns,
        start=[column.run for column in columns].index(start),
        first_job=_first_job(earliest),
        has_last_good=last_good is not None,
        rows=rows,
        all_functions=len(by_function),
    )


def _first_job(verdict: Verdict) -> Job:
    if verdict.onset:
        return verdict.onset.first_bad
    return verdict.telling_failures()[0].job


def _relevant_jobs(verdicts: Sequence[Verdict], runs: PlatformRuns) -> BitMap:
    """Return the default branch's jobs, and any others on code on which a failure counts, as in a rerun or a trial."""
    platform = runs.platform
    failed = BitMap([runs.index_of[failure.job.key] for verdict in verdicts for failure in verdict.sightings])
    elsewhere = [platform.on_code_of[index] for index in failed - platform.default]
    return union_of([platform.default, platform.unread, *elsewhere])


def _outcomes(by_mark: dict[JobMark, BitMap], wanted: BitMap, runs: PlatformRuns) -> _Outcomes:
    mark_of = {index: mark for mark, jobs in by_mark.items() for index in jobs & wanted}
    outcomes: _Outcomes = {}
    for index, mark in mark_of.items():
        if index in runs.platform.outages and mark not in FAILING_MARKS:
            continue  # a pass in an outage clears nothing
        outcome = _Outcome(mark, index)
        run = runs.run_of[index]
        outcomes[run] = min(outcome, outcomes.get(run, outcome), key=_badness)
    return outcomes


def _badness(outcome: _Outcome) -> int:
    return _WORST_FIRST.index(outcome.mark)


def _row(
    function: str, by_test: dict[str, _Outcomes], columns: list[Column], runs: PlatformRuns, *, unfolds: bool
) -> GridRow:
    cells = []
    for column in columns:
        outcomes = [by_run[column.run] for by_run in by_test.values() if column.run in by_run]
        cells.append(_cell(outcomes, column, runs))
    cases = []
    if unfolds:
        cases = [_row(test, {test: by_run}, columns, runs, unfolds=False) for test, by_run in by_test.items()]
    name = function if len(by_test) > 1 else next(iter(by_test))
    return GridRow(name=name, case_count=len(by_test), cells=cells, cases=cases)


def _cell(outcomes: list[_Outcome], column: Column, runs: PlatformRuns) -> Cell:
    """Sum up what a run says of a function's cases."""
    if not outcomes:
        if column.run in runs.unread_job_in:
            return Cell("unread", WORDS["unread"], runs.job(runs.unread_job_in[column.run]))
        return Cell("absent", WORDS["absent"], None)
    worst = min(outcomes, key=_badness)
    job = runs.job(worst.job_index)
    if worst.mark in FAILING_MARKS and worst.job_index in runs.platform.outages:
        return Cell("uncounted", WORDS["uncounted"], job)
    if worst.mark is not JobMark.FAILED or len(outcomes) == 1:
        return Cell(worst.mark, WORDS[worst.mark], job)
    failed = sum(outcome.mark is JobMark.FAILED for outcome in outcomes)
    style = "failed" if failed == len(outcomes) else "some"
    return Cell(style, f"{failed:,} of {len(outcomes):,} cases failed", job)
