"""Makes the CI sources, and their clients, from the settings."""

from collections.abc import Sequence

from bot.settings.files import project_root
from bot.settings.load import Settings
from bot.support.remotes import project_remote, repository_in
from collectors.errors import UserError
from collectors.sources.actions.api import GitHubApi
from collectors.sources.actions.source import ActionsSource
from collectors.sources.credentials import github_access
from collectors.sources.jenkins.addresses import job_address
from collectors.sources.jenkins.client import jenkins_client
from collectors.sources.jenkins.source import JenkinsSource
from collectors.sources.selection import JobFilter


def has_sources(settings: Settings) -> bool:
    return bool(settings.collect.jenkins or _actions_repository(settings))


def sources_of(settings: Settings, github: str | None, jenkins: Sequence[str]) -> tuple[str | None, list[str]]:
    """Gives a repository and the URLs of Jenkins jobs: those that are given, or else those of the settings."""
    if github or jenkins:
        repository = _repository_named_by(github) if github else None
        return repository, list(dict.fromkeys(jenkins))
    if not has_sources(settings):
        raise UserError(
            "nothing to collect from. Give --github OWNER/NAME or --jenkins JOB_URL, or run `flakewarden init`"
        )
    return _actions_repository(settings), settings.collect.jenkins


def github_api(settings: Settings, repository: str) -> GitHubApi:
    limits = settings.collect
    return GitHubApi(github_access(repository), repository, limits.timeout_seconds, limits.max_megabytes)


def actions_source(settings: Settings, repository: str) -> ActionsSource:
    api = github_api(settings, repository)
    limits = settings.collect
    return ActionsSource(api, _job_filter(settings, repository), limits.rerun_days, limits.quota_share)


def jenkins_source(settings: Settings, url: str, own_jobs: Sequence[str], repository: str | None) -> JenkinsSource:
    """Makes the source for a job's URL. `own_jobs` are the URLs from the command line, which may get credentials."""
    address = job_address(url)
    limits = settings.collect
    client = jenkins_client(address.root, own_jobs, limits.timeout_seconds, limits.max_megabytes)
    return JenkinsSource(client, address, _job_filter(settings, repository))


def _job_filter(settings: Settings, repository: str | None) -> JobFilter:
    chosen = settings.collect
    return JobFilter(
        platform_of=settings.platform_of,
        workflows=chosen.workflows,
        jobs=chosen.jobs,
        branches=chosen.branches,
        pull_requests=chosen.pull_requests,
        artifacts=chosen.artifacts,
        trusted_events=chosen.trusted_events,
        trusted_branches=chosen.trusted_branches,
        trust_jenkins_pull_requests=chosen.trust_jenkins_pull_requests,
        repository=repository or settings.github_repository or _remote_repository(),
    )


def _actions_repository(settings: Settings) -> str | None:
    return settings.github_repository if settings.collect.github else None


def _remote_repository() -> str | None:
    remote = project_remote(project_root())
    return remote.repository if remote else None


def _repository_named_by(name_or_url: str) -> str:
    return repository_in(name_or_url) or name_or_url.strip().rstrip("/")
