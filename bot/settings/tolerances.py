from typing import Literal

from pydantic import Field, PositiveInt

from bot.settings.section import Days, SettingsTable


class ToleranceSettings(SettingsTable):
    """The `[tolerances]` table."""

    runs: int = Field(1000, ge=20)  # that `fix` measures, and again that it verifies
    audit_runs: PositiveInt = 20  # of each test, for `audit --measure`
    history_days: Days = 30  # how far back CI's failures count
    # Assertions of other libraries, by dotted name, and whose arguments each one takes.
    wrappers: dict[str, Literal["numpy", "torch", "keywords"]] = Field(default_factory=dict)
