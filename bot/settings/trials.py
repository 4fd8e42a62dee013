from typing import Literal

from pydantic import Field, NonNegativeInt, PositiveInt

from bot.settings.section import SettingsTable


class TrialSettings(SettingsTable):
    """The `[trials]` table."""

    python: str | None = None  # the tests' interpreter, relative to the project's root
    runner: Literal["auto", "pytest", "unittest"] = "auto"  # auto: pytest, where it is installed
    pytest_args: list[str] = Field(default_factory=list)
    timeout: float = Field(300, gt=0, allow_inf_nan=False)  # seconds for one run
    startup_timeout: float = Field(600, gt=0, allow_inf_nan=False)  # seconds to import one file of tests
    workers: PositiveInt | None = None  # processes at once; by default as the cores allow
    hash_seeds: int = Field(6, ge=1, le=1000)  # for each 1,000 runs; each takes a process of its own
    threads: NonNegativeInt = 0  # BLAS and OpenMP threads in each process; 0 leaves that to the libraries
    keep_env: list[str] = Field(default_factory=list)  # variables that look like secrets, but that the tests need
    build: str | None = None  # a shell command that builds a disposable checkout
    build_timeout: float = Field(3600, gt=0, allow_inf_nan=False)
    changed_budget: float = Field(600, gt=0, allow_inf_nan=False)  # seconds for `stress --changed`
    executor: Literal["none", "local", "github", "jenkins"] = "none"  # where the bot's trials run
    workflow: str = "flakewarden-trial.yml"
    jenkins_job: str | None = None
