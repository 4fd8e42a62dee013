import pytest

from tests.support.signatures import check_different_fingerprints, check_message, check_same_fingerprint


def logged(*messages, test="TestArea/bent"):
    lines = [f"    mesh_test.go:{20 + index}: {message}" for index, message in enumerate(messages)]
    return "\n".join([f"--- FAIL: {test} (0.25s)", *lines])


def from_testify(error, words=""):
    lines = ["Error Trace:\t/ci/mesh_test.go:20", f"Error:      \t{error}", "Test:       \tTestArea"]
    if words:
        lines.append(f"Messages:   \t{words}")
    return (
        logged("\n" + "\n".join(lines))
        .replace("\nE", "\n        \tE")
        .replace("\nT", "\n        \tT")
        .replace("\nM", "\n        \tM")
    )


MORE = "\n        \t            \t"
DELTA = "Max difference between 2 and {} allowed is 0.25, but difference was -0.5"
OLD_TESTIFY = (
    f"--- FAIL: TestArea\n    assertions.go:9: \n\n\tError Trace:\tmesh_test.go:20\n\n\tError:\t{DELTA.format(2.5)}"
)
PANIC = (
    "--- FAIL: TestArea\npanic: no cell [recovered]\n\n"
    "testing.tRunner(0x1)\n\t/go/testing.go:8\ngeo/mesh.Cut(0x0)\n\t/ci/cut.go:31 +0x9"
)

MESSAGES = {
    "the last message leads": (logged("seed 4", "too small"), {"message": "too small", "line": 21, "kind": "other"}),
    "a NaN": (logged("got NaN, want 2"), {"kind": "nan"}),
    "a panic": (PANIC, {"message": "no cell", "file": "/ci/cut.go", "line": 31, "function": "mesh.Cut"}),
    "InDelta": (
        from_testify(DELTA.format(2.5)),
        {"kind": "tolerance", "atol": 0.25, "actual": (2.5,), "desired": (2,)},
    ),
    "InDelta, old": (OLD_TESTIFY, {"kind": "tolerance", "file": "mesh_test.go", "line": 20}),
    "InDelta, a NaN": (from_testify("Expected 2 with delta 0.25, but was NaN"), {"kind": "nan"}),
    "InEpsilon": (
        from_testify(f"Relative error is too high: 0.125 (expected){MORE}        < 0.5 (actual)"),
        {"kind": "tolerance", "rtol": 0.125, "max_rel": 0.5},
    ),
    "Equal": (from_testify(f"Not equal: {MORE}expected: 2{MORE}actual  : 2.5"), {"kind": "exact", "actual": (2.5,)}),
    "Equal, slices": (
        from_testify(
            f"Not equal: {MORE}expected: []int{{1, 2}}{MORE}actual  : []int{{1}}{MORE}{MORE}Diff:{MORE}--- Expected"
        ),
        {"kind": "shape"},
    ),
    "Greater": (from_testify('"0.5" is not greater than "0.75"'), {"kind": "bound", "value": 0.5, "limit": 0.75}),
    "NoError": (from_testify(f"Received unexpected error:{MORE}dial tcp: connection refused"), {"kind": "network"}),
}
ALIKE = [
    (logged("seed 4", "off by 0.5"), logged("seed 19", "off by 1e-09")),
    (from_testify(DELTA.format(2.5), "row 3"), from_testify(DELTA.format(2.75), "row 12")),
]
UNLIKE = [
    (logged("off by 0.5"), logged("no cells are left", "off by 0.5")),
    (
        logged("race detected during execution of test"),
        logged("race detected during execution of test", test="TestCut"),
    ),
    (logged("off by 0.5"), logged("off by NaN")),
    (from_testify("Should be true", "is flat"), from_testify("Should be true", "is closed")),
    (
        from_testify(f"Received unexpected error:{MORE}no cell"),
        from_testify(f"Received unexpected error:{MORE}no edge"),
    ),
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
