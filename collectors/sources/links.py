"""Reads a link that someone pasted, and gives the same jobs as a collection would.

- An Actions run gives all its jobs, or those of the attempt in the link. A job's page or API URL gives that job.
- Any page of a Jenkins build, Blue Ocean's too, gives the build. With a node in the link, and a plugin to read it, it
  gives that parallel branch.
- Any other URL is read as a log, without credentials.
"""

import re
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from urllib.parse import urlsplit

from collectors.errors import UserError
from collectors.platforms import without_shard
from collectors.reading import read_report
from collectors.records import Job, JobKey, ParsedFile
from collectors.sources.actions.api import GitHubApi
from collectors.sources.actions.replies import JobReply
from collectors.sources.actions.source import ActionsSource
from collectors.sources.credentials import PUBLIC_API, GitHubAccess, github_access, github_api_url
from collectors.sources.http import Gone, HttpClient, expected_shape, origin, shown
from collectors.sources.jenkins.addresses import JenkinsLink, parse_jenkins_link
from collectors.sources.jenkins.client import jenkins_client
from collectors.sources.jenkins.source import JenkinsSource
from collectors.sources.selection import JobFilter
from collectors.sources.source import CiRun, FetchedJob

MAX_ID_DIGITS = 20
_ACTIONS_PATH = re.compile(
    r"""(?:(?:/api/v3)?/repos)?/(?P<repository>[\w.-]+/[\w.-]+)/(?:
          actions/runs/(?P<run>\d+)(?:/attempts/(?P<attempt>\d+))?(?:/jobs?/(?P<job>\d+))?
        | (?:actions/jobs|runs|commit/\w+/checks)/(?P<check>\d+)
        | (?:pull|commit)/\w+/checks\?(?:.*&)?check_run_id=(?P<tab>\d+)
    )(?:[/?&].*)?""",
    re.VERBOSE,
)


@dataclass(frozen=True)
class ActionsLink:
    """What a link to GitHub Actions names: a run, a job, or both."""

    repository: str
    run: int | None = None
    attempt: int | None = None
    job: int | None = None


def read_link(
    url: str, platform_of: Callable[[str], str] = without_shard, repository: str | None = None
) -> list[tuple[Job, list[ParsedFile]]]:
    """Gives the jobs that the link stands for, each with its files."""
    url = url.strip()
    selection = JobFilter(platform_of=platform_of, repository=repository)
    if actions_link := parse_actions_link(url):
        fetched_jobs = _read_actions(url, actions_link, selection)
    elif jenkins_link := parse_jenkins_link(url):
        fetched_jobs = _read_jenkins(jenkins_link, selection)
    else:
        fetched_jobs = [_read_plain_log(url)]

    jobs: dict[JobKey, tuple[Job, list[ParsedFile]]] = {}
    for fetched in fetched_jobs:
        if not fetched.gap:
            _, files = jobs.setdefault(fetched.job.key, (fetched.job, []))
            files.extend(fetched.files)
    if not jobs:
        reason = fetched_jobs[0].gap if fetched_jobs else "it has no finished job with a log"
        raise UserError(f"nothing to read at {shown(url)}: {reason}")
    return list(jobs.values())


def parse_actions_link(url: str) -> ActionsLink | None:
    origin(url)  # refuses one that cannot be split
    parts = urlsplit(url)
    found = _ACTIONS_PATH.fullmatch(f"{parts.path}?{parts.query}")
    if not found:
        return None
    return ActionsLink(
        repository=found["repository"],
        run=_number(found["run"]),
        attempt=_number(found["attempt"]),
        job=_number(found["job"] or found["check"] or found["tab"]),  # a job and its check have one id
    )


def _number(digits: str | None) -> int | None:
    return int(digits[:MAX_ID_DIGITS]) if digits else None


def access_for_link(url: str, repository: str) -> GitHubAccess:
    """Chooses the API for a link. The credentials are for GITHUB_API_URL, so any other GitHub is read without them."""
    api_url = github_api_url()
    server = origin(url)
    if server.host in ("github.com", "www.github.com", "api.github.com"):
        if api_url.endswith(("/api/v3", ".ghe.com")):  # Enterprise; any other is github.com, or a proxy for it
            return GitHubAccess(PUBLIC_API)
        return github_access(repository)
    if origin(api_url) in (server, (server.scheme, f"api.{server.host}", server.port)):
        return github_access(repository)
    host_and_port = urlsplit(url).netloc.rpartition("@")[2]
    return GitHubAccess(f"{server.scheme}://{host_and_port}/api/v3")


def _read_actions(url: str, link: ActionsLink, selection: JobFilter) -> list[FetchedJob]:
    access = access_for_link(url, link.repository)
    with closing(GitHubApi(access, link.repository)) as api:
        if access.api_url != github_api_url():
            api.advice = f"Set GITHUB_API_URL={access.api_url} and a GITHUB_TOKEN for that server."
        source = ActionsSource(api, selection)
        try:
            with expected_shape(shown(url)):
                run_id = link.run or int(_linked_job(api, link)["run_id"])
                return _read_run(source, source.run(run_id), link)
        except Gone as error:
            raise UserError(f"{error}. Check the link. If the repository is private: {api.advice}") from error


def _read_run(source: ActionsSource, run: CiRun, link: ActionsLink) -> list[FetchedJob]:
    downloads = source.downloads(run)
    all_jobs = [download.job for download in downloads if download.job]
    wanted = {job.key for job in _jobs_meant_by(link, all_jobs, source.api)}
    if not wanted:
        return []
    fetched_jobs: list[FetchedJob] = []
    for download in downloads:
        if download.job is None or download.job.key in wanted:  # an artifact can be any job's
            fetched_jobs += download.settle(download.fetch())
    if link.job or link.attempt:
        return [fetched for fetched in fetched_jobs if fetched.job.key in wanted]
    return fetched_jobs


def _jobs_meant_by(link: ActionsLink, jobs: Sequence[Job], api: GitHubApi) -> list[Job]:
    if not link.job:
        return [job for job in jobs if link.attempt in (None, job.attempt)]
    if with_that_id := [job for job in jobs if job.source_id == str(link.job)]:
        return with_that_id
    # The link is to the copy of a job that a partial rerun lists. The job that really ran has its name and time.
    copy = _linked_job(api, link)
    started = copy.get("started_at")
    if not started:
        return []
    return [job for job in jobs if job.name == copy["name"] and job.time == datetime.fromisoformat(started)]


def _linked_job(api: GitHubApi, link: ActionsLink) -> JobReply:
    reply: JobReply = api.json(f"{api.path}/actions/jobs/{link.job}")
    return reply


def _read_jenkins(link: JenkinsLink, selection: JobFilter) -> list[FetchedJob]:
    if not link.build:
        raise UserError(
            f"that is a job and not one build. To read its builds: flakewarden collect --jenkins {link.job.url}"
        )
    with closing(jenkins_client(link.job.root)) as client:
        source = JenkinsSource(client, link.job, selection)
        try:
            run = source.run(link.build)
        except Gone as error:
            raise UserError(f"{error}. The build may have been deleted. If it is private: {client.advice}") from error
        if not run.finished:
            raise UserError(f"{run.job.url} is still running: try again when it has ended")
        return source.read(run, link.node, link.axes)


def _read_plain_log(url: str) -> FetchedJob:
    with closing(HttpClient(url)) as client:
        client.advice = "Give the link of an Actions run or job, of a Jenkins build, or of a plain log."
        log = client.download(url, partial(read_report, name=shown(url)))
    job = Job(run=log.digest[:16], time=log.time or datetime.now(UTC), url=shown(url))
    return FetchedJob(job, (log,))
