from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import pytest

from collectors.sources.actions import source
from tests.support.logs import pytest_log

pytestmark = pytest.mark.slow


GREEN, RED = pytest_log(), pytest_log(passed=(), failed=["test_a"])


def ago(**span):
    return datetime.now(UTC) - timedelta(**span)


def test_windows_are_split_past_the_cap_and_a_second_collection_is_free(github, collector, monkeypatch):
    now = datetime.now(UTC)  # held still, since the windows move at midnight
    monkeypatch.setattr(source, "datetime", SimpleNamespace(now=lambda zone: now))
    for _ in range(1250):
        github.add_run(conclusion="skipped")
    oldest, newest = github.add_run({"test": GREEN}, created=ago(days=9)), github.add_run({"test": GREEN})
    beyond_the_cap = github.add_run({"test": GREEN}, created=github.runs[1010].created)
    collector()
    assert {job.run for job in collector.jobs} == {str(run.id) for run in (oldest, newest, beyond_the_cap)}

    github.requests.clear()
    collector()
    assert len(github.requests) <= 1253 // 100 + 5
    quota = github.quota
    assert collector().sources[0].listed == 3
    assert quota - github.quota == 1  # the repository itself; every page is a 304
