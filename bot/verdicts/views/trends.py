"""Flakiness, and the CI time that it cost, week by week.

A job that flaky tests alone turned red is lost whole. In any other job only the failed tries of a test that passed on a
retry are lost. Forks' jobs, trials and the time that people spent waiting are left out.
"""

from collections import defaultdict
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta

import pandas as pd

from bot.verdicts.assessment import Assessment
from bot.verdicts.model import JobSummary, Occurrence, State
from collectors.records import JobKey, Origin

MAX_WEEKS = 26


@dataclass(frozen=True, slots=True)
class Week:
    """One week of CI."""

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
    """Return the weeks, oldest first, ending with that of the newest job."""
    last_monday = _monday(assessment.as_of)
    jobs = _jobs_up_to(last_monday, assessment)
    if jobs.empty:
        return []
    table = jobs.groupby("week").agg(  # in the order of `Week`'s fields
        jobs=("flaky", "size"),
        flaky_jobs=("flaky", "sum"),
        flaky_failures=("failures", "sum"),
        flaky_tests=("tests", lambda tests: tests.explode().nunique()),
        lost_seconds=("lost", "sum"),
        untimed_jobs=("untimed", "sum"),
    )
    first_monday: date = table.index.min()
    mondays = [first_monday + timedelta(days=days) for days in range(0, (last_monday - first_monday).days + 1, 7)]
    return [Week(*row) for row in table.reindex(mondays, fill_value=0).itertuples()]


def _jobs_up_to(last_monday: date, assessment: Assessment) -> pd.DataFrame:
    """Return a row for each job that counts, in the `MAX_WEEKS` weeks that end with that Monday's."""
    flakes_by_job = _flakes_by_job(assessment)
    records = []
    for summary in assessment.jobs:
        if summary.job.origin is not Origin.CI or summary.job.fork or summary.gap:
            continue
        monday = _monday(summary.job.time)
        if not 0 <= (last_monday - monday).days < 7 * MAX_WEEKS:
            continue
        flakes = flakes_by_job.get(summary.job.key, [])
        records.append(
            {
                "week": monday,
                "flaky": bool(flakes),
                "failures": sum(flake.failures for flake in flakes),
                "tests": [flake.test for flake in flakes],
                "lost": _seconds_lost(summary, flakes),
            }
        )
    jobs = pd.DataFrame(records, columns=["week", "flaky", "failures", "tests", "lost"]).astype({"lost": float})
    return jobs.assign(untimed=jobs["lost"].isna())


def _monday(time: datetime) -> date:
    day = time.astimezone(UTC).date()
    return day - timedelta(days=day.weekday())


def _flakes_by_job(assessment: Assessment) -> dict[JobKey, list[Occurrence]]:
    flakes = defaultdict(list)
    for verdict in assessment.verdicts:
        # A flake that was fixed stays in its weeks, or the past would always look better than the present.
        if State.FLAKY in (verdict.state, verdict.was):
            for failure in verdict.sightings:
                flakes[failure.job.key].append(failure)
    return flakes


def _seconds_lost(summary: JobSummary, flakes: list[Occurrence]) -> float | None:
    """Return the time that the flakes cost in the job, or None if its logs do not say."""
    red_tests = {flake.test for flake in flakes if not flake.passes}
    only_flakes_failed = bool(red_tests) and len(red_tests) >= summary.failed
    if only_flakes_failed and summary.job.conclusion != "success":  # `gate` may have kept it green
        return summary.job.seconds
    retried = [flake for flake in flakes if flake.passes]
    if retried and all(flake.seconds is None for flake in retried):
        return None
    return sum(flake.failures * (flake.seconds or 0) for flake in retried)
