import pytest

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
