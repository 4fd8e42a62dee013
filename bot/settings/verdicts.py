from pydantic import Field, PositiveInt

from bot.settings.section import Days, SettingsTable


class VerdictSettings(SettingsTable):
    """The `[verdicts]` table."""

    broken_after: int = Field(3, ge=2)  # failures in a row on the default branch
    scattered_failures: int = Field(3, ge=2)  # separate, brief spells of failure that make a test flaky
    outage_share: float = Field(0.3, gt=0, le=1)
    outage_failures: PositiveInt = 20
    fixed_days: Days = 30


class ReleaseSettings(SettingsTable):
    """The `[release]` table: the real passes that switch a test on again."""

    unknown_rate_runs: PositiveInt = 299  # rules out a rate of 1% with 95% confidence
    steady_runs: PositiveInt = 20
    steady_processes: PositiveInt = 3
