"""The object that instrumented source calls, and what it puts in place of the values that are tapped."""

from __future__ import annotations

import operator
import sys
from contextlib import suppress
from typing import Any, Callable

from . import families
from .bounds import is_numeric
from .calls import AssertionCall, Span, holds
from .distance_calls import WatchedDistance, distance_call
from .families import MeasuredFamily
from .orderings import Ordering
from .recorder import Recorder

__unittest = True  # unittest leaves this module's frames out of its tracebacks
__tracebackhide__ = True  # and so does pytest

_OPERATIONS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}


class Hook:
    """instrument.py writes the calls of its methods."""

    def __init__(self, recorder: Recorder) -> None:
        self.recorder = recorder

    def __getitem__(self, tap: tuple[Span, Any]) -> Any:
        """Returns what to call in place of `allclose` or one of its kin."""
        span, function = tap
        for (module, name), family in families.PREDICATES.items():
            known = getattr(sys.modules.get(module), name, None)
            if known is not None and function is known:
                return _WatchedPredicate(self.recorder, family, function, span)
        return function  # it only has the same name

    def operand(self, span: Span, name: str, is_repeated: bool, value: Any) -> Any:
        """Keeps a value that a distance is worked out from."""
        operands = self.recorder.waiting_operands.setdefault(span, {})
        if is_repeated:
            operands.setdefault(name, []).append(value)
        else:
            operands[name] = value
        return value

    def left_side(self, ordering: Any, value: Any, distance: Any = None) -> _LeftSide:
        return _LeftSide(self, Ordering(*ordering), value, distance)

    def ordering_assertion(self, ordering: Any, real: Callable[..., Any], distance: Any = None) -> Callable[..., Any]:
        """Returns what to call in place of `assertLess` or one of its kin."""

        def watched(left: Any, right: Any, /, *args: Any, **keywords: Any) -> Any:
            takes_lists = getattr(real, "__name__", "") == "assert_array_less"
            if not takes_lists and not (is_numeric(left) and is_numeric(right)):
                self.forget(distance)
                return real(left, right, *args, **keywords)
            try:
                with self.recorder.inside():
                    result = real(left, right, *args, **keywords)
            except AssertionError as error:
                carry_on = self.record(Ordering(*ordering), distance, left, right, False, error)
                if carry_on:
                    return None
                raise
            self.record(Ordering(*ordering), distance, left, right, True)
            return result

        return watched

    def forget(self, distance: Any) -> None:
        """Lets go of a distance that turned out to be no number."""
        if distance:
            self.recorder.waiting_operands.pop(WatchedDistance(*distance).span, None)
            self.recorder.note_no_numbers()

    def record(
        self, ordering: Ordering, distance: Any, left: Any, right: Any, result: Any, error: BaseException | None = None
    ) -> bool:
        """Records an ordering that gave this result, and says whether the test is to be carried past its failure."""
        value, limit = (right, left) if ordering.limit_first else (left, right)
        call = None
        if distance:
            watched = WatchedDistance(*distance)
            operands = self.recorder.waiting_operands.pop(watched.span, {})
            with suppress(Exception):  # whatever was compared, our trouble with it must not become the test's
                call = distance_call(watched, operands, value, limit, ordering.is_strict)
        if call is None:
            return self.recorder.record_bound(ordering, value, limit, result, error)
        passed = holds(result)
        return passed is not None and self.recorder.record(call, passed=passed, error=error)


class _LeftSide:
    """Stands in for the left side of an ordering. Python asks it first, so it sees both sides and the result."""

    __slots__ = ("_distance", "_hook", "_ordering", "_value")

    def __init__(self, hook: Hook, ordering: Ordering, value: Any, distance: Any) -> None:
        self._hook = hook
        self._ordering = ordering
        self._value = value
        self._distance = distance

    def _compare(self, right: Any) -> Any:
        if type(right) is _LeftSide:  # the middle of `low < x < high`
            right = right._value
        result = _OPERATIONS[self._ordering.operator](self._value, right)
        if not _compares_numbers(self._value, right):
            self._hook.forget(self._distance)
            return result
        carry_on = self._hook.record(self._ordering, self._distance, self._value, right, result)
        if carry_on:
            return result | True  # true throughout, in the result's own type and shape
        return result

    __lt__ = __le__ = __gt__ = __ge__ = _compare


def _compares_numbers(left: Any, right: Any) -> bool:
    """Says whether both sides are numbers or arrays. A list counts only beside an array."""
    if is_numeric(left):
        return is_numeric(right) or type(right) in (list, tuple)
    return is_numeric(right) and type(left) in (list, tuple)


class _WatchedPredicate:
    """Stands in for `np.allclose` or the like, at one place where the source asserts it."""

    def __init__(self, recorder: Recorder, family: MeasuredFamily, real: Callable[..., Any], span: Span) -> None:
        self._recorder = recorder
        self._family = family
        self._real = real
        self._span = span

    def __call__(self, *args: Any, **keywords: Any) -> Any:
        return self._recorder.observe(AssertionCall(self._family, self._real, args, keywords, self._span))

    def __repr__(self) -> str:
        return repr(self._real)  # pytest shows it in a failure's message
