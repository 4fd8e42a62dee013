import pytest

from bot.executors.choose import rerun_failed_job
from bot.settings.load import Settings
from collectors.errors import UserError
from tests.support.logs import pytest_log

pytestmark = pytest.mark.slow


def test_a_failed_job_is_rerun_on_actions_only(github, jenkins, collector):
    run = github.add_run({"test": pytest_log(failed=["test_b"])})
    jenkins.add_build("shop", pytest_log())
    collector()
    collector(jenkins.link("shop"))
    by_source = {job.source: job for job in collector.jobs}
    rerun_failed_job(Settings(), by_source["github"])
    assert github.reruns == run.attempts[0]
    with pytest.raises(UserError, match="only Actions"):
        rerun_failed_job(Settings(), by_source[jenkins.link("shop")])
