"""What a collection did. The fields here are the keys of `collect --json`."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import KW_ONLY, dataclass, field
from datetime import UTC, datetime

from bot.history.notes import LAST_COLLECTION, CollectionNote
from bot.history.store import History
from collectors.errors import UserError
from collectors.masking.text import mask
from collectors.sources.http import OutOfQuota

MAX_WARNINGS = 20


@dataclass
class SourceSummary:
    """What a collection did with one source."""

    source: str
    _: KW_ONLY
    listed: int = 0  # runs or builds in the window
    runs: int = 0  # of them, read to the end this time
    running: int = 0
    unread: int = 0  # left for next time
    jobs: int = 0
    jobs_with_tests: int = 0
    files: int = 0
    gaps: int = 0  # jobs that could not be read
    stopped: str | None = None  # by a quota, which is no error
    error: str | None = None
    warnings: list[str] = field(default_factory=list)

    def warn(self, text: str) -> None:
        if len(self.warnings) >= MAX_WARNINGS:
            return
        text = mask(text)
        if text not in self.warnings:
            self.warnings.append(text)

    @contextmanager
    def catching_errors(self) -> Iterator[None]:
        """Notes here what stops this source, so that the other sources still get their turn."""
        try:
            yield
        except OutOfQuota as error:
            self.stopped = str(error)
        except UserError as error:
            self.error = mask(str(error))


@dataclass(frozen=True, kw_only=True)
class CollectSummary:
    """What a collection did with all its sources."""

    jobs: int
    files: int
    gaps: int
    unread: int
    errors: list[str]
    warnings: list[str]
    sources: Sequence[SourceSummary]

    @classmethod
    def of(cls, parts: Sequence[SourceSummary]) -> "CollectSummary":
        warnings = [warning for part in parts for warning in part.warnings]
        for part in parts:
            if part.stopped:
                warnings.append(f"{part.source}: {part.stopped}. The next collection goes on.")
        return cls(
            jobs=sum(part.jobs for part in parts),
            files=sum(part.files for part in parts),
            gaps=sum(part.gaps for part in parts),
            unread=sum(part.unread for part in parts),
            errors=[part.error for part in parts if part.error],
            warnings=warnings,
            sources=parts,
        )


def record_collection(history: History, summary: CollectSummary) -> None:
    """Leaves a note for `/healthz` and the digest, which warn when data has stopped coming."""
    now = datetime.now(UTC).isoformat()
    last_success: str | None = now
    if summary.errors:
        before = LAST_COLLECTION.read(history)
        last_success = before["last_success"] if before else None
    note = CollectionNote(
        time=now,
        ok=not summary.errors,
        errors=summary.errors,
        jobs=summary.jobs,
        unread=summary.unread,
        last_success=last_success,
    )
    LAST_COLLECTION.write(history, note)
