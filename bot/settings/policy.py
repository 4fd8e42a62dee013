"""The `[policy]` table."""

from typing import Literal

from pydantic import Field, NonNegativeInt, PositiveInt

from bot.settings.section import MAX_DAYS, Days, SettingsTable

Weekday = Literal["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"]


class PolicySettings(SettingsTable):
    """What the bot does. The daily caps count any 24 hours, and never hold back what a person asks for."""

    paused: bool = False
    """Do nothing at all."""
    login: str | None = None
    """The bot's account, for a server that does not say whose a token is."""

    issues: bool = True
    """File issues."""
    issues_per_day: NonNegativeInt = 3
    """Issues opened or adopted."""
    labels: list[str] = Field(default_factory=lambda: ["flakewarden"])
    """For new issues."""
    mention_owners: bool = True
    """`false` names the CODEOWNERS without notifying them."""

    comments: bool = True
    """Comment on red pull requests."""
    comments_per_day: NonNegativeInt = 100
    """New comments."""
    verify_prs: bool = True
    """Run `verify` on pull requests that touch a test with an open issue, and give the verdict in the comment."""
    commands: bool = True
    """Obey `/flakewarden` commands in comments."""

    tolerance_prs: bool = True
    """Send flaky tests to `fix`, and propose its patches: tolerances, bounds, and state that is put back."""
    quarantine_prs: bool = True
    """Propose quarantines."""
    reenable_prs: bool = True
    """Propose to re-enable tests."""
    prs_per_day: NonNegativeInt = 5
    """New pull requests."""
    prefer_skips: bool = False
    """Propose skips in place of quarantine entries."""
    quarantine_share: float = Field(0.05, ge=0, le=1)
    """The most of the suite that may be held back, rounded up. A test counts once for each platform."""
    refresh: Literal["base", "files"] = "base"
    """Refresh a pull request whenever its base moves, or only when its own files change."""

    daily_minutes: NonNegativeInt = 120
    """CI minutes for all trials and reruns."""
    trial_minutes: int = Field(10, ge=1, le=330)
    """The length of one shard."""
    trial_runs: int = Field(1000, ge=1, le=1_000_000)
    """Runs to confirm, measure or verify a test."""
    trial_shards: int = Field(2, ge=1, le=256)
    """The most shards of a remote trial."""
    trials_at_once: PositiveInt = 4
    """The most trials under way."""
    skip_age_days: int = Field(14, ge=0, le=MAX_DAYS)
    """A younger skip is not tried. In a shallow clone, its age counts from when the bot first saw it."""
    rerun_failed_jobs: bool = False
    """Rerun a failed CI job to confirm a suspect."""

    digest: bool = True
    """Post the weekly digest."""
    digest_day: Weekday = "monday"
    """Its day, in UTC."""
    stale_days: Days = 3
    """The digest warns after so many days with no new job."""
