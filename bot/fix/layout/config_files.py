"""The configuration files that govern one source file. One that is missing or malformed counts as empty."""

import configparser
import posixpath
import re
import tomllib
from collections.abc import Iterator
from fnmatch import fnmatchcase
from pathlib import PurePosixPath
from typing import Any

import yaml

from bot.fix.tolerances.find.indexed_modules import Reader
from collectors.errors import UserError

Options = dict[str, Any]

MIN_LINE_LENGTH = 20
_MAX_EXTENDS = 8  # ruff's files may extend each other in a circle
_BRACES = re.compile(r"\{([^{}]*)\}")


class ConfigFiles:
    """Reads the files in a source file's folder and in those above it, up to the project's."""

    def __init__(self, read: Reader, source_file: str) -> None:
        self._read = read
        self._source_file = PurePosixPath(source_file)
        self._texts: dict[str, str] = {}

    def paths(self, *names: str) -> Iterator[str]:
        """The files with these names that have any text, nearest first."""
        for folder in self._source_file.parents:
            for name in names:
                if self._text(str(folder / name)):
                    yield str(folder / name)

    def tool_options(self, tool: str, *names: str) -> Options | None:
        """A tool's options from the nearest of these files that has any. None if no file names the tool."""
        for path in self.paths(*names):
            options = self._options_in(path, tool)
            if options is not None:
                return options
        return None

    def yaml_documents(self, path: str) -> list[Options]:
        try:
            return [table(document) for document in yaml.safe_load_all(self._text(path))]
        except (yaml.YAMLError, ValueError, RecursionError):
            return []

    def editorconfig_length(self) -> str | None:
        """The `max_line_length` that EditorConfig gives the source file, as it is written."""
        for path in self.paths(".editorconfig"):
            relative = str(self._source_file.relative_to(PurePosixPath(path).parent))
            sections = self._ini(path)
            for pattern, options in reversed(sections.items()):
                if "max-line-length" in options and _glob_matches(pattern, relative):
                    return str(options["max-line-length"]).lower()
            if sections.get(" ", {}).get("root", "").lower() == "true":
                break
        return None

    def _options_in(self, path: str, tool: str) -> Options | None:
        if tool == "ruff":
            return self._ruff_options(path)
        if path.endswith(".toml"):
            options = table(self._toml(path).get("tool")).get(tool)
            return None if options is None else _flattened(table(options))
        is_the_tools_own = path.endswith(("pylintrc", ".style.yapf"))
        sections = self._ini(path)
        own_sections = [sections[name] for name in sections if is_the_tools_own or name.partition(".")[0] == tool]
        if not own_sections:
            return None
        return {key: value for section in own_sections for key, value in section.items()}

    def _ruff_options(self, path: str, extends: int = 0) -> Options | None:
        document = self._toml(path)
        if PurePosixPath(path).name == "pyproject.toml":
            if "ruff" not in table(document.get("tool")):
                return None
            document = table(document["tool"]["ruff"])
        options = _flattened(document)
        if not isinstance(document.get("extend"), str) or extends > _MAX_EXTENDS:
            return options
        base = posixpath.normpath(posixpath.join(posixpath.dirname(path), document["extend"]))
        if base.startswith(("/", "../")):
            return options  # the bot could not read it
        return (self._ruff_options(base, extends + 1) or {}) | options

    def _toml(self, path: str) -> Options:
        try:
            return tomllib.loads(self._text(path))
        except (ValueError, RecursionError):
            return {}

    def _ini(self, path: str) -> dict[str, Options]:
        """The sections. What stands before the first is under the name of one space."""
        parser = configparser.RawConfigParser(strict=False, allow_no_value=True, inline_comment_prefixes=("#", ";"))
        try:
            parser.read_file(["[ ]", *self._text(path).splitlines()])
        except (configparser.Error, AttributeError):  # the second is for an indented line below a key with no value
            return {}
        return {name: _flattened({key: value or "" for key, value in parser.items(name)}) for name in parser.sections()}

    def _text(self, path: str) -> str:
        if path not in self._texts:
            try:
                self._texts[path] = self._read(path).decode("utf-8-sig", errors="replace")
            except (OSError, LookupError, UserError, ValueError):
                self._texts[path] = ""
        return self._texts[path]


def table(value: object) -> Options:
    return value if isinstance(value, dict) else {}


def line_length(value: object) -> int | None:
    """A line length, from a number or from its digits. None for anything that cannot be one."""
    digits = str(value).strip("'\"") if isinstance(value, int | str) else ""
    if not re.fullmatch(r"[0-9]{1,6}", digits):
        return None
    return int(digits) if int(digits) >= MIN_LINE_LENGTH else None


def _flattened(options: Options) -> Options:
    """A table with the keys of its inner tables too, all spelled with hyphens: tools have moved and respelled keys."""
    flat: Options = {}
    for key, value in options.items():
        if isinstance(value, dict):
            flat |= _flattened(value)
        else:
            flat[key.replace("_", "-")] = value
    return flat


def _glob_matches(pattern: str, path: str) -> bool:
    """Whether one of EditorConfig's sections is for a path. A pattern with no slash is for a name in any folder."""
    braces = _BRACES.search(pattern)
    if braces:
        before, after = pattern[: braces.start()], pattern[braces.end() :]
        return any(_glob_matches(before + choice.strip() + after, path) for choice in braces[1].split(","))
    if "/" not in pattern:
        return fnmatchcase(PurePosixPath(path).name, pattern)
    pattern = pattern.removeprefix("/")
    if "**" in pattern:
        return fnmatchcase(path, pattern.replace("**/", "*"))
    return fnmatchcase(path, pattern) and path.count("/") == pattern.count("/")
