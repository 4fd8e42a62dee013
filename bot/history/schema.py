"""The tables. A change here needs a migration, and `REVISION` set to it.

Nearly every result is a pass, so a file keeps its passes and skips as compressed sets of test numbers, and only
failures get rows. Ids are handed out under the write lock, not by a sequence, so that the sets stay dense.
"""

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Double,
    ForeignKey,
    Integer,
    LargeBinary,
    MetaData,
    String,
    Table,
    Text,
    UniqueConstraint,
)

REVISION = "0004"
VERSION_TABLE = "flakewarden_version"

metadata = MetaData()


def _id() -> Column[int]:
    return Column("id", Integer, primary_key=True, autoincrement=False)


# One row for each spelling of a test. Spellings merge when read, so stored sets are never rewritten.
test = Table("test", metadata, _id(), Column("name", Text, nullable=False, unique=True))

# The test files that logs have covered.
path = Table("path", metadata, _id(), Column("name", Text, nullable=False, unique=True))

# One row for each attempt: the columns before `gap` are those of `collectors.records.Job`.
job = Table(
    "job",
    metadata,
    _id(),
    Column("run", Text, nullable=False),
    Column("attempt", BigInteger, nullable=False),
    Column("platform", Text, nullable=False),
    Column("name", Text, nullable=False),
    Column("time", BigInteger, nullable=False, index=True),  # microseconds since 1970, UTC
    Column("branch", Text),
    Column("commit", Text),
    Column("edit", Text, nullable=False),
    Column("origin", Text, nullable=False),
    Column("pr", BigInteger),
    Column("head", Text),
    Column("fork", Boolean, nullable=False),
    Column("url", Text),
    Column("seconds", Double),
    Column("conclusion", Text),
    Column("source", Text, nullable=False),
    Column("source_id", Text, nullable=False),
    Column("gap", Text),  # why it was listed but not read
    Column("workflow", Text),  # the name of its file, for a job of GitHub Actions
    UniqueConstraint("run", "attempt", "platform", "name"),
)

# What logs said of their machines, each stored once: the shards of a run, and most runs, say the same.
environment = Table(
    "environment",
    metadata,
    _id(),
    Column("digest", LargeBinary, nullable=False, unique=True),  # of the text, which is too long to index
    Column("text", Text, nullable=False),  # JSON: values by name
)

file = Table(
    "file",
    metadata,
    _id(),
    Column("job_id", ForeignKey("job.id", ondelete="CASCADE"), nullable=False),
    Column("digest", Text, nullable=False, index=True),
    Column("name", Text, nullable=False),
    Column("runners", Text, nullable=False),  # JSON list
    Column("passed", LargeBinary, nullable=False),  # portable Roaring bitmap of test ids
    Column("skipped", LargeBinary, nullable=False),
    Column("covered", LargeBinary, nullable=False),  # the same, of path ids
    Column("unnamed_passed", BigInteger, nullable=False),
    Column("unnamed_skipped", BigInteger, nullable=False),
    Column("unnamed_failed", BigInteger, nullable=False),
    Column("problems", Text, nullable=False),  # JSON list of {flaw, detail}
    Column("gated", Boolean, nullable=False),
    Column("reading", Integer, nullable=False, server_default="1"),  # `collectors.records.READING` when it was stored
    Column("selection", Text),  # JSON: `collectors.records.Selection`
    Column("environment_id", Integer),
    UniqueConstraint("job_id", "digest"),
)

# A file's excerpts are compressed together: the cases of one function print nearly the same text.
excerpts = Table(
    "excerpts",
    metadata,
    Column("file_id", ForeignKey("file.id", ondelete="CASCADE"), primary_key=True, autoincrement=False),
    Column("texts", LargeBinary, nullable=False),  # a JSON list, through zlib
)

# Each is stored once: a broken test fails in the same words for months.
signature = Table(
    "signature",
    metadata,
    _id(),
    Column("digest", LargeBinary, nullable=False, unique=True),
    Column("text", Text, nullable=False),  # JSON: the known fields of `collectors.records.Signature`
    Column("fingerprint", Text),
)

# A test that failed at least once in a file, or was under trial.
result = Table(
    "result",
    metadata,
    _id(),
    Column("file_id", ForeignKey("file.id", ondelete="CASCADE"), nullable=False, index=True),
    Column("test_id", ForeignKey("test.id"), nullable=False),
    Column("outcome", Text, nullable=False),  # of the last try
    Column("passes", Integer, nullable=False),  # tries that passed
    Column("failures", Integer, nullable=False),  # tries that failed; one try can fail in several ways
    Column("seconds", Double),
)

# The tries of a result that failed in one way, with the worst of them as their example.
failure = Table(
    "failure",
    metadata,
    _id(),
    Column("result_id", ForeignKey("result.id", ondelete="CASCADE"), nullable=False, index=True),
    Column("tries", Integer, nullable=False),
    Column("seeds", Text, nullable=False),  # JSON list
    Column("signature_id", ForeignKey("signature.id"), nullable=False, index=True),
    Column("excerpt", Integer),  # its position among its file's excerpts
)

# Small JSON values beside the jobs: `notes.py` lists them.
note = Table(
    "note",
    metadata,
    Column("kind", Text, primary_key=True),
    Column("key", Text, primary_key=True),
    Column("value", Text, nullable=False),
)

# Alembic's own table, as it makes it.
version = Table(VERSION_TABLE, MetaData(), Column("version_num", String(32), primary_key=True))
