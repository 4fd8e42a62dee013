"""How much a platform's jobs usually fail. A third of a real suite can be red every night."""

from collections.abc import Sequence

import pandas as pd

USUAL_JOBS = 9  # over which the median is taken


def usual_levels(names: Sequence[str], levels: Sequence[float], counts: Sequence[bool], lasting: int) -> list[float]:
    """Return for each job, oldest first, the usual level of the jobs of its name before it.

    Only the jobs that `counts` marks set that level. It is their median, unless the last `lasting` were all higher.
    """
    jobs = pd.DataFrame({"name": names, "level": levels, "platform": 0})
    counted = jobs[list(counts)]
    by_name = _level_before_each(jobs, counted, "name", lasting)
    # A job with a new name is held to the platform's other jobs, and a platform's first job to those after it.
    by_platform = _level_before_each(jobs, counted, "platform", lasting)
    afterwards = _level_before_each(jobs[::-1], counted[::-1], "name", USUAL_JOBS)
    return list(by_name.fillna(by_platform).fillna(afterwards).fillna(0.0))


def _level_before_each(jobs: pd.DataFrame, counted: pd.DataFrame, column: str, lasting: int) -> "pd.Series[float]":
    """Return the level that the earlier counted jobs with the same value in `column` set, or NaN if there are none."""
    if counted.empty:
        return pd.Series(float("nan"), index=jobs.index)
    groups = counted.groupby(column)["level"]
    median = groups.rolling(USUAL_JOBS, min_periods=1).median().droplevel(0)
    lowest_lately = groups.rolling(lasting).min().droplevel(0)
    after_counted = pd.concat([median, lowest_lately], axis="columns").max(axis="columns")
    after_each = after_counted.reindex(jobs.index).groupby(jobs[column]).ffill()
    return after_each.groupby(jobs[column]).shift()
