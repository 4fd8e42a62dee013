"""Reports the variables of the project's own frames at a failure: the values that a person needs to see."""

from __future__ import annotations

import numbers
import re
import reprlib
import sys
import traceback
from contextlib import suppress
from types import FrameType
from typing import Any

from ..frames import ProjectCode
from ..measuring.to_numbers import is_tensor
from ..seeding import Seeder
from . import ObservedTest

_MAX_VARIABLES = 8  # of one frame
_MAX_ELEMENTS = 10  # of an array that is shown whole
_LONG_FRACTION = re.compile(r"(\.\d{9})\d+")


class FailureValuesObserver:
    """Its report lists `file`, `line`, `function` and `values`, for the frame that failed and then for the test's."""

    def __init__(self, project: ProjectCode) -> None:
        self._project = project
        self._function = ""

    def begin(self, test: ObservedTest) -> None:
        self._function = test.function

    def end(self, error: BaseException | None) -> Any:
        steps = list(traceback.walk_tb(error.__traceback__)) if error else []
        own_steps = [step for step in steps if self._is_of_interest(step[0])]
        of_the_test = [step for step in own_steps[:-1] if step[0].f_code.co_name == self._function]
        shown: set[int] = set()
        return [self._describe(frame, line, shown) for frame, line in own_steps[-1:] + of_the_test[:1]]

    def _is_of_interest(self, frame: FrameType) -> bool:
        is_assertion_helper = "__tracebackhide__" in frame.f_locals  # its variables are only its options
        return bool(self._project.own_path(frame.f_code.co_filename)) and not is_assertion_helper

    def _describe(self, frame: FrameType, line: int, shown: set[int]) -> dict[str, Any]:
        """Leaves out the objects whose ids are in `shown`, and adds its own to them."""
        variables = {name: value for name, value in frame.f_locals.items() if id(value) not in shown}
        shown.update(map(id, variables.values()))
        values = {}
        for name, value in variables.items():
            with suppress(Exception):  # a tensor may have no values
                if name.isidentifier() and _is_data(value):
                    values[name] = _as_text(value)
        return {
            "file": self._project.own_path(frame.f_code.co_filename),
            "line": line,
            "function": frame.f_code.co_name,
            "values": dict(list(values.items())[-_MAX_VARIABLES:]),  # the newest are nearest to the failure
        }


def start(options: None, project: ProjectCode, seeder: Seeder) -> FailureValuesObserver:
    return FailureValuesObserver(project)


def _is_data(value: Any) -> bool:
    """Says whether it is made of numbers. Texts are left out, since they may be secrets and these go on an issue."""
    if type(value) in (list, tuple, set):
        return all(_is_data(item) for item in value)
    if _is_numpy(value):
        return value.dtype.kind in "biufc"
    return is_tensor(value) or isinstance(value, numbers.Number)


def _is_numpy(value: Any) -> bool:
    np = sys.modules.get("numpy")
    return np is not None and isinstance(value, (np.ndarray, np.generic))


def _as_text(value: Any) -> str:
    if not _is_numpy(value) and not is_tensor(value):
        return reprlib.repr(value)
    elements = value.flatten()
    if len(elements) <= _MAX_ELEMENTS:
        return _LONG_FRACTION.sub(r"\1", repr(value.tolist()))
    text = f"{value.dtype} of shape {tuple(value.shape)}"
    if "complex" in str(value.dtype):
        return text
    return f"{text} from {float(elements.min()):.6g} to {float(elements.max()):.6g}"
