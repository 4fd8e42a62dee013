from dataclasses import replace

import pytest

from tests.support.timeline import NOISE, TEST

pytestmark = pytest.mark.slow


@pytest.fixture(autouse=True)
def no_digest(world):
    world.policy(digest=False)


def test_with_no_executor_a_failed_job_is_rerun_once_if_allowed(world, github):
    job = github.add_run({"test": "FAILED"}).attempts[0][0]
    world.play("...")
    world.play("F", source="github", source_id=str(job.id))
    world.play("F", test=f"{TEST}2", signature=replace(NOISE, function="f"), fork=True, source="github", source_id="1")
    assert world.act() == []
    world.policy(rerun_failed_jobs=True)
    assert world.act() == ["rerun_job"]
    assert github.reruns == [job]
