"""The approximate assertions that are known by name, and how each one takes its tolerances.

A new function goes into `_known_functions`, and a new method of a test class into `METHODS`.
"""

from collections.abc import Iterator
from dataclasses import KW_ONLY, dataclass, replace

from bot.fix.tolerances.model import ToleranceName

_MAX_DECIMALS = 300  # a float holds no larger power of ten


@dataclass(frozen=True)
class Parameter:
    """How a function takes one tolerance."""

    name: str  # empty where a wrapper keeps the tolerance to itself
    _: KW_ONLY
    position: int | None = None  # None: by keyword only
    default: float | None = None  # None: it depends on the dtype, or is not known
    takes_none: bool = False  # passing None is the same as leaving it out
    unit: float | None = None  # it counts decimals, and the tolerance is `unit * 10**-value`

    def as_tolerance(self, value: float) -> float:
        """The tolerance that an argument of this value stands for."""
        if self.unit is None:
            return value
        decimals = max(min(value, _MAX_DECIMALS), -_MAX_DECIMALS)
        return float(f"{self.unit * 10.0**-decimals:.12g}")


@dataclass(frozen=True)
class EditableFamily:
    """An assertion whose tolerances can be read and written in source code. One that it lacks is None."""

    name: str
    _: KW_ONLY
    rtol: Parameter | None = None
    atol: Parameter | None = None
    paired: bool = False  # writing one tolerance alone is an error, or drops the other's default
    boolean: bool = False  # it returns its verdict, so it is an assertion only inside another one
    decorator: bool = False

    def parameter(self, tolerance: ToleranceName) -> Parameter | None:
        return self.atol if tolerance == "atol" else self.rtol


def _like_numpy(name: str, *, rtol: float, atol: float, rtol_position: int | None = 2) -> EditableFamily:
    """A function with `rtol` and then `atol`, and fixed defaults."""
    atol_position = None if rtol_position is None else rtol_position + 1
    return EditableFamily(
        name,
        rtol=Parameter("rtol", position=rtol_position, default=rtol),
        atol=Parameter("atol", position=atol_position, default=atol),
    )


def _by_dtype(name: str, *, paired: bool = False) -> EditableFamily:
    """A function with the keywords `rtol` and `atol`, whose defaults depend on the dtype."""
    return EditableFamily(
        name, rtol=Parameter("rtol", takes_none=True), atol=Parameter("atol", takes_none=True), paired=paired
    )


def _by_decimals(name: str, default: int) -> EditableFamily:
    return EditableFamily(name, atol=Parameter("decimal", position=2, default=default, unit=1.5))


NUMPY = _like_numpy("numpy.testing.assert_allclose", rtol=1e-7, atol=0)
TORCH = _by_dtype("torch.testing.assert_close", paired=True)
KEYWORDS = EditableFamily("", rtol=Parameter("rtol"), atol=Parameter("atol"))
STYLES = {"numpy": NUMPY, "torch": TORCH, "keywords": KEYWORDS}  # for `wrappers` in the settings

APPROX = EditableFamily(
    "pytest.approx",
    rtol=Parameter("rel", position=1, default=1e-6, takes_none=True),
    atol=Parameter("abs", position=2, default=1e-12, takes_none=True),
    paired=True,
)
TORCH_EQUAL = _by_dtype("torch.assertEqual", paired=True)
JAX_CLOSE = _by_dtype("jax.assertAllClose")
PLACES = EditableFamily(
    "unittest.assertAlmostEqual", atol=Parameter("places", position=2, default=7, takes_none=True, unit=0.5)
)
DELTA = EditableFamily("unittest.assertAlmostEqual", atol=Parameter("delta", position=4, default=5e-8, takes_none=True))
BOUND = EditableFamily("abs", atol=Parameter("limit"))  # assert abs(a - b) < limit
SIZE = EditableFamily("size", atol=Parameter("limit"))  # assert abs(x) < limit

_SCIPY_MODULES = ("scipy._lib._array_api", "scipy._lib._array_api_no_0d")


def _known_functions() -> Iterator[EditableFamily]:
    yield NUMPY
    yield TORCH
    yield APPROX
    yield _like_numpy("cupy.testing.assert_allclose", rtol=1e-7, atol=0)
    yield _like_numpy("tvm.testing.assert_allclose", rtol=1e-7, atol=1e-7)
    yield _by_dtype("jax.test_util.check_close")
    yield replace(_like_numpy("cupy.testing.numpy_cupy_allclose", rtol=1e-7, atol=0, rtol_position=0), decorator=True)
    yield EditableFamily(
        "sklearn.utils._testing.assert_allclose",
        rtol=Parameter("rtol", position=2, takes_none=True),
        atol=Parameter("atol", position=3, default=0),
    )
    yield EditableFamily(
        "torch.testing.assert_allclose",
        rtol=Parameter("rtol", position=2, takes_none=True),
        atol=Parameter("atol", position=3, takes_none=True),
        paired=True,
    )
    yield EditableFamily(
        "math.isclose", rtol=Parameter("rel_tol", default=1e-9), atol=Parameter("abs_tol", default=0), boolean=True
    )
    yield EditableFamily(
        "numpy.testing.assert_approx_equal", rtol=Parameter("significant", position=2, default=7, unit=10)
    )
    for module in _SCIPY_MODULES:
        yield EditableFamily(
            f"{module}.xp_assert_close", rtol=Parameter("rtol", takes_none=True), atol=Parameter("atol", default=0)
        )
    for library in ("numpy", "torch", "cupy", "jax.numpy"):
        for function in ("allclose", "isclose"):
            yield replace(_like_numpy(f"{library}.{function}", rtol=1e-5, atol=1e-8), boolean=True)
    for module in ("pandas.testing", "pandas._testing"):
        for kind in ("frame", "series", "index", "extension_array"):
            yield _like_numpy(f"{module}.assert_{kind}_equal", rtol=1e-5, atol=1e-8, rtol_position=None)
    for module in ("numpy.testing", "cupy.testing", "sklearn.utils._testing", *_SCIPY_MODULES):
        yield _by_decimals(f"{module}.assert_almost_equal", 7)
        yield _by_decimals(f"{module}.assert_array_almost_equal", 6)


FUNCTIONS = {family.name: family for family in _known_functions()}
FUNCTIONS["numpy.ma.testutils.assert_allclose"] = NUMPY
FUNCTIONS["numpy.testing.utils.assert_allclose"] = NUMPY

METHODS = {
    "assertAllClose": _like_numpy("assertAllClose", rtol=1e-6, atol=1e-6),
    "assertAllCloseAccordingToType": _like_numpy("assertAllCloseAccordingToType", rtol=1e-6, atol=1e-6),
    "assertArraysAllClose": _by_dtype("jax.assertArraysAllClose"),
    "assertNear": EditableFamily("assertNear", atol=Parameter("err", position=2)),
    "assertArrayNear": EditableFamily("assertArrayNear", atol=Parameter("err", position=2)),
    "assertNDArrayNear": EditableFamily("assertNDArrayNear", atol=Parameter("err", position=2)),
}
