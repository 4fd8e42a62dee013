"""Recording each call of an approximate assertion. The real assertion alone gives the verdict."""

from __future__ import annotations

import linecache
import threading
import traceback
from contextlib import contextmanager, suppress
from types import FrameType
from typing import Any, Callable, Iterator, NamedTuple, Tuple

from ..frames import Places
from .case_variables import simple_locals
from .families import Comparison, MeasuredFamily
from .faults import faulted
from .inputs import describe_inputs, describe_other_inputs, held_values
from .measure import measure, merge

__unittest = True
__tracebackhide__ = True

Span = Tuple[int, int, int, int]
_Site = Tuple[str, Tuple[Tuple[Any, ...], ...], str]  # family, frames, rule

_ACTUAL_NAMES = ("actual", "a", "x", "first", "input", "left")
_CALLS_WITH_LOCALS = 20
_LINES_IN_A_STATEMENT = 10
_NEAR_ITS_LIMIT = 0.5  # of the allowance


class AssertionCall(NamedTuple):
    family: MeasuredFamily
    real: Callable[..., Any]
    args: tuple[Any, ...]
    keywords: Any
    span: Span | None = None

    def comparisons(self) -> list[Comparison]:
        try:
            return list(self.family.read(*self.args, **self.keywords))
        except Exception:  # bad arguments are the real assertion's to complain of
            return []


class _Thread(threading.local):
    inner: list[AssertionCall] | None = None  # the assertions that the outermost one has called so far


class Recorder:
    def __init__(self, places: Places, orders: dict[str, Any]) -> None:
        self._places = places
        self._carry_past = {(family, tuple(map(tuple, lines))) for family, lines in orders["carry_past"]}
        self._faults_at = set(map(tuple, orders["faults_at"]))
        self._record_locals: bool = orders["record_locals"]
        self._thread = _Thread()
        self._lock = threading.RLock()
        self._function: str | None = None  # the test's, while one runs
        self._numbers: dict[_Site, int] = {}
        self._unsent: list[_Site] = []
        self._readings: dict[tuple[Any, ...], dict[str, Any]] = {}
        self._last_failure: tuple[_Site, BaseException | None] | None = None
        self.carried: tuple[int, str] | None = None  # the first failure that the run was carried past

    def begin(self, function: str) -> None:
        self._function, self._readings, self._last_failure, self.carried = function, {}, None, None

    def end(self, error: BaseException | None) -> dict[str, Any]:
        """The run's readings. They name sites by number, and each site is spelt out only once."""
        with self._lock:
            self._function = None
            sites, self._unsent = self._unsent, []
            return {"sites": sites, "readings": list(self._readings.values()), "ended_by": self._culprit(error)}

    @contextmanager
    def inside(self) -> Iterator[list[AssertionCall]]:
        """Assertions that are called in here are no sites of their own."""
        outer = self._thread.inner
        inner: list[AssertionCall] = []
        self._thread.inner = inner
        try:
            yield inner
        finally:
            self._thread.inner = outer

    def observe(self, call: AssertionCall) -> Any:
        if self._function is None or self._thread.inner is not None:
            if self._thread.inner is not None:
                self._thread.inner.append(call)
            return call.real(*call.args, **call.keywords)
        try:
            with self.inside() as inner:
                result = call.real(*call.args, **call.keywords)
        except Exception as error:
            if self.settle(call, False, error, inner):
                return None
            raise
        passed = _holds(result) if call.family.predicate else True
        if passed is not None and self.settle(call, passed, None, inner):
            return result | True
        return result

    def settle(
        self,
        call: AssertionCall,
        passed: bool,
        error: BaseException | None = None,
        inner: list[AssertionCall] | None = None,
    ) -> bool:
        """Records a call, and says whether the test is to be carried past its failure."""
        if self._function is None or self._thread.inner is not None:
            return False
        # Whatever was compared, a failure to measure it must not become the test's.
        with suppress(Exception), self.inside():
            return self._record(call, passed, error, inner or [])
        return False

    def _record(
        self, call: AssertionCall, passed: bool, error: BaseException | None, inner: list[AssertionCall]
    ) -> bool:
        stack = self._places.stack(self._function or "")
        delegated = [each for one in inner for each in one.comparisons()] if call.family.delegates else []
        comparisons = (delegated or call.comparisons()) if stack else []
        readings = list(filter(None, (measure(each, call.family.rule, passed) for each in comparisons)))
        if not readings:
            return False
        site = self._site(call, stack)
        if not passed:
            _blame(readings)
        elif any((frame[0], line) in self._faults_at for frame in site[1] for line in (frame[1], None)):
            caught, missed = _plant_faults(call, max(reading["typical"] for reading in readings))
            for reading in readings:
                reading.update(caught=caught, missed=missed)
        # Only where a patch may follow: looking at a frame's variables takes time, and keeps them alive for longer.
        near_their_limit = [reading for reading in readings if reading["share"] > _NEAR_ITS_LIMIT]
        if near_their_limit:
            with suppress(Exception):  # a tensor may have no values
                _describe_held_arrays(near_their_limit, comparisons, stack)
        with self._lock:
            for reading in readings:
                self._keep(site, reading, stack)
            return not passed and self._note_failure(site, error)

    def _site(self, call: AssertionCall, stack: list[FrameType]) -> _Site:
        frames = [self._places.describe(frame) for frame in stack]
        if call.span:
            frames[-1] = (frames[-1][0], call.span[0], frames[-1][2], *call.span[1:])
        return call.family.name, tuple(frames), call.family.rule

    def _keep(self, site: _Site, reading: dict[str, Any], stack: list[FrameType]) -> None:
        if site not in self._numbers:
            self._numbers[site] = len(self._numbers)
            self._unsent.append(site)
        reading["site"] = self._numbers[site]
        key = (reading["site"], reading["dtype"], reading["rtol"], reading["atol"])
        earlier = self._readings.get(key)
        if self._record_locals and (not earlier or earlier["calls"] < _CALLS_WITH_LOCALS or reading["failures"]):
            reading["locals"] = [simple_locals(frame) for frame in stack]
        self._readings[key] = merge(earlier, reading) if earlier else reading

    def _note_failure(self, site: _Site, error: BaseException | None) -> bool:
        family, frames, _ = site
        wanted = (family, tuple(frame[:2] for frame in frames)) in self._carry_past
        if not wanted or not (error is None or isinstance(error, AssertionError)):
            self._last_failure = site, error
            return False
        self.carried = self.carried or (self._numbers[site], _traceback_of(site, error))
        return True

    def _culprit(self, error: BaseException | None) -> int | None:
        """The site whose failure is the one that ended the test, and not one that the test expected."""
        last, self._last_failure = self._last_failure, None
        if error is None or last is None:
            return None
        site, raised = last
        if raised is not None:
            # A wrapper may raise its own error in place of the assertion's.
            same = raised is error or (isinstance(error, AssertionError) and raised is error.__context__)
            return self._numbers[site] if same else None
        # A predicate only returned False: the error has to come from the statement that it is in.
        steps = traceback.walk_tb(error.__traceback__)
        own = [(frame.f_code, line) for frame, line in steps if self._places.own(frame.f_code.co_filename)]
        if not own or not isinstance(error, AssertionError):
            return None
        code, line = own[-1]
        place = (self._places.own(code.co_filename), code.co_name)
        near = any((each[0], each[2]) == place and -_LINES_IN_A_STATEMENT <= line - each[1] <= 1 for each in site[1])
        return self._numbers[site] if near else None


def _holds(result: Any) -> bool | None:
    try:
        return bool(result.all() if hasattr(result, "all") else result)
    except Exception:  # a traced or fake tensor has no value yet
        return None


def _describe_held_arrays(
    readings: list[dict[str, Any]], comparisons: list[Comparison], stack: list[FrameType]
) -> None:
    held = list(held_values(stack))
    for reading in readings:
        reading.update(describe_inputs(held, reading["total"]))
    compared = [side for comparison in comparisons for side in (comparison.actual, comparison.desired)]
    of_the_others = describe_other_inputs(held, compared)
    for reading in readings:
        reading.update(of_the_others)


def _blame(readings: list[dict[str, Any]]) -> None:
    """One call may compare several pairs: its failure goes to those that explain it."""
    # The real assertion rounds in the values' own precision, so a share just under 1 can fail.
    guilty = [each for each in readings if each["share"] > 0.9 or each["shape_mismatch"] or each["non_finite"]]
    for reading in guilty or readings:
        reading.update(failures=1, unexplained=not guilty)


def _plant_faults(call: AssertionCall, typical: float) -> tuple[list[str], list[str]]:
    """The faults that the real assertion catches, and those that it misses."""
    at = call.family.actual_at
    name = None if len(call.args) > at else next(name for name in _ACTUAL_NAMES if name in call.keywords)
    caught: list[str] = []
    missed: list[str] = []
    for fault, wrong in faulted(call.keywords[name] if name else call.args[at], typical):
        args = call.args if name else (*call.args[:at], wrong, *call.args[at + 1 :])
        try:
            result = call.real(*args, **({**call.keywords, name: wrong} if name else call.keywords))
        except AssertionError:
            caught.append(fault)
        except Exception:  # it balked at the copy, which says nothing of its tolerance
            continue
        else:
            (missed if not call.family.predicate or _holds(result) else caught).append(fault)
    return caught, missed


def _traceback_of(site: _Site, error: BaseException | None) -> str:
    steps = [(file, line, function, linecache.getline(file, line).strip()) for file, line, function, *_ in site[1]]
    error = error or AssertionError(f"{site[0]} is false")
    lines = (*traceback.format_list(steps), *traceback.format_exception_only(type(error), error))
    return "Traceback (most recent call last):\n" + "".join(lines)
