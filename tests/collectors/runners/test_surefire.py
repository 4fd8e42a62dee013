import pytest

from collectors.records import WHOLE_SUITE, Flaw
from tests.support.logs import failed, flaws, passes, read, skips, tries


@pytest.mark.parametrize(
    ("level", "owner", "heading"),
    [
        ("", "", "adds(org.ex.SumTest)  Time elapsed: 0.5 sec  <<< FAILURE!"),
        ("[ERROR] ", " - in org.ex.SumTest", "adds  Time elapsed: 0.5 s  <<< FAILURE!"),
        ("812 [ERROR] ", " - in org.ex.SumTest", "org.ex.SumTest.adds  Time elapsed: 0.5 s  <<< ERROR!"),
        ("[ERROR] ", " -- in org.ex.SumTest", "org.ex.SumTest.adds -- Time elapsed: 0.5 s <<< FAILURE!"),
    ],
)
def test_each_version_gives_one_name(level, owner, heading):
    report = read(f"""
        {level} T E S T S
        {level}Running org.ex.SumTest
        {level}Tests run: 5, Failures: 1, Errors: 0, Skipped: 1, Time elapsed: 1 s <<< FAILURE!{owner}
        {level}{heading}
        java.lang.AssertionError: expected:<1.0> but was:<1.1>
        \tat org.ex.SumTest.adds(SumTest.java:7)

        java.io.IOException: logged by the next class
        {level}Results:
        {level}Failures:
        {level}  SumTest.adds:7 expected:<1.0> but was:<1.1>
        {level}Tests run: 5, Failures: 1, Errors: 0, Skipped: 1
    """)
    assert {test: said.line for test, said in failed(report).items()} == {"org.ex::SumTest::adds": 7}
    assert "logged" not in report.results[0].failures[0].excerpt
    assert (passes(report), skips(report), report.problems, report.covered) == (3, 1, (), (WHOLE_SUITE,))


def test_reruns():
    report = read("""
        [INFO] Running org.ex.T
        [ERROR] Tests run: 3, Failures: 2, Errors: 0, Skipped: 0, Time elapsed: 1 s <<< FAILURE! -- in org.ex.T
        [ERROR] org.ex.T.sized(int)[1] -- Time elapsed: 0.1 s <<< FAILURE!
        [ERROR] org.ex.T.shaky -- Time elapsed: 0.1 s <<< FAILURE!
        [INFO] Running org.ex.T
        [ERROR] Tests run: 2, Failures: 1, Errors: 0, Skipped: 0, Time elapsed: 1 s <<< FAILURE! -- in org.ex.T
        [ERROR] org.ex.T.sized(int)[1] -- Time elapsed: 0.1 s <<< FAILURE!
        [INFO] Results:
        [ERROR] Failures:
        [ERROR] org.ex.T.sized(int)[1]
        [ERROR]   Run 1: T.sized:3 no
        [ERROR]   Run 2: T.sized:3 no
        [WARNING] Flakes:
        [WARNING] org.ex.T.shaky
        [ERROR]   Run 1: T.shaky:4 no
        [INFO]   Run 2: PASS
        [ERROR] Tests run: 3, Failures: 1, Errors: 0, Skipped: 0, Flakes: 1
    """)
    assert tries(report) == {"org.ex::T::sized(int)[1]": ("failed", 2, 0), "org.ex::T::shaky": ("passed", 1, 1)}
    assert (passes(report), report.problems) == (1, ())


def test_an_excerpt_with_only_the_closing_lists():
    report = read("""
        [INFO] Results:
        [ERROR] Failures:
        [ERROR]   SumTest.adds:7->Base.check:9 expected:<1.0> but was:<1.1>
        [ERROR] Errors:
        [ERROR]   SumTest>Base.loads:9 » IllegalState no database
        [ERROR] Tests run: 5, Failures: 1, Errors: 1, Skipped: 0
    """)
    assert (list(failed(report)), passes(report), report.problems) == (["SumTest::adds", "SumTest::loads"], 3, ())


@pytest.mark.parametrize(
    ("said", "kind"),
    [
        ("The forked VM terminated without properly saying goodbye.", "crash"),
        ("There was a timeout in the fork", "timeout"),
    ],
)
def test_a_lost_fork_is_laid_at_the_running_class(said, kind):
    report = read(f"""
        [INFO]  T E S T S
        [INFO] Running org.ex.SlowTest
        [INFO] Results:
        [INFO] Tests run: 0, Failures: 0, Errors: 0, Skipped: 0
        [ERROR] Failed to execute goal: {said}
    """)
    assert (failed(report)["org.ex::SlowTest"].kind, flaws(report)) == (kind, {Flaw.CUT_SHORT})


@pytest.mark.parametrize(
    "level",
    ["10:00:01,123 [ERROR] ", "[10:00:01.123] [ERROR] ", "2026-03-01 10:00:01:123 [main] [ERROR] ", "Error:  "],
)
def test_mavens_own_timestamps_under_those_of_the_ci(level):
    lines = [
        " T E S T S",
        f"{level}Tests run: 3, Failures: 1, Errors: 0, Skipped: 0, Time elapsed: 1 s <<< FAILURE! - in a.SumTest",
        f"{level}adds(a.SumTest)  Time elapsed: 0.5 s  <<< FAILURE!",
        "java.lang.AssertionError: odd",
        f"{level}Tests run: 3, Failures: 1, Errors: 0, Skipped: 0",
    ]
    for shown in (lines, lines[1:]) if "[" in level else (lines,):
        report = read("".join(f"2026-03-01T10:00:01.0000000Z {line}\n" for line in shown))
        assert (list(failed(report)), passes(report), flaws(report)) == (["a::SumTest::adds"], 2, set())


def test_the_closing_list_names_failures_whose_reports_went_to_files():
    report = read("""
         T E S T S
        Running a.SumTest
        Tests run: 4, Failures: 1, Errors: 1, Skipped: 0, Time elapsed: 0.1 sec <<< FAILURE!

        Results :

        Failed tests:   adds(a.SumTest): expected:<1.0> but was:<1.5>

        Tests in error:
          divides(a.SumTest)

        Tests run: 4, Failures: 1, Errors: 1, Skipped: 0
    """)
    kinds = {test: said.kind for test, said in failed(report).items()}
    assert kinds == {"a::SumTest::adds": "tolerance", "a::SumTest::divides": "other"}
    assert (passes(report), flaws(report)) == (2, set())


def test_ant_s_counts_are_kept_and_its_output_is_refused_by_name():
    counts = "Tests run: 5, Failures: 1, Errors: 0, Skipped: 0, Time elapsed: 4.4 sec"
    report = read(f"test:\n    [junit] Testsuite: a.SumTest\n    [junit] {counts}\n")
    assert (report.unnamed_failed, passes(report)) == (1, 4)
    assert "Ant's output" in report.problems[0].detail
