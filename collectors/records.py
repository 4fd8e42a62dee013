"""What CI said, as plain values."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from enum import StrEnum
from typing import NamedTuple

WHOLE_SUITE = "*"  # in `ParsedFile.covered`: a run that left nothing out, but names no files
EVERY_PLATFORM = "*"  # of a gap that stands for a whole run, whose jobs were never listed
NO_PLATFORM = "default"  # of a job that names none
LOOSE_RUN = "file-"  # begins the run of a file that was given without one
CLOCK_SKEW = timedelta(days=1)  # a job dated further ahead than any time zone explains has a wrong date
READING = 3  # raise it when readers learn to keep more: a stored file of a lower one is then replaced if it comes again
YEARS = range(1971, 2100)  # in which a job can have run; reproducible builds write 1970, and a log can claim any date


def latest_believable_time() -> datetime:
    """The time after which a job's date is taken to be wrong."""
    return datetime.now(UTC) + CLOCK_SKEW


class Outcome(StrEnum):
    """How a test ended."""

    PASSED = "passed"
    FAILED = "failed"  # errors and crashes too
    SKIPPED = "skipped"  # expected failures too


class Kind(StrEnum):
    """What sort of failure a signature describes."""

    # An approximate comparison of finite numbers. So are `assert_array_less`, an error against a small limit, and
    # floating-point operands where an exact and an approximate check print the same (GoogleTest, JUnit, pandas).
    TOLERANCE = "tolerance"
    BOUND = "bound"  # a number against a one-sided threshold, such as `accuracy > 0.9`
    EXACT = "exact"  # an equality of arrays or numbers
    NAN = "nan"  # a comparison that failed on a NaN or an infinity
    SHAPE = "shape"  # shapes or lengths differ
    GRADIENT = "gradient"  # a numerical gradient check
    TIMEOUT = "timeout"
    CRASH = "crash"  # the process or the device died
    RESOURCE = "resource"  # memory, disk, file handles or ports ran out
    NETWORK = "network"  # a connection or a download failed
    OTHER = "other"


class Origin(StrEnum):
    """Who ran a job."""

    CI = "ci"
    TRIAL = "trial"
    LOCAL = "local"


class Flaw(StrEnum):
    """Why a file cannot be taken as the whole story of its run."""

    NO_TESTS = "no_tests"
    UNREADABLE = "unreadable"
    CUT_SHORT = "cut_short"  # no closing line: killed, crashed or truncated
    STOPPED_EARLY = "stopped_early"  # -x, --maxfail, an interrupt
    COUNTS_DISAGREE = "counts_disagree"
    COLLECTION_ERROR = "collection_error"
    UNKNOWN_RUN = "unknown_run"  # tests failed under a runner, or behind a prefix, that is not understood
    FAILED_JOB = "failed_job"  # the job failed, and no failing test was read
    UNNAMED_RETRIES = "unnamed_retries"  # tests failed and then passed, and it does not say which


@dataclass(frozen=True, slots=True)
class Signature:
    """What a failure says. Numbers are as it printed them, and None where it did not."""

    kind: Kind = Kind.OTHER
    family: str | None = None  # whose assertion: "numpy.assert_allclose", "gtest.EXPECT_NEAR", "acl.validate"
    exception: str | None = None
    message: str = ""  # one short line, secrets masked
    file: str | None = None  # the place in the project's own code
    line: int | None = None
    function: str | None = None
    rtol: float | None = None
    atol: float | None = None
    max_abs: float | None = None
    max_rel: float | None = None
    mismatched: int | None = None
    total: int | None = None
    shape: str | None = None
    dtype: str | None = None
    actual: tuple[float, ...] = ()  # a few sample values, paired with `desired`
    desired: tuple[float, ...] = ()
    details: Mapping[str, float | str | bool] = field(default_factory=dict, hash=False)  # particular to one family
    value: float | None = None  # of a bound: the number that was on the wrong side of `limit`
    limit: float | None = None


@dataclass(frozen=True, slots=True)
class Failure:
    """One failed try of a test."""

    signature: Signature = Signature()
    excerpt: str = ""  # bounded, secrets masked
    seed: int | None = None


@dataclass(frozen=True, slots=True)
class Result:
    """A test about which there is more to say than "passed" or "skipped": it failed, or was run many times."""

    test: str
    outcome: Outcome  # of the last try
    failures: tuple[Failure, ...] = ()  # one for each failed try, oldest first
    passes: int = 0  # tries that passed
    seconds: float | None = None  # of one try


@dataclass(frozen=True, slots=True)
class Problem:
    """One flaw of a file, with a sentence about it for people."""

    flaw: Flaw
    detail: str


@dataclass(frozen=True, slots=True)
class Selection:
    """A run left some of its tests out, as `-m "not slow"` does."""

    filters: str  # the options that did it, if the log shows the command
    selected: int
    deselected: int

    def __add__(self, other: "Selection") -> "Selection":
        """Combines the selections of two runs in one job. The filters are known only if both show theirs."""
        filters = ""
        if self.filters and other.filters:
            filters = "; ".join(sorted({self.filters, other.filters}))
        return Selection(filters, self.selected + other.selected, self.deselected + other.deselected)


@dataclass(frozen=True, slots=True, kw_only=True)
class ParsedFile:
    """What one log or JUnit file says. A test is in just one of `passed`, `skipped` and `results`.

    Nearly every test passes, so those are bare names. A name is `path/to/file.py::Class::test[params]` where the
    file gives a path, and else `dotted.module::Class::test[params]` or `Suite::test`.
    """

    runners: tuple[str, ...] = ()
    passed: tuple[str, ...] = ()
    skipped: tuple[str, ...] = ()
    results: tuple[Result, ...] = ()
    unnamed_passed: int = 0  # what the runner only counted
    unnamed_skipped: int = 0
    unnamed_failed: int = 0
    covered: tuple[str, ...] = ()  # test files run to the closing line, whose passes are not named
    selection: Selection | None = None  # None: no sign that a test of those files was left out
    environment: Mapping[str, str] = field(default_factory=dict, hash=False)  # versions and the like, by name
    problems: tuple[Problem, ...] = ()
    time: datetime | None = None  # when the run began, if the file states it; aware
    seconds: float | None = None
    commit: str | None = None  # what the checkout step says was tested
    afterwords: tuple[str, ...] = ()  # for each test program that printed more after its closing line, the first line
    gated: bool = False  # `flakewarden gate` wrapped the run
    job_failed: bool = False  # by the CI service's own words in the log
    name: str = ""  # the file's, for people
    digest: str = ""  # of its bytes, so that a job never gets one file twice


def holds_tests(file: ParsedFile) -> bool:
    """Whether a file names or counts any test."""
    if file.passed or file.skipped or file.results:
        return True
    return file.unnamed_passed + file.unnamed_skipped + file.unnamed_failed > 0


def holds_a_failed_test(file: ParsedFile) -> bool:
    """Whether a file names or counts a test whose last try failed."""
    return file.unnamed_failed > 0 or any(result.outcome is Outcome.FAILED for result in file.results)


class JobKey(NamedTuple):
    """What tells one job from every other."""

    run: str
    attempt: int
    platform: str
    name: str

    def __repr__(self) -> str:
        # Hashes of this text are stored in the ledger and in markers, so it must stay that of a plain tuple.
        return repr(tuple(self))


@dataclass(frozen=True, slots=True)
class Job:
    """One attempt of one CI job or shard. `run`, `attempt`, `platform` and `name` identify it."""

    run: str
    time: datetime  # aware
    attempt: int = 1
    platform: str = NO_PLATFORM
    name: str = ""  # with any shard number
    branch: str | None = None  # None: the default branch, unless `pr` or `fork` says otherwise
    commit: str | None = None  # what was tested (a pull request's merge); None is equal to no other
    edit: str = ""  # a hash of any edit or uncommitted change
    origin: Origin = Origin.CI
    pr: int | None = None
    head: str | None = None  # the pull request's own newest commit
    fork: bool = False  # untrusted
    url: str | None = None
    seconds: float | None = None
    conclusion: str | None = None  # the CI's own word, lower case: "success", "failure", "cancelled"
    source: str = ""  # where it was collected: "github", or a Jenkins job's URL
    source_id: str = ""  # its id there, to rerun it by

    @property
    def key(self) -> JobKey:
        return JobKey(self.run, self.attempt, self.platform, self.name)

    @property
    def is_loose_file(self) -> bool:
        return self.run.startswith(LOOSE_RUN)
