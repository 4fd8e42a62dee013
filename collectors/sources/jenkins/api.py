"""A Jenkins server, and the addresses of its jobs."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from urllib.parse import quote, unquote, urlsplit

from collectors.errors import UserError
from collectors.sources.credentials import jenkins_authorization
from collectors.sources.http import HttpClient, origin, shown
from collectors.sources.selection import MAX_MEGABYTES

_CLASSIC = re.compile(
    r"(?P<root>.*?)(?:/view/[^/]+)*(?P<jobs>(?:/job/[^/]+(?:/view/[^/]+)*)+)"
    r"(?:/(?P<axes>[^/]+(?:=|%3[Dd])[^/]*))?(?:/(?P<build>\d+|last[A-Za-z]*Build)(?P<rest>/.*)?|/.*)?"
)
_BLUE_PAGE = re.compile(
    r"(?P<root>.*?)/blue/organizations/[^/]+/(?P<project>[^/]+)"
    r"(?:/detail/(?P<branch>[^/]+)/(?P<build>\d+)(?:/pipeline/(?P<node>\d+))?)?(?:/.*)?"
)
_BLUE_REST = re.compile(
    r"(?P<root>.*?)/blue/rest/organizations/[^/]+/pipelines/(?P<project>.+?)"
    r"(?:/branches/(?P<branch>[^/]+))?/runs/(?P<build>\d+)(?:/nodes/(?P<node>\d+))?(?:/.*)?"
)
_NODE = re.compile(r"(?:/execution/node/|[?&](?:nodeId|selected-node)=)(\d+)")


@dataclass(frozen=True)
class JobAddress:
    """Built on the root that the user gave: the `url` fields of replies may name another host."""

    root: str
    names: tuple[str, ...]  # one for each level, as Jenkins has them: branch `fix/a` is `fix%2Fa`

    @property
    def url(self) -> str:
        return self.root + "".join(f"/job/{quote(name, safe='')}" for name in self.names)

    @property
    def parent(self) -> "JobAddress":
        return replace(self, names=self.names[:-1])

    def child(self, name: str) -> "JobAddress":
        return replace(self, names=(*self.names, name))


@dataclass(frozen=True)
class JenkinsLink:
    job: JobAddress
    build: str | None = None
    node: str | None = None  # a stage or step
    axes: str | None = None  # one configuration of a matrix


def parse_jenkins_link(url: str) -> JenkinsLink | None:
    origin(url)  # refuses one that cannot be split
    parts = urlsplit(url)
    if parts.username or parts.password:
        raise UserError(f"{shown(url)}: take the password out of the URL, and set JENKINS_USER and JENKINS_TOKEN")
    server, path = f"{parts.scheme}://{parts.netloc}", parts.path.rstrip("/")
    if found := _BLUE_REST.fullmatch(path):
        names = [unquote(name) for name in found["project"].split("/") if name != "pipelines"]
        if branch := found["branch"]:  # encoded twice, unless a person or a browser has undone one
            names.append(unquote(branch) if "%25" in branch else _item_name(unquote(branch)))
    elif found := _BLUE_PAGE.fullmatch(path):
        names = unquote(found["project"]).split("/")
        if found["branch"] and unquote(found["branch"]) != names[-1]:  # a plain job repeats its name here
            names.append(_item_name(unquote(found["branch"])))
    elif found := _CLASSIC.fullmatch(path):
        names = [unquote(name) for name in re.findall(r"/job/([^/]+)", found["jobs"])]
        node = _NODE.search(f"{found['rest']}?{parts.query}")
        address = JobAddress(server + found["root"], tuple(names))
        return JenkinsLink(address, found["build"], node and node[1], found["axes"] and unquote(found["axes"]))
    else:
        return None
    return JenkinsLink(JobAddress(server + found["root"], tuple(names)), found["build"], found["node"])


def job_address(url: str) -> JobAddress:
    link = parse_jenkins_link(url) if url.lower().startswith(("http://", "https://")) else None
    if not link:
        raise UserError(f"{shown(url)} is not a Jenkins job's URL, which is like https://ci.example.org/job/shop")
    return link.job


def _item_name(branch: str) -> str:
    return re.sub(r"[%/#?\[\]\\]", lambda found: f"%{ord(found[0]):02X}", branch)


def jenkins_client(
    root: str, own_jobs: Sequence[str] = (), timeout: float = 60, max_megabytes: int = MAX_MEGABYTES
) -> HttpClient:
    authorization = jenkins_authorization(root, own_jobs)
    client = HttpClient(root, lambda: authorization, timeout, max_megabytes)
    if authorization:
        client.advice = "Check that JENKINS_TOKEN is an API token of JENKINS_USER, and that this user may use the job."
    else:
        client.advice = f"Set JENKINS_URL={root}, JENKINS_USER and JENKINS_TOKEN."
    return client
