"""How many clean runs it takes to lift a skip or a quarantine: one rule for `skips trial` and for the bot."""

from bot.settings.load import Settings
from bot.settings.verdicts import ReleaseSettings
from bot.trials.spread import spread_seeds
from bot.verdicts.statistics import runs_to_rule_out

MAX_DOUBLINGS = 4


def runs_to_release(release: ReleaseSettings, *, flaky: bool, rate: float | None = None, setbacks: int = 0) -> int:
    """A few for a steady failure. For a flaky one, enough to rule its rate out. Each setback doubles them."""
    by_default = release.unknown_rate_runs if flaky else release.steady_runs
    needed = runs_to_rule_out(rate) if rate else by_default
    return max(needed, release.steady_runs) << min(setbacks, MAX_DOUBLINGS)


def seeds_for_release(count: int, first_block: int, settings: Settings) -> list[int]:
    """The runs that are enough for a steady failure each get a process and a hash seed of their own."""
    hash_seeds = max(settings.release.steady_runs, settings.release.steady_processes)
    return spread_seeds(count, hash_seeds, settings.trials.hash_seeds, first_block)
