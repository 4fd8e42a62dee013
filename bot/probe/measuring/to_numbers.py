"""Turns whatever was compared into numbers: numpy arrays where the tests have numpy, and else lists."""

from __future__ import annotations

import numbers
import sys
from typing import Any, NamedTuple

_DOUBLE_EPS = 2.0**-52
_EPS = {
    "float16": 2.0**-10,
    "bfloat16": 2.0**-7,
    "float32": 2.0**-23,
    "complex32": 2.0**-10,
    "complex64": 2.0**-23,
}


class Values(NamedTuple):
    """One side of a comparison, or a tolerance."""

    numbers: Any  # a float64 or complex128 array, or a flat list
    shape: tuple[int, ...]
    dtype: str  # that the test had them in
    eps: float  # of that dtype; 0 for integers
    mask: Any = None  # of a masked array


def as_array(value: Any, np: Any) -> Values:
    """Converts a value with numpy. Raises if it is not numbers."""
    dtype = None
    if is_tensor(value):
        tensor, dtype = _from_torch(value)
        value = tensor.numpy()
    elif hasattr(value, "__cuda_array_interface__") and hasattr(value, "get"):  # CuPy's
        value = value.get()
    mask = np.ma.getmaskarray(value) if is_masked_array(value) else None
    array = np.asarray(value)
    dtype = dtype or array.dtype.name
    # A type from outside numpy, such as bfloat16, is known only by its name.
    if array.dtype.kind not in "biufc" and "float" not in dtype:
        raise TypeError(dtype)
    wide_type = complex if array.dtype.kind == "c" else float
    return Values(array.astype(wide_type, copy=False), array.shape, dtype, _eps(dtype), mask)


def as_list(value: Any) -> Values:
    """Converts a value without numpy. Raises if it is not numbers."""
    dtype = None
    if is_tensor(value):
        tensor, dtype = _from_torch(value)
        value = tensor.tolist()
    shape: tuple[int, ...] = ()
    flat = [value]
    while flat and isinstance(flat[0], (list, tuple)):
        shape += (len(flat[0]),)
        flat = [item for row in flat for item in row]
    if not all(isinstance(item, numbers.Number) for item in flat):
        raise TypeError("not numbers")
    if any(isinstance(item, complex) for item in flat):
        dtype = dtype or "complex128"
        return Values(list(map(complex, flat)), shape, dtype, _eps(dtype))
    if dtype is None:
        dtype = "int64" if all(isinstance(item, int) for item in flat) else "float64"
    return Values(list(map(float, flat)), shape, dtype, _eps(dtype))


def is_masked_array(value: Any) -> bool:
    return hasattr(value, "_mask") and hasattr(value, "filled")


def is_tensor(value: Any) -> bool:
    tensor_class = getattr(sys.modules.get("torch"), "Tensor", None)
    return tensor_class is not None and isinstance(value, tensor_class)


def _from_torch(tensor: Any) -> tuple[Any, str]:
    """Returns a dense copy on the CPU in double precision, and the name of the original's dtype."""
    torch = sys.modules["torch"]
    count_dispatch_modes = getattr(torch._C, "_len_torch_dispatch_stack", None)
    if count_dispatch_modes and count_dispatch_modes():
        raise TypeError("a dispatch mode would see the probe's operations as the test's")
    dtype = str(tensor.dtype).rpartition(".")[2]
    tensor = tensor.detach().cpu()
    if tensor.layout != torch.strided:
        tensor = tensor.to_dense()
    wide_type = torch.complex128 if tensor.is_complex() else torch.float64
    return tensor.to(wide_type, copy=True), dtype


def _eps(dtype: str) -> float:
    if dtype in _EPS:
        return _EPS[dtype]
    if dtype.startswith("float8"):
        return 0.25 if "m2" in dtype else 0.125  # with two bits of mantissa, or three
    if dtype.startswith(("float", "complex", "long", "clong")):
        return _DOUBLE_EPS
    return 0.0
