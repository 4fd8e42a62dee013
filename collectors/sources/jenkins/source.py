"""Jenkins as a source of builds: freestyle, pipeline, matrix, folder and multibranch jobs.

Pull requests' builds are untrusted unless the settings say otherwise, since Jenkins does not say which are from forks.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import partial

from collectors.masking.text import mask_name
from collectors.records import EVERY_PLATFORM, Job
from collectors.sources.http import (
    Gone,
    HttpClient,
    JsonObject,
    OutOfQuota,
    ServiceError,
    Unauthorized,
    expected_shape,
)
from collectors.sources.jenkins import commits
from collectors.sources.jenkins.addresses import JobAddress
from collectors.sources.jenkins.builds import Build, BuildReader
from collectors.sources.jenkins.projects import JenkinsProject, ProjectFinder, pull_request_number
from collectors.sources.jenkins.stages import StageFinder
from collectors.sources.selection import JobFilter, matches
from collectors.sources.source import CiRun, Download, DownloadOf, FetchedJob

TRIAL_PARAMETER = "FLAKEWARDEN_REQUEST"
PAGE_SIZE = 100
MAX_BUILDS = 1_000_000
_SUMMARY_FIELDS = "number,result,building,timestamp,duration"
_BUILD_FIELDS = f"{_SUMMARY_FIELDS},runs[number,url],artifacts[relativePath],{commits.ACTION_FIELDS}"


@dataclass(frozen=True, kw_only=True)
class JenkinsRun(CiRun):
    project: JenkinsProject


class JenkinsSource:
    """The `CiSource` for all the builds under one address."""

    def __init__(self, client: HttpClient, address: JobAddress, selection: JobFilter) -> None:
        self.client = client
        self.name = address.url
        self.warnings: list[str] = []
        self._address = address
        self._selection = selection
        self._projects = ProjectFinder(client, self.warnings, on_error=self._could_not_list)
        self._stages = StageFinder(client, self.warnings)
        self._reader = BuildReader(client, selection, self.warnings)
        self._listed_all = True

    def runs(self, since: datetime) -> Iterator[JenkinsRun]:
        try:
            projects = list(self._projects.projects_under(self._address))
        except Gone as error:
            raise Gone(f"{error}. Check the job's URL. If it is private: {self.client.advice}", 404) from error
        for project in filter(self._wants, projects):
            try:
                with expected_shape(project.address.url):
                    yield from self._builds(project, since)
            except ServiceError as error:
                if project.address == self._address:  # it is the only one
                    raise
                self._could_not_list(error)

    def run(self, build: str) -> JenkinsRun:
        """Looks up one build of this job, by its number or a name such as `lastFailedBuild`."""
        url = f"{self._address.url}/{build}/api/json"
        with expected_shape(url):
            summary = self.client.json(url, tree=_SUMMARY_FIELDS)
            return self._describe(self._projects.project_at(self._address), summary)

    def downloads(self, run: CiRun) -> list[Download]:
        assert isinstance(run, JenkinsRun)
        # Which jobs a build has is known only from reading it, so it is one download.
        return [DownloadOf(key="build", fetch=partial(self.read, run), settle=list)]

    def has_listed(self, run: str) -> bool:
        path = _run_prefix(self._address)
        return self._listed_all and run.startswith((f"{path}#", f"{path}/"))

    def confirms_gone(self, run: str) -> bool:
        return True  # Jenkins lists the builds themselves, and no index that could lag

    def affords(self, requests: int) -> bool:
        return True

    def read(self, run: JenkinsRun, node: str | None = None, axes: str | None = None) -> list[FetchedJob]:
        """Gives a build's jobs: all, or the one that holds a stage, or one configuration of a matrix."""
        project = run.project
        url = str(run.job.url).rstrip("/")
        with expected_shape(url):
            facts = self.client.json(f"{url}/api/json", tree=_BUILD_FIELDS)
            actions = commits.actions_of(facts)
            if commits.parameter(actions, TRIAL_PARAMETER) is not None:
                return []
            job = self._with_code(run.job, project, actions)
            if not self._selection.wants_branch(job.branch, job.pr is not None):
                return []

            build = Build(url=url, facts=facts, job=job, project=project.name, name=project.name)
            if facts.get("runs"):
                return self._reader.read_matrix(build, axes)
            may_be_pipeline = "_class" not in facts or "WorkflowRun" in facts["_class"]
            stages = self._stages.stages(project.address, facts["number"], project.is_branch) if may_be_pipeline else []
            return self._reader.read(build, stages, node)

    def _could_not_list(self, error: ServiceError) -> None:
        if isinstance(error, Unauthorized | OutOfQuota):
            raise error
        self._listed_all = False
        self.warnings.append(f"A job's builds could not be listed: {error}")

    def _wants(self, project: JenkinsProject) -> bool:
        if project.name.lower().startswith("flakewarden-"):
            return False
        if not matches(self._selection.workflows, project.name):
            return False
        return self._selection.wants_branch(project.branch, pull_request_number(project.branch) is not None)

    def _builds(self, project: JenkinsProject, since: datetime) -> Iterator[JenkinsRun]:
        """Yields a project's builds since then, newest first."""
        seen: set[int] = set()  # pages shift as builds start
        for start in range(0, MAX_BUILDS, PAGE_SIZE):
            tree = f"allBuilds[{_SUMMARY_FIELDS}]{{{start},{start + PAGE_SIZE}}}"  # plain `builds` stops at 100
            page = self.client.json(f"{project.address.url}/api/json", tree=tree).get("allBuilds", [])
            runs = [self._describe(project, summary) for summary in page if summary["number"] not in seen]
            seen.update(summary["number"] for summary in page)
            for run in runs:
                if run.job.time >= since and run.job.conclusion != "not_built":
                    yield run
            if len(page) < PAGE_SIZE or not runs or runs[-1].job.time < since:
                return

    def _describe(self, project: JenkinsProject, summary: JsonObject) -> JenkinsRun:
        job = Job(
            run=f"{_run_prefix(project.address)}#{summary['number']}",
            time=datetime.fromtimestamp(summary["timestamp"] / 1000, UTC),
            platform=EVERY_PLATFORM,
            name=EVERY_PLATFORM,
            url=f"{project.address.url}/{int(summary['number'])}/",
            seconds=summary["duration"] / 1000 if summary.get("duration") else None,
            conclusion=str(summary["result"]).lower() if summary.get("result") else None,
            source=project.address.url,
            source_id=str(summary["number"]),
        )
        # `result` can be set in the middle of a build, so it decides only where there is no `building`.
        is_running = summary.get("building", job.conclusion is None)
        return JenkinsRun(job=self._on_branch(job, project.branch), finished=not is_running, project=project)

    def _on_branch(self, job: Job, branch: str | None) -> Job:
        pr = pull_request_number(branch)
        return replace(job, branch=branch, pr=pr, fork=bool(pr) and not self._selection.trust_jenkins_pull_requests)

    def _with_code(self, job: Job, project: JenkinsProject, actions: Sequence[JsonObject]) -> Job:
        """Adds the branch, the pull request and the commit that the build's actions tell of."""
        checkout = commits.own_checkout(actions, self._selection.repository, project.path, project.branch)
        # The Pull Request Builder plugin starts a plain job, which may check out a bare commit.
        builder_branch = f"PR-{commits.parameter(actions, 'ghprbPullId')}"
        if pull_request_number(builder_branch):
            job = self._on_branch(job, builder_branch)
        else:
            job = self._on_branch(job, project.branch or checkout.branch)

        head = commits.revision(actions, "pullHash") or commits.parameter(actions, "ghprbActualCommit")
        if job.pr or head:  # what was tested may be a merge that only ever existed on the agent
            untrusted = not self._selection.trust_jenkins_pull_requests
            return replace(job, commit=checkout.commit, head=head, fork=untrusted)

        commit = checkout.commit
        if project.is_branch:
            commit = commits.revision(actions, "hash") or commit
        if not commit and any("lastBuiltRevision" in action for action in actions):
            self.warnings.append(f"{project.name} has several checkouts: set `repository` to say which is its own.")
        return replace(job, commit=commit)


def _run_prefix(address: JobAddress) -> str:
    """Gives the start of the names of the runs under an address: `folder/shop` for `folder/shop#12`."""
    return mask_name("/".join(address.names))
