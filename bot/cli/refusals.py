"""Says whether flakewarden would refuse a command that a CI file holds, without running it."""

from collections.abc import Sequence
from functools import cache
from typing import Any

import typer

from bot.cli.app import COMMANDS, build_app


def find_refusal(arguments: Sequence[str]) -> str | None:
    """Looks at the names of commands and options. Values are not known until the job runs."""
    name, *rest = arguments
    if not _is_plain(name):
        return None
    if name not in COMMANDS:
        return f"flakewarden has no command `{name}`. Correct it: `flakewarden --help` lists them"
    command = _command_named(name)
    if hasattr(command, "commands") and rest and _is_plain(rest[0]):
        subcommand, *rest = rest
        if subcommand not in command.commands:
            return f"`flakewarden {name}` has no command `{subcommand}`. Correct it: `--help` lists them"
        name, command = f"{name} {subcommand}", command.commands[subcommand]
    if hasattr(command, "commands"):
        return None
    if fault := _fault_in(rest, command):
        return f"`flakewarden {name}` {fault}. Correct it: `flakewarden {name} --help` lists what it takes"
    return None


def _is_plain(word: str) -> bool:
    return not word.startswith("-") and "$" not in word


@cache
def _command_named(name: str) -> Any:
    """Typer's classes of commands are private, and differ between its releases."""
    group: Any = typer.main.get_command(build_app(name))
    return group.commands[name]


def _fault_in(arguments: list[str], command: Any) -> str | None:
    options = [parameter for parameter in command.params if parameter.param_type_name == "option"]
    takes_value = {name: not option.is_flag for option in options for name in (*option.opts, *option.secondary_opts)}
    allows_words = len(options) < len(command.params)
    words = iter(arguments)
    for word in words:
        if word in ("--", "--help"):
            return None
        if word.startswith("--"):
            option = word.partition("=")[0]
        elif word.startswith("-") and word != "-":
            option = word[:2]  # as in -n200
        else:
            option = None

        if "$" in (option or word):
            allows_words = True  # the variable may be an option that takes the next word
        elif option is None:
            if not command.context_settings.get("allow_interspersed_args", True):  # the rest is another program's
                return None
            if not allows_words:
                return f"takes no `{word}`"
        elif option not in takes_value:
            return f"has no option {option}"
        elif word.startswith(f"{option}=") and not takes_value[option]:
            return f"takes no value after {option}"
        elif word == option and takes_value[option] and next(words, None) is None:
            return f"needs a value after {option}"
    return None
