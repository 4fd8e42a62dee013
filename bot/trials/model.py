"""A trial and its outcome, as plain values. Paths and test ids are relative to the folder that it runs in."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from enum import StrEnum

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


class ToleranceRule(StrEnum):
    """How much error an assertion allows an element."""

    SUM = "sum"  # atol + rtol * |desired|: numpy, torch, assertAllClose, and all that have only an absolute limit
    MAX = "max"  # max(atol, rtol * |desired|): pytest.approx
    SYMMETRIC = "symmetric"  # max(atol, rtol * max(|actual|, |desired|)): math.isclose


class PlantedFault(StrEnum):
    """A bug planted in a copy of `actual`."""

    SCALE_1 = "scale_1"  # everything 1% larger
    SCALE_10 = "scale_10"  # everything 10% larger
    ZERO = "zero"  # an element of the median size set to zero


@dataclass(frozen=True, slots=True)
class StackFrame:
    """A call in the project's own code. Lines are those of the edited text, where the trial has an edit."""

    file: str
    line: int
    function: str
    end_line: int | None = None  # the call's span, as `ast` counts it; None before Python 3.11
    column: int | None = None
    end_column: int | None = None


@dataclass(frozen=True, slots=True)
class AssertionSite:
    """An approximate assertion, and the way that the test came to it.

    `family` is a name from bot/probe/measuring/families.py, such as "numpy.assert_allclose", or "abs" for
    `assert abs(a - b) < limit`. A wrapper is no family: it shows in `frames`, or not at all if it is a library's.
    """

    family: str
    frames: tuple[StackFrame, ...]  # the test's own first, the one that calls the assertion last; never empty
    rule: ToleranceRule = ToleranceRule.SUM

    @property
    def frame(self) -> StackFrame:
        """The frame that a maintainer knows it by: not the one inside a shared wrapper such as `xp_assert_close`."""
        test_frame = self.frames[0]
        for frame in reversed(self.frames):
            in_shared_wrapper = frame.file != test_frame.file and "assert" in frame.function
            if not in_shared_wrapper:
                return frame
        return test_frame


@dataclass(frozen=True, slots=True)
class SourcePlace:
    """Stands for every site that has a frame on this line, or with no line, anywhere in this file."""

    file: str
    line: int | None = None


@dataclass(frozen=True, slots=True)
class Element:
    """One element of the two arrays that an assertion compared."""

    index: tuple[int, ...]
    actual: float  # of a complex number, the part that differs more
    desired: float


@dataclass(frozen=True, slots=True)
class AssertionSample:
    """What the probe saw in one run at one site, with one dtype, rtol and atol.

    Over several calls, each number is the largest that was seen. Errors are worked out in float64, on the elements
    that are finite on both sides. The probe sends these fields by name, as a *reading*.
    """

    site: AssertionSite
    _: KW_ONLY
    dtype: str  # the coarser of the two sides: "float32", "bfloat16", "int64"; Python's floats are "float64"
    rtol: float  # those in effect, defaults too; `decimal` and `places` are given as the atol that they mean
    atol: float
    calls: int = 1
    failures: int = 0  # calls that the real assertion failed, also those that the test caught on purpose

    # The sizes of the errors and of the values.
    max_abs: float = 0.0  # the largest |actual - desired|
    max_rel: float = 0.0  # the largest error as a share of |desired|, over the elements where that is not 0
    scale: float = 0.0  # the largest |desired|
    least_scale: float = 0.0  # of several calls that compare arrays, the smallest `scale`; else 0
    typical: float = 0.0  # the median nonzero |desired|, or 0 if there is none
    eps: float = 0.0  # of `dtype`; 0 for integers

    # The errors against the tolerances.
    share: float = 0.0  # of the allowance that the worst element used: over 1 fails; inf where none is allowed
    needed_atol: float = 0.0  # the smallest that passes, with rtol left as it is
    needed_rtol: float = 0.0  # the smallest that passes, with atol left as it is; inf if no rtol would do
    mismatched: int = 0  # elements over their allowance
    total: int = 0  # elements that were compared
    worst: Element | None = None  # the unmatched NaN or inf if there is one, else the one with the largest share
    # Packed by the probe: some elements of the call with the largest absolute error, and then of the call
    # with the largest relative error if that is another. Empty if nothing was compared.
    elements: Sequence[str] = field(default=(), hash=False)

    # The arrays in the test's variables. They are looked at only where over half of the allowance was used.
    input_length: int = 0  # the most terms that a sum of them could have
    input_scale: float = 0.0  # their largest value
    sample_size: int = 0  # the elements in the largest of those that are not compared
    sample_spread: float = 0.0  # the standard deviation of that one
    input_bits: int = 0  # the precision of the coarsest of those that are not compared

    # Signs that no tolerance is the answer.
    integers: bool = False  # both sides are
    shape_mismatch: bool = False
    non_finite: bool = False  # a NaN or inf that the other side does not match
    unexplained: bool = False  # it failed with the numbers well within tolerance: a dtype or device check, say

    # With `Trial.faults_at`. A fault is in neither set if `actual` is all zeros.
    caught: frozenset[PlantedFault] = frozenset()  # the real assertion caught these in every call
    missed: frozenset[PlantedFault] = frozenset()  # it let these through in some call

    # With `Trial.record_locals`, for each of the site's frames: each simple variable that was the same in all of these
    # calls. None, numbers, short strings and tuples are given by their repr; dtypes as "numpy.float16" or
    # "torch.float16"; functions, classes and enum members by name; and `self` under the key "type(self).__name__".
    locals: tuple[Mapping[str, str], ...] = field(default=(), hash=False)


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
    ended_by: AssertionSite | None = None  # the assertion that failed the run, if it was one that the probe watches
    own_seed: bool = False  # the test, its fixtures or its module set a fixed seed
    reason: str = ""  # for a skip, an expected failure or a run that was set aside
    hash_seed: int | None = None  # None where the user's environment pins it
    repeated: bool = False  # its process had already run a round of the tests
    withheld: tuple[str, ...] = ()  # environment variables that it asked for and was not given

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
        return self.failed, *sizes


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
    hash_seed: int | None = None  # PYTHONHASHSEED; by default it follows from each run's seed
    vetted: bool = True  # check that failures are not the trial's own doing
    stop_at_failure: bool = False  # no more runs of a test that has failed
    offset_seeds: bool = False  # shift the seeds that the tests set themselves, differently in each run
    # A failure at these sites does not end the test. The run still counts as failed: `ended_by` is the first of them,
    # unless something else went on to end it.
    carry_past: Sequence[AssertionSite] = ()
    faults_at: Sequence[SourcePlace] = ()  # where to plant faults, in calls that passed
    record_locals: bool = False  # see `AssertionSample.locals`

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
