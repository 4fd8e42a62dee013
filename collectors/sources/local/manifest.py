"""The manifest of `ingest`: a line of JSON for each file, with the facts of its job."""

import json
import os
import re
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from collectors.errors import UserError
from collectors.records import YEARS, latest_believable_time

MAX_LINE = 100_000  # characters
MAX_VALUE = 2_000


@dataclass(frozen=True, slots=True)
class Facts:
    """What is known of a file's job. None is "not said"."""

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
    path, entries = Path(path), []
    try:
        with path.open(encoding="utf-8-sig") as file:
            for number, line in enumerate(iter(lambda: file.readline(MAX_LINE + 1), ""), start=1):
                try:
                    entries += [_entry(line, path.parent)] if line.strip() else []
                except UserError as error:
                    raise UserError(f"{path}, line {number}: {error}") from None
    except UnicodeDecodeError:
        raise UserError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    except OSError as error:
        raise UserError(f"The manifest {path} cannot be read: {error.strerror}. Check its path.") from None
    return entries


def parse_time(text: str) -> datetime:
    """A date in any spelling that has one meaning, or seconds since 1970. With no zone it is UTC."""
    text = text.strip()
    try:
        if re.fullmatch(r"\d{9,10}(?:\.\d+)?|\d{13}", text):
            time = datetime.fromtimestamp(float(text) / (1000 if len(text) == 13 and text.isdigit() else 1), UTC)
        else:
            time = _iso_time(text) or _spelt_time(text)
        time = time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)
    except (ValueError, ArithmeticError, Warning):
        raise UserError(f"{text[:60]!r} is not a full date with a known zone. {_TIME_ADVICE}") from None
    if time.year not in YEARS:
        raise UserError(f"{text[:60]!r} is not in the years {YEARS[0]} to {YEARS[-1]}. {_TIME_ADVICE}")
    if time > latest_believable_time():
        raise UserError(f"{text[:60]!r} is in the future. Give the time at which the job ran.")
    return time


_TIME_ADVICE = "Write it like 2026-03-04T10:00:00Z."


def _iso_time(text: str) -> datetime | None:
    try:
        return datetime.fromisoformat(text)
    except ValueError:
        return None


def _spelt_time(text: str) -> datetime:
    from dateutil import parser  # late: it is slow to import, and nearly every date is ISO

    # dateutil reads `GMT+2` as POSIX does, two hours west.
    spelt = re.sub(r"(?:GMT|UTC) ?(?=[-+]\d)", "", text[:100])
    year_first = bool(re.match(r"\d{4}\D", spelt))
    with warnings.catch_warnings(action="error"):  # a zone's name that it does not know is only a warning
        # Two defaults show up a missing part, and two orders an ambiguous one.
        one = parser.parse(spelt, default=datetime(2000, 1, 1))
        if one != parser.parse(spelt, default=datetime(2004, 3, 3)):
            raise ValueError("a part is missing")
        other = parser.parse(spelt, dayfirst=not year_first, yearfirst=not re.search(r"(?<![-+\d] )\d{4}", spelt))
    if one != other:
        raise UserError(f"{text!r} could be {one:%Y-%m-%d} or {other:%Y-%m-%d}. {_TIME_ADVICE}")
    return one


def _entry(line: str, folder: Path) -> tuple[Path, Facts]:
    given = _object(line)
    facts: dict[str, Any] = {}
    for key, value in given.items():
        # Refused, not passed over: a misspelt "fork" would make a stranger's run trusted.
        if key not in _READERS:
            raise UserError(f"{key[:60]!r} is not a key of a manifest. Use only {', '.join(_READERS)}.")
        is_blank = value is None or (isinstance(value, str) and not value.strip())
        try:
            if not is_blank or (key == "fork" and given.get("pr")):
                facts[key] = _READERS[key](value)
        except UserError as error:
            raise UserError(f'"{key}": {error}') from None
    if "file" not in facts:
        raise UserError('"file" is missing. Give the path of a log, relative to the manifest.')
    return _existing(folder, facts.pop("file")), Facts(**facts)


def _object(line: str) -> dict[str, Any]:
    advice = 'Write one object on each line, such as {"file": "logs/812.log"}.'
    if len(line) > MAX_LINE:
        raise UserError(f"it is longer than {MAX_LINE:,} characters. {advice}")
    try:
        value = json.loads(line, object_pairs_hook=_without_repeats)
    except (ValueError, RecursionError) as error:
        raise UserError(f"it is not JSON ({getattr(error, 'msg', 'too large')}). {advice}") from None
    if not isinstance(value, dict):
        raise UserError(f"it is not a JSON object. {advice}")
    return value


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for spelt, value in pairs:
        if (key := spelt.strip().lower()) in found:
            raise UserError(f"{key[:60]!r} is given twice. Keep one.")
        found[key] = value
    return found


def _existing(folder: Path, name: str) -> Path:
    for spelling in (name, name.replace("\\", "/")):
        if os.path.exists(folder / spelling):
            return folder / spelling
    raise UserError(f'"file": {folder / name} does not exist. Give its path relative to the manifest.')


def _shown(value: object) -> str:
    return json.dumps(value)[:60]


def _text(value: object) -> str:
    if isinstance(value, float) and value.is_integer() and abs(value) < 2**53:
        value = int(value)  # a data frame with a gap in a column writes 812.0
    if isinstance(value, bool) or not isinstance(value, str | int):
        raise UserError(f"{_shown(value)} is not text. Put it in double quotes.")
    text = str(value).strip()
    if len(text) > MAX_VALUE or re.search("[\0\ud800-\udfff]", text):
        raise UserError(f"{_shown(value)} is not plain text of up to {MAX_VALUE:,} characters. Correct it.")
    return text


def _commit(value: object) -> str:
    text = _text(value)
    return text.lower() if re.fullmatch(r"[0-9A-Fa-f]{7,64}", text) else text


def _positive(value: object) -> int:
    found = re.fullmatch(r"#?0*([1-9]\d{0,8})(?:\.0)?", str(value).strip())
    if not found:
        raise UserError(f"{_shown(value)} is not a whole number from 1 up. Correct it, or leave the key out.")
    return int(found[1])


def _flag(value: object) -> bool:
    word = str(value).strip().lower()
    if word not in ("true", "yes", "1", "false", "no", "0"):
        raise UserError(f"{_shown(value)} is neither true nor false. Write true if the run's code came from a fork.")
    return word in ("true", "yes", "1")


_READERS: dict[str, Callable[[Any], object]] = {
    "file": _text,
    "commit": _commit,
    "branch": lambda value: _text(value).removeprefix("refs/heads/"),
    "platform": _text,
    "run": _text,
    "attempt": _positive,
    "job": _text,
    "time": lambda value: parse_time(str(value)),
    "pr": _positive,
    "fork": _flag,
    "url": _text,
}
