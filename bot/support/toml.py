"""TOML that users write: the settings and the quarantine list."""

import re
import tomllib
from pathlib import Path
from typing import Any

from collectors.errors import UserError

MAX_BYTES = 10 * 2**20  # a list of some 30,000 quarantined tests
MAX_KEY_PARTS = 100  # tomllib needs memory for the square of their number
_TOO_LONG_A_KEY = re.compile(rf"^(?:[^.=#\n]*+\.){{{MAX_KEY_PARTS}}}", re.MULTILINE)


def read_toml_text(path: Path) -> str:
    """Reads a file with its own line ends and byte order mark, so that an edit keeps them."""
    if path.stat().st_size > MAX_BYTES:
        raise UserError(f"{path} is larger than {MAX_BYTES // 2**20} MB: check that it is the right file")
    try:
        return path.read_bytes().decode()
    except UnicodeDecodeError as error:
        raise UserError(f"{path} is not UTF-8: save it in that encoding") from error


def parse_toml(text: str, name: str) -> dict[str, Any]:
    too_deep = UserError(f"{name} is nested too deeply: check that it is the right file")
    if _TOO_LONG_A_KEY.search(text):
        raise too_deep
    text = text.removeprefix("\ufeff")
    try:
        return tomllib.loads(text)
    except ValueError as error:
        raise UserError(f"{name} is not valid TOML: {error}{_invisible_characters(text)}") from error
    except RecursionError:
        raise too_deep from None


def _invisible_characters(text: str) -> str:
    """Shows the first line with a character that no editor would, such as a no-break space from a web page."""
    for line in text.replace("\r\n", "\n").split("\n"):
        if not line.expandtabs().isprintable():
            return f". This line has an invisible character: {line[:80]!a}"
    return ""
