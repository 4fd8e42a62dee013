"""Putting the recorder between the tests and their approximate assertions."""

from __future__ import annotations

import builtins
import functools
import inspect
import sys
import threading
from typing import Any, Callable

from ..loading import when_imported
from . import families
from .families import MeasuredFamily
from .instrument import HOOK
from .recorder import AssertionCall, Recorder, Span

__unittest = True  # unittest leaves this module's frames out of its tracebacks
__tracebackhide__ = True  # and so does pytest


def install(recorder: Recorder) -> None:
    for (module, attribute), family in families.WRAPPED.items():
        when_imported(module, functools.partial(_wrap, recorder, attribute, family))
    for pair in ("TensorLikePair", "NumberPair"):
        when_imported(
            "torch.testing._comparison", functools.partial(_wrap, recorder, pair + ".compare", families.TORCH_PAIR)
        )
    when_imported("pytest", functools.partial(_wrap_approx, recorder))
    setattr(builtins, HOOK, _Hook(recorder))


def watch_methods(recorder: Recorder, case: type) -> None:
    """`assertAllClose` has no one home, so it is looked for on each class of tests."""
    owner = next((base for base in case.__mro__ if "assertAllClose" in vars(base)), None)
    method = vars(owner)["assertAllClose"] if owner else None
    if inspect.isfunction(method) and not hasattr(method, HOOK):
        _wrap(recorder, "assertAllClose", families.all_close_method(method), owner)


def _wrap(recorder: Recorder, attribute: str, family: MeasuredFamily, owner: Any) -> None:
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
    base: Any = type(pytest.approx(0.0)).__mro__[1]
    for kind in (base, *base.__subclasses__()):
        if "__eq__" in vars(kind):
            _wrap(recorder, "__eq__", families.APPROX, kind)
    differs = base.__ne__

    def unwatched(approx: Any, actual: Any) -> Any:
        with recorder.inside():  # `!=` is built on `==`, but asserts the opposite
            return differs(approx, actual)

    base.__ne__ = unwatched


class _Predicate:
    def __init__(self, recorder: Recorder, family: MeasuredFamily, real: Callable[..., Any], span: Span) -> None:
        self._recorder, self._family, self._real, self._span = recorder, family, real, span

    def __call__(self, *args: Any, **keywords: Any) -> Any:
        return self._recorder.observe(AssertionCall(self._family, self._real, args, keywords, self._span))

    def __repr__(self) -> str:
        return repr(self._real)


class _Hook(threading.local):
    """What instrumented source calls."""

    def __init__(self, recorder: Recorder) -> None:
        self._recorder = recorder
        self._operands: dict[Span, dict[str, Any]] = {}

    def __getitem__(self, tap: tuple[str, Span, Any]) -> Any:
        role, span, value = tap
        if role != "predicate":
            self._operands.setdefault(span, {})[role] = value
            return value
        for (module, name), family in families.PREDICATES.items():
            if id(value) == id(getattr(sys.modules.get(module), name, self)):
                return _Predicate(self._recorder, family, value, span)
        return value

    def passed(self, span: Span, check: Callable[..., Any]) -> None:
        self._recorder.settle(AssertionCall(families.DISTANCE, check, (), self._operands.pop(span, {}), span), True)

    def failed(self, span: Span) -> bool:
        """Whether the test is to carry on."""
        call = AssertionCall(families.DISTANCE, bool, (), self._operands.pop(span, {}), span)
        return self._recorder.settle(call, False, sys.exc_info()[1])
