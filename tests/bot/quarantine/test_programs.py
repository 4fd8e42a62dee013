"""Programs of which `gate` sees only the output: real GoogleTest and CTest, and logs in Bazel's and Maven's formats."""

import sys

import pytest

from bot.quarantine.commands import read_command
from tests.support.logs import output_of, write
from tests.support.tools import tool

SOURCE = """
#include <cmath>
#include <gtest/gtest.h>
static bool is(const char* fault) { return std::string(getenv("FAULT")) == fault; }
TEST(Ops, Near) {
  double got = is("second") ? 1 : is("large") ? 2 : is("nan") ? NAN : 1.0002;
  for (int i = 0; i < (is("many") ? 100 : 1); i++)
    EXPECT_NEAR(got, 1.0, 1e-4);
  got = is("second") ? 1.0002 : 1;
  EXPECT_NEAR(got, 1.0, 1e-4);
}
TEST(Ops, Race) { FILE* made = fopen("ran", "wx"); EXPECT_FALSE(is("always") || (made && is("once"))); }
TEST(Ops, Bound) { for (double score : {0.89, is("collapse") ? 0.0 : 0.95}) EXPECT_GT(score, 0.9); }
struct Pool : testing::Environment { void TearDown() override { EXPECT_FALSE(is("environment")); } };
int main(int argc, char** argv) {
  testing::InitGoogleTest(&argc, argv);
  testing::AddGlobalTestEnvironment(new Pool);
  fputs("a warning\\n", stderr);
  int status = RUN_ALL_TESTS();
  if (is("leak")) fputs("3 buffers were never freed\\n", stderr);
  if (is("abort")) abort();
  return status;
}
"""
KNOWN = """[==========] Running 1 test from 1 test suite.
[ RUN      ] A.B
a.cc:3: Failure
The difference between x and 1 is 0.0002, which exceeds 1e-4, where
x evaluates to 1.0002,
1 evaluates to 1, and
1e-4 evaluates to 0.0001.
[  FAILED  ] A.B (0 ms)
[==========] 1 test from 1 test suite ran. (0 ms total)
[  PASSED  ] 0 tests.
[  FAILED  ] 1 test, listed below:
[  FAILED  ] A.B

 1 FAILED TEST
"""


def replay(project, log, status, name="program"):
    project.write({"log": log})
    return project.script(name, f"cat log\nexit {status}")


@pytest.mark.slow
def test_gtest_alone_and_under_ctest(project, monkeypatch):
    write(project.folder, {"ops.cc": SOURCE, "CTestTestfile.cmake": f"add_test(ops {project.folder}/ops)\n"})
    output_of(project.folder, tool("g++"), "ops.cc", "-o", "ops", "-lgtest", "-pthread")
    project.quarantine("./ops")
    monkeypatch.setenv("FAULT", "always")
    project.quarantine_from(output_of(project.folder, "./ops", "--gtest_filter=*Race"), retry=True)
    for command, after_abort in [(["./ops"], "exit status 134"), ([tool("ctest"), "--output-on-failure"], "ops: it")]:
        assert project.is_green(*command)
        for fault, words in [
            ("large", "above the entry's limit"),
            ("nan", "NaN"),
            ("collapse", "error of 0.9"),
            ("environment", "counts 1 failed that it does not name"),
            ("many", "100 elements differ"),
            ("second", "another statement"),
            ("leak", 'printed "3 buffers were never freed" after'),
            ("abort", after_abort),
            ("always", "failed again"),
        ]:
            assert words in project.why_red(*command, fault=fault), (command, fault)
    assert "kept other tests" in project.why_red("env", "GTEST_FAIL_FAST=1", "./ops")
    assert "may run more" in project.why_red(project.script("ci", "set -e\n./ops\n./other"))
    project.write({"ci.py": "import subprocess, sys\nsys.exit(subprocess.call('./ops') or 1)\n"})
    assert "starts other programs" in project.why_red(sys.executable, "ci.py")
    project.entries = project.entries[-1:]
    monkeypatch.setenv("GTEST_FILTER", "*Race")
    for command in (["./ops"], [tool("ctest"), "--output-on-failure", "--output-junit", "out.xml"]):
        (project.folder / "ran").unlink()
        assert project.is_green(*command, fault="once")
    assert 'failures="1"' in (project.folder / "out.xml").read_text()


@pytest.mark.slow
def test_ctest_that_stopped_early_or_whose_program_hung_at_its_end(project):
    project.quarantine_from(KNOWN).write({"log": KNOWN})
    project.script("hangs", 'cat log\ntest "$FAULT" && exec sleep 60\nexit 1')
    project.write({"CTestTestfile.cmake": "add_test(a ./hangs)\nadd_test(b true)\n"})
    command = (tool("ctest"), "--output-on-failure")
    assert project.is_green(*command)
    assert "a: it is not quarantined" in project.why_red(*command, "--timeout", "1", fault="hang")
    assert "stop" in project.why_red(*command, "--stop-on-failure")
    project.script("both", "set -e\n./hangs\ndiff log other")
    for test in ("./hangs --gtest_fail_fast", 'sh -c "./hangs && false"', "./both"):
        assert "CTest's test a is" in project.write({"CTestTestfile.cmake": f"add_test(a {test})\n"}).why_red(*command)


@pytest.mark.slow
def test_pytest_under_ctest_is_watched_too(project):
    suite = "import pytest\ndef test_a():\n    assert [1.00002, 2] == pytest.approx([1, 2], rel=1e-5)\n"
    project.write({"test_a.py": suite, "CTestTestfile.cmake": f"add_test(a {' '.join(project.pytest)})\n"}).quarantine()
    assert project.is_green(tool("ctest"), "--output-on-failure")
    project.write({"conftest.py": "def pytest_sessionfinish(session): session.exitstatus = 1\n"})
    assert "also set" in project.why_red(tool("ctest"), "--output-on-failure")


@pytest.mark.parametrize(
    ("before", "after", "verdict", "status", "objection"),
    [
        ("FAIL: //a:t (Exit 1) (see log)", "", "FAILED in 1.0s", 3, None),
        ("", "", "FAILED in 1 out of 4 in 1.0s", 3, None),
        ("FAIL: //a:t (shard 1 of 4) (Segmentation fault) (see log)", "", "FAILED in 1.0s", 3, "//a:t"),
        ("FAIL: //a:t (Exit 139) (see log)", "", "FAILED in 1.0s", 3, "//a:t"),
        ("", "test-setup.sh: line 3: 7 Segmentation fault (core dumped)\n", "FAILED in 1.0s", 3, "//a:t"),
        ("", "the heap is corrupt\n", "FAILED in 1.0s", 3, "after its closing line"),
        ("", "", "TIMEOUT in 60.0s", 3, "//a:t"),
        ("", "", "FAILED in 2 out of 4 in 1.0s", 3, "//a:t"),
        ("", "", "FAILED in 1.0s", 1, "exit status 1"),
    ],
)
def test_bazel(project, before, after, verdict, status, objection):
    log = (
        f"{before}\n{'=' * 20} Test output for //a:t:\n{KNOWN}{after}{'=' * 80}\nINFO: Found 1 test target...\n"
        f"//a:t   {verdict}\n\nExecuted 1 out of 1 test: 1 fails locally.\nINFO: Build completed, 1 test FAILED\n"
    )
    command = (replay(project.quarantine_from(KNOWN), log, status, "bazel"), "test", "//...")
    assert objection in project.why_red(*command) if objection else project.is_green(*command)


def test_maven_stops_its_build_at_a_failed_test(project):
    log = (
        "[INFO]  T E S T S\n[INFO] Running a.BTest\n"
        "[ERROR] Tests run: 1, Failures: 1, Errors: 0, Skipped: 0, Time elapsed: 0.1 s <<< FAILURE! -- in a.BTest\n"
        "[ERROR] a.BTest.sum -- Time elapsed: 0.1 s <<< FAILURE!\n"
        "java.lang.AssertionError: expected:<1.0> but was:<1.0000001>\n\tat a.BTest.sum(BTest.java:7)\n\n"
        "[INFO] Results:\n[ERROR] Tests run: 1, Failures: 1, Errors: 0, Skipped: 0\n[INFO] BUILD FAILURE\n"
    )
    maven = replay(project.quarantine_from(log), log, 1, "mvn")
    assert project.is_green(maven, "test")
    assert "kept other tests" in project.why_red(maven, "verify")
    assert "another statement" in project.why_red(replay(project, log.replace("java:7", "java:9"), 1, "mvn"))
    assert "kept other tests" in project.why_red(replay(project, f"{log}[INFO] web ........ SKIPPED\n", 1, "mvn"))


def test_values_that_are_not_all_printed_are_no_proof(project):
    log = (
        "=== FAILURES ===\n___ test_a ___\nE   AssertionError: Series values are different (0.1 %)\n"
        "E   Series are different\nE   [left]:  [1.0, 2.0001, ...]\nE   [right]: [1.0, 2.0, ...]\n"
        "=== short test summary info ===\nFAILED t.py::test_a\n=== 1 failed in 0.1s ===\n"
    )
    assert "does not show all its values" in project.quarantine_from(log).why_red(replay(project, log, 1))


def test_a_failed_check_in_the_unread_middle_of_a_long_output_is_not_excused(project):
    head, check, tail = (
        KNOWN[: KNOWN.index("a.cc")],
        KNOWN[KNOWN.index("a.cc") : KNOWN.index("[  F")],
        KNOWN[KNOWN.index("[  F") :],
    )
    long = (check + "log line " * 5000 + "\n") * 4
    log = head + long + "a.cc:9: Failure\nFailed\nthe heap is corrupt\n" + long + tail
    assert "more than one" in project.quarantine_from(KNOWN).why_red(replay(project, log, 1))


@pytest.mark.parametrize(
    ("words", "program"),
    [
        (["bash", "-eo", "pipefail", "-c", "cd a && source env && X=1 ./t -v 2>&1"], "./t"),
        (["sh", "-c", "./t --filter='a;b' # && more"], "./t"),
        (["docker", "run", "image", "sh", "-c", "./t"], "docker"),
        (["docker", "run", "image", "sh", "-c", "./t && ./u"], None),
        (["sh", "-c", "./t | tee log"], None),
        (["sh", "-c", "./t\n./u"], None),
        (["sh", "-c", "./t;exit 1"], None),
        (["sh", "-c", "for t in a b; do ./$t; done"], None),
        (["sh", "-c", "sh -c './t || ./u'"], None),
        (["xvfb-run", "-a", "elsewhere/ci.sh"], None),
        (["bash"], None),
    ],
)
def test_which_commands_run_one_program(words, program):
    command = read_command(words)
    is_several = command.is_several_in_a_line or command.script_of_several
    assert (None if is_several else command.words[0]) == program
