from tests.support.logs import pytest_log

GREEN, RED = pytest_log(), pytest_log(passed=(), failed=["test_a"])


def test_a_job_that_was_made_again_has_its_builds_read_once_each(jenkins, collector):
    jenkins.add_build("shop", RED)
    collector(jenkins.link("shop"))
    jenkins.add_job("shop").builds.clear()
    jenkins.add_build("shop", GREEN)
    assert [collector(jenkins.link("shop")).jobs for _ in range(2)] == [1, 0]
    assert [job.conclusion for job in collector.jobs] == ["failure", "success"] and not collector.gaps
