import hashlib

from bot.history.notes import RunNote, collected_runs
from bot.settings.collect import CollectSettings
from tests.support.logs import pytest_log

GREEN = pytest_log()


def test_a_run_s_own_name_does_not_hide_its_workflow(github, collector):
    for number in range(2):
        github.add_run({"test": GREEN}, run_name=f"Change {number}")
    summary = collector(workflows=["CI"], jobs=["CI / *"], platforms={"cpu": {"jobs": ["CI / *"]}})
    assert ([job.platform for job in collector.jobs], summary.warnings) == (["cpu", "cpu"], [])
    assert len(github.asked("/workflows$")) == 1


def test_a_title_chooses_no_platform_even_if_its_workflow_is_not_listed(github, collector):
    github.add_run({"titled": GREEN}, run_name="ROCm")
    github.add_run({"plain": GREEN}, workflow="ROCm", file="rocm.yml")
    github.fail("/workflows$", 404)
    collector(platforms={"rocm": {"jobs": ["ROCm / *"]}})
    assert [job.platform for job in collector.jobs] == ["titled", "rocm"]


def test_no_job_is_stored_while_the_names_cannot_be_had(github, collector):
    github.add_run({"test": GREEN})
    github.fail("/workflows$", 500)
    assert (collector().unread, collector.jobs) == (1, [])


def test_jobs_that_an_older_release_passed_over_for_their_run_s_name_are_read(github, collector):
    run = github.add_run({"test": GREEN}, run_name="Change 1")
    choices = {"jobs", "branches", "pull_requests", "artifacts", "max_megabytes"}
    digest = hashlib.sha256(CollectSettings(jobs=["CI / *"]).model_dump_json(include=choices).encode()).hexdigest()
    note = RunNote(choices=digest[:8], time=run.created.timestamp(), complete=1)
    collected_runs(github.repository).write(collector.history, str(run.id), note)
    assert collector(jobs=["CI / *"]).jobs == 1
