"""What all the tables of the settings file share.

The text under each key is its entry in `docs/reference/settings.md`, which `docs/reference/generate.py` writes.
"""

from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field

MAX_DAYS = 36_500  # many more would take a date out of the calendar
Days = Annotated[int, Field(ge=1, le=MAX_DAYS)]


class SettingsTable(BaseModel):
    """A table of the settings file. An unknown key is an error, so that a typo is never ignored."""

    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)
