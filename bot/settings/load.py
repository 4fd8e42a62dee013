"""Settings, from `flakewarden.toml` or `[tool.flakewarden]` in `pyproject.toml`. Every one has a default."""

import os
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from pydantic import Field, ValidationError

from bot.settings.collect import CollectSettings
from bot.settings.platforms import PlatformSettings
from bot.settings.policy import PolicySettings
from bot.settings.section import Days, SettingsTable
from bot.settings.service import ServiceSettings
from bot.settings.skips import SkipSettings
from bot.settings.tolerances import ToleranceSettings
from bot.settings.trials import TrialSettings
from bot.settings.verdicts import ReleaseSettings, VerdictSettings
from bot.support.toml import parse_toml, read_toml_text
from collectors.errors import UserError
from collectors.platforms import without_shard
from collectors.records import NO_PLATFORM

FILE_NAME = "flakewarden.toml"
MAX_FINDINGS = 20


class Settings(SettingsTable):
    repository: str | None = Field(None, pattern=r"^[\w.-]+/[\w.-]+$")
    default_branch: str | None = None
    quarantine_file: str = "flakewarden-quarantine.toml"
    templates: str | None = None  # a folder whose files override ours
    keep_days: Days | None = None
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
        return self.repository or os.environ.get("GITHUB_REPOSITORY") or None

    @property
    def template_overrides(self) -> Path | None:
        return project_root() / self.templates if self.templates else None

    def platform_of(self, job_name: str) -> str:
        for platform, about in self.platforms.items():
            if any(fnmatchcase(job_name.lower(), pattern.lower()) for pattern in about.jobs):
                return platform
        return without_shard(job_name) or NO_PLATFORM


def project_root(start: Path | None = None) -> Path:
    """The nearest folder, going up, that has settings or is a repository's top; else the folder itself."""
    start = (start or Path()).resolve()
    for folder in (start, *start.parents):
        if (folder / ".git").exists() or has_settings(folder):
            return folder
    return start


def has_settings(folder: Path) -> bool:
    return _find_table(folder) is not None


def load_settings(start: Path | None = None) -> Settings:
    found = _find_table(project_root(start))
    if not found:
        return Settings()
    path, table = found
    try:
        return Settings.model_validate(table)
    except ValidationError as error:
        raise UserError(f"{path}: {explain(error)}") from error


def explain(error: ValidationError) -> str:
    """Pydantic's findings, each by the name of its key."""
    findings = []
    for finding in error.errors():
        key = ".".join(map(str, finding["loc"]))
        if finding["type"] == "extra_forbidden":
            findings.append(f"unknown key {key}")
        elif finding["type"] == "missing":
            findings.append(f"{key} is missing")
        else:
            findings.append(f"{key} = {_shown(finding['input'])}: {finding['msg']}")
    return "; ".join(findings[:MAX_FINDINGS])


def _shown(value: object) -> str:
    try:
        return f"{value!r:.80}"
    except (ValueError, RecursionError):  # a number of thousands of digits, or tables nested as deep
        return "..."


def _find_table(folder: Path) -> tuple[Path, dict[str, Any]] | None:
    if (path := folder / FILE_NAME).is_file():
        return path, _read_toml(path)
    if (path := folder / "pyproject.toml").is_file() and b"flakewarden" in path.read_bytes():
        table = tools.get("flakewarden") if isinstance(tools := _read_toml(path).get("tool"), dict) else None
        return None if table is None else (path, table)
    return None


def _read_toml(path: Path) -> dict[str, Any]:
    return parse_toml(read_toml_text(path), str(path))
