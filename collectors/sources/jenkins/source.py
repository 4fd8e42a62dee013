"""Builds from Jenkins: freestyle, pipeline, matrix, folder and multibranch jobs."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import partial
from typing import Any
from urllib.parse import unquote

from collectors.masking.text import mask_name
from collectors.records import EVERY_PLATFORM, Job
from collectors.sources.http import Gone, HttpClient, OutOfQuota, ServiceError, Unauthorized, expected_shape
from collectors.sources.jenkins import commits
from collectors.sources.jenkins.api import JobAddress
from collectors.sources.jenkins.builds import Build, BuildReader
from collectors.sources.jenkins.stages import StageFinder
from collectors.sources.selection import JobFilter, matches
from collectors.sources.source import CiRun, Download, FetchedJob

TRIAL_PARAMETER = "FLAKEWARDEN_REQUEST"
PAGE_SIZE = 100
MAX_DEPTH = 10
_SUMMARY = "number,result,building,timestamp,duration"
_PULL_REQUEST = re.compile(
    r"(?:PR-|MR-|(?:pr|pull|pull-request)/)(\d{1,9})(?:-(merge|head))?|.*?/(?:pr|pull)/(\d{1,9})/(?:merge|head)"
)


@dataclass(frozen=True)
class JenkinsProject:
    """A job that has builds."""

    address: JobAddress
    is_branch: bool  # of a multibranch project

    @property
    def name(self) -> str:
        return self.address.names[-2 if self.is_branch else -1]

    @property
    def branch(self) -> str | None:
        return unquote(self.address.names[-1]) if self.is_branch else None


class JenkinsSource:
    def __init__(self, client: HttpClient, address: JobAddress, selection: JobFilter) -> None:
        self.client, self.address, self.selection = client, address, selection
        self.name = address.url
        self.warnings: list[str] = []
        self._stages = StageFinder(client)
        self._listed_all = True

    def runs(self, since: datetime) -> Iterator[CiRun]:
        try:
            projects = list(self._projects(self.address, None))
        except Gone as error:
            raise Gone(f"{error}. Check the job's URL. If it is private: {self.client.advice}", 404) from error
        for project in filter(self._wants, projects):
            try:
                with expected_shape(project.address.url):
                    yield from self._builds(project, since)
            except ServiceError as error:
                if project.address == self.address:
                    raise
                self._could_not_list(error)

    def run(self, build: str) -> CiRun:
        """One build of this job, by its number or a name such as `lastFailedBuild`."""
        url = f"{self.address.url}/{build}/api/json"
        with expected_shape(url):
            summary = self.client.json(url, tree=_SUMMARY)
            return self._describe(JenkinsProject(self.address, self._is_branch(self.address)), summary)

    def has_listed(self, run: str) -> bool:
        path = mask_name("/".join(self.address.names))
        return self._listed_all and run.startswith((f"{path}#", f"{path}/"))

    def _could_not_list(self, error: ServiceError) -> None:
        if isinstance(error, Unauthorized | OutOfQuota):
            raise error
        self._listed_all = False
        self.warnings.append(f"A job's builds could not be listed: {error}")

    def affords(self, requests: int) -> bool:
        return True

    def steps(self, run: CiRun) -> list[Download]:
        # Which jobs a build has is known only from reading it, so it is one step.
        return [Download("build", partial(self.read, run))]

    def read(self, run: CiRun, node: str | None = None, axes: str | None = None) -> list[FetchedJob]:
        """A build's jobs: all, or the one that holds a stage, or one configuration of a matrix."""
        project: JenkinsProject = run.facts
        url = str(run.job.url).rstrip("/")
        with expected_shape(url):
            fields = f"{_SUMMARY},runs[number,url],artifacts[relativePath],{commits.ACTION_FIELDS}"
            facts = self.client.json(f"{url}/api/json", tree=fields)
            actions = [action for action in facts.get("actions") or () if action]
            if commits.parameter(actions, TRIAL_PARAMETER) is not None:
                return []
            job = self._with_code(run.job, project, actions)
            if not self.selection.wants_branch(job.branch, job.pr is not None):
                return []
            build = Build(url, facts, job, project.name, project.name)
            reader = BuildReader(self.client, self.selection, self.warnings)
            if facts.get("runs"):
                return reader.matrix(build, axes)
            is_pipeline = "WorkflowRun" in facts.get("_class", "WorkflowRun")
            stages = self._stages.stages(project.address, facts["number"], project.is_branch) if is_pipeline else []
            return reader.read(build, stages, node)

    def _projects(self, address: JobAddress, is_branch: bool | None) -> Iterator[JenkinsProject]:
        with expected_shape(address.url):
            item = self.client.json(f"{address.url}/api/json", tree="jobs[name,url]")
            if "jobs" not in item:
                yield JenkinsProject(address, self._is_branch(address) if is_branch is None else is_branch)
                return
            for child in item["jobs"]:
                below = address.child(child["name"])
                if _is_multibranch(item, child["name"]):
                    yield JenkinsProject(below, True)
                elif len(below.names) <= MAX_DEPTH:
                    yield from self._projects_if_any(below)
                else:
                    self.warnings.append(f"{below.url} was not read: it lies more than {MAX_DEPTH} folders deep.")

    def _projects_if_any(self, address: JobAddress) -> Iterator[JenkinsProject]:
        try:
            yield from self._projects(address, False)
        except ServiceError as error:
            self._could_not_list(error)

    def _is_branch(self, address: JobAddress) -> bool:
        if len(address.names) < 2:
            return False
        parent = self.client.optional_json(f"{address.parent.url}/api/json", tree="jobs[name]{0,1}")
        return _is_multibranch(parent or {}, address.names[-1])

    def _wants(self, project: JenkinsProject) -> bool:
        return (
            not project.name.lower().startswith("flakewarden-")
            and matches(self.selection.workflows, project.name)
            and self.selection.wants_branch(project.branch, _pull_request(project.branch) is not None)
        )

    def _builds(self, project: JenkinsProject, since: datetime) -> Iterator[CiRun]:
        """`builds` stops at 100, and `allBuilds` does not. Pages shift as builds start."""
        seen: set[int] = set()
        for start in range(0, 1_000_000, PAGE_SIZE):
            tree = f"allBuilds[{_SUMMARY}]{{{start},{start + PAGE_SIZE}}}"
            page = self.client.json(f"{project.address.url}/api/json", tree=tree).get("allBuilds", [])
            runs = [self._describe(project, build) for build in page if build["number"] not in seen]
            seen.update(build["number"] for build in page)
            yield from (run for run in runs if run.job.time >= since and run.job.conclusion != "not_built")
            if len(page) < PAGE_SIZE or not runs or runs[-1].job.time < since:
                return

    def _describe(self, project: JenkinsProject, build: Any) -> CiRun:
        job = Job(
            run=f"{mask_name('/'.join(project.address.names))}#{build['number']}",
            time=datetime.fromtimestamp(build["timestamp"] / 1000, UTC),
            platform=EVERY_PLATFORM,
            name=EVERY_PLATFORM,
            url=f"{project.address.url}/{int(build['number'])}/",
            seconds=build["duration"] / 1000 if build.get("duration") else None,
            conclusion=str(build["result"]).lower() if build.get("result") else None,
            source=project.address.url,
            source_id=str(build["number"]),
        )
        # `result` can be set in the middle of a build.
        return CiRun(self._on_branch(job, project.branch), not build.get("building", not job.conclusion), project)

    def _on_branch(self, job: Job, branch: str | None) -> Job:
        pr = _pull_request(branch)
        return replace(job, branch=branch, pr=pr, fork=bool(pr) and not self.selection.trust_jenkins_pull_requests)

    def _with_code(self, job: Job, project: JenkinsProject, actions: list[Any]) -> Job:
        names = project.address.names[: -1 if project.is_branch else None]
        commit, branch = commits.own_checkout(actions, self.selection.repository, names, project.branch)
        # The Pull Request Builder plugin starts a plain job, which may check out a bare commit.
        built = f"PR-{commits.parameter(actions, 'ghprbPullId')}"
        job = self._on_branch(job, built if _pull_request(built) else project.branch or branch)
        head = commits.revision(actions, "pullHash") or commits.parameter(actions, "ghprbActualCommit")
        if job.pr or head:  # what was tested may be a merge that only ever existed on the agent
            return replace(job, commit=commit, head=head, fork=not self.selection.trust_jenkins_pull_requests)
        commit = (commits.revision(actions, "hash") if project.is_branch else None) or commit
        if not commit and any("lastBuiltRevision" in action for action in actions):
            self.warnings.append(f"{project.name} has several checkouts: set `repository` to say which is its own.")
        return replace(job, commit=commit)


def _is_multibranch(item: Any, child: str) -> bool:
    if "_class" in item:
        return "multibranch" in item["_class"].lower()
    return child in ("main", "master") or "%2F" in child or _pull_request(child) is not None


def _pull_request(branch: str | None) -> int | None:
    found = _PULL_REQUEST.fullmatch(branch or "") or _PULL_REQUEST.fullmatch(f"/{branch}")
    return int(found[1] or found[3]) if found else None
