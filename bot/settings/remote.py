from typing import Literal

from pydantic import Field, field_validator

from bot.settings.collect import check_job_url
from bot.settings.section import Section


class RemoteSettings(Section):
    """The `[remote]` table: where trials run for the platforms that name a `runner`."""

    executor: Literal["github", "jenkins"] | None = None
    workflow: str = Field("flakewarden-trial.yml", pattern=r"^[\w.-]+\.ya?ml$")
    jenkins_job: str | None = None

    @field_validator("jenkins_job")
    @classmethod
    def _is_a_job(cls, url: str | None) -> str | None:
        return url and check_job_url(url)
