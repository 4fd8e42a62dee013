"""The `[tolerances]` table."""

from typing import Literal

from pydantic import Field, PositiveInt

from bot.settings.section import Days, SettingsTable


class ToleranceSettings(SettingsTable):
    """How `fix` and `audit` measure."""

    # With 300 runs, a test that fails 0.7% of the time goes unreproduced about one time in eight.
    runs: int = Field(1000, ge=20)
    """Runs that `fix` measures, and again that it verifies."""
    audit_runs: PositiveInt = 20
    """Runs of each test for `audit --measure`."""
    history_days: Days = 30
    """How far back from the newest job CI's failures count."""
    wrappers: dict[str, Literal["numpy", "torch", "keywords"]] = Field(default_factory=dict)
    """Other libraries' assertions, such as `{"mylib.same" = "numpy"}`. The value says whose arguments it takes:
    `numpy`, `torch`, or `keywords` for plain `rtol=` and `atol=`."""
