"""Finds the Jenkins jobs that have builds, under a job, a folder or a multibranch project."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from urllib.parse import unquote

from collectors.sources.http import HttpClient, JsonObject, ServiceError, expected_shape
from collectors.sources.jenkins.addresses import JobAddress

MAX_DEPTH = 10
_PULL_REQUEST_BRANCHES = (
    re.compile(r"(?:PR-|MR-|(?:pr|pull|pull-request)/)(\d{1,9})(?:-(?:merge|head))?"),
    re.compile(r"(?:.*?/)?(?:pr|pull)/(\d{1,9})/(?:merge|head)"),
)


@dataclass(frozen=True)
class JenkinsProject:
    """A job that has builds."""

    address: JobAddress
    is_branch: bool  # of a multibranch project

    @property
    def path(self) -> tuple[str, ...]:
        """The names of its folders and its own, without that of a branch."""
        return self.address.names[:-1] if self.is_branch else self.address.names

    @property
    def name(self) -> str:
        return self.path[-1]

    @property
    def branch(self) -> str | None:
        return unquote(self.address.names[-1]) if self.is_branch else None


@dataclass(frozen=True)
class ProjectFinder:
    client: HttpClient
    warnings: list[str]
    on_error: Callable[[ServiceError], None]  # is told of each item in a folder that cannot be listed

    def project_at(self, address: JobAddress) -> JenkinsProject:
        """Describes the job at an address. Only its parent can tell whether it is a branch."""
        if len(address.names) < 2:
            return JenkinsProject(address, is_branch=False)
        parent = self.client.optional_json(f"{address.parent.url}/api/json", tree="jobs[name]{0,1}") or {}
        return JenkinsProject(address, is_branch=_is_multibranch(parent, address.names[-1]))

    def projects_under(self, address: JobAddress, *, in_plain_folder: bool = False) -> Iterator[JenkinsProject]:
        with expected_shape(address.url):
            item = self.client.json(f"{address.url}/api/json", tree="jobs[name,url]")
            if "jobs" in item:
                yield from self._projects_in(address, item)
            elif in_plain_folder:
                yield JenkinsProject(address, is_branch=False)
            else:
                yield self.project_at(address)

    def _projects_in(self, address: JobAddress, folder: JsonObject) -> Iterator[JenkinsProject]:
        for item in folder["jobs"]:
            child = address.child(item["name"])
            if _is_multibranch(folder, item["name"]):
                yield JenkinsProject(child, is_branch=True)
            elif len(child.names) > MAX_DEPTH:
                self.warnings.append(f"{child.url} was not read: it lies more than {MAX_DEPTH} folders deep.")
            else:
                try:
                    yield from self.projects_under(child, in_plain_folder=True)
                except ServiceError as error:
                    self.on_error(error)


def pull_request_number(branch: str | None) -> int | None:
    """Gives the number in a branch's name such as `PR-12`, `pull-request/12` or `origin/pr/12/merge`."""
    for pattern in _PULL_REQUEST_BRANCHES:
        if found := pattern.fullmatch(branch or ""):
            return int(found[1])
    return None


def _is_multibranch(folder: JsonObject, child_name: str) -> bool:
    if "_class" in folder:
        return "multibranch" in folder["_class"].lower()
    # An old Jenkins names no classes, so the child's name has to tell.
    return child_name in ("main", "master") or "%2F" in child_name or pull_request_number(child_name) is not None
