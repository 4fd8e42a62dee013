"""Signatures stored once, excerpts compressed by file, and each file's environment and selection.

It calls live code for fingerprints and for the stored form of signatures and excerpts.
`tests/bot/history/test_migrations.py` pins its results, so that a change there cannot alter them unnoticed.
"""

from itertools import groupby

import sqlalchemy as sa
from alembic import op

from bot.history import rows
from collectors.signatures import fingerprint

revision = "0002"
down_revision = "0001"

_FILES_AT_ONCE = 200
_OLD_FAILURES = sa.text(
    "SELECT result.file_id, failure.* FROM result JOIN failure ON failure.result_id = result.id "
    "WHERE result.file_id BETWEEN :first AND :last ORDER BY result.file_id, failure.id"
)


def upgrade() -> None:
    op.add_column("file", sa.Column("reading", sa.Integer, nullable=False, server_default="1"))
    op.add_column("file", sa.Column("selection", sa.Text))
    op.add_column("file", sa.Column("environment_id", sa.Integer))
    op.create_index("ix_file_digest", "file", ["digest"])
    _table_of_texts("environment")
    signature = _table_of_texts("signature", sa.Column("fingerprint", sa.Text))
    excerpts = op.create_table(
        "excerpts",
        sa.Column("file_id", sa.Integer, _owner("file"), primary_key=True, autoincrement=False),
        sa.Column("texts", sa.LargeBinary, nullable=False),
    )
    failure = op.create_table(
        "compact_failure",
        _id(),
        sa.Column("result_id", sa.Integer, _owner("result"), nullable=False),
        sa.Column("tries", sa.Integer, nullable=False),
        sa.Column("seeds", sa.Text, nullable=False),
        sa.Column("signature_id", sa.Integer, sa.ForeignKey("signature.id"), nullable=False),
        sa.Column("excerpt", sa.Integer),
    )
    _copy_failures(signature, excerpts, failure)
    op.drop_table("failure")
    op.rename_table("compact_failure", "failure")
    op.create_index("ix_failure_result_id", "failure", ["result_id"])
    op.create_index("ix_failure_signature_id", "failure", ["signature_id"])


def _id() -> sa.Column[int]:
    return sa.Column("id", sa.Integer, primary_key=True, autoincrement=False)


def _owner(table: str) -> sa.ForeignKey:
    return sa.ForeignKey(f"{table}.id", ondelete="CASCADE")


def _table_of_texts(name: str, *more: sa.Column[str]) -> sa.Table:
    digest = sa.Column("digest", sa.LargeBinary, nullable=False, unique=True)
    return op.create_table(name, _id(), digest, sa.Column("text", sa.Text, nullable=False), *more)


def _copy_failures(signature: sa.Table, excerpts: sa.Table, failure: sa.Table) -> None:
    """Copy the failures of some files at a time, so that memory does not grow with the history."""
    connection = op.get_bind()
    file_ids = list(connection.scalars(sa.text("SELECT DISTINCT file_id FROM result ORDER BY file_id")))
    signature_ids: dict[bytes, int] = {}
    for start in range(0, len(file_ids), _FILES_AT_ONCE):
        batch = file_ids[start : start + _FILES_AT_ONCE]
        found = connection.execute(_OLD_FAILURES, {"first": batch[0], "last": batch[-1]})
        new: dict[sa.Table, list[rows.Row]] = {signature: [], excerpts: [], failure: []}
        for file_id, old_rows in groupby(found, key=lambda old: old.file_id):
            texts = []
            for old in old_rows:
                digest = rows.digest_of(old.signature)
                if digest not in signature_ids:
                    signature_ids[digest] = len(signature_ids) + 1
                    new[signature].append(_signature_row(signature_ids[digest], digest, old.signature))
                if old.excerpt:
                    texts.append(old.excerpt)
                kept = {"id": old.id, "result_id": old.result_id, "tries": old.tries, "seeds": old.seeds}
                position = len(texts) - 1 if old.excerpt else None
                new[failure].append(kept | {"signature_id": signature_ids[digest], "excerpt": position})
            if texts:
                new[excerpts].append({"file_id": file_id, "texts": rows.excerpts_to_bytes(texts)})
        for table, new_rows in new.items():
            if new_rows:
                connection.execute(table.insert(), new_rows)


def _signature_row(signature_id: int, digest: bytes, text: str) -> rows.Row:
    cause = fingerprint(rows.signature_from_text(text))
    return {"id": signature_id, "digest": digest, "text": text, "fingerprint": cause}
