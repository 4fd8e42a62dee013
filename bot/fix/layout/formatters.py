"""Our own copies of ruff and black, with a project's options. They break some assertions in different places."""

import subprocess
from dataclasses import dataclass

from ruff import find_ruff_bin

from bot.fix.layout.config_files import Options, line_length

DEFAULT_WIDTH = 88
_OLDEST_MINOR_VERSION = 8  # of the Pythons that tests run in


@dataclass(frozen=True, kw_only=True)
class Ruff:
    width: int = DEFAULT_WIDTH
    settings: tuple[str, ...] = ()  # in TOML

    @classmethod
    def from_options(cls, options: Options) -> "Ruff":
        """Takes only known values of known options, so no text of the project's reaches the command line."""
        known = {
            "format.quote-style": ("single", "preserve"),
            "format.indent-style": ("tab",),
            "format.skip-magic-trailing-comma": (True,),
            "format.preview": (True,),
            "indent-width": (2, 3, 8),
        }
        settings = []
        for key, values in known.items():
            given = options.get(key.removeprefix("format."))
            settings += [f"{key} = {value!r}".lower() for value in values if value == given]
        return cls(width=line_length(options.get("line-length")) or DEFAULT_WIDTH, settings=tuple(settings))

    def format(self, text: str) -> str | None:
        """The formatted text, or None if ruff cannot read it."""
        command = [find_ruff_bin(), "format", "--isolated", "--no-cache", f"--line-length={self.width}"]
        command += [f"--config={setting}" for setting in self.settings]
        done = subprocess.run([*command, "-"], input=text.encode(), capture_output=True)
        return done.stdout.decode() if done.returncode == 0 else None


@dataclass(frozen=True, kw_only=True)
class Black:
    width: int = DEFAULT_WIDTH
    keeps_quotes: bool = False
    ignores_trailing_commas: bool = False
    preview: bool = False

    @classmethod
    def from_options(cls, options: Options) -> "Black":
        return cls(
            width=line_length(options.get("line-length")) or DEFAULT_WIDTH,
            keeps_quotes=bool(options.get("skip-string-normalization")),
            ignores_trailing_commas=bool(options.get("skip-magic-trailing-comma")),
            preview=bool(options.get("preview")),
        )

    def format(self, text: str) -> str | None:
        """The formatted text, or None if black cannot read it."""
        import black  # slow to import, and most patches need only ruff
        from black.mode import TargetVersion

        mode = black.Mode(
            target_versions={version for version in TargetVersion if version.value >= _OLDEST_MINOR_VERSION},
            line_length=self.width,
            string_normalization=not self.keeps_quotes,
            magic_trailing_comma=not self.ignores_trailing_commas,
            preview=self.preview,
        )
        try:
            return black.format_str(text, mode=mode)
        except (ValueError, RecursionError):
            return None


Formatter = Ruff | Black
