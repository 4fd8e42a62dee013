"""Secrets masked in names, links, notes and argument lists. The tables stay as they are.

It calls live code for masking, fingerprints and the names of loose files' runs.
`tests/bot/history/test_migrations.py` pins its results, so that a change there cannot alter them unnoticed.
"""

import hashlib
import json
import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import product
from typing import Any

import sqlalchemy as sa
from alembic import op

from bot.history import rows
from bot.history.loose_files import run_of_loose_file
from collectors.masking.records import masked_document, masked_signature, texts_in, with_texts_replaced
from collectors.masking.text import MASK, mask, mask_link, mask_name, mask_names
from collectors.records import LOOSE_RUN
from collectors.signatures import fingerprint
from collectors.signatures.former_fingerprints import with_former_fingerprint

revision = "0003"
down_revision = "0002"

_ROWS_AT_ONCE = {"test": 100_000, "excerpts": 20}  # so that memory does not grow with the history
_HALF_MASKED = re.compile(r"""(?P<flag>--[\w-]{1,50}+) \*\*\* [^-'"\n][^'"\n]{0,200}+(?<! )(?=(?P<quote>['"]))""")
_JOB_NAMES = ("run", "platform", "name", "branch", "commit", "head", "conclusion", "source", "source_id")


def upgrade() -> None:
    _mask_names("test")
    _mask_names("path")
    _change_rows("job", _masked_job)
    _change_rows("file", _masked_file)
    _change_rows("excerpts", _masked_excerpts, key="file_id")
    _change_texts("signature", _masked_signature, used_by="failure")
    _change_texts("environment", _masked_environment, used_by="file")
    _mask_notes()


def _run(statement: str, **values: object) -> sa.CursorResult[Any]:
    return op.get_bind().execute(sa.text(statement), values)


def _batches(table: str, key: str = "id") -> Iterator[list[Any]]:
    """Yield the table's rows in batches, the newest first."""
    below = 2**31 - 1
    size = _ROWS_AT_ONCE.get(table, 1000)
    query = f"SELECT * FROM {table} WHERE {key} < :below ORDER BY {key} DESC LIMIT {size}"
    while batch := list(_run(query, below=below)):
        yield batch
        below = getattr(batch[-1], key)


def _update(table: str, key: str, number: int, values: rows.Row) -> None:
    assignments = ", ".join(f'"{name}" = :{name}' for name in values)
    _run(f"UPDATE {table} SET {assignments} WHERE {key} = :number", **values, number=number)


def _change_rows(table: str, masked: Callable[[rows.Row], rows.Row], key: str = "id") -> None:
    for batch in _batches(table, key):
        for row in batch:
            old = row._asdict()
            if changed := {name: value for name, value in masked(old).items() if value != old[name]}:
                _update(table, key, old[key], changed)


def _mask_names(table: str) -> None:
    for batch in _batches(table):
        masked = mask_names([row.name for row in batch])
        for row in batch:
            if row.name not in masked:
                continue
            name = rows.storable(masked[row.name], rows.MAX_NAME_BYTES - 20)
            if _run(f"SELECT id FROM {table} WHERE name = :name", name=name).first():
                name = f"{name} ({row.id})"  # two secrets have one tag
            _update(table, "id", row.id, {"name": name})


def _masked_job(old: rows.Row) -> rows.Row:
    masked = mask_names([old[column] for column in _JOB_NAMES if old[column]])
    new = {column: masked.get(old[column], old[column]) for column in _JOB_NAMES}
    new["url"] = old["url"] and mask_link(old["url"])
    new["gap"] = old["gap"] and mask(_without_rest_of_argument(old["gap"]))
    has_new_facts = any(new[column] != old[column] for column in ("commit", "branch", "url"))
    if has_new_facts and old["run"].startswith(LOOSE_RUN):
        new["run"] = _loose_run(old)
    return new


def _loose_run(job: rows.Row) -> str:
    """Return the run that the same file and facts are given today. The old one was a quick hash of their secrets."""
    digest = _run("SELECT digest FROM file WHERE job_id = :job", job=job["id"]).scalar()
    time = rows.time_from(job["time"])
    for branch, given_time in product((job["branch"], f"refs/heads/{job['branch']}"), (None, time)):
        told = (digest, job["commit"], branch, given_time and given_time.timestamp(), job["pr"], job["url"])
        if job["run"] != LOOSE_RUN + hashlib.sha256(ascii(told).encode()).hexdigest()[:16]:
            continue
        run = run_of_loose_file(str(digest), job["commit"], branch, given_time, job["pr"], job["url"])
        taken = "SELECT id FROM job WHERE run = :run AND attempt = :attempt AND platform = :platform AND name = :name"
        platform = mask_name(job["platform"])
        name = mask_name(job["name"])
        if not _run(taken, run=run, attempt=job["attempt"], platform=platform, name=name).first():
            return run
        return f"{run}-{job['id']}"  # the file was given twice, with links that differ only in their secrets
    return str(job["run"])


def _masked_file(old: rows.Row) -> rows.Row:
    return {
        "name": mask_name(old["name"]),
        "digest": mask_name(old["digest"]),  # that of an unread file holds its name
        "problems": _masked_json(old["problems"]),
        "selection": old["selection"] and _masked_json(old["selection"]),
    }


def _masked_json(text: str) -> str:
    document = json.loads(text)
    repaired = {text: _without_rest_of_argument(text) for text in texts_in(document)}
    masked = masked_document(with_texts_replaced(document, repaired))
    return text if masked == document else json.dumps(masked)


def _masked_excerpts(old: rows.Row) -> rows.Row:
    texts = rows.excerpts_from_bytes(old["texts"])
    masked = [mask(_without_rest_of_argument(text)) for text in texts]
    return {} if masked == texts else {"texts": rows.excerpts_to_bytes(masked)}


def _without_rest_of_argument(text: str) -> str:
    """Mask the rest of `--password 'two words'`, of which release 0.1 masked only the quote and the first word."""

    def masked(match: re.Match[str]) -> str:
        line_so_far = text[text.rfind("\n", 0, match.start()) + 1 : match.start()]
        closes_nothing = line_so_far.count(match["quote"]) % 2 == 0
        return f"{match['flag']} {match['quote']}{MASK}" if closes_nothing else match[0]

    return _HALF_MASKED.sub(masked, text) if MASK in text else text


def _change_texts(table: str, masked: Callable[[str], rows.Row], used_by: str) -> None:
    """Mask a table that holds no text twice. Rows that have become equal are made one."""
    for batch in _batches(table):
        for row in batch:
            new = masked(row.text)
            if not new:
                continue
            digest = rows.digest_of(new["text"])
            twin = _run(f"SELECT id FROM {table} WHERE digest = :digest", digest=digest).scalar()
            if twin is None:
                _update(table, "id", row.id, new | {"digest": digest})
            elif twin != row.id:
                _update(used_by, f"{table}_id", row.id, {f"{table}_id": twin})
                _run(f"DELETE FROM {table} WHERE id = :id", id=row.id)


def _masked_signature(text: str) -> rows.Row:
    old = rows.signature_from_text(text)
    details = dict(old.details)
    if "source" in details:
        details["source"] = _without_rest_of_argument(str(details["source"]))
    new = masked_signature(replace(old, message=_without_rest_of_argument(old.message), details=details))
    if (new.message, new.file, new.details) == (old.message, old.file, old.details):
        return {}
    if fingerprint(new) != fingerprint(old):
        new = with_former_fingerprint(new, fingerprint(old))
    return {"text": rows.signature_to_text(new), "fingerprint": fingerprint(new)}


def _masked_environment(text: str) -> rows.Row:
    entries = json.loads(text)
    kept = {name: value for name, value in entries.items() if mask(f"{name}: {value}") == f"{name}: {value}"}
    return {} if kept == entries else {"text": json.dumps(kept)}


def _mask_notes() -> None:
    is_the_note = 'kind = :kind AND "key" = :key'
    for note in _run('SELECT kind, "key" FROM note').all():
        kind, key = note.kind, note.key
        value = _run(f"SELECT value FROM note WHERE {is_the_note}", kind=kind, key=key).scalar_one()
        new = {"kind": mask_name(kind), "key": mask_name(key), "value": _masked_json(value)}
        if new != {"kind": kind, "key": key, "value": value}:
            _run(f"DELETE FROM note WHERE {is_the_note}", kind=kind, key=key)
            _run('INSERT INTO note (kind, "key", value) VALUES (:kind, :key, :value) ON CONFLICT DO NOTHING', **new)
