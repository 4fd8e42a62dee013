"""How near each assertion came to its limit."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, replace
from datetime import UTC, datetime
from enum import StrEnum
from typing import TYPE_CHECKING

from bot.fix.measure.samples import AT_RISK, AssertionSeries, series_of
from bot.history.notes import HEADROOM, HeadroomNote, headroom_key
from bot.support.strict_json import plain
from bot.trials.model import TrialOutcome, TrialRun
from bot.trials.readings import PlantedFault
from bot.trials.spread import count_processes

if TYPE_CHECKING:
    from bot.history.store import History

MAX_STORED = 500  # of each measurement: a large suite has hundreds of thousands
_BOUND_TO_ITS_SEED = 0.8  # of the runs with other seeds fail
_MIN_TIMES_THE_ERROR = 100  # for an expected value to be more than rounding noise


class Risk(StrEnum):
    """What the runs of an assertion say of it, the worst first."""

    FAILED = "failed"
    AT_RISK = "at_risk"
    TOO_LOOSE = "too_loose"  # it would let a result through that is 10% off
    ONE_SAMPLE = "one_sample"  # every run gave the same error, which says nothing of other inputs
    OK = "ok"


@dataclass(frozen=True, kw_only=True)
class Headroom:
    """One assertion in one test, with one dtype."""

    test: str
    file: str
    line: int
    function: str
    dtype: str
    rtol: float
    atol: float
    runs: int
    failures: int
    used: float  # the largest share of its allowance that any run used
    max_abs: float
    processes: int  # that the runs were spread over
    identical: bool  # every run gave the same error
    seed_varied: bool  # the test sets its own seed, and these runs had others
    risk: Risk

    @property
    def needs_attention(self) -> bool:
        return self.risk in (Risk.FAILED, Risk.AT_RISK)


def headroom_rows(outcome: TrialOutcome, varied: TrialOutcome | None = None) -> list[Headroom]:
    """A row for each assertion, the least headroom first. `varied` has some tests with their own seeds changed."""
    varied_runs = varied.by_test() if varied else {}
    rows = []
    for test, runs in outcome.by_test().items():
        if _is_expected_to_fail(runs):
            continue
        with_other_seeds = _rows_with_other_seeds(varied_runs.get(test, []))
        for series in _real_series(runs):
            row = None
            if _is_one_passing_sample(series):
                row = next((row for other, row in with_other_seeds if other.holds(series.first)), None)
            rows.append(row or _row(series, runs))
    return sorted(rows, key=lambda row: (row.risk is not Risk.FAILED, -row.used, row.file, row.line, row.test))


def needs_other_seeds(runs: Sequence[TrialRun]) -> bool:
    """Whether a test sets its own seed, and so passed some assertion with the same error in every run."""
    if _is_expected_to_fail(runs) or not any(run.own_seed for run in runs):
        return False
    return any(_is_one_passing_sample(series) for series in _real_series(runs))


def store_headroom(history: "History", platform: str, rows: Iterable[Headroom]) -> None:
    """Stores the worst rows in place of what was known of the same tests, whose lines may have moved."""
    rows = list(rows)
    worst_first = sorted(rows, key=lambda row: (list(Risk).index(row.risk), -row.used))[:MAX_STORED]
    now = datetime.now(UTC).isoformat()
    notes = {}
    for row in reversed(worst_first):  # where two rows have one key, the worse one stays
        note: HeadroomNote = plain({"platform": platform, "time": now, **asdict(row)})
        notes[headroom_key(note)] = note
    tests = {row.test for row in rows}
    for key, note in HEADROOM.read_all(history, any_version=True).items():
        if note.get("platform") == platform and note.get("test") in tests and key not in notes:
            HEADROOM.drop(history, key)
    for key, note in notes.items():
        HEADROOM.write(history, key, note)


def _rows_with_other_seeds(runs: Sequence[TrialRun]) -> list[tuple[AssertionSeries, Headroom]]:
    rows = []
    for series in _real_series(runs):
        if series.identical:
            continue  # the seed does not reach its inputs
        if len(series.failures) > _BOUND_TO_ITS_SEED * len(series.samples):
            continue  # its expected values belong to the test's own seed
        row = replace(_row(series, runs), seed_varied=True)
        if row.risk is Risk.FAILED:
            row = replace(row, risk=Risk.AT_RISK)  # CI runs the test with its own seed, with which it passes
        rows.append((series, row))
    return rows


def _is_expected_to_fail(runs: Sequence[TrialRun]) -> bool:
    return any(run.marked_xfail for run in runs)


def _is_one_passing_sample(series: AssertionSeries) -> bool:
    return series.identical and not series.failures


def _real_series(runs: Sequence[TrialRun]) -> list[AssertionSeries]:
    """The series of a test, but for assertions whose failures it catches on purpose."""
    real = []
    for series in series_of(runs):
        ever_fails = any(sample.reading.failures for sample in series.samples)
        if series.failures or not ever_fails:
            real.append(series)
    return real


def _row(series: AssertionSeries, runs: Sequence[TrialRun]) -> Headroom:
    seeds = {sample.seed for sample in series.samples}
    # The line that a maintainer knows is the one in the test's file, not the one inside a library's wrapper.
    frames = series.site.frames
    frame = next(frame for frame in reversed(frames) if frame.file == frames[0].file)
    return Headroom(
        test=series.test,
        file=frame.file,
        line=frame.line,
        function=series.site.family,
        dtype=series.first.dtype,
        rtol=series.old("rtol"),
        atol=series.old("atol"),
        runs=len(series.samples),
        failures=len(series.failures),
        used=series.used,
        max_abs=max(series.errors("atol")),
        processes=count_processes(run for run in runs if run.seed in seeds),
        identical=series.identical,
        seed_varied=False,
        risk=_risk(series),
    )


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
