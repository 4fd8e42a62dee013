"""The line length that a Python file must keep to, and the formatters that it may be kept by."""

import math
import re
from dataclasses import dataclass

from rich.cells import cell_len

from bot.fix.layout.config_files import ConfigFiles, Options, line_length, table
from bot.fix.layout.formatters import DEFAULT_WIDTH, Black, Formatter, Ruff

_USUAL_LENGTHS = (79, 80, 88, 100, 120)
_SHARED_FILES = ("setup.cfg", "tox.ini")
# Each tool's default length, and its files in the order in which it tries them.
_TOOLS = {
    "ruff": (DEFAULT_WIDTH, (".ruff.toml", "ruff.toml", "pyproject.toml")),
    "black": (DEFAULT_WIDTH, ("pyproject.toml",)),
    "pyink": (DEFAULT_WIDTH, ("pyproject.toml",)),
    "flake8": (79, (*_SHARED_FILES, ".flake8", "pyproject.toml")),
    "pycodestyle": (79, _SHARED_FILES),
    "autopep8": (79, ("pyproject.toml",)),
    "pylint": (100, ("pylintrc", "pylintrc.toml", ".pylintrc", ".pylintrc.toml", "pyproject.toml", *_SHARED_FILES)),
    "yapf": (79, (".style.yapf", "setup.cfg", "pyproject.toml")),
}
_LENGTH_KEYS = ("max-line-length", "line-length", "column-limit")
_LENGTH_RULES = {"E", "E5", "E50", "E501", "C0301", "line-too-long"}
_SHORT_FLAGS = {"l": "line-length", "S": "skip-string-normalization", "C": "skip-magic-trailing-comma"}
_FLAG = re.compile(r"(?<!\S)(?:--(?P<long>[\w-]+)|-(?P<short>[lSC]))(?:[= ]?(?P<value>[^-\s]\S*))?")
_EXEMPT_LINE = re.compile(r"#\s*noqa(?!:)|#\s*noqa:[^#]*(E501|B950)|#\s*pylint:.*line-too-long", re.IGNORECASE)


@dataclass(frozen=True)
class ProjectStyle:
    limit: float  # columns, which may be infinitely many
    formatters: tuple[Formatter, ...]  # the likeliest first


def style_of(files: ConfigFiles, lines: list[str]) -> ProjectStyle:
    """The style for a file with these lines."""
    tools = _configured_tools(files)
    in_editor = files.editorconfig_length()
    if in_editor == "off" and not tools:
        return ProjectStyle(math.inf, ())

    longest = max((columns(line) for line in lines if not is_exempt(line) and "://" not in line), default=0)
    limit = _limit(tools, line_length(in_editor), longest)
    return ProjectStyle(limit, _formatters(tools, limit))


def columns(line: str) -> int:
    """A line's length by the stricter of two counts: ruff counts wide characters and tabs as they are shown."""
    shown = line.rstrip("\r\n").expandtabs(4)
    return len(shown) if shown.isascii() else max(len(shown), cell_len(shown))


def is_exempt(line: str) -> bool:
    """Whether a comment allows the line any length."""
    return _EXEMPT_LINE.search(line) is not None


def _limit(tools: dict[str, Options], in_editor: int | None, longest: int) -> float:
    enforced = [_length_for(tool, options) for tool, options in tools.items() if _checks_length(options)]
    if in_editor:
        enforced.append(in_editor)
    if enforced:
        # Where tools disagree, one whose length the file already exceeds is evidently not run on it.
        return min((length for length in enforced if length >= longest), default=max(enforced))
    habit = next((length for length in _USUAL_LENGTHS if length >= longest), math.inf)
    return max([habit, *(_length_for(tool, options) for tool, options in tools.items())])


def _length_for(tool: str, options: Options) -> int:
    for key in _LENGTH_KEYS:
        length = line_length(options.get(key))
        if length:
            return length
    if tool == "yapf" and str(options.get("based-on-style", "pep8")).lower() != "pep8":
        return 80
    return _TOOLS[tool][0]


def _checks_length(options: Options) -> bool:
    def rules(*keys: str) -> set[str]:
        return {rule for key in keys for rule in re.findall(r"[\w-]+", str(options.get(key, "")))}

    selected = rules("select", "extend-select", "enable")
    if selected & {"B9", "B950"}:  # flake8-bugbear's rule, which takes the place of E501
        return True
    return _LENGTH_RULES.isdisjoint(rules("ignore", "extend-ignore", "disable"))


def _formatters(tools: dict[str, Options], limit: float) -> tuple[Formatter, ...]:
    """Both formatters are always tried, as many projects use one with no configuration."""
    ruff = Ruff.from_options(tools.get("ruff", {}))
    black = Black.from_options(tools.get("black", {}))
    if "black" in tools:
        return black, ruff
    if "ruff" in tools or limit in (DEFAULT_WIDTH, math.inf):
        return ruff, black
    return ruff, black, Ruff(width=int(limit))  # its length may be given on a command line


def _configured_tools(files: ConfigFiles) -> dict[str, Options]:
    """The options of each tool that the project names. A hook's arguments win over the tool's files."""
    tools = {}
    for tool, (_, names) in _TOOLS.items():
        options = files.tool_options(tool, *names)
        if options is not None:
            tools[tool] = options
    for hook in _pre_commit_hooks(files):
        tool = _text(hook.get("id")).partition("-")[0]  # as in `ruff-format` and `black-jupyter`
        if tool in _TOOLS:
            tools[tool] = tools.get(tool, {}) | _hook_options(hook)
    return tools


def _pre_commit_hooks(files: ConfigFiles) -> list[Options]:
    hooks = []
    for path in list(files.paths(".pre-commit-config.yaml"))[:1]:
        for document in files.yaml_documents(path):
            for repository in _items(document.get("repos")):
                hooks += [table(hook) for hook in _items(table(repository).get("hooks"))]
    return hooks


def _hook_options(hook: Options) -> Options:
    command = " ".join(_text(word) for word in [hook.get("entry"), *_items(hook.get("args"))])
    return {flag["long"] or _SHORT_FLAGS[flag["short"]]: flag["value"] or True for flag in _FLAG.finditer(command)}


def _items(value: object) -> list[object]:
    return value if isinstance(value, list) else []


def _text(value: object) -> str:
    return str(value) if isinstance(value, str | int) else ""
