"""What one invocation of a runner said. A log may hold many."""

from collections import Counter
from dataclasses import dataclass, field
from enum import Enum, auto

from collectors.masking.text import mask
from collectors.records import WHOLE_SUITE, Failure, Flaw, Kind, Outcome, Problem, Selection, Signature

MAX_NAME_BYTES = 130_000_000  # about 750,000 names; later passes and skips are counted, not named
MAX_EXPLAINED = 10_000  # later failures are named, but their text is not kept
MAX_FAILURES = 100_000  # later ones are only counted
MAX_DETAIL = 300  # characters of a problem's sentence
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
        self.counts: Counter[str] = Counter()
        self.total = 0  # how many names were added, with repeats
        self.unnamed = 0
        self._budget = budget
        self._spent = 0  # bytes

    def add(self, names: list[str]) -> None:
        """Counts these tests once each. It takes a list, since a call for each test of a large log would be slow."""
        if not names:
            return
        self.total += len(names)
        if self._budget.name_bytes <= 0:
            known = [name for name in names if name in self.counts]
            self.unnamed += len(names) - len(known)
            names = known
        known_before = len(self.counts)
        self.counts.update(names)
        if new_names := len(self.counts) - known_before:
            cost = new_names * (_ENTRY_BYTES + _usual_length(names))
            self._spent += cost
            self._budget.name_bytes -= cost

    def absorb(self, other: "OutcomeCounts") -> None:
        """Takes over another's names, and gives the budget back what the two had in common."""
        names_apart = len(self.counts) + len(other.counts)
        if self.counts:
            self.counts.update(other.counts)
        else:
            self.counts = other.counts  # most logs have one run, whose names need not be copied
        names_in_common = names_apart - len(self.counts)
        self._budget.name_bytes += other._spent * names_in_common // max(len(other.counts), 1)
        self.unnamed += other.unnamed

    def fill_to(self, counted: int) -> None:
        """Takes the runner's own count. The tests beyond the named ones are unnamed."""
        self.unnamed += max(0, counted - self.total)

    @property
    def has_tests(self) -> bool:
        return bool(self.counts or self.unnamed)


def _usual_length(names: list[str]) -> int:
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
