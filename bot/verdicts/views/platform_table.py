"""Each platform's jobs and verdicts in one table, for the report's map and the digest's warnings."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

import pandas as pd

from bot.verdicts.model import JobSummary, State, Verdict
from collectors.records import EVERY_PLATFORM, Origin

_NEVER = -1  # as a job's position


@dataclass(frozen=True, slots=True, kw_only=True)
class PlatformRow:
    """One platform's jobs, and how many of its tests have each verdict."""

    name: str
    jobs: int
    newest: JobSummary
    last_results: datetime | None  # when CI last ran tests there on the default branch
    tests: Counter[State]


def platform_table(jobs: Sequence[JobSummary], verdicts: Sequence[Verdict]) -> list[PlatformRow]:
    """Return a row for each platform, those with the most trouble first. Give the jobs oldest first."""
    table = _jobs_by_platform(jobs)
    counts = _verdicts_by_platform(verdicts).reindex(index=table.index, fill_value=0)
    table["trouble"] = counts.drop(columns=str(State.STABLE)).sum(axis="columns")
    table = table.sort_values("trouble", ascending=False, kind="stable")

    rows = []
    for name, job_count, newest, newest_tested, _ in table.itertuples():
        tests = dict(zip(State, counts.loc[name].to_numpy().tolist(), strict=True))
        last_results = None if newest_tested == _NEVER else jobs[newest_tested].job.time
        rows.append(
            PlatformRow(name=name, jobs=job_count, newest=jobs[newest], last_results=last_results, tests=Counter(tests))
        )
    return rows


def _jobs_by_platform(jobs: Sequence[JobSummary]) -> pd.DataFrame:
    """Count each platform's jobs, and find the positions of its newest job and of the newest that ran tests."""
    records = []
    for position, summary in enumerate(jobs):
        if summary.job.platform != EVERY_PLATFORM:
            tested = position if _has_default_results(summary) else _NEVER
            records.append((summary.job.platform, position, tested))
    frame = pd.DataFrame(records, columns=["platform", "position", "tested"])
    return frame.groupby("platform").agg(
        jobs=("position", "size"), newest=("position", "max"), newest_tested=("tested", "max")
    )


def _verdicts_by_platform(verdicts: Sequence[Verdict]) -> pd.DataFrame:
    """Count the verdicts, with a row for each platform and a column for each state."""
    records = [(verdict.platform, str(verdict.state)) for verdict in verdicts]
    frame = pd.DataFrame(records, columns=["platform", "state"])
    counts = pd.crosstab(frame["platform"], frame["state"])
    return counts.reindex(columns=[str(state) for state in State], fill_value=0)


def _has_default_results(summary: JobSummary) -> bool:
    return summary.on_default_branch and summary.job.origin is Origin.CI and summary.passed + summary.failed > 0
