import json
from datetime import UTC, datetime, timedelta

import pytest

from bot.cycle.stress_check import stress_result
from bot.settings.load import Settings
from tests.support.logs import pytest_log, sha

GREEN, RED = pytest_log(), pytest_log(passed=(), failed=["test_a"])


def ago(**span):
    return datetime.now(UTC) - timedelta(**span)


class TestChoosing:
    def test_workflows_jobs_branches_and_pull_requests(self, github, collector):
        github.add_run({"test": GREEN, "test docs": GREEN, "lint": ""})
        github.add_run({"test": GREEN}, workflow="Nightly", file="nightly.yml")
        github.add_run({"test": GREEN}, branch="scratch")
        github.add_run({"test": GREEN}, event="pull_request", pr=2)
        collector(workflows=["ci.yml"], jobs=["TEST*", "!*docs"], branches=["main"], pull_requests=False)
        assert [job.name for job in collector.jobs] == ["test"]

    @pytest.mark.slow
    def test_wider_settings_read_the_rest_and_a_renamed_platform_counts_nothing_twice(self, github, collector):
        github.add_run({"linux": GREEN, "mac": GREEN})
        collector(jobs=["linux"])
        collector(platforms={"unix": {"jobs": ["*"]}})
        assert [(job.name, job.platform) for job in collector.jobs] == [("linux", "linux"), ("mac", "unix")]
        assert len(github.asked("/logs")) == 2

    @pytest.mark.slow
    def test_a_shorter_window_forgets_nothing(self, github, collector):
        github.add_run({"test": GREEN}, created=ago(days=9))
        for days in (30, 1, 30):
            collector(days=days)
        assert len(github.asked("/jobs$")) == 1

    def test_like_named_jobs_of_two_workflows_are_pointed_out(self, github, collector):
        for workflow in ("CUDA", "ROCm"):
            github.add_run({"test": GREEN}, workflow=workflow, file=f"{workflow}.yml")
        assert 'jobs = ["CUDA / *"]' in collector().warnings[0]

    @pytest.mark.slow
    def test_a_pass_in_another_workflow_does_not_make_a_breakage_flaky(self, github, collector):
        for commit in range(4):
            github.add_run({"test": GREEN}, commit=sha(commit))
            github.add_run({"test": RED}, commit=sha(commit), file="rocm.yml")
            collector()
            assert collector.verdicts["test_a", "test"][0] == ("suspect" if commit < 2 else "broken")
        github.add_run({"test": GREEN}, commit=sha("later"))
        collector()
        assert collector.verdicts["test_a", "test"] == ("broken", 4, 4)

    def test_a_platform_can_be_told_by_its_workflow(self, github, collector):
        for workflow in ("CUDA", "ROCm"):
            github.add_run({"test": GREEN}, workflow=workflow, file=f"{workflow}.yml")
        assert collector(platforms={"rocm": {"jobs": ["rocm / *"]}}).warnings == []
        assert [job.platform for job in collector.jobs] == ["test", "rocm"]

    def test_our_own_runs_are_not_ci(self, github, collector):
        github.add_run({"stress": RED}, file="flakewarden-stress.yml")
        github.add_run({"trial": RED}, file="mine.yml", title="flakewarden trial abc", event="workflow_dispatch")
        pushed = github.add_run({"test": GREEN}, title="flakewarden trials are now on")
        collector()
        assert [job.run for job in collector.jobs] == [str(pushed.id)]


def test_the_stress_check_s_result_is_fetched_for_a_head(github):
    for number, content in enumerate([json.dumps({"tests": []}), "[not json"]):
        run = github.add_run(commit=sha(number), file="flakewarden-stress.yml", event="pull_request")
        github.add_artifact(run, "flakewarden-stress", {"stress.json": content})
    assert stress_result(Settings(), sha(0)) == {"tests": [], "url": github.link(github.runs[1000])}
    assert stress_result(Settings(), sha(1)) is None
    assert stress_result(Settings(), sha(2)) is None
