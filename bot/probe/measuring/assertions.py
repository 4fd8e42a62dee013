"""Puts the recorder between the tests and their approximate assertions."""

from __future__ import annotations

import builtins
import functools
import inspect
import operator
import sys
import threading
from typing import Any, Callable

from ..loading import when_imported
from . import families
from .bounds import is_numeric
from .calls import AssertionCall, Span
from .families import MeasuredFamily
from .instrument import HOOK
from .orderings import Ordering
from .recorder import Recorder

__unittest = True  # unittest leaves this module's frames out of its tracebacks
__tracebackhide__ = True  # and so does pytest

_OPERATIONS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}


def install(recorder: Recorder) -> None:
    """Has each library's assertions wrapped when it is imported, and gives instrumented source its hook."""
    for (module, attribute), family in families.WRAPPED.items():
        when_imported(module, functools.partial(_wrap, recorder, attribute, family))
    for method in ("TensorLikePair.compare", "NumberPair.compare"):
        when_imported("torch.testing._comparison", functools.partial(_wrap, recorder, method, families.TORCH_PAIR))
    when_imported("pytest", functools.partial(_wrap_approx, recorder))
    setattr(builtins, HOOK, _Hook(recorder))


def watch_methods(recorder: Recorder, test_class: type) -> None:
    """Wraps `assertAllClose`. It has no one home, so it is looked for on each class of tests."""
    for base in test_class.__mro__:
        if "assertAllClose" not in vars(base):
            continue
        method = vars(base)["assertAllClose"]
        is_wrapped = hasattr(method, HOOK)
        if inspect.isfunction(method) and not is_wrapped:
            _wrap(recorder, "assertAllClose", families.all_close_method(method), base)
        return


def _wrap(recorder: Recorder, attribute: str, family: MeasuredFamily, owner: Any) -> None:
    """Replaces an assertion in a module or a class. The attribute may be dotted, as `TestCase.assertEqual` is."""
    *path, name = attribute.split(".")
    for step in path:
        owner = getattr(owner, step, None)
    real = getattr(owner, name, None)
    if real is None:  # not in this version of the library
        return

    @functools.wraps(real)
    def watched(*args: Any, **keywords: Any) -> Any:
        return recorder.observe(AssertionCall(family, real, args, keywords))

    setattr(watched, HOOK, True)
    setattr(owner, name, watched)


def _wrap_approx(recorder: Recorder, pytest: Any) -> None:
    approx_base: Any = type(pytest.approx(0.0)).__mro__[1]
    for approx_class in (approx_base, *approx_base.__subclasses__()):
        if "__eq__" in vars(approx_class):
            _wrap(recorder, "__eq__", families.APPROX, approx_class)
    differs = approx_base.__ne__

    def unwatched(approx: Any, actual: Any) -> Any:
        with recorder.inside():  # `!=` is built on `==`, but asserts the opposite
            return differs(approx, actual)

    approx_base.__ne__ = unwatched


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


class _LeftSide:
    """Stands in for the left side of an ordering. Python asks it first, so it sees both sides and the result."""

    __slots__ = ("_ordering", "_recorder", "_value")

    def __init__(self, recorder: Recorder, ordering: Ordering, value: Any) -> None:
        self._recorder = recorder
        self._ordering = ordering
        self._value = value

    def _compare(self, right: Any) -> Any:
        if type(right) is _LeftSide:  # the middle of `low < x < high`
            right = right._value
        result = _OPERATIONS[self._ordering.operator](self._value, right)
        if not is_numeric(self._value) or not is_numeric(right):
            return result
        carry_on = self._recorder.record_bound(self._ordering, self._value, right, result)
        if carry_on:
            return result | True  # true throughout, in the result's own type and shape
        return result

    __lt__ = __le__ = __gt__ = __ge__ = _compare


class _Hook(threading.local):
    """The object that instrumented source calls: see instrument.py."""

    def __init__(self, recorder: Recorder) -> None:
        self._recorder = recorder
        self._operands: dict[Span, dict[str, Any]] = {}  # of each `abs(actual - desired) < limit` that is under way

    def __getitem__(self, tap: tuple[str, Span, Any]) -> Any:
        role, span, value = tap
        if role == "predicate":
            return self._watch_predicate(value, span)
        self._operands.setdefault(span, {})[role] = value
        return value

    def left_side(self, ordering: tuple[Any, ...], value: Any) -> _LeftSide:
        return _LeftSide(self._recorder, Ordering(*ordering), value)

    def ordering_assertion(self, ordering: tuple[Any, ...], real: Callable[..., Any]) -> Callable[..., Any]:
        """Returns what to call in place of `assertLess` or one of its kin."""

        def watched(left: Any, right: Any, /, *args: Any, **keywords: Any) -> Any:
            takes_lists = getattr(real, "__name__", "") == "assert_array_less"
            if not takes_lists and not (is_numeric(left) and is_numeric(right)):
                return real(left, right, *args, **keywords)
            try:
                with self._recorder.inside():
                    result = real(left, right, *args, **keywords)
            except AssertionError as error:
                carry_on = self._recorder.record_bound(Ordering(*ordering), left, right, False, error)
                if carry_on:
                    return None
                raise
            self._recorder.record_bound(Ordering(*ordering), left, right, True)
            return result

        return watched

    def _watch_predicate(self, function: Any, span: Span) -> Any:
        for (module, name), family in families.PREDICATES.items():
            known = getattr(sys.modules.get(module), name, None)
            if known is not None and function is known:
                return _WatchedPredicate(self._recorder, family, function, span)
        return function  # it only has the same name

    def passed(self, span: Span, check: Callable[..., Any]) -> None:
        """Records a distance that was within its limit. `check` makes the same comparison of other operands."""
        self._recorder.record(self._distance_call(span, check), passed=True)

    def failed(self, span: Span) -> bool:
        """Records a distance that was over its limit, and says whether the test is to carry on."""
        # Faults are planted only in calls that passed, so this call's check is never used.
        call = self._distance_call(span, check=bool)
        return self._recorder.record(call, passed=False, error=sys.exc_info()[1])

    def _distance_call(self, span: Span, check: Callable[..., Any]) -> AssertionCall:
        operands = self._operands.pop(span, {})
        return AssertionCall(families.DISTANCE, check, (), operands, span)
