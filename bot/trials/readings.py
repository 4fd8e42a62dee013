"""What the probe measures at the assertions of one run, as plain values."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from enum import StrEnum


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

    `family` is a name from bot/probe/measuring/families.py, such as "numpy.assert_allclose", or "abs" for a distance
    such as `assert norm(a - b) < limit`, or "bound".
    A wrapper is no family: it shows in `frames`, or not at all if it is a library's.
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

    Of a distance such as `norm(a - b) / norm(b) < limit`, `atol` is the limit, and `max_abs`, `needed_atol`, `scale`
    and `typical` are in the limit's unit. `worst` and `elements` are still those of the two arrays.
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
    is_summary: bool = False  # the limit is on one number that is made of all their errors, such as a norm or a mean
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
class BoundSample:
    """What the probe saw in one run at a *bound*: a number that must stay on one side of a limit.

    `assert accuracy > 0.9` and `assertLess(loss, 0.1)` are bounds, and `assert 0.4 < share < 0.6` is two. A site's
    family is "bound", and its last frame spans the limit's own expression. Over several calls, or the elements of an
    array, the value is the one that came nearest to its limit or went furthest past it.
    """

    site: AssertionSite
    _: KW_ONLY
    value: float
    limit: float
    is_upper: bool  # the value must be below the limit
    is_strict: bool  # it may not equal the limit
    dtype: str = "float64"  # of the value
    eps: float = 0.0  # of `dtype`; 0 for integers
    calls: int = 1
    failures: int = 0  # calls that failed, also those that the test caught on purpose
    total: int = 1  # elements in one call
    non_finite: bool = False  # some value was a NaN or an infinity
    limit_varies: bool = False  # between the calls or elements of this run
    locals: tuple[Mapping[str, str], ...] = field(default=(), hash=False)  # as in `AssertionSample`
