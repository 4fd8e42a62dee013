"""Settings, from `flakewarden.toml` or `[tool.flakewarden]` in `pyproject.toml`. Every one has a default."""

from fnmatch import fnmatchcase
from pathlib import Path

from pydantic import Field, ValidationError

from bot.settings.collect import CollectSettings
from bot.settings.errors import explain
from bot.settings.files import find_table, project_root
from bot.settings.naming import DefaultNaming
from bot.settings.platforms import PlatformSettings
from bot.settings.policy import PolicySettings
from bot.settings.section import Days, SettingsTable
from bot.settings.service import ServiceSettings
from bot.settings.skips import SkipSettings
from bot.settings.tolerances import ToleranceSettings
from bot.settings.trials import TrialSettings
from bot.settings.verdicts import ReleaseSettings, VerdictSettings
from collectors.errors import UserError


class Settings(SettingsTable):
    """The keys that stand before any table."""

    repository: str | None = Field(None, pattern=r"^[\w.-]+/[\w.-]+$")
    """`OWNER/NAME` on GitHub. By default it is `GITHUB_REPOSITORY`."""
    default_branch: str | None = None
    """By default it is GitHub's, or else `main` or `master`."""
    quarantine_file: str = "flakewarden-quarantine.toml"
    """The quarantine list, from the project's root."""
    templates: str | None = None
    """A folder whose files override those of the same path in flakewarden's `templates/`."""
    keep_days: Days | None = None
    """`collect` deletes jobs that are so much older than the newest."""
    platforms: dict[str, PlatformSettings] = Field(default_factory=dict)
    collect: CollectSettings = Field(default_factory=CollectSettings)
    verdicts: VerdictSettings = Field(default_factory=VerdictSettings)
    release: ReleaseSettings = Field(default_factory=ReleaseSettings)
    trials: TrialSettings = Field(default_factory=TrialSettings)
    tolerances: ToleranceSettings = Field(default_factory=ToleranceSettings)
    skips: SkipSettings = Field(default_factory=SkipSettings)
    policy: PolicySettings = Field(default_factory=PolicySettings)
    service: ServiceSettings = Field(default_factory=ServiceSettings)

    @property
    def github_repository(self) -> str | None:
        return self.repository or DefaultNaming().github_repository

    @property
    def template_overrides(self) -> Path | None:
        return project_root() / self.templates if self.templates else None

    def platform_of(self, job_name: str) -> str:
        for name, platform in self.platforms.items():
            if any(fnmatchcase(job_name.lower(), pattern.lower()) for pattern in platform.jobs):
                return name
        return DefaultNaming().platform_of(job_name)


def load_settings(start: Path | None = None) -> Settings:
    found = find_table(project_root(start))
    if not found:
        return Settings()
    path, table = found
    try:
        return Settings.model_validate(table)
    except ValidationError as error:
        raise UserError(f"{path}: {explain(error)}") from error
