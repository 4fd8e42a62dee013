"""What one invocation of a runner said. A log may hold many."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import Enum, auto

from collectors.masking.text import mask
from collectors.records import WHOLE_SUITE, Failure, Flaw, Kind, Outcome, Problem, Selection, Signature

MAX_NAME_BYTES = 130_000_000  # about 750,000 names; later passes and skips are counted, not named
MAX_EXPLAINED = 10_000  # later failures are named, but their text is not kept
MAX_FAILURES = 100_000  # later ones are only counted
MAX_PREFIXES = 5000  # lines from which a prefix is learnt
MAX_DETAIL = 300  # characters of a problem's sentence
_MAX_UNCOUNTED = 100_000  # names
_MIN_WORTH_REMEMBERING = 1000
_ENTRY_BYTES = 110  # what Python spends on a name beyond its characters


class Relation(Enum):
    """How a run stands to the earlier runs of its log."""

    APART = auto()  # perhaps another environment: its passes say nothing of another run's failures
    REPEAT = auto()  # the same tests again, and every failure stands
    RETRY = auto()  # failed tests again, and the last try decides


class MemoryBudget:
    """Keeps the memory for one log bounded, however many runs it holds."""

    def __init__(self) -> None:
        self.name_bytes = MAX_NAME_BYTES
        self._failures = 0
        self._prefixes = 0
        self.has_too_many_prefixes = False

    def allows_a_prefix(self) -> bool:
        """Counts one more try to learn a prefix, and says whether that is within the limit."""
        self._prefixes += 1
        if self._prefixes > MAX_PREFIXES:
            self.has_too_many_prefixes = True
        return not self.has_too_many_prefixes

    @property
    def has_room_for_failures(self) -> bool:
        return self._failures < MAX_FAILURES

    def failure(self, text: str, kind: Kind | None = None) -> Failure:
        """Reads a failure's text. `kind` is what the runner knows and the text may not say: a crash or a timeout."""
        self._failures += 1
        if self._failures > MAX_EXPLAINED:
            return UNEXPLAINED
        if kind is None and not text.strip():
            return UNEXPLAINED
        from collectors.signatures.failures import read_failure  # a green log never needs the signatures

        return read_failure(text.strip("\n"), kind)


UNEXPLAINED = Failure()  # a failure of which the log says nothing; compared by identity
_ALSO_FAILED = Failure(Signature(message="It also failed in another way, which the log does not show"))


class OutcomeCounts:
    """How often each test had some outcome."""

    def __init__(self, budget: MemoryBudget) -> None:
        self.total = 0  # how many names were added, with repeats
        self.unnamed = 0
        self._counts: Counter[str] = Counter()
        self._uncounted: list[str] = []
        self._budget = budget
        self._spent = 0  # bytes
        self._cost_of_uncounted = 0

    @property
    def counts(self) -> Counter[str]:
        self._count()
        return self._counts

    def add(self, names: Sequence[str]) -> None:
        """Counts these tests once each. It takes a list, since a call for each test of a large log would be slow."""
        if not names:
            return
        self.total += len(names)
        if self._budget.name_bytes <= 0 or len(self._uncounted) >= _MAX_UNCOUNTED:
            self._count()
        if self._budget.name_bytes <= 0:
            known = [name for name in names if name in self._counts]
            self.unnamed += len(names) - len(known)
            self._counts.update(known)
            return
        self._uncounted += names
        cost = len(names) * (_ENTRY_BYTES + _usual_length(names))
        self._cost_of_uncounted += cost
        self._budget.name_bytes -= cost

    def _count(self) -> None:
        """Counts the names that have come since the last time, and gives the budget back what repeats took of it."""
        names = self._uncounted
        if not names:
            return
        known_before = len(self._counts)
        if known_before:
            self._counts.update(names)
        else:
            self._counts = _last_count.of(names)
        cost = self._cost_of_uncounted * (len(self._counts) - known_before) // len(names)
        self._spent += cost
        self._budget.name_bytes += self._cost_of_uncounted - cost
        self._uncounted = []
        self._cost_of_uncounted = 0

    def absorb(self, other: "OutcomeCounts") -> None:
        """Takes over another's names, and gives the budget back what the two had in common."""
        names_apart = len(self.counts) + len(other.counts)
        if self.counts:
            self.counts.update(other.counts)
        else:
            self._counts = other.counts  # most logs have one run, whose names need not be copied
        names_in_common = names_apart - len(self.counts)
        self._budget.name_bytes += other._spent * names_in_common // max(len(other.counts), 1)
        self.unnamed += other.unnamed

    def fill_to(self, counted: int) -> None:
        """Takes the runner's own count. The tests beyond the named ones are unnamed."""
        self.unnamed += max(0, counted - self.total)

    @property
    def has_tests(self) -> bool:
        return bool(self.counts or self.unnamed)


class _LastCount:
    """The names that were last counted. A job mostly passes what the one before did, and a copy is far quicker."""

    def __init__(self) -> None:
        self._last: tuple[list[str], Counter[str]] = ([], Counter())

    def of(self, names: list[str]) -> Counter[str]:
        if len(names) < _MIN_WORTH_REMEMBERING:
            return Counter(names)
        last_names, counts = self._last
        if names != last_names:
            counts = Counter(names)
            self._last = (names, counts)
        return counts.copy()


_last_count = _LastCount()


def _usual_length(names: Sequence[str]) -> int:
    """The mean length of up to 16 of the names."""
    sample = names[:: len(names) // 16 + 1]
    return sum(map(len, sample)) // len(sample)


@dataclass(slots=True)
class Tries:
    """The tries of a test that failed at least once."""

    failures: list[Failure] = field(default_factory=list)
    outcome: Outcome = Outcome.FAILED  # of the last try
    passes: int = 0
    seconds: float | None = None

    def take_from_a_copy(self, copy: "Tries") -> None:
        """Takes in how the same try ended on another rank. It has failed if it did on any."""
        if copy.outcome is Outcome.FAILED:
            self.outcome = Outcome.FAILED
        if not (self.failures and copy.failures):
            return
        own, other = self.failures[-1], copy.failures[-1]
        if other is UNEXPLAINED or other.signature == own.signature:
            return
        self.failures[-1] = other if own is UNEXPLAINED else _as_one([own, other])


class RunnerSession:
    """The results of one run, which its reader fills in."""

    def __init__(self, runner: str, budget: MemoryBudget) -> None:
        self.runner = runner
        self.passed = OutcomeCounts(budget)
        self.skipped = OutcomeCounts(budget)
        self.failed: dict[str, Tries] = {}
        self.unnamed_failed = 0
        self.covered: list[str] = []  # test files run to the closing line, whose passes are not named
        self.selection: Selection | None = None
        self.header = ""  # what the runner says of itself and the machine, before the first test
        self.problems: list[Problem] = []
        self.afterword = ""  # the first line that its program printed after the closing line
        self.seconds: float | None = None
        self.relation = Relation.APART
        self.prefix = ""  # tells the prefix of its lines from others
        self.rank = ""  # where several processes each print the same run: the number of this one
        self.closing_line = ""  # where its reader keeps it
        self.is_only_an_end = False  # the log shows nothing of it before that line
        self.resumes = False  # takes up where the run before it stopped
        self.retried: int | None = None  # of a retry that names no passes: how many tests it ran, all to an end

    def fail(self, test: str, failure: Failure, seconds: float | None = None) -> Tries:
        """Records one failed try of a test."""
        if test not in self.failed and len(self.failed) >= MAX_FAILURES:
            self.unnamed_failed += 1
            return Tries()
        tries = self.failed.setdefault(test, Tries())
        if len(tries.failures) < MAX_FAILURES:
            tries.failures.append(failure)
        if seconds is not None:
            tries.seconds = seconds
        return tries

    def fail_once(self, test: str, failures: list[Failure], seconds: float | None = None) -> None:
        """Records a last try that may have failed in several ways, in subtests or teardown.

        Each way is kept as a failure, so that none hides behind a known one.
        """
        explained = [failure for failure in failures if failure is not UNEXPLAINED]
        if explained:
            failures = explained + [_ALSO_FAILED] * (len(failures) - len(explained))
        ways: dict[object, list[Failure]] = {}
        for failure in failures:
            signature = failure.signature
            way = (signature.kind, signature.exception, signature.file, signature.line)
            ways.setdefault(way, []).append(failure)
        for alike in reversed(ways.values()):  # the first way is the main one, and the last failure is what is shown
            tries = self.fail(test, _as_one(alike), seconds)
            tries.outcome = Outcome.FAILED

    def cover_whole_suite(self) -> None:
        """Notes that a run which named neither its passes nor its files left nothing out."""
        if self.problems or self.unnamed_failed:
            return
        if self.passed.unnamed and not self.passed.counts:
            self.covered = [WHOLE_SUITE]

    def flag(self, flaw: Flaw, detail: str) -> None:
        """Records why this run cannot be taken as whole."""
        masked = mask(detail[:2000])  # before the last cut, which could make a secret unrecognisable
        self.problems.append(Problem(flaw, masked[:MAX_DETAIL]))

    def check_count(self, what: str, counted: int, read: int) -> None:
        """Flags the run if the runner's own count differs from what was read."""
        if counted != read:
            self.flag(Flaw.COUNTS_DISAGREE, f"{self.runner} counted {counted} {what}, but the log shows {read}")

    def check_failures(self, counted: int, read: int) -> None:
        """Checks the count of failures. Those that the log does not show are kept, without names."""
        self.unnamed_failed += max(0, counted - read)
        self.check_count("failed", counted, read)

    def cut_short(self, where: str | None = None) -> None:
        """Flags a run that has no closing line. `where` is the test or file that was running."""
        detail = f"{self.runner} never printed its closing line"
        if where:
            detail += f"; it was in {where}"
        self.flag(Flaw.CUT_SHORT, detail)

    def still_failing(self) -> list[str]:
        """The tests whose last try failed."""
        return [test for test, tries in self.failed.items() if tries.outcome is Outcome.FAILED]

    @property
    def size(self) -> int:
        """How many tests it ran."""
        passed = self.passed.counts
        failed = sum(test not in passed for test in self.failed) + self.unnamed_failed
        return len(passed) + self.passed.unnamed + len(self.skipped.counts) + self.skipped.unnamed + failed

    @property
    def has_failures(self) -> bool:
        if self.unnamed_failed:
            return True
        return any(tries.outcome is Outcome.FAILED for tries in self.failed.values())

    @property
    def has_tests(self) -> bool:
        if self.failed or self.unnamed_failed:
            return True
        return self.passed.has_tests or self.skipped.has_tests

    @property
    def is_empty(self) -> bool:
        """Whether there is nothing to tell, as when a stray line only looked like a runner's."""
        return not self.has_tests and not self.problems


def _as_one(failures: list[Failure]) -> Failure:
    if len(failures) == 1:
        return failures[0]
    from collectors.signatures.failures import as_one_failure  # a green log never needs the signatures

    return as_one_failure(failures)
