"""A trial and its outcome, as plain values. Paths and test ids are relative to the folder that it runs in."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from enum import StrEnum
from typing import Any

from bot.trials.readings import AssertionSample, AssertionSite, BoundSample, SourcePlace
from collectors.records import Failure

MAX_SEED = 2**32 - 1  # the most that numpy's global generator takes


class RunStatus(StrEnum):
    """How one run of a test ended."""

    PASSED = "passed"
    FAILED = "failed"
    SKIPPED = "skipped"
    XFAILED = "xfailed"
    XPASSED = "xpassed"  # has a failure too if the mark is strict
    CRASHED = "crashed"
    HUNG = "hung"
    SET_ASIDE = "set_aside"  # neither a pass nor a failure: see UnreliableRuns


class TrialEffect(StrEnum):
    """Why a test's runs in a trial are not what its own runner would give."""

    SIDE_BY_SIDE = "side_by_side"  # it fails beside the trial's other processes
    REPEATED = "repeated"  # its later runs in a process differ from the first, or only echo it
    LEFTOVERS = "leftovers"  # its first runs left something that fails all later ones
    WITHHELD = "withheld"  # it asked for an environment variable that it was not given
    UNCHECKED = "unchecked"  # there was no time to rule these out


@dataclass(frozen=True, slots=True)
class TrialRun:
    """One run of one test."""

    test: str
    seed: int
    status: RunStatus
    failure: Failure | None = None
    _: KW_ONLY
    process: int = 0  # numbered within the trial
    seconds: float = 0.0
    readings: tuple[AssertionSample, ...] = ()
    bounds: tuple[BoundSample, ...] = ()
    ended_by: AssertionSite | None = None  # the assertion that failed the run, if it was one that the probe watches
    own_seed: bool = False  # the test, its fixtures or its module set a fixed seed
    reason: str = ""  # for a skip, an expected failure or a run that was set aside
    hash_seed: int | None = None  # None where the user's environment pins it
    repeated: bool = False  # its process had already run a round of the tests
    withheld: tuple[str, ...] = ()  # environment variables that it asked for and was not given
    observed: Mapping[str, Any] = field(default_factory=dict, hash=False)  # what each of `Trial.observers` reported

    @property
    def failed(self) -> bool:
        """Whether it failed in any way, by a crash or a hang too."""
        return self.failure is not None

    @property
    def marked_xfail(self) -> bool:
        """Whether it is expected to fail. Such failures are not recorded, so its other runs are no fair sample."""
        return self.status in (RunStatus.XFAILED, RunStatus.XPASSED)

    @property
    def passed(self) -> bool:
        """Whether it really ran, and the runner called it a success."""
        return self.status in (RunStatus.PASSED, RunStatus.XPASSED) and not self.failed

    @property
    def conclusive(self) -> bool:
        """Whether it passed or failed. A skip, an expected failure and a run that was set aside are no evidence."""
        return self.passed or self.failed

    @property
    def rough_cause(self) -> Hashable:
        """The kind and the place of its failure, or None. It tells failures apart even if they have no fingerprint."""
        if self.failure is None:
            return None
        signature = self.failure.signature
        return signature.kind, signature.exception, signature.file, signature.line

    @property
    def input_trace(self) -> Hashable:
        """All that is known of the run's inputs. Runs in which it is equal have probably drawn the same numbers."""
        sizes = [(sample.max_abs, sample.scale) for sample in self.readings]
        values = [sample.value for sample in self.bounds]
        return self.failed, *sizes, *values


@dataclass(frozen=True, slots=True)
class UnreliableRuns:
    """Runs of a test that are no evidence, because the trial itself may have decided how they ended."""

    effect: TrialEffect
    reason: str  # for people
    runs: tuple[TrialRun, ...]
    settled: bool = False  # they were made again in a fairer way, and those runs count


@dataclass(frozen=True, slots=True)
class Trial:
    """Which tests to run, how often, and with which edits."""

    tests: Sequence[str] = ()  # node ids (with no [parameters]: all of them), classes, files, folders; none: all
    runs: int = 1  # of each test, with the seeds first_seed, first_seed + 1, ...
    _: KW_ONLY
    first_seed: int = 1
    seeds: Sequence[int] | None = None  # in place of `runs` and `first_seed`
    edits: Mapping[str, str | bytes] = field(default_factory=dict)  # path -> all of its new text
    command: Sequence[str] = ()  # run this for each seed and read its output; `tests` then filters the names in it
    probe: bool = False  # measure the approximate assertions
    timeout: float | None = None  # seconds for one run; by default the settings'
    budget: float | None = None  # seconds for the whole trial; tests take turns, so each gets some of it
    workers: int | None = None  # processes at once; by default the settings'
    fresh: bool = False  # a new process for each run
    # A replay: each seed gets a new process, in which `tests` run in the order given and as often as they are named.
    # As in CI, a seed that one of them sets stays in force. What they write in the project is undone afterwards.
    in_order: bool = False
    imported_first: Sequence[str] = ()  # files of tests that a replay imports without running them
    hash_seed: int | None = None  # PYTHONHASHSEED; by default it follows from each run's seed
    vetted: bool = True  # check that failures are not the trial's own doing
    stop_at_failure: bool = False  # no more runs of a test that has failed; a replay ends if its last test has
    offset_seeds: bool = False  # shift the seeds that the tests set themselves, differently in each run
    # A failure at these sites does not end the test. The run still counts as failed: `ended_by` is the first of them,
    # unless something else went on to end it.
    carry_past: Sequence[AssertionSite] = ()
    faults_at: Sequence[SourcePlace] = ()  # where to plant faults, in calls that passed
    record_locals: bool = False  # see `AssertionSample.locals`
    observers: Mapping[str, Any] = field(default_factory=dict)  # the names in bot/probe/observers, with their options

    @property
    def all_seeds(self) -> Sequence[int]:
        if self.seeds is not None:
            return self.seeds
        return range(self.first_seed, self.first_seed + self.runs)


@dataclass(frozen=True, slots=True, kw_only=True)
class TrialOutcome:
    """All that a trial found."""

    tests: tuple[str, ...] = ()  # all that were selected, in the runner's order, even if the budget left them no run
    runs: tuple[TrialRun, ...] = ()  # those of one process are in the order that they ran
    missing: tuple[str, ...] = ()  # what `Trial.tests` named that matched no test
    errors: Mapping[str, Failure] = field(default_factory=dict)  # files that failed, crashed or hung when imported
    skipped_files: Mapping[str, str] = field(default_factory=dict)  # files that skip themselves whole, and why
    unloaded: tuple[str, ...] = ()  # edits that no process loaded
    notes: tuple[str, ...] = ()  # for people
    unreliable: Mapping[str, UnreliableRuns] = field(default_factory=dict)  # by test
    out_of_time: bool = False
    interrupted: bool = False  # by Ctrl-C; only with `run_trial(keep_partial=True)`
    seconds: float = 0.0

    @property
    def invalid(self) -> bool:
        """Whether the trial is invalid: an edit was never loaded, so the runs say nothing about it."""
        return bool(self.unloaded)

    @property
    def unsettled(self) -> dict[str, str]:
        """The tests that the trial makes no claim about, and why."""
        return {test: unreliable.reason for test, unreliable in self.unreliable.items() if not unreliable.settled}

    def with_unreliable_runs(
        self, by_test: Mapping[str, UnreliableRuns], redone: Mapping[str, Sequence[TrialRun]]
    ) -> "TrialOutcome":
        """Returns the outcome with these runs replaced by those that were made again, or else set aside."""
        runs = [run for run in self.runs if run.test not in by_test]
        for test, unreliable in by_test.items():
            if unreliable.settled:
                runs += redone[test]
                continue
            for run in unreliable.runs:
                runs.append(TrialRun(test, run.seed, RunStatus.SET_ASIDE, reason=unreliable.reason))
        return replace(self, runs=tuple(runs), unreliable={**self.unreliable, **by_test})

    def by_test(self) -> dict[str, list[TrialRun]]:
        """Returns every selected test's runs, in the order of their seeds."""
        grouped: dict[str, list[TrialRun]] = {test: [] for test in self.tests}
        for run in sorted(self.runs, key=lambda run: run.seed):
            grouped[run.test].append(run)
        return grouped
