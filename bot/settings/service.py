from zoneinfo import ZoneInfo

from pydantic import Field, PositiveFloat, field_validator

from bot.settings.section import SettingsTable

OFF = "off"


class ServiceSettings(SettingsTable):
    """The `[service]` table."""

    host: str = Field("127.0.0.1", min_length=1)
    port: int = Field(8080, ge=0, le=65535)
    public: bool = False  # anyone who reaches the server may read the report
    timezone: str = "UTC"  # of the schedules
    collect: str = "*/15 * * * *"
    actions: str = "*/15 * * * *"
    trials: str = "0 * * * *"
    digest: str = "0 8 * * mon"
    stalled_after_minutes: PositiveFloat = Field(60, le=10**6)  # how late a collection may be before /healthz is red
    timeout_minutes: PositiveFloat = Field(180, le=10**4)  # of one task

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
