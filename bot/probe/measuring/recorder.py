"""Records each call of an approximate assertion. The real assertion alone gives the verdict."""

from __future__ import annotations

import linecache
import threading
import traceback
from contextlib import contextmanager, suppress
from types import FrameType
from typing import Any, Iterator, NamedTuple, Sequence

from ..frames import ProjectCode, caller
from ..protocol import Instructions, Site
from .bounds import adds_nothing, measure_bound, merge_bounds
from .calls import AssertionCall, Span, holds
from .case_variables import simple_locals
from .families import Comparison
from .faults import plant_faults
from .inputs import describe_inputs, describe_other_inputs, held_values
from .measure import Reading, measure, merge
from .orderings import Ordering

__unittest = True  # unittest leaves this module's frames out of its tracebacks
__tracebackhide__ = True  # and so does pytest

_MAX_CALLS_WITH_LOCALS = 20  # at one site in one run, but for those that fail
_MAX_LINES_IN_A_STATEMENT = 10
_NEAR_ITS_LIMIT = 0.5  # of the allowance
_MIN_SHARE_TO_BLAME = 0.9  # the real assertion rounds in the values' own precision, so a share just under 1 can fail


class CarriedFailure(NamedTuple):
    """A failed assertion that the test was carried past, as the trial asked."""

    site_number: int
    traceback: str


class Recording(NamedTuple):
    """What was recorded of one run. Sites are named by number, and each is spelt out only once."""

    new_sites: list[Site]
    readings: list[Reading]
    bounds: list[Reading]
    ended_by: int | None  # the site whose failure ended the test
    carried: CarriedFailure | None  # the first


class _ThreadState(threading.local):
    inner_calls: list[AssertionCall] | None = None  # inside an assertion: those that it has called so far

    def __init__(self) -> None:
        self.operands: dict[Span, dict[str, Any]] = {}


class Recorder:
    """Collects one reading for each site, dtype and pair of tolerances, between `begin` and `end`."""

    def __init__(self, project: ProjectCode, instructions: Instructions) -> None:
        self._project = project
        # JSON has turned the tuples into lists, which cannot be hashed.
        self._carry_past = {(family, tuple(map(tuple, lines))) for family, lines in instructions["carry_past"]}
        self._faults_at = {(file, line) for file, line in instructions["faults_at"]}
        self._record_locals = instructions["record_locals"]
        self._thread = _ThreadState()
        self._lock = threading.RLock()
        self._site_numbers: dict[Site, int] = {}
        self._new_sites: list[Site] = []

        # Of the present run:
        self._test_function: str | None = None  # None between runs
        self.lines_without_numbers: set[tuple[str, int]] = set()  # on the way to assertions that gave no reading
        self._readings: dict[tuple[Any, ...], Reading] = {}
        self._bounds: dict[Site, Reading] = {}
        self._bound_sites: dict[tuple[Any, ...], Site] = {}  # by `_route_to`
        self._last_failure: tuple[Site, BaseException | None] | None = None  # a predicate fails with no error
        self._carried: CarriedFailure | None = None

    def begin(self, test_function: str) -> None:
        self._test_function = test_function
        self._readings = {}
        self.lines_without_numbers = set()
        self._bounds = {}
        self._thread.operands = {}
        self._bound_sites = {}
        self._last_failure = None
        self._carried = None

    def end(self, error: BaseException | None) -> Recording:
        """Ends a run. `error` is what the test raised, if anything."""
        with self._lock:
            self._test_function = None
            recording = Recording(
                new_sites=self._new_sites,
                readings=list(self._readings.values()),
                bounds=list(self._bounds.values()),
                ended_by=self._site_that_raised(error),
                carried=self._carried,
            )
            self._new_sites = []
            self._last_failure = None
            return recording

    @property
    def waiting_operands(self) -> dict[Span, dict[str, Any]]:
        """The values of each distance that this thread has worked out in this run, and has yet to compare."""
        return self._thread.operands

    @contextmanager
    def inside(self) -> Iterator[list[AssertionCall]]:
        """Collects the assertions that are called inside it, which are then no sites of their own."""
        outer_calls = self._thread.inner_calls
        inner_calls: list[AssertionCall] = []
        self._thread.inner_calls = inner_calls
        try:
            yield inner_calls
        finally:
            self._thread.inner_calls = outer_calls

    def observe(self, call: AssertionCall) -> Any:
        """Makes the call and records it. Returns or raises what it does, unless the test is carried past it."""
        if self._thread.inner_calls is not None:  # another assertion is calling this one
            self._thread.inner_calls.append(call)
            return call.real(*call.args, **call.keywords)
        if self._test_function is None:
            return call.real(*call.args, **call.keywords)
        try:
            with self.inside() as inner_calls:
                result = call.real(*call.args, **call.keywords)
        except Exception as error:
            carry_on = self.record(call, passed=False, error=error, inner_calls=inner_calls)
            if carry_on:
                return None
            raise
        passed = holds(result) if call.family.predicate else True
        if passed is None:
            return result
        carry_on = self.record(call, passed=passed, inner_calls=inner_calls)
        if carry_on:
            return result | True  # true throughout, in the result's own type and shape
        return result

    def record(
        self,
        call: AssertionCall,
        *,
        passed: bool,
        error: BaseException | None = None,
        inner_calls: Sequence[AssertionCall] = (),
    ) -> bool:
        """Records a call that has been made, and says whether the test is to be carried past its failure."""
        if self._test_function is None or self._thread.inner_calls is not None:
            return False
        # Whatever was compared, a failure to measure it must not become the test's.
        with suppress(Exception), self.inside():
            return self._record(call, passed, error, inner_calls)
        return False

    def _record(
        self, call: AssertionCall, passed: bool, error: BaseException | None, inner_calls: Sequence[AssertionCall]
    ) -> bool:
        stack = self._project.stack(self._test_function or "")
        if not stack:
            return False
        comparisons = _comparisons_of(call, inner_calls)
        measured = [measure(comparison, call.family.rule, passed) for comparison in comparisons]
        readings = [reading for reading in measured if reading]
        if not readings:
            self.note_no_numbers()
            return False
        typical_element = max(reading["typical"] for reading in readings)
        if call.restate:
            call.restate(readings[0], passed)
        site = self._site_of(call.family.name, call.family.rule, call.span, stack)
        if not passed:
            _blame(readings)
        elif self._wants_faults(site):
            _try_faults(call, readings, typical_element)
        with suppress(Exception):  # a tensor may have no values
            _describe_held_arrays(readings, comparisons, stack)
        with self._lock:
            for reading in readings:
                self._keep(site, reading, stack)
            if passed:
                return False
            return self._note_failure(site, error)

    def note_no_numbers(self) -> None:
        """Notes that the assertion which is being made compares something else."""
        for frame in self._project.stack(self._test_function or ""):
            self.lines_without_numbers.add(self._project.describe(frame)[:2])

    def record_bound(
        self, ordering: Ordering, value: Any, limit: Any, result: Any, error: BaseException | None = None
    ) -> bool:
        """Records an ordering that gave this result, and says whether the test is to be carried past its failure."""
        if self._test_function is None or self._thread.inner_calls is not None:
            return False
        try:
            return self._record_bound(ordering, value, limit, result, error)
        except Exception:  # whatever was compared, a failure to measure it must not become the test's
            return False

    def _record_bound(
        self, ordering: Ordering, value: Any, limit: Any, result: Any, error: BaseException | None
    ) -> bool:
        # A bound may be in a loop over a million numbers, so the calls that bring no news are only counted.
        route = self._route_to(ordering)
        if route in self._bound_sites:
            earlier = self._bounds[self._bound_sites[route]]
            if earlier["calls"] >= _MAX_CALLS_WITH_LOCALS and adds_nothing(earlier, value, limit) and result:
                earlier["calls"] += 1
                return False

        stack = self._project.stack(self._test_function or "")
        with self.inside():
            reading = measure_bound(ordering, value, limit)
            passed = holds(result)
        if not stack or not reading or passed is None:
            return False
        reading["failures"] = int(not passed)
        site = self._site_of("bound", "sum", ordering.span, stack)
        with self._lock:
            self._complete(reading, site, self._bounds.get(site), stack)
            self._bounds[site] = merge_bounds(self._bounds[site], reading) if site in self._bounds else reading
            self._bound_sites[route] = site
            if passed:
                return False
            return self._note_failure(site, error)

    def _route_to(self, ordering: Ordering) -> tuple[Any, ...]:
        """Returns a key for the way that the test came to this ordering. It is quicker to make than the site."""
        steps: list[Any] = [ordering]
        frame: FrameType | None = caller()
        while frame:
            steps += id(frame.f_code), frame.f_lasti
            if frame.f_code.co_name == self._test_function:
                break
            frame = frame.f_back
        return tuple(steps)

    def _site_of(self, family: str, rule: str, span: Span | None, stack: list[FrameType]) -> Site:
        frames = [self._project.describe(frame) for frame in stack]
        if span:
            file, _, function, *_ = frames[-1]
            line, end_line, column, end_column = span
            frames[-1] = (file, line, function, end_line, column, end_column)
        return family, tuple(frames), rule

    def _wants_faults(self, site: Site) -> bool:
        if not self._faults_at:
            return False
        _, frames, _ = site
        return any((file, line) in self._faults_at or (file, None) in self._faults_at for file, line, *_ in frames)

    def _keep(self, site: Site, reading: Reading, stack: list[FrameType]) -> None:
        key = (site, reading["dtype"], reading["rtol"], reading["atol"])
        earlier = self._readings.get(key)
        self._complete(reading, site, earlier, stack)
        self._readings[key] = merge(earlier, reading) if earlier else reading

    def _complete(self, reading: Reading, site: Site, earlier: Reading | None, stack: list[FrameType]) -> None:
        """Gives a reading the number of its site, and the frames' variables if the trial asked for them."""
        if site not in self._site_numbers:
            self._site_numbers[site] = len(self._site_numbers)
            self._new_sites.append(site)
        reading["site"] = self._site_numbers[site]
        if self._record_locals:
            earlier_calls = earlier["calls"] if earlier else 0
            if earlier_calls < _MAX_CALLS_WITH_LOCALS or reading["failures"]:
                reading["locals"] = [simple_locals(frame) for frame in stack]

    def _note_failure(self, site: Site, error: BaseException | None) -> bool:
        """Remembers a failed call, and says whether the test is to be carried past it."""
        family, frames, _ = site
        lines = tuple((file, line) for file, line, *_ in frames)
        is_mismatch = error is None or isinstance(error, AssertionError)
        if not is_mismatch or (family, lines) not in self._carry_past:
            self._last_failure = site, error
            return False
        if self._carried is None:
            self._carried = CarriedFailure(self._site_numbers[site], _traceback_of(site, error))
        return True

    def _site_that_raised(self, error: BaseException | None) -> int | None:
        """Returns the site whose failure is the one that ended the test, and not one that the test expected."""
        if error is None or self._last_failure is None:
            return None
        site, raised = self._last_failure
        if raised is None:
            # A predicate only returned False: the error has to come from the statement that it is in.
            is_cause = isinstance(error, AssertionError) and self._was_raised_at(site, error)
        elif raised is error:
            is_cause = True
        else:
            # A wrapper may raise its own error in place of the assertion's.
            is_cause = isinstance(error, AssertionError) and raised is error.__context__
        return self._site_numbers[site] if is_cause else None

    def _was_raised_at(self, site: Site, error: BaseException) -> bool:
        """Says whether the project's last frame in the traceback is in a statement that the site goes through."""
        own_steps = [
            (frame.f_code, line)
            for frame, line in traceback.walk_tb(error.__traceback__)
            if self._project.own_path(frame.f_code.co_filename)
        ]
        if not own_steps:
            return False
        code, error_line = own_steps[-1]
        error_file = self._project.own_path(code.co_filename)
        _, frames, _ = site
        for file, line, function, *_ in frames:
            # The statement may begin some lines above the call. In `if not ...: raise`, the error is one line below.
            is_near = line - _MAX_LINES_IN_A_STATEMENT <= error_line <= line + 1
            if is_near and file == error_file and function == code.co_name:
                return True
        return False


def _comparisons_of(call: AssertionCall, inner_calls: Sequence[AssertionCall]) -> list[Comparison]:
    if call.family.delegates:
        delegated = [comparison for inner in inner_calls for comparison in inner.comparisons()]
        if delegated:
            return delegated
    return call.comparisons()


def _blame(readings: list[Reading]) -> None:
    """Gives a call's failure to the readings that explain it, or else to all. One call may compare several pairs."""
    explaining = [reading for reading in readings if _explains_failure(reading)]
    for reading in explaining or readings:
        reading.update(failures=1, unexplained=not explaining)


def _explains_failure(reading: Reading) -> bool:
    return bool(reading["share"] > _MIN_SHARE_TO_BLAME or reading["shape_mismatch"] or reading["non_finite"])


def _try_faults(call: AssertionCall, readings: list[Reading], typical_element: float) -> None:
    caught, missed = plant_faults(call, typical_element)
    for reading in readings:
        reading.update(caught=caught, missed=missed)


def _describe_held_arrays(readings: list[Reading], comparisons: list[Comparison], stack: list[FrameType]) -> None:
    # Only where a patch may follow: looking at a frame's variables takes time, and keeps them alive for longer.
    near_their_limit = [reading for reading in readings if reading["share"] > _NEAR_ITS_LIMIT]
    if not near_their_limit:
        return
    held = list(held_values(stack))
    for reading in near_their_limit:
        reading.update(describe_inputs(held, reading["total"]))
    compared = [side for comparison in comparisons for side in (comparison.actual, comparison.desired)]
    other_inputs = describe_other_inputs(held, compared)
    for reading in near_their_limit:
        reading.update(other_inputs)


def _traceback_of(site: Site, error: BaseException | None) -> str:
    """Writes the traceback that the failure would have had, if it had ended the test."""
    family, frames, _ = site
    steps = [(file, line, function, linecache.getline(file, line).strip()) for file, line, function, *_ in frames]
    error = error or AssertionError(f"{family} is false")
    lines = traceback.format_list(steps) + traceback.format_exception_only(type(error), error)
    return "Traceback (most recent call last):\n" + "".join(lines)
