import pytest

from collectors.logs.unread import has_unexplained_end
from collectors.reading import read_text
from tests.support.logs import flaws, pytest_log

GREEN, RED = pytest_log(), pytest_log(failed=("test_b",))
OTHER_RUNNERS = [
    "Tests:       2 failed, 40 passed, 42 total",
    "web | Test Files  1 failed | 3 passed (4)",
    "  3 failing",
    "  1 flaky",
    "Executed 9 of 9 (1 FAILED) (0.2 secs)",
    "9 runs, 30 assertions, 0 failures, 1 errors, 0 skips",
    "12 examples, 1 failure",
    "9 runs, 30 assertions, 2 failures, 0 errors, 0 skips",
    "Failed!  - Failed:     1, Passed:    17, Skipped:     0",
]
COUNTS = [
    "# FAIL:  1",
    "Fail:               1",
    "not ok 4 - adds",
    "web-1  | not ok 4",
    "#9 1.25 not ok 4",
    "# fail 1",
    "1 of 9 tests failed",
    "passed: 8, failed: 1",
]


@pytest.mark.parametrize("line", OTHER_RUNNERS + COUNTS)
def test_a_green_run_beside_failures_that_no_reader_knows_is_not_clean(line):
    (problem,) = read_text(GREEN + line).problems
    assert problem.flaw == "unknown_run"
    assert " ".join(line.split()) in problem.detail


@pytest.mark.parametrize("line", OTHER_RUNNERS)
def test_another_runner_s_failures_are_not_hidden_by_those_that_were_read(line):
    assert flaws(read_text(RED + line)) == {"unknown_run"}


@pytest.mark.parametrize("line", COUNTS)
def test_a_harness_may_count_the_failures_that_were_read(line):
    assert flaws(read_text(RED + line)) == set()


@pytest.mark.parametrize(
    "line",
    [
        "Attempt 1 failed, retrying in 3 seconds",
        "HEAD is now at 1a2b3c4 Mend 3 failing tests",
        "-- Performing Test HAVE_AVX2 - Failed",
        "Compilation failures                  3",
        "Tests:       42 passed, 0 failed",
        "not ok 4 - later # TODO",
        "12 examples, 0 failures",
        'Commit message: "Mend a Windows 11 failure in float16 tests"',
        "Attempt 1 failed, will run 2 more times",
        "Tests: 5, expected failures: 2",
        "assertions: 12 | 9 passed | 3 failed",
    ],
)
def test_other_words_of_failure_are_no_run(line):
    assert flaws(read_text(f"{line}\n{GREEN}{line}")) == set()


def test_a_secret_in_the_quoted_line_is_masked():
    (problem,) = read_text(GREEN + "not ok 1 - password=hunter2hunter2").problems
    assert "hunter2" not in problem.detail


@pytest.mark.parametrize(
    "end", ["##[error]Process completed with exit code 2.", "Finished: FAILURE", "ERROR: Job failed: exit code 1"]
)
def test_a_failed_job_is_unexplained_unless_one_of_its_files_shows_a_failure(end):
    log = read_text(GREEN + end)
    assert has_unexplained_end([log])
    assert not has_unexplained_end([log, read_text(RED)])
    assert not has_unexplained_end([read_text(GREEN + "Finished: SUCCESS")])


def test_a_pass_in_a_retry_explains_no_failure():
    retried = GREEN.replace(
        "tests/test_shop.py::test_a PASSED", "tests/test_shop.py::test_a RERUN\ntests/test_shop.py::test_a PASSED"
    )
    assert has_unexplained_end([read_text(retried + "Finished: FAILURE")])
    assert flaws(read_text(retried + "not ok 2 - adds")) == {"unknown_run"}
