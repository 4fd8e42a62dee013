"""The history as plain values: all that judging may look at."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime

from pyroaring import FrozenBitMap

from collectors.records import Job, Problem, Signature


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
    spelling: int
    failed: bool  # in the end
    passes: int
    failed_tries: int
    failures: tuple[StoredFailure, ...]
    seconds: float | None


@dataclass(frozen=True, slots=True)
class StoredFile:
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


@dataclass(frozen=True, slots=True)
class StoredJob:
    job: Job
    files: tuple[StoredFile, ...]
    gap: str | None


@dataclass(frozen=True, slots=True)
class Snapshot:
    jobs: tuple[StoredJob, ...] = ()
    spellings: Mapping[int, str] = field(default_factory=dict)
    paths: Mapping[int, str] = field(default_factory=dict)
    default_branch: str | None = None  # as GitHub gave it

    def until(self, time: datetime) -> "Snapshot":
        """The history as it stood then."""
        return replace(self, jobs=tuple(stored for stored in self.jobs if stored.job.time <= time))
