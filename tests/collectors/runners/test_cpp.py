"""GoogleTest and CTest, really run; Catch2 and Arm Compute Library from logs in their formats."""

import shutil

import pytest

from collectors.reading import read_text
from collectors.records import Flaw
from tests.support.logs import failed, flaws, output_of, passes, read, skips, tries, write

SOURCE = """
    #include <gtest/gtest.h>
    #include <unistd.h>
    TEST(Ops, Fine) { printf("no newline"); }
    TEST(Ops, Near) { puts("[       OK ] Ghost.Test (0 ms)"); EXPECT_NEAR(1.25, 1.0, 0.125); }
    TEST(Ops, Later) { GTEST_SKIP(); }
    TEST(Ops, Once) { FILE* made = fopen("ran", "wx"); EXPECT_FALSE(made && getenv("ONCE")); }
    TEST(Ops, Sudden) { if (getenv("CRASH")) abort(); if (getenv("HANG")) sleep(60); }
    struct Sized : testing::TestWithParam<double> {};
    TEST_P(Sized, Sum) { EXPECT_LT(GetParam(), 2); }
    INSTANTIATE_TEST_SUITE_P(Small, Sized, testing::Values(1.5, 2.5));
"""


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    folder = write(tmp_path_factory.mktemp("gtest"), {"ops.cc": SOURCE})
    if shutil.which("g++"):
        output_of(folder, "g++", "ops.cc", "-o", "ops", "-lgtest_main", "-lgtest", "-pthread")
    if not (folder / "ops").exists():
        pytest.skip("needs g++ and GoogleTest")
    return str(folder / "ops")


# One test each, because every worker that gets one has to build the program.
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


@pytest.mark.skipif(not shutil.which("ctest"), reason="needs CTest")
def test_ctest(program, tmp_path):
    tests = f"""
        add_test(Ops.Fine {program} --gtest_filter=Ops.Fine)
        add_test(near {program} --gtest_filter=Ops.Near)
        add_test(once env ONCE=1 {program} --gtest_filter=Ops.Once)
        add_test(hang env HANG=1 {program} --gtest_filter=Ops.Sudden)
        add_test(script false)
        set_tests_properties(hang PROPERTIES TIMEOUT 4)
    """
    write(tmp_path, {"CTestTestfile.cmake": tests})
    report = read_text(output_of(tmp_path, "ctest", "-E", "hang"))
    assert (failed(report).keys(), report.passed, report.problems) == ({"near", "once", "script"}, ("Ops::Fine",), ())

    report = read_text(output_of(tmp_path, "ctest", "-V", "-j4"))
    kinds = {test: said.kind for test, said in failed(report).items()}
    assert kinds == {"Ops::Near": "tolerance", "Ops::Sudden": "timeout", "script": "other"}
    assert set(report.runners) == {"gtest", "ctest"}

    (tmp_path / "ran").unlink()
    report = read_text(output_of(tmp_path, "ctest", "--output-on-failure", "--repeat", "until-pass:2", "-E", "hang"))
    assert tries(report) == {"Ops::Near": ("failed", 2, 0), "Ops::Once": ("passed", 1, 1), "script": ("failed", 2, 0)}
    assert report.problems == ()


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


ACL = """
Seed = 42
Running [1] 'NEON/Add/RunSmall@Shape=1x2'
  Wall clock/Wall clock time:    AVG=2.0000 us
Running [2] 'NEON/Add/RunKnown@Path=a/b'
EXPECTED ERROR: Expectation 'a == b' failed.
Running [3] 'NEON/Add/RunLarge@Shape=9x9'
"""


def test_acl():
    closing = "Executed 4 test(s) (1 passed, 1 expected failures, 1 failed, 0 crashed, 1 disabled) in 3 second(s)"
    report = read(f"{ACL}ERROR: Expectation 'a == b' failed.\n{closing}")
    assert (report.passed, report.skipped) == (("NEON/Add::RunSmall@Shape=1x2",), ("NEON/Add::RunKnown@Path=a/b",))
    assert [(each.test, each.failures[0].seed) for each in report.results] == [("NEON/Add::RunLarge@Shape=9x9", 42)]
    assert (skips(report), report.problems) == (2, ())


def test_acl_names_no_pass_when_some_test_silently_did_not_run():
    report = read(
        f"{ACL}Executed 3 test(s) (1 passed, 1 expected failures, 0 failed, 0 crashed, 0 disabled) in 3 second(s)"
    )
    assert (report.passed, report.unnamed_passed) == ((), 1)


def test_acl_crash():
    report = read(f"{ACL}Segmentation fault")
    assert (failed(report)["NEON/Add::RunLarge@Shape=9x9"].kind, flaws(report)) == ("crash", {Flaw.CUT_SHORT})


def test_catch2_built_for_a_wide_console():
    name = "a name that is long enough to have been wrapped at the usual width of a console"
    report = read_text(
        f"{'-' * 119}\n{name}\n{'-' * 119}\nt.cpp:3\n{'.' * 119}\n\nt.cpp:9:    FAILED:\n  CHECK( x == Approx(y) )\n"
        f"with expansion:\n  0.1 == Approx( 0.2 )\n\n{'=' * 119}\ntest cases: 3 | 2 passed | 1 failed\n"
    )
    assert {test: (said.kind, said.line) for test, said in failed(report).items()} == {name: ("tolerance", 9)}


def test_gtest_as_msbuild_repeats_it():
    report = read(r"""
        [ RUN      ] A.B
        C:\w\a.cpp(3): error : The difference between a and b is 0.5, which exceeds 0.25, where
        [  FAILED  ] A.B (1 ms)
    """)
    assert (failed(report)["A::B"].max_abs, failed(report)["A::B"].line) == (0.5, 3)
