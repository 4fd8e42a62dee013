"""Finds a function that the test gives a seed, and that draws from a global generator all the same.

It follows every call, which is slow, so a trial should ask for it in only one run.
"""

from __future__ import annotations

import importlib
import inspect
import numbers
import re
import sys
from types import CodeType, FrameType, FunctionType
from typing import Any, NamedTuple

from ..frames import ProjectCode
from ..generators import comparable, get_state
from ..seeding import Seeder
from . import ObservedTest

_SEED_NAME = re.compile(r"_?(?:(?:random_|rng_)?seed|random_state|rng|prng|generator)_?")
_MAX_INNER_CHECKS = 5000  # after so many, a draw is put down to the seeded call as a whole


class _SeededCall(NamedTuple):
    frame: FrameType
    parameter: str
    callbacks: set[CodeType]  # functions that the test passed in, whose draws are the test's own
    seedings: int  # how often a global generator had been seeded when it began


class IgnoredSeedObserver:
    """Its report is None, or has the `function`, its `parameter`, the `library` and the `place` that drew from it."""

    def __init__(self, project: ProjectCode, seeder: Seeder) -> None:
        self._project = project
        self._seeder = seeder
        self._test = ObservedTest("", "", None, {})
        self._call: _SeededCall | None = None
        self._callback: FrameType | None = None  # that is running
        self._states: dict[str, Any] = {}  # of the global generators, when they were last looked at
        self._checks = 0
        self._draw: dict[str, str] | None = None  # the first within the present call
        self._report: dict[str, str] | None = None

    def begin(self, test: ObservedTest) -> None:
        self._test = test
        self._report = None
        if "numpy" in sys.modules:
            importlib.import_module("numpy.random")  # numpy loads it on first use, which would be too late to look
        sys.setprofile(self._on_event)

    def end(self, error: BaseException | None) -> Any:
        sys.setprofile(None)
        return self._report

    def _on_event(self, frame: FrameType, event: str, _argument: Any) -> None:
        if event not in ("call", "return"):
            return
        if self._call is None:
            if event == "call":
                self._begin_if_seeded(frame)
        elif self._callback is not None:
            if frame is self._callback:
                self._callback = None
                self._states = self._global_states()
        elif frame is self._call.frame:
            self._end_call(self._call)
        elif event == "call" and frame.f_code in self._call.callbacks:
            self._look_for_draw(frame.f_back)
            self._callback = frame
        elif self._checks < _MAX_INNER_CHECKS and self._project.own_path(frame.f_code.co_filename):
            self._checks += 1
            self._look_for_draw(frame.f_back if event == "call" else frame)

    def _begin_if_seeded(self, frame: FrameType) -> None:
        caller = frame.f_back
        if caller is None or caller.f_code.co_filename != self._test.path:
            return
        if frame.f_code.co_name == self._test.function:  # a decorator in the file calls the test
            return
        given = inspect.getargvalues(frame)
        named = {name: given.locals.get(name) for name in given.args}
        named.update(given.locals.get(given.keywords or "") or {})
        arguments = [*named.values(), *(given.locals.get(given.varargs or "") or ())]

        # A method's object may have been given the seed, as in `Model(random_state=0).fit(x)`.
        if arguments and type(arguments[0]) is not self._test.test_class:
            named = {**_attributes_of(arguments[0]), **named}
        for name, value in named.items():
            if _SEED_NAME.fullmatch(name) and self._is_own_seed(value):
                callbacks = {argument.__code__ for argument in arguments if type(argument) is FunctionType}
                self._call = _SeededCall(frame, name, callbacks, self._seeder.global_seedings)
                self._states = self._global_states()
                return

    def _is_own_seed(self, value: Any) -> bool:
        """Says whether it is an integer, or a generator other than a global one."""
        if isinstance(value, numbers.Integral):
            return not isinstance(value, bool)
        if type(value).__name__ not in ("Random", "RandomState", "Generator"):
            return False
        try:
            return comparable(get_state(value)) not in self._global_states().values()
        except Exception:  # it only has the same name
            return False

    def _look_for_draw(self, frame: FrameType | None) -> None:
        """Puts any draw since the last look down to this frame."""
        if self._draw or frame is None:
            return
        for library, state in self._global_states().items():
            if state != self._states.get(library, state):
                code = frame.f_code
                file = self._project.own_path(code.co_filename) or code.co_filename
                self._draw = {"library": library, "place": f"{code.co_name} ({file}:{code.co_firstlineno})"}

    def _end_call(self, call: _SeededCall) -> None:
        self._look_for_draw(call.frame)
        seeds_it_itself = self._seeder.global_seedings > call.seedings
        if self._draw and not seeds_it_itself:
            self._report = {"function": call.frame.f_code.co_name, "parameter": call.parameter, **self._draw}
            sys.setprofile(None)
        self._call = None
        self._draw = None

    def _global_states(self) -> dict[str, Any]:
        generators = self._seeder.global_generators.items()
        return {library: comparable(generator.get_state()) for library, generator in generators}


def start(options: None, project: ProjectCode, seeder: Seeder) -> IgnoredSeedObserver:
    return IgnoredSeedObserver(project, seeder)


def _attributes_of(value: Any) -> dict[str, Any]:
    """Returns an object's own attributes without running any of its code."""
    try:
        return dict(object.__getattribute__(value, "__dict__"))
    except AttributeError:
        return {}
