"""The `[trials]` table."""

from typing import Literal

from pydantic import Field, NonNegativeInt, PositiveInt

from bot.settings.section import SettingsTable


class TrialSettings(SettingsTable):
    """How tests are run many times, here and for the bot."""

    python: str | None = None
    """The tests' interpreter, from the project's root."""
    runner: Literal["auto", "pytest", "unittest"] = "auto"
    """`auto` takes pytest where it is installed."""
    pytest_args: list[str] = Field(default_factory=list)
    """Further arguments for pytest."""
    timeout: float = Field(300, gt=0, allow_inf_nan=False)
    """Seconds for one run."""
    startup_timeout: float = Field(600, gt=0, allow_inf_nan=False)
    """Seconds to import one file of tests."""
    workers: PositiveInt | None = None
    """Processes at once. By default they are the cores, up to 8, or the cores divided by `threads`."""
    hash_seeds: int = Field(6, ge=1, le=1000)
    """Hash seeds, and so processes, for each 1,000 runs. It decides which hash seed a seed gets."""
    threads: NonNegativeInt = 0
    """BLAS and OpenMP threads in each process. With 0 there are as many as in a plain run."""
    keep_env: list[str] = Field(default_factory=list)
    """Variables that look like secrets, but that the tests need."""
    build: str | None = None
    """A shell command that builds a fresh copy of the project, from its root."""
    build_timeout: float = Field(3600, gt=0, allow_inf_nan=False)
    """Seconds for that build."""
    changed_budget: float = Field(600, gt=0, allow_inf_nan=False)
    """The default of `--budget` for `stress --changed`, and the seconds for each test of `review`."""
    executor: Literal["none", "local", "github", "jenkins"] = "none"
    """Where the bot's trials run."""
    workflow: str = "flakewarden-trial.yml"
    """The trial workflow's file name."""
    jenkins_job: str | None = None
    """The trial job's URL."""
