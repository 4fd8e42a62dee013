"""Catch2, from logs in its format."""

from collectors.reading import read_text
from collectors.records import Flaw
from tests.support.logs import failed, flaws, passes, tries


def catch2_case(header, body):
    return f"{'-' * 79}\n{header}\n{'-' * 79}\nc.cpp:4\n{'.' * 79}\n\n{body}\n\n"


def test_catch2_joins_wrapped_names_and_sections():
    start = "a name that goes on and on and on and on and on and on and on and on and on"
    report = read_text(
        "c is a Catch2 v3.4.0 host application.\n"
        + catch2_case(
            f"{start}\nwithout end",
            "c.cpp:5: FAILED:\n  CHECK( a == Approx(b) )\nwith expansion:\n  1.0 == Approx( 1.1 )",
        )
        + catch2_case("parts\n  first", "c.cpp:6: FAILED:\n  CHECK( false )")
        + catch2_case("parts\n  second", "c.cpp:7: FAILED:\n  CHECK( false )")
        + catch2_case("warns", "c.cpp:8: warning:\n  hello")
        + catch2_case("later", "c.cpp:9: SKIPPED:")
        + f"{'=' * 79}\ntest cases: 6 | 3 passed | 2 failed | 1 skipped\n"
    )
    assert tries(report) == {f"{start} without end": ("failed", 1, 0), "parts": ("failed", 2, 0)}
    assert (passes(report), report.skipped, report.problems) == (3, ("later",), ())


def test_catch2_stops_at_a_signal():
    fatal = "c.cpp:5: FAILED:\ndue to a fatal error condition:\n  SIGSEGV - Segmentation violation signal"
    report = read_text(catch2_case("dies", fatal) + "test cases: 1 | 1 failed\n")
    assert (failed(report)["dies"].kind, flaws(report)) == ("crash", {Flaw.STOPPED_EARLY})


def test_catch2_built_for_a_wide_console():
    name = "a name that is long enough to have been wrapped at the usual width of a console"
    report = read_text(
        f"{'-' * 119}\n{name}\n{'-' * 119}\nt.cpp:3\n{'.' * 119}\n\nt.cpp:9:    FAILED:\n  CHECK( x == Approx(y) )\n"
        f"with expansion:\n  0.1 == Approx( 0.2 )\n\n{'=' * 119}\ntest cases: 3 | 2 passed | 1 failed\n"
    )
    assert {test: (said.kind, said.line) for test, said in failed(report).items()} == {name: ("tolerance", 9)}
