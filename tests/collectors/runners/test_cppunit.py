import pytest

from collectors.records import Flaw
from collectors.signatures import fingerprint
from tests.support.logs import failed, flaws, passes, read

DOUBLES = "double equality assertion failed\n- Expected: 8\n- Actual  : 8.25\n- Delta   : 0.125\n"
THROWN = "uncaught exception of type std::exception (or derived).\n- no taps\n"
TEXT = (
    "\n\n!!!FAILURES!!!\nTest Results:\nRun:  3   Failures: 1   Errors: 1\n\n\n"
    f"1) test: Band::gain (F) line: 31 band.cpp\n{DOUBLES}\n\n2) test: Band::taps (E) \n{THROWN}\n\n"
)
COMPILER = (
    f"\nband.cpp:31:Assertion\nTest name: Band::gain\n{DOUBLES}\n"
    f"##Failure Location unknown## : Error\nTest name: Band::taps\n{THROWN}\n"
    "Failures !!!\nRun: 3   Failure total: 2   Failures: 1   Errors: 1\n"
)
BRIEF = "Band::flat : OK\nBand::gain : assertion\nBand::taps : error\n"


@pytest.mark.parametrize("progress", ["..F.E\n", BRIEF])
@pytest.mark.parametrize("outputter", [TEXT, COMPILER])
def test_every_outputter_gives_the_same(progress, outputter):
    report = read(progress + outputter)
    gain = failed(report)["Band::gain"]
    assert (gain.kind, gain.file, gain.line, gain.atol, gain.actual) == ("tolerance", "band.cpp", 31, 0.125, (8.25,))
    assert fingerprint(gain) == fingerprint(failed(read(TEXT))["Band::gain"])
    assert failed(report)["Band::taps"].message.endswith("no taps")
    assert (passes(report), report.problems) == (1, ())


@pytest.mark.parametrize("closing", ["\nOK (3)", "\n\nOK (3 tests)"])
def test_a_green_run(closing):
    assert passes(read(f"...\n{closing}\n")) == 3


@pytest.mark.parametrize("text", ["OK (200)\n", "...\nTime: 0.02\n\nOK (3 tests)\n", "Test name: smoke\nstarting\n"])
def test_other_output_is_no_run(text):
    assert read(text).runners == ()


def test_a_run_that_is_not_whole_is_flagged():
    report = read(BRIEF)
    assert (failed(report).keys(), flaws(report)) == ({"Band::gain", "Band::taps"}, {Flaw.CUT_SHORT})
    report = read(TEXT.partition("2) test")[0])
    assert (report.unnamed_failed, flaws(report)) == (1, {Flaw.COUNTS_DISAGREE})
