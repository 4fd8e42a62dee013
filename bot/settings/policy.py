from typing import Literal

from pydantic import Field, NonNegativeInt, PositiveInt

from bot.settings.section import MAX_DAYS, Days, SettingsTable

Weekday = Literal["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"]


class PolicySettings(SettingsTable):
    """The `[policy]` table."""

    paused: bool = False
    login: str | None = None  # the bot's account, for a token that cannot ask for it

    issues: bool = True
    issues_per_day: NonNegativeInt = 3
    labels: list[str] = Field(default_factory=lambda: ["flakewarden"])
    mention_owners: bool = True

    comments: bool = True
    comments_per_day: NonNegativeInt = 100
    commands: bool = True

    tolerance_prs: bool = True
    quarantine_prs: bool = True
    reenable_prs: bool = True
    prs_per_day: NonNegativeInt = 5
    prefer_skips: bool = False
    quarantine_share: float = Field(0.05, ge=0, le=1)
    refresh: Literal["base", "files"] = "base"  # whenever the base moves, or only when it changes the PR's files

    daily_minutes: NonNegativeInt = 120  # of CI time, over all trials and reruns
    trial_minutes: int = Field(10, ge=1, le=330)  # for each shard
    trial_runs: int = Field(1000, ge=1, le=1_000_000)
    trial_shards: int = Field(2, ge=1, le=256)
    trials_at_once: PositiveInt = 4
    skip_age_days: int = Field(14, ge=0, le=MAX_DAYS)  # a younger skip is left alone
    rerun_failed_jobs: bool = False

    digest: bool = True
    digest_day: Weekday = "monday"
    stale_days: Days = 3  # with no new job for so long, the digest warns
