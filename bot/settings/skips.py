"""The `[skips]` and `[skips.platforms.NAME]` tables."""

from pydantic import Field, PositiveInt

from bot.settings.section import SettingsTable


class SkipSpellings(SettingsTable):
    """A project's own ways to speak of one platform."""

    predicates: list[str] = Field(default_factory=list)
    """Names or Python expressions that are true there."""
    decorators: list[str] = Field(default_factory=list)
    """Names of decorators that skip there."""
    words: list[str] = Field(default_factory=list)
    """What names and device strings call it: `tpu` teaches `skip_on_tpu` and `IS_TPU`."""
    lists: list[str] = Field(default_factory=list)
    """Patterns for the paths of its skip lists."""
    block_lists: list[str] = Field(default_factory=list)
    """Names of its Python lists of tests."""
    macro: str | None = Field(None, pattern=r"^\w+$")
    """A macro that its C++ builds define, for `skips add`."""


class SkipSettings(SettingsTable):
    """Which skips are read and tried."""

    platforms: dict[str, SkipSpellings] = Field(default_factory=dict)
    exclude: list[str] = Field(default_factory=list)
    """Folders, or shell-style patterns for paths, to leave out."""
    flags: list[str] = Field(default_factory=lambda: ["test_cuda", "test_cpu"])
    """Keywords that are true by default and switch a test on. `skips add` writes the first."""
    row_defaults: list[str] = Field(default_factory=lambda: ["", "", "", "''", "types", "False"])
    """The code for each item of a table's row before its skip string, or `""` where it has no default."""
    keep: list[str] = Field(default_factory=list)
    """Patterns for the `file::test` or the reason of skips that are never tried."""
    trial: list[str] = Field(default_factory=list)
    """Patterns for skips that are tried whatever their reason says."""
    command: list[str] = Field(default_factory=list)
    """The default of `skips trial --command`, as a list of words."""
    budget_seconds: PositiveInt = 1800
    """The default of `skips trial --budget`."""
