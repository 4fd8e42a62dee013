"""What each approximate assertion compares, and within what. Each reader takes the assertion's own arguments."""

from __future__ import annotations

import inspect
import math
import numbers
from typing import Any, Callable, Iterable, NamedTuple


class Comparison(NamedTuple):
    actual: Any
    desired: Any
    rtol: Any
    atol: Any
    equal_nan: bool = False
    broadcasts: bool = False  # beyond a scalar against an array


class MeasuredFamily(NamedTuple):
    name: str
    read: Callable[..., Iterable[Comparison]]
    rule: str = "sum"
    actual_at: int = 0  # its place among the arguments
    predicate: bool = False  # it returns its verdict
    delegates: bool = False  # the assertions that it calls know its tolerances best


def _assert_allclose(
    actual: Any, desired: Any, rtol: Any = 1e-7, atol: Any = 0, equal_nan: bool = True, *_: Any, **__: Any
) -> Iterable[Comparison]:
    yield Comparison(actual, desired, rtol, atol, equal_nan)


def _decimals(default: int) -> Callable[..., Iterable[Comparison]]:
    def read(actual: Any = None, desired: Any = None, decimal: int = default, *_: Any, **old: Any) -> Any:
        yield Comparison(old.get("x", actual), old.get("y", desired), 0, 1.5 * 10.0**-decimal, True)

    return read


def _significant(actual: Any, desired: Any, significant: int = 7, *_: Any, **__: Any) -> Iterable[Comparison]:
    size = (abs(actual) + abs(desired)) / 2
    digit = math.floor(math.log10(size)) if size and math.isfinite(size) else 0
    yield Comparison(actual, desired, 0, 10.0 ** (digit - significant + 1), True)


def _allclose(
    a: Any = None, b: Any = None, rtol: Any = 1e-5, atol: Any = 1e-8, equal_nan: bool = False, **torch: Any
) -> Iterable[Comparison]:
    yield Comparison(torch.get("input", a), torch.get("other", b), rtol, atol, equal_nan, broadcasts=True)


def _math_isclose(a: Any, b: Any, rel_tol: float = 1e-9, abs_tol: float = 0.0) -> Iterable[Comparison]:
    yield Comparison(a, b, rel_tol, abs_tol)


def _almost_equal(
    _: Any, first: Any, second: Any, places: int | None = None, msg: Any = None, delta: Any = None
) -> Iterable[Comparison]:
    yield Comparison(first, second, 0, 0.5 * 10.0 ** -(7 if places is None else places) if delta is None else delta)


def _approx(approx: Any, actual: Any) -> Iterable[Comparison]:
    rtol = approx.rel if approx.rel is not None else 1e-6 if approx.abs is None else 0
    expected = approx.expected
    if hasattr(expected, "keys"):
        actual, expected = [actual[key] for key in expected], list(expected.values())
    yield Comparison(actual, expected, rtol, 1e-12 if approx.abs is None else approx.abs, approx.nan_ok)


def _torch_pair(pair: Any) -> Iterable[Comparison]:
    # Integers that are compared exactly are sizes and counts: no approximate assertion, and there are very many.
    if pair.rtol or pair.atol or not isinstance(pair.actual, int):
        yield Comparison(pair.actual, pair.expected, pair.rtol, pair.atol, pair.equal_nan)


def _pandas(left: Any, right: Any, *_: Any, **options: Any) -> Iterable[Comparison]:
    if options.get("check_exact") is True:
        return
    if left.ndim == 2:
        left, right = left.select_dtypes("number"), right.select_dtypes("number")
        if options.get("check_like"):
            left = left.reindex_like(right)
    yield Comparison(left.to_numpy(), right.to_numpy(), options.get("rtol", 1e-5), options.get("atol", 1e-8), True)


def _nothing(*_: Any, **__: Any) -> Iterable[Comparison]:
    return ()


def _distance(actual: Any, desired: Any, limit: Any) -> Iterable[Comparison]:
    yield Comparison(actual, desired, 0, limit, broadcasts=True)


def all_close_method(method: Callable[..., Any]) -> MeasuredFamily:
    """TensorFlow's, JAX's or a project's `assertAllClose`, whose defaults are read from its signature."""
    signature = inspect.signature(method)

    def read(*args: Any, **keywords: Any) -> Iterable[Comparison]:
        given = signature.bind(*args, **keywords)
        given.apply_defaults()
        _, actual, desired = list(given.arguments.values())[:3]
        rtol, atol = given.arguments.get("rtol", 0), given.arguments.get("atol", 0)
        if isinstance(rtol, numbers.Real) and isinstance(atol, numbers.Real):
            yield Comparison(actual, desired, rtol, atol, True)

    return MeasuredFamily("assertAllClose", read, actual_at=1, delegates=True)


DISTANCE = MeasuredFamily("abs", _distance, predicate=True)
APPROX = MeasuredFamily("pytest.approx", _approx, "max", actual_at=1, predicate=True)
TORCH_PAIR = MeasuredFamily("torch.assert_close", _torch_pair)

# (module, attribute): watched only where the source asserts them.
PREDICATES = {
    ("numpy", "allclose"): MeasuredFamily("numpy.allclose", _allclose, predicate=True),
    ("numpy", "isclose"): MeasuredFamily("numpy.isclose", _allclose, predicate=True),
    ("torch", "allclose"): MeasuredFamily("torch.allclose", _allclose, predicate=True),
    ("torch", "isclose"): MeasuredFamily("torch.isclose", _allclose, predicate=True),
    ("math", "isclose"): MeasuredFamily("math.isclose", _math_isclose, "symmetric", predicate=True),
}

# (module, attribute): wrapped in the module that defines them, so that every import by name gets the wrapper.
_NUMPY = "numpy.testing._private.utils"
WRAPPED = {
    (_NUMPY, "assert_allclose"): MeasuredFamily("numpy.assert_allclose", _assert_allclose),
    (_NUMPY, "assert_almost_equal"): MeasuredFamily("numpy.assert_almost_equal", _decimals(7)),
    (_NUMPY, "assert_array_almost_equal"): MeasuredFamily("numpy.assert_array_almost_equal", _decimals(6)),
    (_NUMPY, "assert_approx_equal"): MeasuredFamily("numpy.assert_approx_equal", _significant),
    ("torch.testing._comparison", "assert_close"): MeasuredFamily("torch.assert_close", _nothing, delegates=True),
    ("torch.testing._internal.common_utils", "TestCase.assertEqual"): MeasuredFamily(
        "torch.assertEqual", _nothing, actual_at=1, delegates=True
    ),
    ("pandas._testing.asserters", "assert_series_equal"): MeasuredFamily(
        "pandas.assert_series_equal", _pandas, "symmetric"
    ),
    ("pandas._testing.asserters", "assert_frame_equal"): MeasuredFamily(
        "pandas.assert_frame_equal", _pandas, "symmetric"
    ),
    ("unittest.case", "TestCase.assertAlmostEqual"): MeasuredFamily(
        "unittest.assertAlmostEqual", _almost_equal, actual_at=1
    ),
}
