"""Records to rows, and back."""

import dataclasses
import hashlib
import json
from collections.abc import Iterable, Mapping
from datetime import UTC, datetime, timedelta
from typing import Any

from pyroaring import BitMap

from bot.jsontext import to_json
from collectors.records import Flaw, Job, Kind, Origin, Problem, Signature

Row = dict[str, Any]

NAME_BYTES = 2000  # PostgreSQL cannot index much more
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_JOB_FIELDS = tuple(field.name for field in dataclasses.fields(Job))
_SIGNATURE_DEFAULTS = dataclasses.asdict(Signature())


def storable(text: str, limit: int | None = None) -> str:
    """Without what a database refuses: NUL and lone surrogates. Past the limit, a hash stands for the rest."""
    data = text.replace("\0", "\\x00").encode(errors="backslashreplace")
    if limit and len(data) > limit:
        return f"{data[: limit - 20].decode(errors='ignore')}...{hashlib.sha256(data).hexdigest()[:16]}"
    return data.decode()


def microseconds(time: datetime) -> int:
    return (time - _EPOCH) // timedelta(microseconds=1)


def job_to_row(job: Job) -> Row:
    row = {name: getattr(job, name) for name in _JOB_FIELDS} | {"time": microseconds(job.time)}
    for name, value in row.items():
        if isinstance(value, str):
            row[name] = storable(value, NAME_BYTES if name == "url" else NAME_BYTES // 3)
    return row


def job_from_row(row: Mapping[Any, Any]) -> Job:
    fields: Row = {name: row[name] for name in _JOB_FIELDS}
    fields.update(time=_EPOCH + timedelta(microseconds=row["time"]), origin=Origin(row["origin"]))
    return Job(**fields)


def signature_to_text(signature: Signature) -> str:
    fields = ((name, getattr(signature, name), default) for name, default in _SIGNATURE_DEFAULTS.items())
    return to_json({name: value for name, value, default in fields if value != default})


def signature_from_text(text: str) -> Signature:
    fields = json.loads(text)
    for name in fields.keys() & {"rtol", "atol", "max_abs", "max_rel"}:
        fields[name] = float(fields[name])
    for name in fields.keys() & {"actual", "desired"}:
        fields[name] = tuple(map(float, fields[name]))
    for name, value in fields.get("details", {}).items():
        if value in ("inf", "-inf", "nan"):
            fields["details"][name] = float(value)
    return Signature(**fields | {"kind": Kind(fields.get("kind", Kind.OTHER))})


def problems_from_text(text: str) -> tuple[Problem, ...]:
    return tuple(Problem(Flaw(problem["flaw"]), problem["detail"]) for problem in json.loads(text))


def set_to_bytes(ids: Iterable[int]) -> bytes:
    return BitMap(list(ids), optimize=True).serialize()
