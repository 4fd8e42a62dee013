"""Verdicts, with the evidence that every report, issue and pull request prints from."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from enum import StrEnum
from typing import NamedTuple

from collectors.records import Job, Kind, Problem, Signature
from collectors.signatures import Diagnosis, a_suspected_bug, diagnose_together

RECENT_FAILURES = 10
IDLE_AFTER = timedelta(days=14)  # without a run, after which a test or a job is taken to have stopped


class State(StrEnum):
    """Worst first."""

    BROKEN = "broken"
    FLAKY = "flaky"
    SUSPECT = "suspect"
    FIXED = "fixed"
    STABLE = "stable"


class Basis(StrEnum):
    """What a verdict rests on."""

    STREAK = "streak"  # it fails run after run on the default branch
    TRIAL = "trial"  # it failed every run of a trial
    SAME_CODE = "same_code"  # it failed and passed on the same code
    SCATTER = "scatter"  # breaking and mending cannot explain its failures
    TOO_LITTLE = "too_little"
    STREAK_ENDED = "streak_ended"
    RATE_RULED_OUT = "rate_ruled_out"
    LAPSED = "lapsed"  # it was a suspect, and has not failed for some tens of runs
    GONE = "gone"  # no job names it any more
    NO_FAILURE = "no_failure"  # that counts


class MassFailure(StrEnum):
    """What became of a job's failing far more than its platform usually does."""

    OUTAGE = "outage"  # the platform recovered
    PENDING = "pending"  # it is too soon to say
    LASTING = "lasting"  # it went on, so its tests are broken


class JobMark(StrEnum):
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


class Occurrence(NamedTuple):
    """A test's failure in one job."""

    test: str
    job: Job
    signature: Signature  # of the last failed try
    fingerprint: str | None  # None: too generic to group by
    failures: int  # tries that failed
    passes: int
    failure_id: int  # for `History.excerpts`
    seeds: tuple[int, ...] = ()
    seconds: float | None = None
    excuse: Excuse | None = None
    flip: bool = False  # the test also passed on that code
    brief: bool = False  # it began a row of failures on a branch that is short enough to be chance


@dataclass(frozen=True, slots=True, kw_only=True)
class Onset:
    """Where a breakage began."""

    first_bad: Job
    last_good: Job | None  # None: no earlier pass is on record
    unread: int  # jobs of other commits between the two that could not be read or judged
    outage: Job | None  # the first of those in which it failed too
    is_mass_failure: bool
    is_first_run: bool  # the history begins there, so nothing is known of what came before

    @property
    def first_bad_commit(self) -> str | None:
        """None unless the fault is known to have come with it."""
        if not self.last_good or self.unread or self.last_good.commit == self.first_bad.commit:
            return None
        return self.first_bad.commit


@dataclass(frozen=True, slots=True, kw_only=True)
class Verdict:
    test: str
    platform: str
    state: State
    basis: Basis
    reason: str
    runs: int = 0  # in CI; trials are kept apart
    failures: int = 0
    implied: int = 0  # how many of the runs are implied passes
    interval: tuple[float, float] | None = None  # 95%, of the rate; None where there is no rate
    trial_runs: int = 0
    trial_failures: int = 0
    was: State | None = None  # FLAKY or BROKEN, if it is or has been
    onset: Onset | None = None  # of the breakage that it has, or has just had
    old_rate_floor: float | None = None  # the lower bound of its rate while it failed: what clean runs must rule out
    clean_runs: int = 0  # on the default branch since the last failure that counts, implied passes too
    real_clean_runs: int = 0  # of those, the ones that a runner named
    is_running: bool = True  # False: it has been skipped or left out lately
    sightings: tuple[Occurrence, ...] = ()  # the failures that count, oldest first
    excused: tuple[Occurrence, ...] = ()  # those that do not

    @property
    def rate(self) -> float | None:
        """None with no run in CI, or where its passes cannot be known."""
        return self.failures / self.runs if self.interval else None

    @property
    def first_bad_commit(self) -> str | None:
        return self.onset.first_bad_commit if self.onset else None

    @property
    def last_failure(self) -> datetime | None:
        return self.sightings[-1].job.time if self.sightings else None

    def telling_failures(self) -> list[Occurrence]:
        """Those that the verdict is about: a breakage's own, or the ones that came and went. Oldest first."""
        if self.onset:
            found = [one for one in self.sightings if one.job.time >= self.onset.first_bad.time]
        else:
            found = [one for one in self.sightings if one.flip or one.brief]
        return [one for one in found if not one.job.edit] or found or list(self.sightings)

    def suspected_bug(self) -> Signature | None:
        """Among its newest failures only, so that a breakage that was mended is not held against it for ever."""
        return a_suspected_bug([sighting.signature for sighting in self.sightings[-RECENT_FAILURES:]])


@dataclass(frozen=True, slots=True)
class Cause:
    """Failures with one fingerprint. A generic failure is a cause of its own test alone."""

    key: str  # lasting, and safe in a file name or a marker
    generic: bool
    sightings: tuple[Occurrence, ...]  # oldest first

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
    gated: bool
    gap: str | None  # why it was listed but not read
    problems: tuple[tuple[str, Problem], ...]  # by file name
    files: tuple[str, ...] = ()
    mass_failure: MassFailure | None = None

    @property
    def outage(self) -> bool:
        """Whether it says nothing of any test."""
        return self.mass_failure is MassFailure.OUTAGE or self.mass_failure is MassFailure.PENDING


@dataclass(frozen=True, slots=True)
class TimelinePoint:
    """One point of a test's timeline."""

    job: Job
    mark: JobMark
    counted: bool  # part of CI's failure rate


def diagnosis_of(sightings: Sequence[Occurrence]) -> Diagnosis | None:
    """Of a cause. Errors compare only within one test and platform, so the newest failure's are taken."""
    last = sightings[-1]
    own = [one.signature for one in sightings if (one.test, one.job.platform) == (last.test, last.job.platform)]
    return diagnose_together(own[-RECENT_FAILURES:])


def blames_the_machine(signature: Signature) -> bool:
    return signature.kind in (Kind.RESOURCE, Kind.NETWORK)


def cause_key(sighting: Occurrence) -> str:
    """A generic failure groups nothing: it is a cause of its own test alone."""
    if sighting.fingerprint:
        return sighting.fingerprint
    words = f"{sighting.signature.kind} {sighting.test}"
    return hashlib.sha256(words.encode(errors="replace")).hexdigest()[:16]


def group_causes(sightings: Iterable[Occurrence]) -> list[Cause]:
    groups = defaultdict(list)
    for sighting in sorted(sightings, key=lambda each: (each.job.time, each.test, each.job.platform)):
        groups[cause_key(sighting)].append(sighting)
    causes = [Cause(key, not alike[0].fingerprint, tuple(alike)) for key, alike in groups.items()]
    return sorted(causes, key=lambda cause: (-len(cause.sightings), cause.key))
