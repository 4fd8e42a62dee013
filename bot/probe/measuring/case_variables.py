"""The variables that tell one case of a test from another, such as `dtype` in a loop."""

from __future__ import annotations

import enum
import inspect
import sys
from types import BuiltinFunctionType, FrameType, FunctionType
from typing import Any

_LONGEST_TEXT = 60


def simple_locals(frame: FrameType) -> dict[str, str]:
    variables = frame.f_locals
    shown = {name: _show(value) for name, value in variables.items() if name.isidentifier()}
    if "self" in variables:
        shown["type(self).__name__"] = repr(type(variables["self"]).__name__)
    if sys.version_info < (3, 13) and frame.f_code.co_flags & inspect.CO_OPTIMIZED:
        variables.clear()  # only a snapshot, which would keep alive what the test goes on to delete
    return {name: text for name, text in shown.items() if text is not None}


def _show(value: Any) -> str | None:
    kind = type(value)
    if value is None or kind in (bool, int, float, str):
        return repr(value) if len(repr(value)) <= _LONGEST_TEXT else None
    if kind is tuple and len(value) <= 8 and all(type(part) in (bool, int, float, str) for part in value):
        return repr(value) if len(repr(value)) <= _LONGEST_TEXT else None
    np = sys.modules.get("numpy")
    if np and (issubclass(kind, np.dtype) or (issubclass(kind, type) and issubclass(value, np.generic))):
        return "numpy." + str(getattr(value, "__name__", None) or value.name)
    if kind.__name__ == "dtype" and kind.__module__ == "torch":
        return repr(value)
    if issubclass(kind, enum.Enum):
        return str(value.name)
    if issubclass(kind, (type, FunctionType, BuiltinFunctionType)) or kind.__name__ == "ufunc":
        return str(value.__name__)
    return None
