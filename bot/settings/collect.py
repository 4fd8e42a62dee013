"""The `[collect]` table."""

from typing import Annotated, Literal
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field

from bot.settings.section import SettingsTable
from collectors.sources.selection import ARTIFACTS, MAX_MEGABYTES, QUOTA_SHARE


def check_job_url(url: str) -> str:
    parts = urlsplit(url)
    if parts.scheme not in ("http", "https") or not parts.hostname:
        raise ValueError("give the job's whole URL, such as https://ci.example.org/job/shop")
    return url


class CollectSettings(SettingsTable):
    """Which CI runs are read.

    Lists of names hold shell-style patterns, in any letter case. A pattern that starts with `!` leaves out, and a list
    with no other pattern chooses everything else.
    """

    github: bool = True
    """Read the repository's Actions runs."""
    jenkins: list[Annotated[str, AfterValidator(check_job_url)]] = Field(default_factory=list)
    """URLs of Jenkins jobs or folders."""
    workflows: list[str] = Field(default_factory=list)
    """Names or files of workflows, or names of Jenkins projects."""
    jobs: list[str] = Field(default_factory=list)
    """Names of jobs, or `workflow / job`."""
    branches: list[str] = Field(default_factory=list)
    """Branches of the runs that are not for a pull request."""
    pull_requests: bool = True
    """Read pull requests' runs."""
    artifacts: list[str] = Field(default_factory=lambda: list(ARTIFACTS))
    """Artifacts to search for JUnit XML. `[]` reads none."""
    days: int = Field(30, ge=1, le=3650)
    """How far back to read."""
    rerun_days: int = Field(30, ge=0, le=3650)
    """How old an Actions run may be for its rerun to be noticed."""
    trusted_events: list[Literal["issue_comment", "workflow_run", "repository_dispatch"]] = Field(default_factory=list)
    """Events whose runs never use a fork's code or files."""
    trusted_branches: list[str] = Field(default_factory=list)
    """Branches and tags that never hold a fork's code, although a bot pushes to them."""
    trust_jenkins_pull_requests: bool = False
    """Set it only if your Jenkins builds no forks, since Jenkins does not say which builds are forks'."""
    quota_share: float = Field(QUOTA_SHARE, gt=0, le=1)
    """How much one collection may spend of what is left of GitHub's hourly quota."""
    downloads: int = Field(4, ge=1, le=32)
    """Downloads at once."""
    timeout_seconds: float = Field(60, gt=0, le=3600)
    """For a connection, and for silence on one."""
    max_megabytes: int = Field(MAX_MEGABYTES, ge=1)
    """For one log or artifact."""
