import pytest

from tests.support.signatures import check_different_fingerprints, check_message, check_same_fingerprint


def failure(evaluated, expression="a ≈ b", line=5):
    heading = f"area: Test Failed at /ci/test/a.jl:{line}"
    return f"{heading}\n  Expression: {expression}\n   Evaluated: {evaluated}\n\nStacktrace:\n [1] top"


def error(text):
    return f"area: Error During Test at /ci/test/a.jl:5\n{text}\n  Stacktrace:\n   [1] top"


OUTSIDE = "  Got exception outside of a @test\n  LoadError: "
THROWS = "area: Test Failed at a.jl:5\n  Expression: cut(a)\n    Expected: KeyError\n      Thrown: {}\n"

MESSAGES = {
    "≈": (failure("1.5 ≈ 2.0 (atol=0.25, rtol=0.125)"), {"kind": "tolerance", "atol": 0.25, "rtol": 0.125, "line": 5}),
    "isapprox": (failure("isapprox([1.0, 2.5], [1.0, 2.0]; rtol = 1.0e-5)"), {"rtol": 1e-5, "actual": (1, 2.5)}),
    "Float32": (failure("1.5f0 ≈ 2.5f-1"), {"actual": (1.5,), "desired": (0.25,)}),
    "an abridged matrix": (
        failure("Float32[1.0 … 2.5; 3.0 … 4.0] ≈ [1.0 … 2.0; 3.0 … 4.0]"),
        {"actual": (1, 2.5, 3, 4)},
    ),
    "complex": (failure("1.0 + 2.0im ≈ 1.0 + 3.0im"), {"kind": "tolerance", "actual": ()}),
    "a NaN": (failure("NaN32 ≈ 1.0f0"), {"kind": "nan"}),
    "too close": (failure("!(1.0 ≈ 1.0)", "!(a ≈ b)"), {"kind": "other"}),
    "==": (failure("1.5 == 2.0", "a == b"), {"kind": "exact"}),
    "a threshold": (failure("0.75 ≤ 0.5", "0.75 ≤ score"), {"kind": "bound", "value": 0.5, "limit": 0.75}),
    "a range": (failure("0.25 < 0.875 < 0.75", "0.25 < p < 0.75"), {"kind": "bound", "value": 0.875, "limit": 0.75}),
    "by hand": (failure("0.5 < 0.25", "abs(a - b) < 0.25"), {"kind": "tolerance", "max_abs": 0.5}),
    "no values": ("Test Failed at a.jl:5\n  Expression: ≈(a, b, atol=0.25)\nStacktrace:", {"atol": 0.25}),
    "an exception": (
        error("  Test threw exception\n  Expression: cut(a)\n  KeyError: key 3 not found"),
        {"exception": "KeyError", "message": "KeyError: key 3 not found", "source": "cut(a)"},
    ),
    "the machine": (error(OUTSIDE + "OutOfMemoryError()"), {"kind": "resource"}),
    "no longer broken": (error(" Unexpected Pass\n Expression: a == b"), {"message": "Unexpected success of a == b"}),
}
ALIKE = [
    (failure("1.5 ≈ 2.0"), failure("7.25 ≈ 8.0", line=9)),
    (
        failure("3 == 0", "#= /a/a.jl:5 =# @allocated(f()) == 0"),
        failure("8 == 0", "#= /b/a.jl:9 =# @allocated(f()) == 0"),
    ),
]
UNLIKE = [
    (failure("1.5 ≈ 2.0"), failure("1.5 ≈ 2.0", "c ≈ d")),
    (error(OUTSIDE + "no cell"), error(OUTSIDE + "no edge")),
    (THROWS.format("BoundsError"), THROWS.format("MethodError")),
]


@pytest.mark.parametrize(("text", "wanted"), MESSAGES.values(), ids=MESSAGES)
def test_message(text, wanted):
    check_message(text, wanted)


@pytest.mark.parametrize(("first", "second"), ALIKE)
def test_one_failure_keeps_its_fingerprint(first, second):
    check_same_fingerprint(first, second)


@pytest.mark.parametrize(("first", "second"), UNLIKE)
def test_different_failures_have_different_fingerprints(first, second):
    check_different_fingerprints(first, second)
