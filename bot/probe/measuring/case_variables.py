"""Reads the variables that tell one case of a test from another, such as `dtype` in a loop."""

from __future__ import annotations

import enum
import inspect
import sys
from types import BuiltinFunctionType, FrameType, FunctionType
from typing import Any

_MAX_TEXT_LENGTH = 60
_MAX_TUPLE_LENGTH = 8
_LITERAL_TYPES = (bool, int, float, str)


def simple_locals(frame: FrameType) -> dict[str, str]:
    """Returns the frame's simple variables as text, in the form that `AssertionSample.locals` describes."""
    variables = frame.f_locals
    texts = {name: _as_text(value) for name, value in variables.items() if name.isidentifier()}
    if "self" in variables:
        texts["type(self).__name__"] = repr(type(variables["self"]).__name__)
    if sys.version_info < (3, 13) and frame.f_code.co_flags & inspect.CO_OPTIMIZED:
        variables.clear()  # only a snapshot, which would keep alive what the test goes on to delete
    return {name: text for name, text in texts.items() if text is not None}


def _as_text(value: Any) -> str | None:
    """Returns None for a value that is not simple. It goes by `type`, since `isinstance` can run a proxy's code."""
    value_type = type(value)
    if _is_literal(value):
        text = repr(value)
        return text if len(text) <= _MAX_TEXT_LENGTH else None
    if _is_numpy_dtype(value):
        return "numpy." + str(getattr(value, "__name__", None) or value.name)
    if value_type.__name__ == "dtype" and value_type.__module__ == "torch":
        return repr(value)
    if issubclass(value_type, enum.Enum):
        return str(value.name)
    if issubclass(value_type, (type, FunctionType, BuiltinFunctionType)) or value_type.__name__ == "ufunc":
        return str(value.__name__)
    return None


def _is_literal(value: Any) -> bool:
    if type(value) is tuple:
        return len(value) <= _MAX_TUPLE_LENGTH and all(type(part) in _LITERAL_TYPES for part in value)
    return value is None or type(value) in _LITERAL_TYPES


def _is_numpy_dtype(value: Any) -> bool:
    """Says whether it is such a thing as `np.dtype("float32")` or `np.float32`."""
    np = sys.modules.get("numpy")
    if not np:
        return False
    if issubclass(type(value), np.dtype):
        return True
    return issubclass(type(value), type) and issubclass(value, np.generic)
