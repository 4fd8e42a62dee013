"""How much evidence it takes to re-enable a held test. `skips trial` and the bot both go by this one rule.

Each of the two adds up its own evidence, the first in the history and the second in the ledger.
"""

import re
from dataclasses import dataclass

from bot.settings.load import Settings
from bot.settings.verdicts import ReleaseSettings
from bot.skips.model import Skip
from bot.trials.spread import spread_seeds
from bot.verdicts.statistics import rate_interval, runs_to_rule_out

MAX_DOUBLINGS = 4
_STATED_COUNTS = re.compile(r"(\d{1,9}) of (\d{1,9}) runs")


@dataclass(frozen=True, slots=True, kw_only=True)
class Requirement:
    """The clean runs that a held test needs, and the number of processes that they must span."""

    runs: int
    processes: int

    def is_met(self, *, runs: int, processes: int) -> bool:
        return runs >= self.runs and processes >= self.processes


def requirement_for_entry(release: ReleaseSettings, *, measured_rate: float | None, doublings: int) -> Requirement:
    """Gives what it takes to remove a quarantine entry, which is always for a flaky test."""
    return _requirement(release, _runs_for_a_flake(release, measured_rate), doublings)


def requirement_for_skip(
    skip: Skip,
    release: ReleaseSettings,
    *,
    unsteady: bool = False,
    setbacks: int = 0,
    relapses: int = 0,
    measured_rate: float | None = None,
) -> Requirement:
    """Gives what it takes to remove a skip.

    `unsteady` says that its test has been seen both to pass and to fail. `setbacks` are its failed trials, as
    `setbacks_among` counts them. `relapses` are the times that it came back, or that people declined to remove it.
    `measured_rate` is the lower bound of the test's failure rate in the history.
    """
    if not skip.flaky and not unsteady:
        # A steady failure fails every trial until it is fixed, so those trials cost it nothing.
        return _requirement(release, release.steady_runs, relapses)

    runs = _runs_for_a_flake(release, measured_rate)
    if stated_rate := _rate_stated_in(skip.reason):
        # Nobody has checked the counts in a reason, so they can ask for more runs, but never for fewer.
        runs = max(runs, runs_to_rule_out(stated_rate))
    return _requirement(release, runs, setbacks + relapses)


def setbacks_among(skip: Skip, failed_trials: int) -> int:
    """Gives how many of a skip's failed trials double the runs that it needs, if it is flaky."""
    if skip.flaky:
        return failed_trials
    # One failure is what shows the skip to be flaky. That raises its count already, so it does not double it too.
    return max(failed_trials - 1, 0)


def seeds_for_reenabling(count: int, first_block: int, settings: Settings) -> list[int]:
    """Gives a trial's seeds. The runs that are enough for a steady failure each get a process and a hash seed."""
    hash_seeds = max(settings.release.steady_runs, settings.release.steady_processes)
    return spread_seeds(count, hash_seeds, settings.trials.hash_seeds, first_block)


def _runs_for_a_flake(release: ReleaseSettings, rate: float | None) -> int:
    return runs_to_rule_out(rate) if rate else release.unknown_rate_runs


def _requirement(release: ReleaseSettings, runs: int, doublings: int) -> Requirement:
    factor = 2 ** min(doublings, MAX_DOUBLINGS)
    return Requirement(runs=factor * max(runs, release.steady_runs), processes=release.steady_processes)


def _rate_stated_in(reason: str) -> float | None:
    """Gives the lower bound of the failure rate, if a reason has counts such as "9 of 212 runs"."""
    counts = _STATED_COUNTS.search(reason)
    if counts is None:
        return None
    failures = int(counts[1])
    runs = int(counts[2])
    if not 0 < failures <= runs:
        return None
    return rate_interval(failures, runs)[0]
