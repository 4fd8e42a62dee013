"""A trial and its outcome, as plain values. Paths and test ids are relative to the folder that it runs in."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum

from collectors.records import Failure

MAX_SEED = 2**32 - 1  # the most that numpy's global generator takes


class RunStatus(StrEnum):
    PASSED = "passed"
    FAILED = "failed"
    SKIPPED = "skipped"
    XFAILED = "xfailed"
    XPASSED = "xpassed"  # has a failure too if the mark is strict
    CRASHED = "crashed"
    HUNG = "hung"
    SET_ASIDE = "set_aside"  # neither a pass nor a failure: see Doubt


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
    SCALE_10 = "scale_10"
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

    `family` is one of: numpy.assert_allclose, numpy.assert_almost_equal, numpy.assert_array_almost_equal,
    numpy.assert_approx_equal, numpy.allclose, numpy.isclose, torch.assert_close, torch.assertEqual, torch.allclose,
    torch.isclose, assertAllClose, pytest.approx, math.isclose, unittest.assertAlmostEqual, pandas.assert_series_equal,
    pandas.assert_frame_equal, and abs (`assert abs(a - b) < limit`). A wrapper is no family: it shows in `frames`, or
    not at all if it is a library's.
    """

    family: str
    frames: tuple[StackFrame, ...]  # the test's own first, the one that calls the assertion last; never empty
    rule: ToleranceRule = ToleranceRule.SUM

    @property
    def frame(self) -> StackFrame:
        """The line that a maintainer knows it by: not the one inside a shared wrapper such as `xp_assert_close`."""
        home = self.frames[0].file
        return next(one for one in reversed(self.frames) if one.file == home or "assert" not in one.function)


@dataclass(frozen=True, slots=True)
class SourcePlace:
    """Stands for every site that has a frame on this line, or with no line, anywhere in this file."""

    file: str
    line: int | None = None


@dataclass(frozen=True, slots=True)
class Element:
    index: tuple[int, ...]
    actual: float  # of a complex number, the part that differs more
    desired: float


@dataclass(frozen=True, slots=True)
class AssertionSample:
    """What the probe saw in one run at one (site, dtype, rtol, atol); over several calls, the maximum of each value.

    Errors are worked out in float64, on the elements that are finite on both sides.
    """

    site: AssertionSite
    dtype: str  # the coarser of the two sides: "float32", "bfloat16", "int64"; Python's floats are "float64"
    rtol: float  # those in effect, defaults too; `decimal` and `places` are given as the atol that they mean
    atol: float
    calls: int = 1
    failures: int = 0  # calls that the real assertion failed, also those that the test caught on purpose
    max_abs: float = 0.0  # E
    max_rel: float = 0.0  # R, over the elements whose desired value is not 0
    scale: float = 0.0  # S: the largest |desired|
    least_scale: float = 0.0  # of several calls that compare arrays, the smallest S; else 0
    typical: float = 0.0  # M: the median nonzero |desired|, or 0 if there is none
    eps: float = 0.0  # of `dtype`; 0 for integers
    share: float = 0.0  # of the allowance that the worst element used: over 1 fails; inf where none is allowed
    needed_atol: float = 0.0  # the smallest that passes, with rtol left as it is
    needed_rtol: float = 0.0  # likewise; inf if no rtol would do
    mismatched: int = 0  # elements over their allowance
    total: int = 0
    worst: Element | None = None  # the unmatched NaN or inf if there is one, else the one with the largest share
    # Packed by the probe: some elements of the call with the largest absolute error, and then of the call
    # with the largest relative error if that is another. Empty if nothing was compared.
    elements: Sequence[str] = field(default=(), hash=False)
    # Of the arrays in the test's variables, where over half of the allowance was used: the most terms that a sum of
    # them could have, and the largest value.
    input_length: int = 0
    input_scale: float = 0.0
    # Of those that are not compared: the largest one's size and standard deviation, and the precision of the coarsest.
    sample_size: int = 0
    sample_spread: float = 0.0
    input_bits: int = 0
    integers: bool = False  # both sides are
    shape_mismatch: bool = False
    non_finite: bool = False  # a NaN or inf that the other side does not match
    unexplained: bool = False  # it failed with the numbers well within tolerance: a dtype or device check, say
    caught: frozenset[PlantedFault] = frozenset()  # planted faults that the real assertion caught in every call
    missed: frozenset[PlantedFault] = frozenset()  # ... let through in some call. In neither: `actual` is all zeros
    # With `Trial.record_locals`, for each of the site's frames: each simple variable that was the same in all of these
    # calls. None, numbers, short strings and tuples are given by their repr; dtypes as "numpy.float16" or
    # "torch.float16"; functions, classes and enum members by name; and `self` under the key "type(self).__name__".
    locals: tuple[Mapping[str, str], ...] = field(default=(), hash=False)


@dataclass(frozen=True, slots=True)
class TrialRun:
    test: str
    seed: int
    status: RunStatus
    failure: Failure | None = None
    process: int = 0  # numbered within the trial
    seconds: float = 0.0
    readings: tuple[AssertionSample, ...] = ()
    ended_by: AssertionSite | None = (
        None  # the assertion that failed the run; None if it passed, or something else failed it
    )
    own_seed: bool = False  # the test, its fixtures or its module set a fixed seed
    reason: str = ""  # for a skip, an expected failure or a run that was set aside
    hash_seed: int | None = None  # None where the user's environment pins it
    repeated: bool = False  # its process had already run a round of the tests
    withheld: tuple[str, ...] = ()  # environment variables that it asked for and was not given

    @property
    def failed(self) -> bool:
        """Crashes and hangs too."""
        return self.failure is not None

    @property
    def marked_xfail(self) -> bool:
        """Such a test's failures are not recorded, so its other runs are no fair sample of its errors."""
        return self.status in (RunStatus.XFAILED, RunStatus.XPASSED)

    @property
    def passed(self) -> bool:
        """It really ran, and the runner called it a success."""
        return self.status in (RunStatus.PASSED, RunStatus.XPASSED) and not self.failed


@dataclass(frozen=True, slots=True)
class UnreliableRuns:
    """Runs of a test that are no evidence, because the trial itself may have decided how they ended."""

    artifact: TrialEffect
    reason: str  # for people
    runs: tuple[TrialRun, ...]
    settled: bool = False  # they were made again in a fairer way, and those runs count


@dataclass(frozen=True, slots=True)
class Trial:
    tests: Sequence[str] = ()  # node ids (with no [parameters]: all of them), classes, files, folders; none: all
    runs: int = 1  # of each test, with the seeds first_seed, first_seed + 1, ...
    first_seed: int = 1
    seeds: Sequence[int] | None = None  # in place of `runs` and `first_seed`
    edits: Mapping[str, str | bytes] = field(default_factory=dict)  # path -> all of its new text
    command: Sequence[str] = ()  # run this for each seed and read its output; `tests` then filters the names in it
    probe: bool = False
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
    record_locals: bool = False

    @property
    def all_seeds(self) -> Sequence[int]:
        return range(self.first_seed, self.first_seed + self.runs) if self.seeds is None else self.seeds


@dataclass(frozen=True, slots=True)
class TrialOutcome:
    tests: tuple[str, ...] = ()  # all that were selected, in the runner's order, even if the budget left them no run
    runs: tuple[TrialRun, ...] = ()  # those of one process are in the order that they ran
    missing: tuple[str, ...] = ()  # what `Trial.tests` named that matched no test
    errors: Mapping[str, Failure] = field(default_factory=dict)  # files that failed, crashed or hung when imported
    skipped_files: Mapping[str, str] = field(default_factory=dict)  # files that skip themselves whole, and why
    unloaded: tuple[str, ...] = ()  # edits that no process loaded
    notes: tuple[str, ...] = ()  # for people
    doubts: Mapping[str, UnreliableRuns] = field(default_factory=dict)  # by test
    out_of_time: bool = False
    interrupted: bool = False  # by Ctrl-C; only with `run_trial(keep_partial=True)`
    seconds: float = 0.0

    @property
    def void(self) -> bool:
        """The code that ran was not the code asked for, so the runs say nothing about the edit."""
        return bool(self.unloaded)

    @property
    def unsettled(self) -> dict[str, str]:
        """The tests that the trial makes no claim about, and why."""
        return {test: doubt.reason for test, doubt in self.doubts.items() if not doubt.settled}

    def with_doubts(
        self, doubts: Mapping[str, UnreliableRuns], redone: Mapping[str, Sequence[TrialRun]]
    ) -> "TrialOutcome":
        """Doubted runs give way to those that were made again, or else are set aside."""
        runs = [run for run in self.runs if run.test not in doubts]
        for test, doubt in doubts.items():
            if doubt.settled:
                runs += redone[test]
            else:
                runs += [TrialRun(test, run.seed, RunStatus.SET_ASIDE, reason=doubt.reason) for run in doubt.runs]
        return replace(self, runs=tuple(runs), doubts={**self.doubts, **doubts})

    def by_test(self) -> dict[str, list[TrialRun]]:
        """Every selected test's runs, in the order of their seeds."""
        grouped: dict[str, list[TrialRun]] = {test: [] for test in self.tests}
        for run in sorted(self.runs, key=lambda run: run.seed):
            grouped[run.test].append(run)
        return grouped
