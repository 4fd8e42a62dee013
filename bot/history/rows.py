"""Turns records into the values that the tables hold, and back. These forms are a stored format."""

import dataclasses
import hashlib
import json
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import UTC, datetime, timedelta
from typing import Any, TypeVar

from pydantic_core import from_json
from pyroaring import BitMap

from bot.support.strict_json import plain
from collectors.masking.records import masked_job
from collectors.records import Flaw, Job, Kind, Origin, Problem, Selection, Signature

Row = dict[str, Any]
T = TypeVar("T")

MAX_BATCH = 10_000  # values in one `IN`
MAX_COUNT = 2**31 - 1
MAX_NAME_BYTES = 2000  # PostgreSQL cannot index much more
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_JOB_FIELDS = tuple(field.name for field in dataclasses.fields(Job))
_MEASURES = ("rtol", "atol", "max_abs", "max_rel", "value", "limit")
_NOT_FINITE = ("inf", "-inf", "nan")  # as `plain` writes the numbers that JSON lacks
_SIGNATURE_DEFAULTS = dataclasses.asdict(Signature())


def storable(text: str, limit: int | None = None) -> str:
    """Escape what a database refuses, which is NUL and lone surrogates. Past the limit, a hash stands for the rest."""
    data = text.replace("\0", "\\x00").encode(errors="backslashreplace")
    if limit and len(data) > limit:
        return f"{data[: limit - 20].decode(errors='ignore')}...{hashlib.sha256(data).hexdigest()[:16]}"
    return data.decode()


def storable_names(names: list[str]) -> list[str]:
    """Return what `storable` gives for each name. Nearly always that is the name, which one look at them all shows."""
    text = "".join(names)
    if text.isascii() and "\0" not in text and max(map(len, names), default=0) <= MAX_NAME_BYTES:
        return names
    return [storable(name, MAX_NAME_BYTES) for name in names]


def bounded(claimed: int) -> int:
    """Fit a count into its column: a log can claim any number."""
    return max(0, min(claimed, MAX_COUNT))


def microseconds(time: datetime) -> int:
    return (time - _EPOCH) // timedelta(microseconds=1)


def time_from(microseconds: int) -> datetime:
    return _EPOCH + timedelta(microseconds=microseconds)


def job_to_row(job: Job) -> Row:
    """Return the job's columns, with their secrets masked."""
    job = masked_job(job)
    row = {name: getattr(job, name) for name in _JOB_FIELDS} | {"time": microseconds(job.time)}
    for name, value in row.items():
        if isinstance(value, str):
            limit = MAX_NAME_BYTES if name == "url" else MAX_NAME_BYTES // 3  # three texts share the key's index
            row[name] = storable(value, limit)
    return row


def job_from_row(row: Mapping[Any, Any]) -> Job:
    fields: Row = {name: row[name] for name in _JOB_FIELDS}
    fields.update(time=time_from(row["time"]), origin=Origin(row["origin"]))
    return Job(**fields)


def signature_to_text(signature: Signature) -> str:
    """Return the signature as JSON, without the fields that have their default."""
    known = {}
    for name, default in _SIGNATURE_DEFAULTS.items():
        value = getattr(signature, name)
        if value != default:
            known[name] = value
    text = json.dumps(plain(known), ensure_ascii=False)
    return text.encode(errors="replace").decode()  # no half of a surrogate pair


def signature_from_text(text: str) -> Signature:
    fields = from_json(text)  # several times quicker than `json`, and it shares the strings that repeat
    fields["kind"] = Kind(fields.get("kind", Kind.OTHER))
    for name in ("actual", "desired"):
        fields[name] = tuple(map(float, fields.get(name, ())))
    for name in _MEASURES:
        if name in fields and fields[name] in _NOT_FINITE:
            fields[name] = float(fields[name])
    details = fields.get("details", {})
    for name, value in details.items():
        if value in _NOT_FINITE:
            details[name] = float(value)
    return Signature(**fields)


def problems_from_text(text: str) -> tuple[Problem, ...]:
    return tuple(Problem(Flaw(problem["flaw"]), problem["detail"]) for problem in json.loads(text))


def set_to_bytes(ids: Iterable[int]) -> bytes:
    return BitMap(list(ids), optimize=True).serialize()


def selection_from_text(text: str | None) -> Selection | None:
    return Selection(**json.loads(text)) if text else None


def digest_of(text: str) -> bytes:
    return hashlib.sha256(text.encode()).digest()[:16]


def excerpts_to_bytes(excerpts: Sequence[str]) -> bytes:
    return zlib.compress(json.dumps(excerpts).encode())


def excerpts_from_bytes(data: bytes) -> list[str]:
    return list(json.loads(zlib.decompress(data)))


def in_batches(keys: Sequence[T]) -> Iterator[Sequence[T]]:
    """Split keys into batches, since a database takes only so many values in one `IN`."""
    for start in range(0, len(keys), MAX_BATCH):
        yield keys[start : start + MAX_BATCH]
