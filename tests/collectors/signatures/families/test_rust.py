import pytest

from tests.support.signatures import check_different_fingerprints, check_message, check_same_fingerprint


def panic(message, test="grid::area", line=40):
    return f"thread '{test}' (71) panicked at src/mesh.rs:{line}:9:\n{message}\nnote: run with `RUST_BACKTRACE=1`"


def old_panic(message):
    return f"thread 'grid::area' panicked at '{message}', src/mesh.rs:40:9"


def unequal(left, right, words=""):
    return f"assertion `left == right` failed{words}\n  left: {left}\n right: {right}"


def quoted(operator, left, right):
    return f"assertion failed: `(left {operator} right)`\n  left: `{left}`,\n right: `{right}`"


APPROX = "assert_relative_eq!(sum, 2.0, epsilon = 1e-9, max_relative = 1e-6)\n\n    left  = {}\n    right = 2.0\n\n"
UNWRAP = "called `Result::unwrap()` on an `Err` value: "
SECTION = "---- grid::area stdout ----\n"
WITHIN = "assertion failed: `(left !== right)` (left: `1.5`, right: `2.0`, expect diff: `0.25`, real diff: `0.5`)"

MESSAGES = {
    "assert_eq": (panic(unequal(1.5, 2.0)), {"kind": "exact", "actual": (1.5,), "file": "src/mesh.rs", "line": 40}),
    "assert_eq, old": (old_panic(quoted("==", 1.5, 2.0)), {"kind": "exact", "desired": (2,), "line": 40}),
    "vectors": (panic(unequal([1.0, 2.5], [1.0, 2.0])), {"kind": "exact", "actual": (1, 2.5)}),
    "lengths": (panic(unequal([1.0], [1.0, 2.0])), {"kind": "shape"}),
    "texts": (panic(unequal('"timed out"', '"done"')), {"kind": "other", "actual": ()}),
    "a NaN in a struct": (panic(unequal("P { x: NaN }", "P { x: 1.0 }")), {"kind": "nan"}),
    "approx": (panic(APPROX.format(2.5)), {"kind": "tolerance", "atol": 1e-9, "rtol": 1e-6, "actual": (2.5,)}),
    "approx, a NaN": (panic(APPROX.format("NaN")), {"kind": "nan"}),
    "float-cmp": (panic(quoted("approx_eq", 1.5, 2.0)), {"kind": "tolerance", "actual": (1.5,)}),
    "assert_approx_eq": (panic(WITHIN), {"kind": "tolerance", "atol": 0.25}),
    "a threshold": (panic(quoted(">", 0.5, 0.75)), {"kind": "bound", "value": 0.5, "limit": 0.75}),
    "by hand": (panic("assertion failed: (a - b).abs() < 1e-6"), {"kind": "tolerance", "atol": 1e-6}),
    "approx in assert": (panic("assertion failed: ulps_eq!(a, b, max_ulps = 4)"), {"kind": "tolerance", "ulp": 4}),
    "the machine": (panic(UNWRAP + 'Os { message: "Connection refused" }'), {"kind": "network"}),
    "a returned error": (f"{SECTION}hello\nError: NoCell(3)\n", {"exception": "Err", "message": "NoCell(3)"}),
    "a printed error": (f"{SECTION}Error: NoCell(3)\n{panic('too small')}", {"message": "too small", "also": None}),
    "no panic": (f"{SECTION}note: test did not panic as expected", {"message": "grid::area did not panic as expected"}),
    "a doc-test": (f"{SECTION}error[E0425]: no value `a`\n --> src/lib.rs:3:1", {"message": "no value `a`"}),
}
ALIKE = [
    (panic(unequal(1.5, 2.0, ": row 3")), panic(unequal(7.25, 8.0, ": row 12"), line=55)),
    (panic(unequal(1.5, 2.0)), old_panic(quoted("==", 1.5, 2.0))),
    (panic("off by 0.5"), panic("off by 0.25\nstack backtrace:\n   0: rust_begin_unwind")),
]
UNLIKE = [
    (panic(unequal(1.5, 2.0)), panic(unequal(1.5, 2.0), test="grid::edges")),
    (panic(unequal(1.5, 2.0, ": width")), panic(unequal(1.5, 2.0, ": height"))),
    (panic(UNWRAP + "NoCell"), panic(UNWRAP + "NoEdge")),
    (panic("off by 0.5"), panic("off by NaN")),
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
