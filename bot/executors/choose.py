"""Reaches the project's own CI machines: chooses the executor for remote trials, and reruns a failed job."""

from contextlib import closing

from bot.collect.sources import github_api
from bot.executors.actions import ActionsExecutor
from bot.executors.jenkins import JenkinsExecutor
from bot.policy.actions import can_rerun
from bot.settings.load import Settings
from bot.trials.request import Executor
from collectors.errors import UserError
from collectors.records import Job


def executor_for(settings: Settings) -> Executor | None:
    """Gives the executor that the settings name, or None if trials do not run on CI."""
    if settings.trials.executor == "github":
        return ActionsExecutor(github_api(settings, _repository(settings)), settings.trials.workflow)
    if settings.trials.executor == "jenkins":
        if not settings.trials.jenkins_job:
            raise UserError('trials.executor is "jenkins": set trials.jenkins_job to the URL of the trial job')
        return JenkinsExecutor(settings.trials.jenkins_job, settings)
    return None


def rerun_failed_job(settings: Settings, job: Job) -> None:
    """Asks Actions, once, to rerun a job. Collect the run first: a rerun can make its artifacts vanish."""
    if not can_rerun(job):
        raise UserError(f"only Actions jobs can be rerun. Start {job.url or job.run} again by hand")
    with closing(github_api(settings, _repository(settings))) as api:
        api.advice = "A rerun needs the permission Actions: write, and a run that has ended and is under 30 days old."
        api.post(f"{api.path}/actions/jobs/{job.source_id}/rerun", json={}).close()


def _repository(settings: Settings) -> str:
    if not settings.github_repository:
        raise UserError("set `repository` in flakewarden.toml, or GITHUB_REPOSITORY, to OWNER/NAME")
    return settings.github_repository
