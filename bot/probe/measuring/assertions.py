"""Puts the recorder between the tests and their approximate assertions."""

from __future__ import annotations

import builtins
import functools
import inspect
from typing import Any

from ..loading import when_imported
from . import families
from .calls import AssertionCall
from .families import MeasuredFamily
from .hook import Hook
from .recorder import Recorder
from .taps import HOOK

__unittest = True  # unittest leaves this module's frames out of its tracebacks
__tracebackhide__ = True  # and so does pytest


def install(recorder: Recorder) -> None:
    """Has each library's assertions wrapped when it is imported, and gives instrumented source its hook."""
    for (module, attribute), family in families.WRAPPED.items():
        when_imported(module, functools.partial(_wrap, recorder, attribute, family))
    for method in ("TensorLikePair.compare", "NumberPair.compare"):
        when_imported("torch.testing._comparison", functools.partial(_wrap, recorder, method, families.TORCH_PAIR))
    when_imported("pytest", functools.partial(_wrap_approx, recorder))
    setattr(builtins, HOOK, Hook(recorder))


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
