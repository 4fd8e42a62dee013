"""Tests, jobs, their files and their failures."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def _id() -> sa.Column[int]:
    return sa.Column("id", sa.Integer, primary_key=True, autoincrement=False)


def _required(kind: type, *names: str) -> list[sa.Column[object]]:
    return [sa.Column(name, kind, nullable=False) for name in names]


def _owner(table: str, index: bool = False) -> sa.Column[int]:
    return sa.Column(
        f"{table}_id", sa.Integer, sa.ForeignKey(f"{table}.id", ondelete="CASCADE"), nullable=False, index=index
    )


def upgrade() -> None:
    for table in ("test", "path"):
        op.create_table(table, _id(), sa.Column("name", sa.Text, nullable=False, unique=True))
    op.create_table(
        "job",
        _id(),
        *_required(sa.Text, "run", "platform", "name", "edit", "origin", "source", "source_id"),
        *(sa.Column(name, sa.Text) for name in ("branch", "commit", "head", "url", "conclusion", "gap")),
        sa.Column("attempt", sa.BigInteger, nullable=False),
        sa.Column("time", sa.BigInteger, nullable=False, index=True),
        sa.Column("pr", sa.BigInteger),
        sa.Column("fork", sa.Boolean, nullable=False),
        sa.Column("seconds", sa.Double),
        sa.UniqueConstraint("run", "attempt", "platform", "name"),
    )
    op.create_table(
        "file",
        _id(),
        _owner("job"),
        *_required(sa.Text, "digest", "name", "runners", "problems"),
        *_required(sa.LargeBinary, "passed", "skipped", "covered"),
        *_required(sa.BigInteger, "unnamed_passed", "unnamed_skipped", "unnamed_failed"),
        sa.Column("gated", sa.Boolean, nullable=False),
        sa.UniqueConstraint("job_id", "digest"),
    )
    op.create_table(
        "result",
        _id(),
        _owner("file", index=True),
        sa.Column("test_id", sa.Integer, sa.ForeignKey("test.id"), nullable=False),
        sa.Column("outcome", sa.Text, nullable=False),
        *_required(sa.Integer, "passes", "failures"),
        sa.Column("seconds", sa.Double),
    )
    op.create_table(
        "failure",
        _id(),
        _owner("result", index=True),
        sa.Column("tries", sa.Integer, nullable=False),
        *_required(sa.Text, "seeds", "signature", "excerpt"),
    )
    op.create_table(
        "note",
        sa.Column("kind", sa.Text, primary_key=True),
        sa.Column("key", sa.Text, primary_key=True),
        sa.Column("value", sa.Text, nullable=False),
    )
