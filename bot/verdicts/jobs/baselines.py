"""How much a platform's jobs usually fail. A third of a real suite can be red every night."""

from collections.abc import Sequence

import pandas as pd

USUAL_JOBS = 9


def usual_levels(names: Sequence[str], levels: Sequence[float], counts: Sequence[bool], lasting: int) -> list[float]:
    """For each job, oldest first, the usual level of the jobs of its name before it.

    Only the jobs that `counts` marks set that level. It is their median, unless the last `lasting` were all higher.
    A job with a new name is held to the platform's other jobs, and a platform's first job to those after it.
    """
    jobs = pd.DataFrame({"name": names, "level": levels, "platform": 0})
    counted = jobs[list(counts)]
    by_name, by_platform = (_before_each(jobs, counted, column, lasting) for column in ("name", "platform"))
    afterwards = _before_each(jobs[::-1], counted[::-1], "name", USUAL_JOBS)
    return list(by_name.fillna(by_platform).fillna(afterwards).fillna(0.0))


def _before_each(jobs: pd.DataFrame, counted: pd.DataFrame, column: str, lasting: int) -> "pd.Series[float]":
    if counted.empty:
        return pd.Series(float("nan"), index=jobs.index)
    groups = counted.groupby(column)["level"]
    median = groups.rolling(USUAL_JOBS, min_periods=1).median().droplevel(0)
    lowest_lately = groups.rolling(lasting).min().droplevel(0)
    after_each = pd.concat([median, lowest_lately], axis="columns").max(axis="columns").reindex(jobs.index)
    return after_each.groupby(jobs[column]).ffill().groupby(jobs[column]).shift()
