"""What a pytest session printed, as the reader notes it down."""

from collections import Counter
from typing import NamedTuple

from collectors.records import Failure
from collectors.runners.core.session import MemoryBudget, RunnerSession
from collectors.runners.pytest.progress import FailureEvent, PytestProgress


class FailureSection(NamedTuple):
    """The text of one failure, under FAILURES, ERRORS or RERUNS."""

    word: str  # FAILED, ERROR or RERUN
    title: str
    failure: Failure
    path: str | None = None  # the test's file, as far as the traceback shows it
    node: str | None = None  # where the text gives it
    in_teardown: bool = False
    is_doubtful: bool = False  # it came in another section's captured output


class RetriedTry(NamedTuple):
    """A failed try, from the report of a plugin that retries."""

    name: str  # without its file and its class
    failure: Failure
    files: tuple[str, ...]  # that its traceback goes through


class PytestSession:
    """The notes on one session. `conclusion.conclude` turns them into the results of `run`."""

    def __init__(self, run: RunnerSession, budget: MemoryBudget) -> None:
        self.run = run
        self.budget = budget
        # From the command and the header
        self.is_announced = False  # its first line was seen
        self.ranks = 1  # how many processes print it at once
        self.is_verbose = False
        self.is_partial = False  # it is a shard, a retry, or was given single tests
        self.root = ""
        self.filters = ""  # the command's -m, -k and --deselect
        self.selected: int | None = None
        self.deselected = 0
        # From the parts that follow
        self.progress = PytestProgress(run)
        self.tests_are_over = False
        self.sections: list[FailureSection] = []
        self.summary_failures: list[FailureEvent] = []
        self.retried_tries: list[RetriedTry] = []
        self.summary_passes: list[str] = []
        self.summary_skips: list[str] = []
        self.uncollected: dict[str, str] = {}  # by file: why it could not be collected
        self.interruption = ""
        self.counts: Counter[str] | None = None  # from the closing line
        self.counts_of_ranks: list[Counter[str]] = []
