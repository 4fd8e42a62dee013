from datetime import UTC, datetime, timedelta

import pytest

from tests.support.logs import pytest_log

GREEN, RED = pytest_log(), pytest_log(passed=(), failed=["test_a"])


def ago(**span):
    return datetime.now(UTC) - timedelta(**span)


def test_a_job_has_all_its_facts(github, collector):
    github.default_branch = "trunk"
    run = github.add_run({"test": RED}, branch="trunk")
    collector()

    (job,), (listed,) = collector.jobs, run.attempts[0]
    assert (job.key, job.commit, job.branch) == ((str(run.id), 1, "test", "test"), run.commit, "trunk")
    assert (job.time, job.seconds, job.conclusion, job.fork) == (run.created, 120, "failure", False)
    assert (job.source, job.source_id, job.url) == ("github", str(listed.id), github.link(run, listed))
    assert collector.history.snapshot().default_branch == "trunk"
    assert {request.headers["X-GitHub-Api-Version"] for request in github.requests} == {"2022-11-28"}


@pytest.mark.slow
@pytest.mark.parametrize("status", [404, 410])
def test_a_lost_log_is_a_gap_that_is_asked_for_once(github, collector, status):
    run = github.add_run({"linux": status, "mac": GREEN})
    assert collector().gaps == 1
    collector()
    assert collector.gaps == {(str(run.id), "linux"): "its log has expired or was deleted"}
    assert len(github.asked("/logs")) == 2


def test_a_log_that_is_missing_just_after_its_job_is_tried_again(github, collector):
    run = github.add_run({"test": 404}, created=ago(minutes=3))
    collector()
    run.attempts[0][0].log = GREEN
    collector()
    assert (len(collector.jobs), collector.gaps) == (1, {})


@pytest.mark.slow
def test_marks_colours_and_lines_without_a_time_do_not_hide_tests(github, collector):
    lines = ["##[group]Run pytest", "##[endgroup]", *RED.replace("FAILED", "\x1b[31mFAILED\x1b[0m").splitlines()]
    raw = "".join(f"\ufeff2026-03-01T10:15:02.1234567Z {line}\r\n" for line in lines) + "no time here\r\n"
    github.add_run({"test": raw.encode()})
    collector()
    assert collector.verdicts[("test_a", "test")][1:] == (1, 1)
