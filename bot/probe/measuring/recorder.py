"""Records each call of an approximate assertion. The real assertion alone gives the verdict."""

from __future__ import annotations

import threading
from contextlib import contextmanager, suppress
from types import FrameType
from typing import Any, Iterator, NamedTuple, Sequence

from ..frames import ProjectCode, caller
from ..protocol import Instructions, Site
from .bounds import adds_nothing, measure_bound, merge_bounds
from .call_details import blame, comparisons_of, describe_held_arrays, try_faults
from .calls import AssertionCall, Span, holds
from .case_variables import simple_locals
from .failed_sites import CarriedFailure, FailedSites
from .measure import Reading, measure, merge
from .orderings import Ordering

__unittest = True  # unittest leaves this module's frames out of its tracebacks
__tracebackhide__ = True  # and so does pytest

_MAX_CALLS_WITH_LOCALS = 20  # at one site in one run, but for those that fail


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
        self._faults_at = {(file, line) for file, line in instructions["faults_at"]}
        self._record_locals = instructions["record_locals"]
        self._thread = _ThreadState()
        self._lock = threading.RLock()
        self._site_numbers: dict[Site, int] = {}
        self._new_sites: list[Site] = []
        self._failed = FailedSites(project, instructions, self._site_numbers)

        # Of the present run:
        self._test_function: str | None = None  # None between runs
        self.lines_without_numbers: set[tuple[str, int]] = set()  # on the way to assertions that gave no reading
        self._readings: dict[tuple[Any, ...], Reading] = {}
        self._bounds: dict[Site, Reading] = {}
        self._bound_sites: dict[tuple[Any, ...], Site] = {}  # by `_route_to`

    def begin(self, test_function: str) -> None:
        self._test_function = test_function
        self._readings = {}
        self.lines_without_numbers = set()
        self._bounds = {}
        self._thread.operands = {}
        self._bound_sites = {}
        self._failed.clear()

    def end(self, error: BaseException | None) -> Recording:
        """Ends a run. `error` is what the test raised, if anything."""
        with self._lock:
            self._test_function = None
            recording = Recording(
                new_sites=self._new_sites,
                readings=list(self._readings.values()),
                bounds=list(self._bounds.values()),
                ended_by=self._failed.site_that_raised(error),
                carried=self._failed.carried,
            )
            self._new_sites = []
            self._failed.clear()  # an error keeps all of its frames alive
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
        comparisons = comparisons_of(call, inner_calls)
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
            blame(readings)
        elif self._wants_faults(site):
            try_faults(call, readings, typical_element)
        with suppress(Exception):  # a tensor may have no values
            describe_held_arrays(readings, comparisons, stack)
        with self._lock:
            for reading in readings:
                self._keep(site, reading, stack)
            if passed:
                return False
            return self._failed.note(site, error)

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
            return self._failed.note(site, error)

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
