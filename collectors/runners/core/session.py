"""What one invocation of a runner said. A log may hold many."""

from collections import Counter
from dataclasses import dataclass, field
from enum import Enum, auto

from collectors.masking.text import mask
from collectors.records import WHOLE_SUITE, Failure, Flaw, Kind, Outcome, Problem, Selection, Signature

MAX_NAME_BYTES = 130_000_000  # about 750,000 names; later passes and skips are counted, not named
MAX_EXPLAINED = 10_000  # later failures are named, but their text is not kept
MAX_FAILURES = 100_000  # later ones are only counted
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
        self._failures += 1
        if self._failures > MAX_EXPLAINED or not (kind or text.strip()):
            return UNEXPLAINED
        from collectors.signatures import read_failure  # compiling its patterns is wasted on a green log

        return read_failure(text.strip("\n"), kind)


UNEXPLAINED = Failure()
_ALSO_FAILED = Failure(Signature(message="It also failed in another way, which the log does not show"))


class OutcomeCounts:
    """How often each test had some outcome."""

    def __init__(self, budget: MemoryBudget) -> None:
        self.counts: Counter[str] = Counter()
        self.total = 0
        self.unnamed = 0
        self._budget = budget
        self._spent = 0

    def add(self, names: list[str]) -> None:
        if not names:
            return
        self.total += len(names)
        if self._budget.name_bytes <= 0:
            known = [name for name in names if name in self.counts]
            self.unnamed += len(names) - len(known)
            names = known
        before = len(self.counts)
        self.counts.update(names)
        if new := len(self.counts) - before:
            sample = names[:: len(names) // 16 + 1]
            cost = new * (_ENTRY_BYTES + sum(map(len, sample)) // len(sample))
            self._spent += cost
            self._budget.name_bytes -= cost

    def absorb(self, other: "OutcomeCounts") -> None:
        """Takes over another's names, and gives the budget back what the two had in common."""
        apart = len(self.counts) + len(other.counts)
        if self.counts:
            self.counts.update(other.counts)
        else:
            self.counts = other.counts
        refund = other._spent * (apart - len(self.counts)) // max(len(other.counts), 1)
        self._budget.name_bytes += refund
        self.unnamed += other.unnamed

    def fill_to(self, counted: int) -> None:
        """The runner counted this many: those beyond the named ones are unnamed."""
        self.unnamed += max(0, counted - self.total)


@dataclass(slots=True)
class Tries:
    """A test that failed at least once."""

    failures: list[Failure] = field(default_factory=list)
    outcome: Outcome = Outcome.FAILED
    passes: int = 0
    seconds: float | None = None


class RunnerSession:
    def __init__(self, runner: str, budget: MemoryBudget) -> None:
        self.runner = runner
        self.passed = OutcomeCounts(budget)
        self.skipped = OutcomeCounts(budget)
        self.failed: dict[str, Tries] = {}
        self.unnamed_failed = 0
        self.covered: list[str] = []
        self.selection: Selection | None = None
        self.header = ""  # what the runner says of itself and the machine, before the first test
        self.problems: list[Problem] = []
        self.afterword = ""  # the first line that its program printed after the closing line
        self.seconds: float | None = None
        self.relation = Relation.APART
        self.resumes = False  # takes up where the run before it stopped
        self.retried: int | None = None  # of a retry that names no passes: how many tests it ran, all to an end

    def fail(self, test: str, failure: Failure, seconds: float | None = None) -> Tries:
        if test not in self.failed and len(self.failed) >= MAX_FAILURES:
            self.unnamed_failed += 1
            return Tries()
        tries = self.failed.setdefault(test, Tries())
        if len(tries.failures) < MAX_FAILURES:
            tries.failures.append(failure)
        tries.seconds = tries.seconds if seconds is None else seconds
        return tries

    def fail_once(self, test: str, failures: list[Failure], seconds: float | None = None) -> None:
        """One try can fail in several ways, in subtests or teardown. Each is kept, so none hides behind a known one."""
        ways: dict[object, list[Failure]] = {}
        if any(failure is not UNEXPLAINED for failure in failures):
            failures = sorted(failures, key=lambda failure: failure is UNEXPLAINED)
            failures = [_ALSO_FAILED if failure is UNEXPLAINED else failure for failure in failures]
        for failure in failures:
            said = failure.signature
            ways.setdefault((said.kind, said.exception, said.file, said.line), []).append(failure)
        for way in reversed(ways.values()):  # the first way is the main one, and the last failure is what is shown
            self.fail(test, _as_one(way), seconds).outcome = Outcome.FAILED

    def cover_whole_suite(self) -> None:
        """For a run that reached its end, and named neither its passes nor its files."""
        if self.passed.unnamed and not (self.passed.counts or self.problems or self.unnamed_failed):
            self.covered = [WHOLE_SUITE]

    def flag(self, flaw: Flaw, detail: str) -> None:
        self.problems.append(Problem(flaw, mask(detail[:2000])[:300]))

    def check_count(self, what: str, counted: int, read: int) -> None:
        if counted != read:
            self.flag(Flaw.COUNTS_DISAGREE, f"{self.runner} counted {counted} {what}, but the log shows {read}")

    def check_failures(self, counted: int, read: int) -> None:
        self.unnamed_failed += max(0, counted - read)
        self.check_count("failed", counted, read)

    def cut_short(self, where: str | None = None) -> None:
        self.flag(
            Flaw.CUT_SHORT, f"{self.runner} never printed its closing line" + (f"; it was in {where}" if where else "")
        )

    @property
    def has_failures(self) -> bool:
        return bool(self.unnamed_failed) or any(tries.outcome is Outcome.FAILED for tries in self.failed.values())

    @property
    def has_tests(self) -> bool:
        names = (self.passed, self.skipped)
        return bool(self.failed or self.unnamed_failed) or any(each.counts or each.unnamed for each in names)


def _as_one(failures: list[Failure]) -> Failure:
    if len(failures) == 1:
        return failures[0]
    from collectors.signatures import as_one_failure

    return as_one_failure(failures)
