"""Turning whatever was compared into numbers: numpy arrays where the tests have numpy, else lists."""

from __future__ import annotations

import numbers
import sys
from typing import Any, NamedTuple

DOUBLE = 2.0**-52
_EPS = {
    "float16": 2.0**-10,
    "bfloat16": 2.0**-7,
    "float32": 2.0**-23,
    "complex32": 2.0**-10,
    "complex64": 2.0**-23,
}


class Values(NamedTuple):
    numbers: Any  # a float64 or complex128 array, or a flat list
    shape: tuple[int, ...]
    dtype: str
    eps: float  # 0 for integers
    mask: Any = None


def as_array(value: Any, np: Any) -> Values:
    """Raises if it is not numbers."""
    dtype = None
    if is_tensor(value):
        value, dtype = _from_torch(value)
        value = value.numpy()
    elif hasattr(value, "__cuda_array_interface__") and hasattr(value, "get"):
        value = value.get()
    mask = np.ma.getmaskarray(value) if is_masked_array(value) else None
    array = np.asarray(value)
    dtype = dtype or array.dtype.name
    if array.dtype.kind not in "biufc" and "float" not in dtype:
        raise TypeError(dtype)
    wide = array.astype(complex if array.dtype.kind == "c" else float, copy=False)
    return Values(wide, array.shape, dtype, _eps(dtype), mask)


def as_list(value: Any) -> Values:
    """Raises if it is not numbers."""
    dtype = None
    if is_tensor(value):
        value, dtype = _from_torch(value)
        value = value.tolist()
    shape: tuple[int, ...] = ()
    flat = [value]
    while flat and isinstance(flat[0], (list, tuple)):
        shape += (len(flat[0]),)
        flat = [item for row in flat for item in row]
    if not all(isinstance(item, numbers.Number) for item in flat):
        raise TypeError("not numbers")
    if any(isinstance(item, complex) for item in flat):
        return Values(list(map(complex, flat)), shape, dtype or "complex128", _eps(dtype or "complex128"))
    dtype = dtype or ("int64" if all(isinstance(item, int) for item in flat) else "float64")
    return Values(list(map(float, flat)), shape, dtype, _eps(dtype))


def is_masked_array(value: Any) -> bool:
    return hasattr(value, "_mask") and hasattr(value, "filled")


def is_tensor(value: Any) -> bool:
    return isinstance(value, getattr(sys.modules.get("torch"), "Tensor", ()))


def _from_torch(tensor: Any) -> tuple[Any, str]:
    torch = sys.modules["torch"]
    if getattr(torch._C, "_len_torch_dispatch_stack", int)():
        raise TypeError("a dispatch mode would see the probe's operations as the test's")
    dtype = str(tensor.dtype).rpartition(".")[2]
    tensor = tensor.detach().cpu()
    if tensor.layout != torch.strided:
        tensor = tensor.to_dense()
    return tensor.to(torch.complex128 if tensor.is_complex() else torch.float64, copy=True), dtype


def _eps(dtype: str) -> float:
    if dtype.startswith("float8"):
        return 0.25 if "m2" in dtype else 0.125
    return _EPS.get(dtype, DOUBLE if dtype.startswith(("float", "complex", "long", "clong")) else 0.0)
