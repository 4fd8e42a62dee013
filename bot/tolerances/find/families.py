"""The approximate assertions that are known by name, and how each one takes its tolerances."""

from dataclasses import dataclass, replace

from bot.tolerances.model import Knob


@dataclass(frozen=True)
class Parameter:
    name: str
    position: int | None = None  # None: by keyword only
    default: float | None = None  # None: it depends on the dtype, or is not known
    takes_none: bool = False  # passing None is the same as leaving it out
    unit: float | None = None  # it counts decimals, and the tolerance is `unit * 10**-value`

    def tolerance(self, value: float) -> float:
        return value if self.unit is None else float(f"{self.unit * 10.0 ** -max(min(value, 300), -300):.12g}")


@dataclass(frozen=True)
class EditableFamily:
    name: str
    rtol: Parameter | None
    atol: Parameter | None
    paired: bool = False  # writing one tolerance alone is an error, or drops the other's default
    boolean: bool = False  # it returns its verdict, so it is an assertion only inside another one
    decorator: bool = False

    def parameter(self, knob: Knob) -> Parameter | None:
        return self.atol if knob == "atol" else self.rtol


def _plain(name: str, rtol: float, atol: float, *, first: int | None = 2, boolean: bool = False) -> EditableFamily:
    second = None if first is None else first + 1
    return EditableFamily(name, Parameter("rtol", first, rtol), Parameter("atol", second, atol), boolean=boolean)


def _by_dtype(name: str, *, paired: bool = False) -> EditableFamily:
    return EditableFamily(name, Parameter("rtol", takes_none=True), Parameter("atol", takes_none=True), paired=paired)


def _decimals(name: str, default: int) -> EditableFamily:
    return EditableFamily(name, None, Parameter("decimal", 2, default, unit=1.5))


NUMPY = _plain("numpy.testing.assert_allclose", 1e-7, 0)
TORCH = _by_dtype("torch.testing.assert_close", paired=True)
KEYWORDS = EditableFamily("", Parameter("rtol"), Parameter("atol"))
STYLES = {"numpy": NUMPY, "torch": TORCH, "keywords": KEYWORDS}

APPROX = EditableFamily("pytest.approx", Parameter("rel", 1, 1e-6, True), Parameter("abs", 2, 1e-12, True), paired=True)
TORCH_EQUAL = _by_dtype("torch.assertEqual", paired=True)
JAX_CLOSE = _by_dtype("jax.assertAllClose")
PLACES = EditableFamily("unittest.assertAlmostEqual", None, Parameter("places", 2, 7, True, unit=0.5))
DELTA = EditableFamily("unittest.assertAlmostEqual", None, Parameter("delta", 4, 5e-8, True))
BOUND = EditableFamily("abs", None, Parameter("limit"))  # assert abs(a - b) < limit

_XP_CLOSE = EditableFamily("", Parameter("rtol", takes_none=True), Parameter("atol", default=0))
_SKLEARN = EditableFamily("", Parameter("rtol", 2, takes_none=True), Parameter("atol", 3, 0))

FUNCTIONS = {
    family.name: family
    for family in (
        NUMPY,
        TORCH,
        APPROX,
        _plain("cupy.testing.assert_allclose", 1e-7, 0),
        _plain("tvm.testing.assert_allclose", 1e-7, 1e-7),
        replace(_SKLEARN, name="sklearn.utils._testing.assert_allclose"),
        replace(_XP_CLOSE, name="scipy._lib._array_api.xp_assert_close"),
        replace(_XP_CLOSE, name="scipy._lib._array_api_no_0d.xp_assert_close"),
        EditableFamily(
            "torch.testing.assert_allclose", Parameter("rtol", 2, None, True), Parameter("atol", 3, None, True), True
        ),
        replace(_plain("cupy.testing.numpy_cupy_allclose", 1e-7, 0, first=0), decorator=True),
        replace(JAX_CLOSE, name="jax.test_util.check_close"),
        EditableFamily("math.isclose", Parameter("rel_tol", None, 1e-9), Parameter("abs_tol", None, 0), boolean=True),
        *(
            _plain(f"{library}.{function}", 1e-5, 1e-8, boolean=True)
            for library in ("numpy", "torch", "cupy", "jax.numpy")
            for function in ("allclose", "isclose")
        ),
        *(
            _plain(f"{module}.assert_{kind}_equal", 1e-5, 1e-8, first=None)
            for module in ("pandas.testing", "pandas._testing")
            for kind in ("frame", "series", "index", "extension_array")
        ),
        *(
            _decimals(f"{module}.{function}", default)
            for module in (
                "numpy.testing",
                "cupy.testing",
                "sklearn.utils._testing",
                "scipy._lib._array_api",
                "scipy._lib._array_api_no_0d",
            )
            for function, default in (("assert_almost_equal", 7), ("assert_array_almost_equal", 6))
        ),
        EditableFamily("numpy.testing.assert_approx_equal", Parameter("significant", 2, 7, unit=10), None),
    )
}
FUNCTIONS |= {f"numpy.{module}.assert_allclose": NUMPY for module in ("ma.testutils", "testing.utils")}

METHODS = {
    "assertAllClose": _plain("assertAllClose", 1e-6, 1e-6),
    "assertAllCloseAccordingToType": _plain("assertAllCloseAccordingToType", 1e-6, 1e-6),
    "assertArraysAllClose": replace(JAX_CLOSE, name="jax.assertArraysAllClose"),
    "assertNear": EditableFamily("assertNear", None, Parameter("err", 2)),
    "assertArrayNear": EditableFamily("assertArrayNear", None, Parameter("err", 2)),
    "assertNDArrayNear": EditableFamily("assertNDArrayNear", None, Parameter("err", 2)),
}
