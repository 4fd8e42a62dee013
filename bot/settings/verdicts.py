"""The `[verdicts]` and `[release]` tables."""

from pydantic import Field, PositiveInt

from bot.settings.section import Days, SettingsTable


class VerdictSettings(SettingsTable):
    """The thresholds of judging."""

    broken_after: int = Field(3, ge=2)
    """Failures in a row that make a test `broken`. As many passes end a streak, and a mass failure that lasts as many
    runs is no outage."""
    scattered_failures: int = Field(3, ge=2)
    """Separate streaks of failures that make a test `flaky`."""
    outage_share: float = Field(0.3, gt=0, le=1)
    """In an outage, a job fails at least this share of the tests that usually pass."""
    outage_failures: PositiveInt = 20
    """It also fails at least so many tests more than usual."""
    fixed_days: Days = 30
    """How long a cured test stays `fixed`."""


class ReleaseSettings(SettingsTable):
    """The real passes that it takes to re-enable a test."""

    unknown_rate_runs: PositiveInt = 299
    """For a flaky test whose rate is unknown. The default rules out 1% with 95% confidence."""
    steady_runs: PositiveInt = 20
    """For a skip of a steady or unknown failure. Nothing is re-enabled on fewer."""
    steady_processes: PositiveInt = 3
    """The fewest processes that the passes must span."""
