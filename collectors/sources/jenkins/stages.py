"""A pipeline's stages and their logs, from whichever plugin the server has.

Stage View (wfapi) is never used: it gives only the last 10 KiB of a step's log.
"""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any
from urllib.parse import quote

from collectors.sources.http import HttpClient
from collectors.sources.jenkins.api import JobAddress

_PAGE_SIZE = 100
_MAX_NODES = 10_000


@dataclass(frozen=True)
class Stage:
    """A stage or parallel branch. Its log has its own steps, and not those of the stages inside it."""

    ids: tuple[str, ...]  # its own, last, and those of the branches around it
    lane: tuple[str, ...]  # the names of the parallel branches that it is in, outermost first
    log_url: str
    result: str | None = None
    seconds: float | None = None


_Plugin = Callable[[JobAddress, int, bool], list[Stage] | None]


class StageFinder:
    """Asks each plugin until one answers, and then only that one."""

    def __init__(self, client: HttpClient) -> None:
        self._client = client
        self._plugins: dict[JobAddress, list[_Plugin]] = {}

    def stages(self, job: JobAddress, number: int, is_branch: bool) -> list[Stage]:
        every: list[_Plugin] = [
            partial(self._graph_view, "stages"),
            partial(self._graph_view, "pipeline-overview"),
            self._blue_ocean,
        ]
        for plugin in self._plugins.get(job, every):
            if (stages := plugin(job, number, is_branch)) is not None:
                self._plugins[job] = [plugin]
                return stages
        self._plugins.setdefault(job, [])
        return []

    def _graph_view(self, prefix: str, job: JobAddress, number: int, is_branch: bool) -> list[Stage] | None:
        url = f"{job.url}/{number}/{prefix}"
        tree = self._client.optional_json(f"{url}/tree")
        return None if tree is None else list(_graph_stages(tree["data"]["stages"], url, (), ()))

    def _blue_ocean(self, job: JobAddress, number: int, is_branch: bool) -> list[Stage] | None:
        names = [quote(name, safe="") for name in job.names]
        branch = f"/branches/{names.pop()}" if is_branch else ""
        project = "/pipelines/".join(names)
        url = f"{job.root}/blue/rest/organizations/jenkins/pipelines/{project}{branch}/runs/{number}/nodes/"
        nodes: dict[str, Any] = {}
        for start in range(0, _MAX_NODES, _PAGE_SIZE):  # it always says that there is a next page
            page = self._client.optional_json(url, start=start, limit=_PAGE_SIZE)
            if page is None:
                return None
            nodes.update((str(node["id"]), node) for node in page)
            if len(page) != _PAGE_SIZE:
                break
        return _blue_stages(nodes, url)


def _graph_stages(nodes: Sequence[Any], url: str, ids: tuple[str, ...], lane: tuple[str, ...]) -> Iterator[Stage]:
    for node in nodes:
        inside = (*lane, str(node["name"])) if node.get("type") == "PARALLEL" else lane
        path = (*ids, str(node["id"]))
        children = node.get("children") or ()
        if (state := str(node.get("state", "")).lower()) not in ("skipped", "not_built"):
            seconds = None if children else _seconds(node.get("totalDurationMillis"))
            yield Stage(path, inside, f"{url}/log?nodeId={node['id']}", state or None, seconds)
        yield from _graph_stages(children, url, path if inside else (), inside)


def _blue_stages(nodes: dict[str, Any], url: str) -> list[Stage]:
    """The list is flat. A stage that follows one branch alone is inside it; one that joins several is not."""
    arrivals = Counter(str(edge["id"]) for node in nodes.values() for edge in node.get("edges") or ())
    stages: dict[str, Stage] = {}
    for node_id, node in nodes.items():
        stage = Stage((node_id,), (), f"{url}{node_id}/log/")
        before = stages.get(str(node.get("firstParent")))
        if node.get("type") == "PARALLEL":
            stage = replace(stage, lane=(str(node["displayName"]),))
        elif before and before.lane and arrivals[node_id] == 1:
            stage = replace(stage, ids=(before.ids[0], node_id), lane=before.lane)
        result = str(node.get("result") or "").lower() or None
        stages[node_id] = replace(stage, result=result, seconds=_seconds(node.get("durationInMillis")))
    around = {str(node.get("firstParent")) for node in nodes.values() if node.get("type") == "PARALLEL"}
    return [stage for node_id, stage in stages.items() if node_id not in around and stage.result != "not_built"]


def _seconds(milliseconds: Any) -> float | None:
    return milliseconds / 1000 if isinstance(milliseconds, int | float) else None
