"""Reads the manifest of `ingest`: a line of JSON for each file, with the facts of its job."""

import json
import os
import re
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any, TextIO

from collectors.errors import UserError
from collectors.sources.local.dates import parse_time

MAX_LINE = 100_000  # characters
MAX_VALUE = 2_000
_LINE_ADVICE = 'Write one object on each line, such as {"file": "logs/812.log"}.'


@dataclass(frozen=True, slots=True, kw_only=True)
class Facts:
    """What is known of a file's job. None means that nothing was said."""

    commit: str | None = None
    branch: str | None = None
    platform: str | None = None
    run: str | None = None
    attempt: int | None = None
    job: str | None = None
    time: datetime | None = None  # aware
    pr: int | None = None
    fork: bool | None = None
    url: str | None = None


def read_manifest(path: str | os.PathLike[str]) -> list[tuple[Path, Facts]]:
    """Checks every line before it gives any, so that a mistake in the last leaves the history as it was."""
    path = Path(path)
    try:
        with path.open(encoding="utf-8-sig") as file:
            return _read_lines(file, path)
    except UnicodeDecodeError:
        raise UserError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    except OSError as error:
        raise UserError(f"The manifest {path} cannot be read: {error.strerror}. Check its path.") from None


def _read_lines(file: TextIO, path: Path) -> list[tuple[Path, Facts]]:
    entries = []
    number = 0
    while line := file.readline(MAX_LINE + 1):
        number += 1
        if not line.strip():
            continue
        try:
            entries.append(_entry(line, path.parent))
        except UserError as error:
            raise UserError(f"{path}, line {number}: {error}") from None
    return entries


def _entry(line: str, folder: Path) -> tuple[Path, Facts]:
    given = _json_object(line)
    values: dict[str, Any] = {}
    for key, value in given.items():
        # Refused, not passed over: a misspelt "fork" would make a stranger's run trusted.
        if key not in _VALUE_READERS:
            raise UserError(f"{key[:60]!r} is not a key of a manifest. Use only {', '.join(_VALUE_READERS)}.")
        # For the same reason, a pull request's "fork" may not be blank.
        may_be_blank = not (key == "fork" and given.get("pr"))
        if may_be_blank and _is_blank(value):
            continue
        try:
            values[key] = _VALUE_READERS[key](value)
        except UserError as error:
            raise UserError(f'"{key}": {error}') from None
    if "file" not in values:
        raise UserError('"file" is missing. Give the path of a log, relative to the manifest.')
    path = _existing_path(folder, values.pop("file"))
    return path, Facts(**values)


def _json_object(line: str) -> dict[str, Any]:
    if len(line) > MAX_LINE:
        raise UserError(f"it is longer than {MAX_LINE:,} characters. {_LINE_ADVICE}")
    try:
        value = json.loads(line, object_pairs_hook=_with_plain_keys)
    except json.JSONDecodeError as error:
        raise UserError(f"it is not JSON ({error.msg}). {_LINE_ADVICE}") from None
    except (ValueError, RecursionError):  # a number too long, or nesting too deep
        raise UserError(f"it is not JSON (too large). {_LINE_ADVICE}") from None
    if not isinstance(value, dict):
        raise UserError(f"it is not a JSON object. {_LINE_ADVICE}")
    return value


def _with_plain_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """Puts an object's keys in lower case, and refuses one that comes twice."""
    values: dict[str, Any] = {}
    for spelling, value in pairs:
        key = spelling.strip().lower()
        if key in values:
            raise UserError(f"{key[:60]!r} is given twice. Keep one.")
        values[key] = value
    return values


def _is_blank(value: object) -> bool:
    return value is None or (isinstance(value, str) and not value.strip())


def _existing_path(folder: Path, name: str) -> Path:
    for spelling in (name, name.replace("\\", "/")):  # the manifest may have been written on Windows
        if os.path.exists(folder / spelling):
            return folder / spelling
    raise UserError(f'"file": {folder / name} does not exist. Give its path relative to the manifest.')


def _shown(value: object) -> str:
    return json.dumps(value)[:60]


def _text(value: object) -> str:
    if isinstance(value, float) and value.is_integer() and abs(value) < 2**53:
        value = int(value)  # a data frame with an empty cell in a column writes 812.0
    if isinstance(value, bool) or not isinstance(value, str | int):
        raise UserError(f"{_shown(value)} is not text. Put it in double quotes.")
    text = str(value).strip()
    if len(text) > MAX_VALUE or re.search("[\0\ud800-\udfff]", text):
        raise UserError(f"{_shown(value)} is not plain text of up to {MAX_VALUE:,} characters. Correct it.")
    return text


def _commit(value: object) -> str:
    text = _text(value)
    is_hash = re.fullmatch(r"[0-9A-Fa-f]{7,64}", text)
    return text.lower() if is_hash else text


def _branch(value: object) -> str:
    return _text(value).removeprefix("refs/heads/")


def _time(value: object) -> datetime:
    return parse_time(str(value))


def _positive_number(value: object) -> int:
    found = re.fullmatch(r"#?0*([1-9]\d{0,8})(?:\.0)?", str(value).strip())
    if not found:
        raise UserError(f"{_shown(value)} is not a whole number from 1 up. Correct it, or leave the key out.")
    return int(found[1])


def _flag(value: object) -> bool:
    word = str(value).strip().lower()
    if word in ("true", "yes", "1"):
        return True
    if word in ("false", "no", "0"):
        return False
    raise UserError(f"{_shown(value)} is neither true nor false. Write true if the run's code came from a fork.")


_VALUE_READERS: dict[str, Callable[[object], object]] = {
    "file": _text,
    "commit": _commit,
    "branch": _branch,
    "platform": _text,
    "run": _text,
    "attempt": _positive_number,
    "job": _text,
    "time": _time,
    "pr": _positive_number,
    "fork": _flag,
    "url": _text,
}
