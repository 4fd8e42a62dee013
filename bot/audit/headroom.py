"""How near each assertion came to its limit."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from bot.audit.bound_room import is_steady, only_checks_a_range, room_used
from bot.audit.other_seeds import belongs_to_its_seed
from bot.audit.ranking import Mismatch, Risk, urgency
from bot.fix.bounds.series import BoundSeries, bound_series_of
from bot.fix.measure.samples import AT_RISK, AssertionSeries, series_of
from bot.trials.model import TrialOutcome, TrialRun
from bot.trials.readings import AssertionSite, PlantedFault, StackFrame
from bot.trials.spread import count_processes

_MIN_TIMES_THE_ERROR = 100  # for an expected value to be more than rounding noise


@dataclass(frozen=True, kw_only=True)
class Headroom:
    """One assertion in one test, with one dtype. A bound has no tolerances and no error, which are then 0."""

    test: str
    file: str
    line: int
    function: str
    dtype: str
    rtol: float
    atol: float
    runs: int
    failures: int
    used: float  # the largest share of its allowance that any run used; of a bound, see `room_used`
    max_abs: float
    processes: int  # that the runs were spread over
    identical: bool  # every run gave the same error
    seed_varied: bool  # the test sets its own seed, and these runs had others
    risk: Risk
    bound: str | None = None  # what a bound asks, such as "> 0.9"
    worst: float | None = None  # the value that came nearest to that
    mismatch: Mismatch | None = None  # with one, `used` is infinite

    @property
    def needs_attention(self) -> bool:
        return self.risk in (Risk.FAILED, Risk.AT_RISK)


class MeasuredRow(NamedTuple):
    """A row, with the runs that it sums up."""

    row: Headroom
    series: AssertionSeries | BoundSeries

    @property
    def site(self) -> AssertionSite:
        return self.series.site


def headroom_rows(outcome: TrialOutcome) -> list[Headroom]:
    """A row for each assertion, the least headroom first."""
    return [measured.row for measured in measured_rows(outcome, TrialOutcome())]


def measured_rows(outcome: TrialOutcome, varied: TrialOutcome) -> list[MeasuredRow]:
    """Gives the rows, the least headroom first. `varied` has some tests with their own seeds changed."""
    varied_runs = varied.by_test()
    rows: list[MeasuredRow] = []
    for test, runs in outcome.by_test().items():
        if _is_expected_to_fail(runs):
            continue
        with_other_seeds = _rows_with_other_seeds(varied_runs.get(test, []))
        chosen: dict[Headroom, MeasuredRow] = {}  # one row with other seeds may stand in for several
        for own in _rows_of_test(runs):
            better = next((other for other in with_other_seeds[own.site] if _says_more(other, own)), own)
            chosen[better.row] = better
        rows += chosen.values()
    return sorted(filter(_is_worth_a_row, rows), key=lambda measured: urgency(vars(measured.row)))


def needs_other_seeds(runs: Sequence[TrialRun]) -> bool:
    """Whether a test sets its own seed, and so passed some assertion of real numbers alike in every run."""
    if _is_expected_to_fail(runs) or not any(run.own_seed for run in runs):
        return False
    for row, series in _rows_of_test(runs):
        is_about_a_count = isinstance(series, BoundSeries) and not series.first.eps
        if row.identical and not row.failures and not is_about_a_count:
            return True
    return False


def _rows_with_other_seeds(runs: Sequence[TrialRun]) -> dict[AssertionSite, list[MeasuredRow]]:
    rows = defaultdict(list)
    for row, series in _rows_of_test(runs):
        if row.identical:
            continue  # the seed does not reach its inputs
        if belongs_to_its_seed(row.failures, row.runs):
            continue
        # CI runs the test with its own seed, with which it passes.
        risk = Risk.AT_RISK if row.risk is Risk.FAILED else row.risk
        rows[series.site].append(MeasuredRow(replace(row, seed_varied=True, risk=risk), series))
    return rows


def _says_more(varied: MeasuredRow, own: MeasuredRow) -> bool:
    """Whether a row of one site with other seeds is to stand in for the row with the test's own."""
    if own.row.failures or not (own.row.identical or varied.row.runs > own.row.runs):
        return False
    if isinstance(varied.series, AssertionSeries) and isinstance(own.series, AssertionSeries):
        return varied.series.holds(own.series.first)
    return True


def _is_worth_a_row(measured: MeasuredRow) -> bool:
    """False for the likes of `assert len(x) > 0`, which would flood the table."""
    row, series = measured
    if isinstance(series, AssertionSeries) or row.failures:
        return True
    return not row.identical and not only_checks_a_range(series)


def _is_expected_to_fail(runs: Sequence[TrialRun]) -> bool:
    return any(run.marked_xfail for run in runs)


def _rows_of_test(runs: Sequence[TrialRun]) -> list[MeasuredRow]:
    """The rows of one test, but for assertions whose failures it catches on purpose."""
    all_series: list[AssertionSeries | BoundSeries] = [*series_of(runs), *bound_series_of(runs)]
    rows = []
    for series in all_series:
        ever_fails = any(sample.reading.failures for sample in series.samples)
        if series.failures or not ever_fails:
            rows.append(MeasuredRow(_row(series, runs), series))
    return rows


def _row(series: AssertionSeries | BoundSeries, runs: Sequence[TrialRun]) -> Headroom:
    seeds = {sample.seed for sample in series.samples}
    frame = _frame_in_test_file(series.site)
    figures = _figures_of_bound(series) if isinstance(series, BoundSeries) else _figures_of_tolerance(series)
    if mismatch := _mismatch(series, figures["used"]):
        figures |= {"mismatch": mismatch, "used": math.inf}
    return Headroom(
        test=series.test,
        file=frame.file,
        line=frame.line,
        function=series.site.family,
        dtype=series.first.dtype,
        runs=len(seeds),
        failures=len({sample.seed for sample in series.failures}),
        processes=count_processes(run for run in runs if run.seed in seeds),
        seed_varied=False,
        **figures,
    )


def _mismatch(series: AssertionSeries | BoundSeries, used: float) -> Mismatch | None:
    """The share is taken over the finite numbers that could be compared, so it can be 0 in a run that failed."""
    if any(sample.reading.non_finite for sample in series.failures):
        return Mismatch.NAN
    if isinstance(series, AssertionSeries) and any(sample.reading.shape_mismatch for sample in series.failures):
        return Mismatch.SHAPE
    return Mismatch.OTHER if series.failures and used < 1 else None


def _frame_in_test_file(site: AssertionSite) -> StackFrame:
    """The line that a maintainer knows is the one in the test's file, not the one inside a library's wrapper."""
    return next(frame for frame in reversed(site.frames) if frame.file == site.frames[0].file)


def _figures_of_tolerance(series: AssertionSeries) -> dict[str, Any]:
    return {
        "rtol": series.old("rtol"),
        "atol": series.old("atol"),
        "used": series.used,
        "max_abs": max(series.errors("atol")),
        "identical": series.identical,
        "risk": _risk(series),
    }


def _figures_of_bound(series: BoundSeries) -> dict[str, Any]:
    not_finite = [sample for sample in series.failures if sample.reading.non_finite]
    worst = (not_finite[0] if not_finite else series.worst).reading
    used = room_used(series)
    risk = Risk.AT_RISK if used > AT_RISK else Risk.OK
    operator = ("<" if worst.is_upper else ">") + ("" if worst.is_strict else "=")
    return {
        "rtol": 0.0,
        "atol": 0.0,
        "used": used,
        "max_abs": 0.0,
        "identical": is_steady(series),
        "risk": Risk.FAILED if series.failures else risk,
        "bound": f"{operator} {worst.limit:g}",
        "worst": worst.value,
    }


def _risk(series: AssertionSeries) -> Risk:
    if series.failures:
        return Risk.FAILED
    if series.used > AT_RISK and not series.first.integers:
        return Risk.AT_RISK
    # An expected value that is itself only rounding noise stands for 0, and there is nothing to be 10% off.
    has_size = series.scale > _MIN_TIMES_THE_ERROR * max(series.errors("atol"))
    if has_size and PlantedFault.SCALE_10 not in series.caught_before:
        return Risk.TOO_LOOSE
    return Risk.ONE_SAMPLE if series.identical else Risk.OK
