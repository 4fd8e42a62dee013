"""Reading a link that someone pasted: an Actions run or job, a Jenkins build, a Blue Ocean page, or any log's URL."""

import re
from collections.abc import Callable, Iterable
from contextlib import closing
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from urllib.parse import urlsplit

from collectors.errors import UserError
from collectors.platforms import without_shard
from collectors.reading import read_report
from collectors.records import Job, ParsedFile
from collectors.sources.actions.api import GitHubApi
from collectors.sources.actions.runs import execution_of
from collectors.sources.actions.source import ActionsSource
from collectors.sources.credentials import PUBLIC_API, GitHubAccess, github_access, github_api_url
from collectors.sources.http import Gone, HttpClient, expected_shape, origin, shown
from collectors.sources.jenkins.api import JenkinsLink, jenkins_client, parse_jenkins_link
from collectors.sources.jenkins.source import JenkinsSource
from collectors.sources.selection import JobFilter
from collectors.sources.source import CiRun, FetchedJob

_ACTIONS = re.compile(
    r"""(?:(?:/api/v3)?/repos)?/(?P<repository>[\w.-]+/[\w.-]+)/(?:
          actions/runs/(?P<run>\d+)(?:/attempts/(?P<attempt>\d+))?(?:/jobs?/(?P<job>\d+))?
        | (?:actions/jobs|runs|commit/\w+/checks)/(?P<check>\d+)
        | (?:pull|commit)/\w+/checks\?(?:.*&)?check_run_id=(?P<tab>\d+)
    )(?:[/?&].*)?""",
    re.VERBOSE,
)


@dataclass(frozen=True)
class ActionsLink:
    repository: str
    run: int | None = None
    attempt: int | None = None
    job: int | None = None


def read_link(
    url: str, platform_of: Callable[[str], str] = without_shard, repository: str | None = None
) -> list[tuple[Job, list[ParsedFile]]]:
    """The jobs that the link stands for, just as `collect` would store them."""
    url, selection = url.strip(), JobFilter(platform_of, repository=repository)
    if actions := parse_actions_link(url):
        readings = _read_actions(url, actions, selection)
    elif jenkins := parse_jenkins_link(url):
        readings = _read_jenkins(jenkins, selection)
    else:
        readings = _read_file(url)
    jobs: dict[object, tuple[Job, list[ParsedFile]]] = {}
    for reading in readings:
        if not reading.gap:
            jobs.setdefault(reading.job.key, (reading.job, []))[1].extend(reading.reports)
    if not jobs:
        why = next((reading.gap for reading in readings), "it has no finished job with a log")
        raise UserError(f"nothing to read at {shown(url)}: {why}")
    return list(jobs.values())


def parse_actions_link(url: str) -> ActionsLink | None:
    origin(url)  # refuses one that cannot be split
    parts = urlsplit(url)
    found = _ACTIONS.fullmatch(f"{parts.path}?{parts.query}")
    if not found:
        return None
    numbers = (found["run"], found["attempt"], found["job"] or found["check"] or found["tab"])
    return ActionsLink(found["repository"], *(int(number[:20]) if number else None for number in numbers))


def access_for_link(url: str, repository: str) -> GitHubAccess:
    """The credentials are for GITHUB_API_URL. A link to any other GitHub is read without them."""
    api, (scheme, host, port) = github_api_url(), origin(url)
    if host in ("github.com", "www.github.com", "api.github.com"):
        is_enterprise = api.endswith(("/api/v3", ".ghe.com"))  # any other is github.com, or a proxy for it
        return GitHubAccess(PUBLIC_API) if is_enterprise else github_access(repository)
    if origin(api) in ((scheme, host, port), (scheme, f"api.{host}", port)):
        return github_access(repository)
    return GitHubAccess(f"{scheme}://{urlsplit(url).netloc.rpartition('@')[2]}/api/v3")


def _read_actions(url: str, link: ActionsLink, selection: JobFilter) -> list[FetchedJob]:
    with closing(GitHubApi(access_for_link(url, link.repository), link.repository)) as api:
        if api.access.api_url != github_api_url():
            api.advice = f"Set GITHUB_API_URL={api.access.api_url} and a GITHUB_TOKEN for that server."
        source = ActionsSource(api, selection)
        try:
            with expected_shape(shown(url)):
                run = source.run(link.run or int(api.json(f"{api.path}/actions/jobs/{link.job}")["run_id"]))
                return _read_run(source, run, link)
        except Gone as error:
            raise UserError(f"{error}. Check the link. If the repository is private: {api.advice}") from error


def _read_run(source: ActionsSource, run: CiRun, link: ActionsLink) -> list[FetchedJob]:
    steps = source.steps(run)
    jobs = [step.job for step in steps if step.job and link.attempt in (None, step.job.attempt)]
    if link.job:
        jobs = [step.job for step in steps if step.job and step.job.source_id == str(link.job)]
        jobs = jobs or _original(source, link.job, (step.job for step in steps if step.job))
    keys = {job.key for job in jobs}
    wanted = [step for step in steps if keys and (not step.job or step.job.key in keys)]
    readings = [reading for step in wanted for reading in step.settle(step.fetch())]
    return [reading for reading in readings if reading.job.key in keys or not (link.job or link.attempt)]


def _original(source: ActionsSource, job_id: int, jobs: Iterable[Job]) -> list[Job]:
    """The job that really ran, for a link to the copy of it that a partial rerun lists."""
    name, started, _ = execution_of(source.api.json(f"{source.api.path}/actions/jobs/{job_id}"))
    return [job for job in jobs if started and (job.name, job.time) == (name, datetime.fromisoformat(started))]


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


def _read_file(url: str) -> list[FetchedJob]:
    with closing(HttpClient(url)) as client:
        client.advice = "Give the link of an Actions run or job, of a Jenkins build, or of a plain log."
        report = client.download(url, partial(read_report, name=shown(url)))
    return [FetchedJob(Job(run=report.digest[:16], time=report.time or datetime.now(UTC), url=shown(url)), (report,))]
