"""Each platform's jobs and verdicts in one table, for the report's map and the digest's warnings."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

import pandas as pd

from bot.verdicts.model import JobSummary, State, Verdict
from collectors.records import EVERY_PLATFORM, Origin


@dataclass(frozen=True, slots=True)
class PlatformRow:
    name: str
    jobs: int
    newest: JobSummary
    last_results: datetime | None  # when CI last ran tests there on the default branch
    tests: Counter[State]


def platform_table(jobs: Sequence[JobSummary], verdicts: Sequence[Verdict]) -> list[PlatformRow]:
    """The platforms with the most trouble first. Give the jobs oldest first."""
    rows = [
        (each.job.platform, place, place if _has_default_results(each) else -1)
        for place, each in enumerate(jobs)
        if each.job.platform != EVERY_PLATFORM
    ]
    table = (
        pd.DataFrame(rows, columns=["platform", "place", "tested"])
        .groupby("platform")
        .agg(jobs=("place", "size"), newest=("place", "max"), tested=("tested", "max"))
    )
    judged = pd.DataFrame([(one.platform, str(one.state)) for one in verdicts], columns=["platform", "state"])
    counts = pd.crosstab(judged["platform"], judged["state"])
    counts = counts.reindex(index=table.index, columns=[str(state) for state in State], fill_value=0)
    table["trouble"] = counts.drop(columns=str(State.STABLE)).sum(axis="columns")
    return [
        PlatformRow(
            name=name,
            jobs=count,
            newest=jobs[newest],
            last_results=jobs[tested].job.time if tested >= 0 else None,
            tests=Counter(dict(zip(State, counts.loc[name].to_numpy().tolist(), strict=True))),
        )
        for name, count, newest, tested, _ in table.sort_values("trouble", ascending=False, kind="stable").itertuples()
    ]


def _has_default_results(each: JobSummary) -> bool:
    return each.on_default_branch and each.job.origin is Origin.CI and each.passed + each.failed > 0
