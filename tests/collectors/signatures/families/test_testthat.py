import pytest

from tests.support.signatures import check_different_fingerprints, check_message, check_same_fingerprint


def failure(message, test="area adds up", word="Failure"):
    return f"── {word} ('test-area.R:12:3'): {test} ────\n{message}\nBacktrace:\n 1. mesh::area()"


def waldo(actual, expected):
    return failure(f"`a` (`actual`) not equal to `b` (`expected`).\n\n  `actual`: {actual}\n`expected`: {expected}")


UNEQUAL = "`a` not equal to `b`.\n"
LONG_CALL = "Error in `" + "measure(cells, " * 9 + ")`: "
THREW = "`area(a)` threw an error.\nMessage: "

MESSAGES = {
    "edition 2": (
        failure(UNEQUAL + "2/4 mismatches (average diff: 0.75)\n[3] 3.5 - 3 ==  0.5\n[4] 3.0 - 4 == -1.0"),
        {"kind": "tolerance", "mismatched": 2, "total": 4, "max_abs": 1, "file": "test-area.R", "line": 12},
    ),
    "edition 2, abridged": (
        failure(UNEQUAL + "30/40 mismatches (average diff: 0.75)\n[3] 3.5 - 3 == 0.5\n..."),
        {"max_abs": None, "largest_seen": 0.5},
    ),
    "edition 2, NA": (failure(UNEQUAL + "1/1 mismatches\n[1] NA - 1 == NA"), {"kind": "nan"}),
    "edition 2, lengths": (failure(UNEQUAL + "Lengths differ: 2 is not 3"), {"kind": "shape"}),
    "edition 2, a list": (failure(UNEQUAL + 'Component "x": Mean relative difference: 0.25'), {"kind": "tolerance"}),
    "identical": (
        failure("Expected `a` to be identical to 2.\nDifferences:\n  `actual`: 2.5\n`expected`: 2.0"),
        {"kind": "exact", "actual": (2.5,)},
    ),
    "waldo": (waldo("1.0 2.5", "1.0 2.0"), {"kind": "tolerance", "actual": (1, 2.5), "desired": (1, 2)}),
    "waldo, a NaN": (waldo("NaN", "1.0"), {"kind": "nan"}),
    "waldo, lengths": (waldo("1 2  ", "1 2 3"), {"kind": "shape"}),
    "waldo, texts": (waldo('"a"', '"b"'), {"kind": "other"}),
    "a threshold": (
        failure("Expected `score` >= 0.9.\nActual comparison: 0.70 < 0.90\nDifference: -0.20 < 0"),
        {"kind": "bound", "value": 0.7, "limit": 0.9},
    ),
    "a threshold, old": (
        failure("`score` is not more than 0.9. Difference: -0.2"),
        {"kind": "bound", "value": 0.7, "limit": 0.9},
    ),
    "an error": (failure(LONG_CALL + "cannot allocate vector of size 9 Gb", word="Error"), {"kind": "resource"}),
}
ALIKE = [
    (waldo("1.5", "2.0"), waldo("7.25", "8.00")),
    (failure("`a` is not less than `b`. Difference: 0.5"), failure("`a` is not less than `b`. Difference: 2")),
]
UNLIKE = [
    (waldo("1.5", "2.0"), waldo("1.5", "2.0").replace("area adds up", "edges add up")),
    (failure(LONG_CALL + "no cell", word="Error"), failure(LONG_CALL + "no edge", word="Error")),
    (failure(THREW + "no cell"), failure(THREW + "no edge")),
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
