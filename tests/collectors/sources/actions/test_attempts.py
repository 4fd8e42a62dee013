from datetime import UTC, datetime, timedelta

import pytest

from tests.support.logs import pytest_log

GREEN, RED = pytest_log(), pytest_log(passed=(), failed=["test_a"])


def ago(**span):
    return datetime.now(UTC) - timedelta(**span)


@pytest.mark.parametrize("list_others", [True, False])
def test_a_later_partial_rerun_is_noticed_and_the_untouched_job_counts_once(github, collector, list_others):
    run = github.add_run({"linux": RED, "mac": GREEN}, created=ago(days=20))
    github.add_run({"linux": GREEN})
    collector()
    github.rerun(run, {"linux": GREEN}, started=ago(hours=1), list_others=list_others)

    assert collector().jobs == 1
    own = [(job.attempt, job.name) for job in collector.jobs if job.run == str(run.id)]
    assert own == [(1, "linux"), (1, "mac"), (2, "linux")]
    assert len(github.asked("/logs")) == 4
    assert collector.gaps == {}


def test_the_rerun_of_a_run_from_before_the_window_brings_its_first_attempt_along(github, collector):
    github.add_run({"test": RED}, created=ago(days=21))
    github.rerun(github.add_run({"test": RED}, created=ago(days=20)), {"test": GREEN}, started=ago(hours=1))
    collector(days=7)
    assert collector.verdicts == {("test_a", "test"): ("flaky", 2, 1)}


def test_jobs_past_the_first_page_and_jobs_with_one_name(github, collector):
    run = github.add_run({f"idle {number}": ("", "skipped") for number in range(120)} | {"test": GREEN})
    run.attempts[0] += github.make_jobs({"test": RED}, run.created)
    collector()
    assert [(job.name, job.platform) for job in collector.jobs] == [("test", "test"), ("test #2", "test")]


def test_a_job_that_is_listed_as_running_after_its_run_has_ended_is_waited_for(github, collector):
    run = github.add_run({"test": (RED, None)}, created=ago(hours=1))
    collector()
    assert list(collector.gaps) == [(str(run.id), "*")]
    run.attempts[0][0].conclusion = "failure"
    collector()
    assert (len(collector.jobs), collector.gaps) == (1, {})
