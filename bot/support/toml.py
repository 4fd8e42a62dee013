"""TOML that users write: the settings and the quarantine list."""

import re
import tomllib
from pathlib import Path
from typing import Any

from collectors.errors import UserError

MAX_BYTES = 10 * 2**20  # a list of some 30,000 quarantined tests
_ENDLESS_KEY = re.compile(r"^(?:[^.=#\n]*+\.){100}", re.MULTILINE)  # tomllib needs memory for its length squared


def read_toml_text(path: Path) -> str:
    """With its own line ends and byte order mark, so that an edit keeps them."""
    if path.stat().st_size > MAX_BYTES:
        raise UserError(f"{path} is larger than {MAX_BYTES // 2**20} MB: check that it is the right file")
    try:
        return path.read_bytes().decode()
    except UnicodeDecodeError as error:
        raise UserError(f"{path} is not UTF-8: save it in that encoding") from error


def parse_toml(text: str, name: str) -> dict[str, Any]:
    too_deep = UserError(f"{name} is nested too deeply: check that it is the right file")
    if _ENDLESS_KEY.search(text):
        raise too_deep
    try:
        return tomllib.loads(text.removeprefix("\ufeff"))
    except ValueError as error:
        raise UserError(f"{name} is not valid TOML: {error}{_line_of(text, str(error))}") from error
    except RecursionError:
        raise too_deep from None


def _line_of(text: str, error: str) -> str:
    """Escaped, so that what cannot be seen shows: a no-break space, a lone carriage return."""
    found = re.search(r"\(at line (\d+),", error)
    return ": " + ascii(text.split("\n")[int(found[1]) - 1][:80]) if found else ""
