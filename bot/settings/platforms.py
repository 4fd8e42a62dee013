from pydantic import Field

from bot.settings.section import SettingsTable


class PlatformSettings(SettingsTable):
    """A `[platforms.NAME]` table."""

    jobs: list[str] = Field(default_factory=list)  # shell-style patterns for the names of its CI jobs
    condition: str | None = None  # a Python expression that is true there: "TEST_WITH_ROCM"
    condition_import: str | None = None  # the statement that it needs: "from common import TEST_WITH_ROCM"
    runner: str | list[str] | None = None  # where its trials run: Actions' `runs-on`, or a Jenkins label
