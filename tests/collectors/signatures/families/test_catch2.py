import pytest

from tests.support.signatures import check_message

CATCH = "/src/sum.cpp:9: FAILED:\n  CHECK( total == Approx(1) )\nwith expansion:\n  {}\n"

MESSAGES = {
    "catch2, by hand": (CATCH.format("0.5 < 0.25").replace("total == Approx(1)", "abs(d) < limit"), {"max_abs": 0.5}),
    "catch2, double-spaced": (CATCH.format("1.5 == Approx( 1 )").replace("\n", "\n\n"), {"actual": (1.5,)}),
    "catch2": (CATCH.format("1.5f == Approx( 1.0 )"), {"kind": "tolerance", "actual": (1.5,), "line": 9}),
    "catch2, a NaN": (CATCH.format("nanf == Approx( 1.0 )"), {"kind": "nan"}),
    "catch2, WithinAbs": (CATCH.format("1.5 is within 0.25 of 1.0"), {"atol": 0.25, "desired": (1,)}),
    "catch2, WithinRel": (CATCH.format("1.5 and 1 are within 10% of each other"), {"rtol": 0.1}),
    "catch2, a signal": ("a.cpp:9: FAILED:\ndue to a fatal error condition:\n  SIGSEGV", {"kind": "crash"}),
}


@pytest.mark.parametrize(("text", "wanted"), MESSAGES.values(), ids=MESSAGES)
def test_message(text, wanted):
    check_message(text, wanted)
