"""A file with the same content as another counts once. But where it has a problem, each of its names is kept.

Two shards that die in the same way, or before they print anything, leave equal logs.
"""

import hashlib
from collections.abc import Sequence
from pathlib import PurePath

import sqlalchemy as sa

from bot.history import rows, schema
from collectors.masking.text import mask_name
from collectors.records import ParsedFile


def copies_in_job(connection: sa.Connection, job_id: int, files: Sequence[ParsedFile]) -> list[ParsedFile]:
    """Return a stand-in for each file with a problem whose content the job has only under another name."""
    copies = []
    for file in files:
        if not file.problems:
            continue
        stored = _stored_names(connection, file, schema.file.c.job_id == job_id)
        if not any(_one_ends_the_other(name, _name_of(file)) for name in stored):
            copies.append(_stand_in(file))
    return copies


def copy_of_loose_file(connection: sa.Connection, file: ParsedFile) -> ParsedFile | None:
    """Return a stand-in for a loose file that another job has, unless it may be that very file in another folder."""
    if not file.problems:
        return None
    if any(name.name == _name_of(file).name for name in _stored_names(connection, file, sa.true())):
        return None
    return _stand_in(file)


def _stand_in(file: ParsedFile) -> ParsedFile:
    """Return a file with that name and those problems, and no tests."""
    of_name = hashlib.sha256(ascii(str(_name_of(file))).encode()).hexdigest()[:16]
    return ParsedFile(runners=file.runners, problems=file.problems, name=file.name, digest=f"{file.digest}:{of_name}")


def _stored_names(connection: sa.Connection, file: ParsedFile, where: sa.ColumnElement[bool]) -> list[PurePath]:
    query = sa.select(schema.file.c.name).where(schema.file.c.digest == file.digest, where)
    return [PurePath(name) for name in connection.scalars(query)]


def _name_of(file: ParsedFile) -> PurePath:
    """Return the name as it would be stored."""
    return PurePath(rows.storable(mask_name(file.name), rows.MAX_NAME_BYTES))


def _one_ends_the_other(first: PurePath, second: PurePath) -> bool:
    """Say whether two paths may be one file's, given from different folders."""
    return all(one == other for one, other in zip(reversed(first.parts), reversed(second.parts), strict=False))
