"""The history as plain values: all that judging may look at."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime

from pyroaring import FrozenBitMap

from collectors.records import Job, Problem, Selection, Signature

_NOTHING = FrozenBitMap()


@dataclass(frozen=True, slots=True)
class StoredFailure:
    """The tries of one test, in one file, that failed in one way."""

    id: int
    signature: Signature
    fingerprint: str | None
    count: int
    seeds: tuple[int, ...]


@dataclass(frozen=True, slots=True)
class StoredResult:
    """A test that failed at least once in one file, or was run many times."""

    spelling: int  # a key of `Snapshot.spellings`
    failed: bool  # in the end
    passes: int
    failed_tries: int
    failures: tuple[StoredFailure, ...]
    seconds: float | None


@dataclass(frozen=True, slots=True, kw_only=True)
class StoredFile:
    """What the history keeps of one `ParsedFile`."""

    name: str
    passed: FrozenBitMap  # of spellings
    skipped: FrozenBitMap
    covered: FrozenBitMap  # of paths
    results: tuple[StoredResult, ...]
    unnamed_passed: int
    unnamed_skipped: int
    unnamed_failed: int
    problems: tuple[Problem, ...]
    gated: bool
    selection: Selection | None
    environment: str | None  # JSON, which only the few jobs that an incident compares are worth decoding for


@dataclass(frozen=True, slots=True)
class StoredJob:
    """A job with its files, or with the reason why it has none."""

    job: Job
    files: tuple[StoredFile, ...]
    gap: str | None
    workflow: str | None = None


@dataclass(frozen=True, slots=True)
class Snapshot:
    """Every job in the history, with the names that their sets of numbers stand for."""

    jobs: tuple[StoredJob, ...] = ()
    spellings: Mapping[int, str] = field(default_factory=dict)
    paths: Mapping[int, str] = field(default_factory=dict)
    default_branch: str | None = None  # as GitHub gave it
    future_jobs: tuple[Job, ...] = ()  # set aside: one wrong date would make all the others look old

    def until(self, time: datetime) -> "Snapshot":
        """Return the history as it stood then."""
        return replace(self, jobs=tuple(stored for stored in self.jobs if stored.job.time <= time))


def union(sets: Sequence[FrozenBitMap]) -> FrozenBitMap:
    if not sets:
        return _NOTHING
    if len(sets) == 1:
        return sets[0]  # not a copy: most jobs have one file, and many share its sets
    return FrozenBitMap.union(*sets)
