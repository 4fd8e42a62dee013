"""Verdicts, with the evidence that every report, issue and pull request prints from."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from enum import StrEnum
from typing import NamedTuple

from collectors.records import Job, Kind, Problem, Signature
from collectors.signatures import Diagnosis, a_suspected_bug, diagnose_together

RECENT_FAILURES = 10  # of a test, which are searched for signs of a real bug
IDLE_AFTER = timedelta(days=14)  # without a run, after which a test or a job is taken to have stopped


class State(StrEnum):
    """The five verdicts, worst first. Stored hashes depend on this class's name."""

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
    SCATTER = "scatter"  # it failed too many separate times for breaking and fixing to explain
    TOO_LITTLE = "too_little"  # it has failed, and the evidence does not yet say why
    STREAK_ENDED = "streak_ended"  # it was broken, and has passed since
    RATE_RULED_OUT = "rate_ruled_out"  # it has passed too often since to have its old rate
    LAPSED = "lapsed"  # it was a suspect, and has not failed for some tens of runs
    GONE = "gone"  # no job names it any more
    NO_FAILURE = "no_failure"  # no failure of it counts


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


FAILING_MARKS = (JobMark.FAILED, JobMark.RETRIED)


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
    brief: bool = False  # it began a streak that is short enough to be chance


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
        """The commit of `first_bad`, or None unless the fault is known to have come with it."""
        if not self.last_good or self.unread or self.last_good.commit == self.first_bad.commit:
            return None
        return self.first_bad.commit


@dataclass(frozen=True, slots=True, kw_only=True)
class Verdict:
    """What one test is on one platform, and the evidence for that. Templates read these fields by name."""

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
        """The failure rate in CI, or None with no run there, or where its passes cannot be known."""
        return self.failures / self.runs if self.interval else None

    @property
    def first_bad_commit(self) -> str | None:
        return self.onset.first_bad_commit if self.onset else None

    @property
    def last_failure(self) -> datetime | None:
        return self.sightings[-1].job.time if self.sightings else None

    def telling_failures(self) -> list[Occurrence]:
        """Return the failures that the verdict is about, oldest first: a breakage's, or those that came and went."""
        if self.onset:
            telling = [failure for failure in self.sightings if failure.job.time >= self.onset.first_bad.time]
        else:
            telling = [failure for failure in self.sightings if failure.flip or failure.brief]
        on_committed_code = [failure for failure in telling if not failure.job.edit]
        return on_committed_code or telling or list(self.sightings)

    def suspected_bug(self) -> Signature | None:
        """Return a recent failure that looks like a real bug. A breakage that was fixed is not held against it."""
        return a_suspected_bug([failure.signature for failure in self.sightings[-RECENT_FAILURES:]])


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
        return sorted({failure.test for failure in self.sightings})

    @property
    def platforms(self) -> list[str]:
        return sorted({failure.job.platform for failure in self.sightings})


@dataclass(frozen=True, slots=True, kw_only=True)
class JobSummary:
    """One job's counts of tests, and what was wrong with it."""

    job: Job
    on_default_branch: bool
    passed: int
    failed: int
    skipped: int
    gated: bool  # `flakewarden gate` wrapped its run
    gap: str | None  # why it was listed but not read
    problems: tuple[tuple[str, Problem], ...]  # by file name
    files: tuple[str, ...] = ()
    mass_failure: MassFailure | None = None

    @property
    def outage(self) -> bool:
        """Whether the job is an outage, or may be one, and so says nothing of any test."""
        return self.mass_failure is MassFailure.OUTAGE or self.mass_failure is MassFailure.PENDING


@dataclass(frozen=True, slots=True)
class TimelinePoint:
    """One point of a test's timeline."""

    job: Job
    mark: JobMark
    counted: bool  # part of CI's failure rate
    unexplained: bool = False  # the job failed with no failing test, so a pass in it clears nothing


def group_by_test(verdicts: Iterable[Verdict]) -> dict[str, list[Verdict]]:
    """Return each test's verdicts. The tests, and the verdicts of each, keep their order."""
    by_test: dict[str, list[Verdict]] = {}
    for verdict in verdicts:
        by_test.setdefault(verdict.test, []).append(verdict)
    return by_test


def count_tests(verdicts: Iterable[Verdict]) -> Counter[State]:
    """Count the tests that have each verdict. One that is broken here and flaky there is in both counts."""
    distinct = dict.fromkeys((verdict.test, verdict.state) for verdict in verdicts)
    return Counter(state for _, state in distinct)


def diagnosis_of(failures: Sequence[Occurrence]) -> Diagnosis | None:
    """Diagnose the failures of one cause, given oldest first."""
    newest = failures[-1]
    # Errors compare only within one test and platform, so those of the newest failure are taken.
    comparable = [
        failure.signature
        for failure in failures
        if failure.test == newest.test and failure.job.platform == newest.job.platform
    ]
    return diagnose_together(comparable[-RECENT_FAILURES:])


def blames_the_machine(signature: Signature) -> bool:
    return signature.kind in (Kind.RESOURCE, Kind.NETWORK)


def cause_key(failure: Occurrence) -> str:
    """Return the key of the failure's cause. Markers and the ledger store it, so it must never change."""
    if failure.fingerprint:
        return failure.fingerprint
    # A generic failure groups nothing: it is a cause of its own test alone.
    words = f"{failure.signature.kind} {failure.test}"
    return hashlib.sha256(words.encode(errors="replace")).hexdigest()[:16]


def group_causes(failures: Iterable[Occurrence]) -> list[Cause]:
    """Group failures by their cause, the most frequent cause first."""
    by_key = defaultdict(list)
    for failure in sorted(failures, key=lambda failure: (failure.job.time, failure.test, failure.job.platform)):
        by_key[cause_key(failure)].append(failure)
    causes = [Cause(key, generic=not alike[0].fingerprint, sightings=tuple(alike)) for key, alike in by_key.items()]
    return sorted(causes, key=lambda cause: (-len(cause.sightings), cause.key))
