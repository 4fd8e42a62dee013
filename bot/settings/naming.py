"""The names of the repository and of a job's platform: all that `ingest` asks of the settings."""

import os
from typing import Protocol

from collectors.platforms import without_shard
from collectors.records import NO_PLATFORM


class Naming(Protocol):
    @property
    def github_repository(self) -> str | None: ...

    def platform_of(self, job_name: str) -> str: ...


class DefaultNaming:
    """The names that hold where the settings give none."""

    @property
    def github_repository(self) -> str | None:
        return os.environ.get("GITHUB_REPOSITORY") or None

    def platform_of(self, job_name: str) -> str:
        return without_shard(job_name) or NO_PLATFORM
