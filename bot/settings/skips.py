from pydantic import Field, PositiveInt

from bot.settings.section import SettingsTable


class SkipSpellings(SettingsTable):
    """A `[skips.platforms.NAME]` table: a project's own ways to speak of one platform."""

    predicates: list[str] = Field(default_factory=list)  # names, or Python expressions, that are true there
    decorators: list[str] = Field(default_factory=list)  # names of decorators that skip there
    words: list[str] = Field(default_factory=list)  # what names and device strings call it
    lists: list[str] = Field(default_factory=list)  # shell-style patterns for the paths of its skip lists
    block_lists: list[str] = Field(default_factory=list)  # names of Python lists of tests
    macro: str | None = Field(None, pattern=r"^\w+$")  # defined in C++ builds for it


class SkipSettings(SettingsTable):
    """The `[skips]` table."""

    platforms: dict[str, SkipSpellings] = Field(default_factory=dict)
    exclude: list[str] = Field(default_factory=list)  # shell-style patterns for paths
    flags: list[str] = Field(default_factory=lambda: ["test_cuda", "test_cpu"])  # keywords whose default is True
    # The slots of a table's row that come before its skip string. An empty text marks one that has no default.
    row_defaults: list[str] = Field(default_factory=lambda: ["", "", "", "''", "types", "False"])
    keep: list[str] = Field(default_factory=list)  # patterns for `file::test` or the reason: never try these
    trial: list[str] = Field(default_factory=list)  # the same: try these, whatever they say
    command: list[str] = Field(default_factory=list)  # the GoogleTest program, for trials of C++ skips
    budget_seconds: PositiveInt = 1800
