from contextlib import closing

import pytest

from bot.collect.sources import github_api
from bot.executors.choose import rerun_failed_job
from bot.settings.load import Settings
from collectors.errors import UserError
from tests.support.actions import Actions
from tests.support.logs import pytest_log
from tests.support.standin import Reply

GREEN, RED = pytest_log(), pytest_log(passed=(), failed=["test_a"])


def test_enterprise_has_a_prefix_and_may_have_no_quota(serving, collector):
    serving(Actions(enterprise=True)).add_run({"test": GREEN})
    assert collector().jobs == 1


def test_a_write_to_a_renamed_repository_is_not_taken_as_done(github, collector):
    github.add_run({"test": RED})
    collector()
    github.fail("/rerun", Reply({"message": "Moved Permanently"}, 307, {"Location": f"{github.url}/repositories/1"}))
    with pytest.raises(UserError, match="has moved"):
        rerun_failed_job(Settings(), collector.jobs[0])


@pytest.mark.parametrize("most", [50, 10])
def test_a_large_matrix_is_listed_in_smaller_pages(github, collector, most):
    github.max_jobs_in_a_reply = most
    for _ in range(2):
        github.add_run({f"job {number}x": GREEN for number in range(88)})
    assert collector(jobs=["job 0x", "job 87x"]).jobs == 4
    assert len({request.path for request in github.asked("/jobs$") if request.status == 502}) == 1


def test_a_list_goes_on_from_the_page_that_failed(github):
    run = github.add_run({f"job {number}": GREEN for number in range(130)})
    github.max_jobs_in_a_reply = 100
    with closing(github_api(Settings(), github.repository)) as api:
        jobs = api.items(f"{api.path}/actions/runs/{run.id}/jobs", "jobs")
        names = [next(jobs)["name"]]
        github.max_jobs_in_a_reply = 25
        names += [job["name"] for job in jobs]
    assert names == [job.name for job in run.attempts[0]]
