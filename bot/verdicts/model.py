"""Verdicts, with the evidence that every report, issue and pull request prints from."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum

from collectors.records import Job, Problem, Signature
from collectors.signatures import Diagnosis, a_suspected_bug, diagnose_together

RECENT_FAILURES = 10


class State(StrEnum):
    """Worst first."""

    BROKEN = "broken"
    FLAKY = "flaky"
    SUSPECT = "suspect"
    FIXED = "fixed"
    STABLE = "stable"


class Mark(StrEnum):
    """What one job says of one test."""

    PASSED = "passed"
    IMPLIED = "implied"  # not listed as failing, in a file that ran whole; it may have been a skip
    SKIPPED = "skipped"
    FAILED = "failed"
    RETRIED = "retried"  # both failed and passed


class Excuse(StrEnum):
    """Why a failure counts against no test."""

    FORK = "fork"
    OUTAGE = "outage"
    PULL_REQUEST = "pull request"  # only that pull request's own changes show it
    EDIT = "edit"  # a trial of changed code


@dataclass(frozen=True, slots=True)
class Sighting:
    """A test's failure in one job."""

    test: str
    job: Job
    signature: Signature  # of the last failed try
    fingerprint: str | None  # None: too generic to group by
    failures: int  # tries that failed
    passes: int
    result_id: int  # for `History.excerpts`
    seeds: tuple[int, ...] = ()
    seconds: float | None = None
    excuse: Excuse | None = None
    flip: bool = False  # the test also passed on that code
    brief: bool = False  # it began a row of failures on a branch that is short enough to be chance


@dataclass(frozen=True, slots=True)
class Verdict:
    test: str
    platform: str
    state: State
    reason: str
    runs: int = 0  # in CI; trials are kept apart
    failures: int = 0
    implied: int = 0  # how many of the runs are implied passes
    interval: tuple[float, float] | None = None  # 95%, of the rate
    trial_runs: int = 0
    trial_failures: int = 0
    was: State | None = None  # FLAKY or BROKEN, if it is or has been
    first_bad_commit: str | None = None
    old_rate_floor: float | None = None  # the lower bound of its rate while it failed: what clean runs must rule out
    clean_runs: int = 0  # on the default branch since the last failure that counts, implied passes too
    real_clean_runs: int = 0  # of those, the ones that a runner named
    sightings: tuple[Sighting, ...] = ()  # the failures that count, oldest first
    excused: tuple[Sighting, ...] = ()  # those that do not

    @property
    def rate(self) -> float | None:
        return self.failures / self.runs if self.runs else None

    @property
    def last_failure(self) -> datetime | None:
        return max((sighting.job.time for sighting in self.sightings), default=None)

    def suspected_bug(self) -> Signature | None:
        """Among its newest failures only, so that a breakage that was mended is not held against it for ever."""
        return a_suspected_bug([sighting.signature for sighting in self.sightings[-RECENT_FAILURES:]])


@dataclass(frozen=True, slots=True)
class Cause:
    """Failures with one fingerprint. A generic failure is a cause of its own test alone."""

    key: str  # lasting, and safe in a file name or a marker
    generic: bool
    sightings: tuple[Sighting, ...]  # oldest first

    @property
    def signature(self) -> Signature:
        return self.sightings[-1].signature

    @property
    def tests(self) -> list[str]:
        return sorted({sighting.test for sighting in self.sightings})

    @property
    def platforms(self) -> list[str]:
        return sorted({sighting.job.platform for sighting in self.sightings})


@dataclass(frozen=True, slots=True)
class JobSummary:
    job: Job
    on_default_branch: bool
    passed: int
    failed: int
    skipped: int
    outage: bool
    gated: bool
    gap: str | None  # why it was listed but not read
    problems: tuple[tuple[str, Problem], ...]  # by file name
    files: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class Run:
    """One point of a test's timeline."""

    job: Job
    mark: Mark
    counted: bool  # part of CI's failure rate


def diagnosis_of(sightings: Sequence[Sighting]) -> Diagnosis | None:
    """Of a cause. Errors compare only within one test and platform, so the newest failure's are taken."""
    last = sightings[-1]
    own = [one.signature for one in sightings if (one.test, one.job.platform) == (last.test, last.job.platform)]
    return diagnose_together(own[-RECENT_FAILURES:])
