"""The approximate assertions that the probe measures: what each one compares, and within what.

To add a family:

1. Write a reader. It takes the assertion's own arguments, with the same names and defaults, and yields a `Comparison`
   for each pair of values. It need not check them: a call for which it raises is simply not measured.
2. Add a row to one of the two tables at the end of this file.
   - `WRAPPED` is for a function or a method that raises when it fails. Name the module that defines it. It is then
     watched everywhere, also through wrappers, and the gate's witness can measure its failures.
   - `PREDICATES` is for a function that returns its verdict. It is watched only where the source asserts it. Unless it
     is called `allclose` or `isclose`, add its name to `_PREDICATES` in conditions.py and to `_MAY_COMPARE` in
     instrument.py.
3. If the result under test can be passed by a keyword that is new, add that to `_NAMES_OF_ACTUAL` in calls.py.
4. Add a statement that uses it to `HALF_USED` in tests/bot/probe/measuring/test_families.py.

`stress` and `audit --measure` then report it. For `fix` to patch it, add a row with the same family name to
bot/fix/tolerances/find/families.py.
"""

from __future__ import annotations

import inspect
import math
import numbers
from typing import Any, Callable, Iterable, NamedTuple


class Comparison(NamedTuple):
    """Two values or arrays, and the tolerances within which an assertion takes them for equal."""

    actual: Any
    desired: Any
    rtol: Any
    atol: Any
    equal_nan: bool = False
    broadcasts: bool = False  # beyond a scalar against an array


class MeasuredFamily(NamedTuple):
    """One kind of approximate assertion."""

    name: str
    read: Callable[..., Iterable[Comparison]]
    rule: str = "sum"  # the value of a `bot.trials.readings.ToleranceRule`
    actual_at: int = 0  # the position of the result under test among the arguments, counting `self`
    predicate: bool = False  # it returns its verdict
    delegates: bool = False  # the assertions that it calls know its tolerances best


def _read_assert_allclose(
    actual: Any, desired: Any, rtol: Any = 1e-7, atol: Any = 0, equal_nan: bool = True, *_: Any, **__: Any
) -> Iterable[Comparison]:
    yield Comparison(actual, desired, rtol, atol, equal_nan)


def _reader_of_decimals(default: int) -> Callable[..., Iterable[Comparison]]:
    def read(actual: Any = None, desired: Any = None, decimal: int = default, *_: Any, **others: Any) -> Any:
        # Older versions of numpy call the two sides x and y.
        actual = others.get("x", actual)
        desired = others.get("y", desired)
        yield Comparison(actual, desired, rtol=0, atol=1.5 * 10.0**-decimal, equal_nan=True)

    return read


def _read_significant(actual: Any, desired: Any, significant: int = 7, *_: Any, **__: Any) -> Iterable[Comparison]:
    size = (abs(actual) + abs(desired)) / 2
    exponent = 0
    if size and math.isfinite(size):
        exponent = math.floor(math.log10(size))
    yield Comparison(actual, desired, rtol=0, atol=10.0 ** (exponent - significant + 1), equal_nan=True)


def _read_allclose(
    a: Any = None, b: Any = None, rtol: Any = 1e-5, atol: Any = 1e-8, equal_nan: bool = False, **others: Any
) -> Iterable[Comparison]:
    # torch calls the two sides `input` and `other`.
    yield Comparison(others.get("input", a), others.get("other", b), rtol, atol, equal_nan, broadcasts=True)


def _read_math_isclose(a: Any, b: Any, rel_tol: float = 1e-9, abs_tol: float = 0.0) -> Iterable[Comparison]:
    yield Comparison(a, b, rtol=rel_tol, atol=abs_tol)


def _read_almost_equal(
    _: Any, first: Any, second: Any, places: int | None = None, msg: Any = None, delta: Any = None
) -> Iterable[Comparison]:
    if places is None:
        places = 7
    if delta is None:
        delta = 0.5 * 10.0**-places
    yield Comparison(first, second, rtol=0, atol=delta)


def _read_approx(approx: Any, actual: Any) -> Iterable[Comparison]:
    if approx.rel is not None:
        rtol = approx.rel
    elif approx.abs is not None:
        rtol = 0  # `abs` alone turns the default relative tolerance off
    else:
        rtol = 1e-6
    atol = 1e-12 if approx.abs is None else approx.abs
    expected = approx.expected
    if hasattr(expected, "keys"):
        actual = [actual[key] for key in expected]
        expected = list(expected.values())
    yield Comparison(actual, expected, rtol, atol, equal_nan=approx.nan_ok)


def _read_torch_pair(pair: Any) -> Iterable[Comparison]:
    # Integers that are compared exactly are sizes and counts: no approximate assertion, and there are very many.
    if pair.rtol or pair.atol or not isinstance(pair.actual, int):
        yield Comparison(pair.actual, pair.expected, pair.rtol, pair.atol, pair.equal_nan)


def _read_pandas(left: Any, right: Any, *_: Any, **options: Any) -> Iterable[Comparison]:
    if options.get("check_exact") is True:
        return
    if left.ndim == 2:
        left = left.select_dtypes("number")
        right = right.select_dtypes("number")
        if options.get("check_like"):  # the order of rows and columns does not matter
            left = left.reindex_like(right)
    rtol = options.get("rtol", 1e-5)
    atol = options.get("atol", 1e-8)
    yield Comparison(left.to_numpy(), right.to_numpy(), rtol, atol, equal_nan=True)


def _read_nothing(*_: Any, **__: Any) -> Iterable[Comparison]:
    """Serves a family whose comparisons all come from the assertions that it calls."""
    return ()


def _read_distance(actual: Any, desired: Any, limit: Any) -> Iterable[Comparison]:
    yield Comparison(actual, desired, rtol=0, atol=limit, broadcasts=True)


def all_close_method(method: Callable[..., Any]) -> MeasuredFamily:
    """Returns the family of TensorFlow's, JAX's or a project's `assertAllClose`, with the defaults in its signature."""
    signature = inspect.signature(method)

    def read(*args: Any, **keywords: Any) -> Iterable[Comparison]:
        given = signature.bind(*args, **keywords)
        given.apply_defaults()
        _, actual, desired = list(given.arguments.values())[:3]
        rtol = given.arguments.get("rtol", 0)
        atol = given.arguments.get("atol", 0)
        if isinstance(rtol, numbers.Real) and isinstance(atol, numbers.Real):
            yield Comparison(actual, desired, rtol, atol, equal_nan=True)

    return MeasuredFamily("assertAllClose", read, actual_at=1, delegates=True)


# These three are each put in place in a way of their own, in hook.py and assertions.py.
DISTANCE = MeasuredFamily("abs", _read_distance, predicate=True)  # abs(a - b) < limit
APPROX = MeasuredFamily("pytest.approx", _read_approx, rule="max", actual_at=1, predicate=True)
TORCH_PAIR = MeasuredFamily("torch.assert_close", _read_torch_pair)

# (module, attribute): watched only where the source asserts them.
PREDICATES = {
    ("numpy", "allclose"): MeasuredFamily("numpy.allclose", _read_allclose, predicate=True),
    ("numpy", "isclose"): MeasuredFamily("numpy.isclose", _read_allclose, predicate=True),
    ("torch", "allclose"): MeasuredFamily("torch.allclose", _read_allclose, predicate=True),
    ("torch", "isclose"): MeasuredFamily("torch.isclose", _read_allclose, predicate=True),
    ("math", "isclose"): MeasuredFamily("math.isclose", _read_math_isclose, rule="symmetric", predicate=True),
}

# (module, attribute): wrapped in the module that defines them, so that every import by name gets the wrapper.
_NUMPY = "numpy.testing._private.utils"
_PANDAS = "pandas._testing.asserters"
WRAPPED = {
    (_NUMPY, "assert_allclose"): MeasuredFamily("numpy.assert_allclose", _read_assert_allclose),
    (_NUMPY, "assert_almost_equal"): MeasuredFamily("numpy.assert_almost_equal", _reader_of_decimals(7)),
    (_NUMPY, "assert_array_almost_equal"): MeasuredFamily("numpy.assert_array_almost_equal", _reader_of_decimals(6)),
    (_NUMPY, "assert_approx_equal"): MeasuredFamily("numpy.assert_approx_equal", _read_significant),
    ("torch.testing._comparison", "assert_close"): MeasuredFamily("torch.assert_close", _read_nothing, delegates=True),
    ("torch.testing._internal.common_utils", "TestCase.assertEqual"): MeasuredFamily(
        "torch.assertEqual", _read_nothing, actual_at=1, delegates=True
    ),
    (_PANDAS, "assert_series_equal"): MeasuredFamily("pandas.assert_series_equal", _read_pandas, rule="symmetric"),
    (_PANDAS, "assert_frame_equal"): MeasuredFamily("pandas.assert_frame_equal", _read_pandas, rule="symmetric"),
    ("unittest.case", "TestCase.assertAlmostEqual"): MeasuredFamily(
        "unittest.assertAlmostEqual", _read_almost_equal, actual_at=1
    ),
}
