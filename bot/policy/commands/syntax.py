"""Reads a command out of a comment's text."""

import re
from typing import NamedTuple

MAX_ARGUMENTS = 2000  # characters
_COMMAND = re.compile(r"^ {0,3}/flakewarden(?:[ \t]+(\S+))?(?:[ \t]+(.*))?$", re.MULTILINE | re.IGNORECASE)
_CODE_BLOCK_OR_HIDDEN = re.compile(r"^ {0,3}(```|~~~).*?(?:^ {0,3}\1|\Z)|<!--.*?(?:-->|\Z)", re.MULTILINE | re.DOTALL)
_BEFORE_PLATFORM = re.compile(r"(?:^|\s)(?:on|--platform)\s+(?=[^\]]+$)")  # not within a test's parameters
_QUOTES = " `'\""


class CommandLine(NamedTuple):
    """A command as it was written."""

    verb: str  # in lower case; it may be any word
    name: str  # of a test; empty if none was given
    platform: str | None


def read_command(body: str) -> CommandLine | None:
    """Finds the first command in a comment. What is quoted, or shown as code, is no command."""
    visible = _CODE_BLOCK_OR_HIDDEN.sub("", body.replace("\r\n", "\n"))
    found = _COMMAND.search(visible)
    if found is None:
        return None
    verb, arguments = found.groups("")
    name, *rest = _BEFORE_PLATFORM.split(arguments[:MAX_ARGUMENTS].strip(), maxsplit=1)
    platform = rest[0].strip(_QUOTES) if rest else None
    return CommandLine(verb.lower(), name.strip(_QUOTES), platform)
