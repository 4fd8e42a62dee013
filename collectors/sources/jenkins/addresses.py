"""The addresses of Jenkins jobs, and how to read one from any kind of link."""

import re
from dataclasses import dataclass, replace
from urllib.parse import quote, unquote, urlsplit

from collectors.errors import UserError
from collectors.sources.http import origin, shown

_CLASSIC_PAGE = re.compile(
    r"(?P<root>.*?)(?:/view/[^/]+)*(?P<jobs>(?:/job/[^/]+(?:/view/[^/]+)*)+)"
    r"(?:/(?P<axes>[^/]+(?:=|%3[Dd])[^/]*))?(?:/(?P<build>\d+|last[A-Za-z]*Build)(?P<rest>/.*)?|/.*)?"
)
_BLUE_OCEAN_PAGE = re.compile(
    r"(?P<root>.*?)/blue/organizations/[^/]+/(?P<project>[^/]+)"
    r"(?:/detail/(?P<branch>[^/]+)/(?P<build>\d+)(?:/pipeline/(?P<node>\d+))?)?(?:/.*)?"
)
_BLUE_OCEAN_API = re.compile(
    r"(?P<root>.*?)/blue/rest/organizations/[^/]+/pipelines/(?P<project>.+?)"
    r"(?:/branches/(?P<branch>[^/]+))?/runs/(?P<build>\d+)(?:/nodes/(?P<node>\d+))?(?:/.*)?"
)
_NODE = re.compile(r"(?:/execution/node/|[?&](?:nodeId|selected-node)=)(\d+)")


@dataclass(frozen=True)
class JobAddress:
    """Where a job or a folder is. It builds on the root that the user gave: URLs in replies may name another host."""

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
    """What a link to Jenkins names: a job, and perhaps one of its builds or a part of that."""

    job: JobAddress
    build: str | None = None
    node: str | None = None  # a stage or step
    axes: str | None = None  # one configuration of a matrix


def job_address(url: str) -> JobAddress:
    """Reads the URL that a user gave for a job."""
    is_web_address = url.lower().startswith(("http://", "https://"))
    link = parse_jenkins_link(url) if is_web_address else None
    if not link:
        raise UserError(f"{shown(url)} is not a Jenkins job's URL, which is like https://ci.example.org/job/shop")
    return link.job


def parse_jenkins_link(url: str) -> JenkinsLink | None:
    origin(url)  # refuses one that cannot be split
    parts = urlsplit(url)
    if parts.username or parts.password:
        raise UserError(f"{shown(url)}: take the password out of the URL, and set JENKINS_USER and JENKINS_TOKEN")
    server = f"{parts.scheme}://{parts.netloc}"
    path = parts.path.rstrip("/")
    if found := _BLUE_OCEAN_API.fullmatch(path):
        return _blue_ocean_link(server, found, _names_in_api_url(found))
    if found := _BLUE_OCEAN_PAGE.fullmatch(path):
        return _blue_ocean_link(server, found, _names_in_page_url(found))
    if found := _CLASSIC_PAGE.fullmatch(path):
        return _classic_link(server, found, parts.query)
    return None


def _classic_link(server: str, found: re.Match[str], query: str) -> JenkinsLink:
    names = tuple(unquote(name) for name in re.findall(r"/job/([^/]+)", found["jobs"]))
    node = _NODE.search(f"{found['rest']}?{query}")
    return JenkinsLink(
        job=JobAddress(server + found["root"], names),
        build=found["build"],
        node=node[1] if node else None,
        axes=unquote(found["axes"]) if found["axes"] else None,
    )


def _blue_ocean_link(server: str, found: re.Match[str], names: list[str]) -> JenkinsLink:
    return JenkinsLink(job=JobAddress(server + found["root"], tuple(names)), build=found["build"], node=found["node"])


def _names_in_api_url(found: re.Match[str]) -> list[str]:
    names = [unquote(name) for name in found["project"].split("/") if name != "pipelines"]
    branch = found["branch"]
    if not branch:
        return names
    if "%25" in branch:  # encoded twice, as the API has it
        return [*names, unquote(branch)]
    return [*names, _job_name_of(unquote(branch))]  # a person or a browser has undone one encoding


def _names_in_page_url(found: re.Match[str]) -> list[str]:
    names = unquote(found["project"]).split("/")
    branch = unquote(found["branch"] or "")
    if branch and branch != names[-1]:  # a plain job repeats its name in the branch's place
        names.append(_job_name_of(branch))
    return names


def _job_name_of(branch: str) -> str:
    """Gives the name of a branch's job in a multibranch project."""
    return re.sub(r"[%/#?\[\]\\]", lambda found: f"%{ord(found[0]):02X}", branch)
