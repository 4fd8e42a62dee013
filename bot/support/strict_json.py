"""Strict JSON for our records: infinity and NaN become the strings "inf" and "nan"."""

import dataclasses
import json
import math
from collections.abc import Mapping
from datetime import date
from pathlib import PurePath
from typing import Any

_PLAIN = (str, int, type(None))


def plain(value: Any) -> Any:
    """Turns a value into one that is made only of what JSON has."""
    if isinstance(value, _PLAIN):
        return value
    if isinstance(value, float):
        return value if math.isfinite(value) else str(value)
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, Mapping):
        # Most items are plain already, and a call for each would slow a large document down.
        return {key: item if isinstance(item, _PLAIN) else plain(item) for key, item in value.items()}
    if isinstance(value, date):
        return value.isoformat()
    if isinstance(value, PurePath):
        return value.as_posix()
    if dataclasses.is_dataclass(value):
        return {field.name: plain(getattr(value, field.name)) for field in dataclasses.fields(value)}
    return [plain(item) for item in value]  # a set or an iterator


def to_json(value: object) -> str:
    return json.dumps(plain(value), allow_nan=False)


def known_fields(record: object) -> dict[str, object]:
    """Gives a record's fields as plain values, without the empty ones, such as those that a failure did not print."""
    return {name: value for name, value in plain(record).items() if value not in (None, "", [], {})}
