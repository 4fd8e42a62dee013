"""GoogleTest, really run."""

import pytest

from collectors.reading import read_text
from collectors.records import Flaw
from tests.support.logs import failed, flaws, output_of, passes, read, skips, tries


# One test, because every worker that gets one has to build the program.
@pytest.mark.slow
def test_gtest(program, tmp_path):
    for flags in ("--gtest_color=yes", "--gtest_print_time=0", "--gtest_brief=1"):
        report = read_text(output_of(tmp_path, program, flags))
        assert failed(report).keys() == {"Ops::Near", "Small/Sized::Sum/1"}, flags
        assert failed(report)["Ops::Near"].max_abs == 0.25
        assert (passes(report), skips(report), report.problems) == (4, 1, ()), flags

    report = read_text(output_of(tmp_path, program, CRASH="1"))
    assert (failed(report)["Ops::Sudden"].kind, flaws(report)) == ("crash", {Flaw.CUT_SHORT})

    (tmp_path / "ran").unlink()
    report = read_text(output_of(tmp_path, program, "--gtest_repeat=3", "--gtest_filter=*Once", ONCE="1"))
    assert tries(report) == {"Ops::Once": ("failed", 1, 2)}


def test_gtest_as_msbuild_repeats_it():
    report = read(r"""
        [ RUN      ] A.B
        C:\w\a.cpp(3): error : The difference between a and b is 0.5, which exceeds 0.25, where
        [  FAILED  ] A.B (1 ms)
    """)
    assert (failed(report)["A::B"].max_abs, failed(report)["A::B"].line) == (0.5, 3)
