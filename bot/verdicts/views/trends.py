"""Flakiness, and the CI time that it cost, week by week."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta

import pandas as pd

from bot.verdicts.assessment import Assessment
from bot.verdicts.model import JobSummary, Occurrence, State
from collectors.records import Origin

MAX_WEEKS = 26


@dataclass(frozen=True, slots=True)
class Week:
    start: date  # a Monday, in UTC
    jobs: int  # in CI, and read; forks' are left out
    flaky_jobs: int  # in which a flaky test failed
    flaky_failures: int
    flaky_tests: int
    lost_seconds: float
    untimed_jobs: int  # flaky jobs whose cost is not known, and so is not in `lost_seconds`

    @property
    def flaky_share(self) -> float | None:
        return self.flaky_jobs / self.jobs if self.jobs else None


def weeks(assessment: Assessment) -> list[Week]:
    """Oldest first, ending with the week of the newest job."""
    last = _monday(assessment.as_of)
    flakes = _flakes_by_job(assessment)
    rows = [
        (start, bool(found), sum(each.failures for each in found), [each.test for each in found], _cost(summary, found))
        for summary in assessment.jobs
        if summary.job.origin is Origin.CI and not summary.job.fork and not summary.gap
        if 0 <= (last - (start := _monday(summary.job.time))).days < 7 * MAX_WEEKS
        for found in [flakes.get(summary.job.key, [])]
    ]
    if not rows:
        return []
    jobs = pd.DataFrame(rows, columns=["week", "flaky", "failures", "tests", "lost"]).astype({"lost": float})
    table = (
        jobs.assign(untimed=jobs["lost"].isna())
        .groupby("week")
        .agg(
            jobs=("flaky", "size"),
            flaky_jobs=("flaky", "sum"),
            flaky_failures=("failures", "sum"),
            flaky_tests=("tests", lambda tests: tests.explode().nunique()),
            lost_seconds=("lost", "sum"),
            untimed_jobs=("untimed", "sum"),
        )
    )
    first: date = table.index.min()
    starts = [first + timedelta(days=days) for days in range(0, (last - first).days + 1, 7)]
    return [Week(*row) for row in table.reindex(starts, fill_value=0).itertuples()]


def _monday(time: datetime) -> date:
    day = time.astimezone(UTC).date()
    return day - timedelta(days=day.weekday())


def _flakes_by_job(assessment: Assessment) -> dict[tuple[str, int, str, str], list[Occurrence]]:
    """A cured flake stays in its weeks, or the past would always look better than the present."""
    flakes = defaultdict(list)
    for verdict in assessment.verdicts:
        if State.FLAKY in (verdict.state, verdict.was):
            for sighting in verdict.sightings:
                flakes[sighting.job.key].append(sighting)
    return flakes


def _cost(summary: JobSummary, flakes: list[Occurrence]) -> float | None:
    """The whole job, if flaky tests alone turned it red; else the tries that were repeated."""
    red = {each.test for each in flakes if not each.passes}
    if red and len(red) >= summary.failed and summary.job.conclusion != "success":
        return summary.job.seconds
    retries = [each for each in flakes if each.passes]
    if retries and all(each.seconds is None for each in retries):
        return None
    return sum(each.failures * (each.seconds or 0) for each in retries)
