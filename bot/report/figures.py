"""A verdict's figures, as every page prints them."""

from typing import NamedTuple

from bot.support.formatting import counted, percent
from bot.verdicts.model import State, Verdict


class Figures(NamedTuple):
    rate: float | None  # to sort by
    failures: int
    headline: str  # such as "12%"
    counts: str  # such as "6 of 50"


def figures_of(verdict: Verdict) -> Figures:
    figures = _of_its_runs(verdict)
    if verdict.state is State.FIXED:
        # A rate in bold would read as if it still failed.
        return figures._replace(headline="over", counts=f"was {figures.counts}")
    return figures


def _of_its_runs(verdict: Verdict) -> Figures:
    failures = verdict.failures
    if failures and verdict.rate is not None:
        return Figures(round(verdict.rate, 6), failures, percent(verdict.rate), f"{failures:,} of {verdict.runs:,}")
    if failures:
        return Figures(None, failures, "unknown", counted(failures, "failure"))  # its passes are not known
    if verdict.trial_failures:
        rate = verdict.trial_failures / verdict.trial_runs
        counts = f"{verdict.trial_failures:,} of {verdict.trial_runs:,} in trials"
        return Figures(round(rate, 6), verdict.trial_failures, percent(rate), counts)
    excused = sum(failure.failures for failure in verdict.excused)
    return Figures(None, 0, "excused", counted(excused, "failure"))
