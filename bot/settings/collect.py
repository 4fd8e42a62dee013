from typing import Annotated, Literal
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field

from bot.settings.section import SettingsTable
from collectors.sources.selection import ARTIFACTS, MAX_MEGABYTES


def check_job_url(url: str) -> str:
    parts = urlsplit(url)
    if parts.scheme not in ("http", "https") or not parts.hostname:
        raise ValueError("give the job's whole URL, such as https://ci.example.org/job/shop")
    return url


class CollectSettings(SettingsTable):
    """The `[collect]` table. Lists of names hold shell-style patterns, and one that starts with `!` leaves out."""

    github: bool = True  # read the repository's Actions runs, if a repository is named
    jenkins: list[Annotated[str, AfterValidator(check_job_url)]] = Field(default_factory=list)
    workflows: list[str] = Field(default_factory=list)
    jobs: list[str] = Field(default_factory=list)
    branches: list[str] = Field(default_factory=list)
    pull_requests: bool = True
    artifacts: list[str] = Field(default_factory=lambda: list(ARTIFACTS))
    days: int = Field(30, ge=1, le=3650)
    rerun_days: int = Field(30, ge=0, le=3650)  # how old a run may be for its rerun to be noticed
    trusted_events: list[Literal["issue_comment", "workflow_run", "repository_dispatch"]] = Field(default_factory=list)
    trusted_branches: list[str] = Field(default_factory=list)  # they hold no fork's code, whoever pushes to them
    trust_jenkins_pull_requests: bool = False  # Jenkins does not say which of them come from forks
    downloads: int = Field(4, ge=1, le=32)
    timeout_seconds: float = Field(60, gt=0, le=3600)
    max_megabytes: int = Field(MAX_MEGABYTES, ge=1)
