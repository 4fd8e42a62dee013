"""The `[platforms.NAME]` tables."""

from pydantic import Field

from bot.settings.section import SettingsTable


class PlatformSettings(SettingsTable):
    """By default a job's platform is its name less its shard number. A stored job keeps the platform that it has."""

    jobs: list[str] = Field(default_factory=list)
    """Shell-style patterns for `job` or `workflow / job`. The first platform that fits wins."""
    condition: str | None = None
    """Python that is true there, such as `TEST_WITH_ROCM`, so that a patch or a skip holds only there."""
    condition_import: str | None = None
    """The import statement that the condition needs."""
    runner: str | list[str] | None = None
    """Where its trials run: Actions' `runs-on`, or a Jenkins label."""
