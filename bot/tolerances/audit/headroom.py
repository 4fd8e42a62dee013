"""How near each assertion came to its limit."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, replace
from datetime import UTC, datetime
from enum import StrEnum
from typing import TYPE_CHECKING

from bot.history.notes import HEADROOM, HeadroomNote, headroom_key
from bot.support.strict_json import plain
from bot.tolerances.measure.samples import AT_RISK, AssertionSeries, series_of
from bot.trials.model import PlantedFault, TrialOutcome, TrialRun
from bot.trials.spread import count_processes

if TYPE_CHECKING:
    from bot.history.store import History

MAX_STORED = 500  # of each measurement: a large suite has hundreds of thousands
_BOUND_TO_ITS_SEED = 0.8  # of the runs with other seeds fail


class Risk(StrEnum):
    FAILED = "failed"
    AT_RISK = "at_risk"
    TOO_LOOSE = "too_loose"  # it would let a result through that is 10% off
    ONE_SAMPLE = "one_sample"  # every run gave the same error, which says nothing of other inputs
    OK = "ok"


@dataclass(frozen=True)
class Headroom:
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
    """The least headroom first. `varied` has runs of some of the tests with their own seeds changed."""
    varied_runs = varied.by_test() if varied else {}
    rows = []
    for test, runs in outcome.by_test().items():
        if any(run.marked_xfail for run in runs):
            continue
        others = _with_other_seeds(varied_runs.get(test, []))
        for series in _real_series(runs):
            row = _row(series, runs)
            if row.identical and not row.failures:
                row = next((other for known, other in others if known.holds(series.first)), row)
            rows.append(row)
    return sorted(rows, key=lambda row: (row.risk is not Risk.FAILED, -row.used, row.file, row.line, row.test))


def _with_other_seeds(runs: Sequence[TrialRun]) -> list[tuple[AssertionSeries, Headroom]]:
    """A failure with another seed is only a risk: CI runs the test with its own."""
    rows = []
    for series in _real_series(runs):
        row = _row(series, runs)
        # Where nearly every other seed fails, the expected values belong to the test's own.
        if row.identical or row.failures > _BOUND_TO_ITS_SEED * row.runs:
            continue
        risk = Risk.AT_RISK if row.risk is Risk.FAILED else row.risk
        rows.append((series, replace(row, seed_varied=True, risk=risk)))
    return rows


def _real_series(runs: Sequence[TrialRun]) -> list[AssertionSeries]:
    return [series for series in series_of(runs) if series.failures or not _fails_on_purpose(series)]


def store_headroom(history: "History", platform: str, rows: Iterable[Headroom]) -> None:
    """In place of what was known of the same tests, whose lines may have moved."""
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


def _fails_on_purpose(series: AssertionSeries) -> bool:
    return any(sample.reading.failures for sample in series.samples)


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
    has_size = series.scale > 100 * max(series.errors("atol"))
    blind = PlantedFault.SCALE_10 not in series.caught(series.old("rtol"), series.old("atol"))
    if blind and has_size:
        return Risk.TOO_LOOSE
    return Risk.ONE_SAMPLE if series.identical else Risk.OK
