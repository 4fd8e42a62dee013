"""The `[service]` table."""

from zoneinfo import ZoneInfo

from pydantic import Field, PositiveFloat, field_validator

from bot.settings.section import SettingsTable

OFF = "off"


class ServiceSettings(SettingsTable):
    """How `serve` listens, and when it works. Each schedule is a cron expression or `off`. Restart after a change."""

    host: str = Field("127.0.0.1", min_length=1)
    """The address to listen on."""
    port: int = Field(8080, ge=0, le=65535)
    """0 takes a free port."""
    public: bool = False
    """Anyone who reaches the server may read the report."""
    timezone: str = "UTC"
    """The time zone of the schedules, such as `Europe/Berlin`."""
    collect: str = "*/15 * * * *"
    """When to run `collect`."""
    actions: str = "*/15 * * * *"
    """When to run `act`."""
    trials: str = "0 * * * *"
    """When `act` may also start trials that nobody asked for."""
    digest: str = "0 8 * * mon"
    """When `act` also posts the digest, in place of `digest_day`."""
    stalled_after_minutes: PositiveFloat = Field(60, le=10**6)
    """How overdue a collection may be before `/healthz` is red, and a cycle before every page says so."""
    timeout_minutes: PositiveFloat = Field(180, le=10**4)
    """A command that runs longer is ended."""

    @field_validator("collect", "actions", "trials", "digest")
    @classmethod
    def _check_schedule(cls, expression: str) -> str:
        from bot.settings.cron import Cron  # APScheduler is slow to import, and most settings name no schedule

        if expression.strip().lower() == OFF:
            return OFF
        Cron(expression)
        return expression

    @field_validator("timezone")
    @classmethod
    def _check_timezone(cls, name: str) -> str:
        try:
            ZoneInfo(name)
        except (KeyError, ValueError, OSError) as error:
            raise ValueError('no such time zone: use a name like "UTC" or "Europe/Berlin"') from error
        return name
