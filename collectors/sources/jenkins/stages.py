"""Finds a pipeline's stages and their logs, with the Pipeline Graph View or the Blue Ocean plugin.

Stage View (wfapi) is never used: it gives only the last 10 KiB of a step's log. Steps outside every stage and branch
are in no stage's log. Nor, with Blue Ocean, are the steps of a stage beside its `parallel`.
"""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from urllib.parse import quote

from collectors.sources.http import HttpClient, JsonObject, OutOfQuota, ServiceError, expected_shape
from collectors.sources.jenkins.addresses import JobAddress

PAGE_SIZE = 100
MAX_NODES = 10_000
GRAPH_VIEW_PAGES = (
    "stages",  # since February 2026
    "pipeline-overview",  # since May 2025
    "pipeline-console",  # before that
)

Lane = tuple[str, ...]  # the names of the parallel branches around something, outermost first
OUTSIDE_BRANCHES: Lane = ()


@dataclass(frozen=True, kw_only=True)
class Stage:
    """A stage or parallel branch. No step is in the logs or the times of two of these."""

    ids: tuple[str, ...]  # its own, last, and those of the branches around it
    lane: Lane
    log_url: str | None  # None if its branch's log has its steps
    result: str | None
    seconds: float | None


_Plugin = Callable[[JobAddress, int, bool], list[Stage] | None]  # gives None if it is not installed


class StageFinder:
    """Asks each plugin until one answers, and from then on that one first. A build can be read with none."""

    def __init__(self, client: HttpClient, warnings: list[str]) -> None:
        self._client = client
        self._warnings = warnings
        self._all_plugins: list[_Plugin] = [partial(self._ask_graph_view, page) for page in GRAPH_VIEW_PAGES]
        self._all_plugins.append(self._ask_blue_ocean)
        self._plugins: dict[JobAddress, list[_Plugin]] = {}  # those that may be installed

    def stages(self, job: JobAddress, number: int, is_branch: bool) -> list[Stage]:
        plugins = self._plugins.get(job, self._all_plugins)
        errors: dict[_Plugin, ServiceError] = {}
        for position, plugin in enumerate(plugins):
            try:
                with expected_shape(f"the stages of {job.url}/{number}"):
                    stages = plugin(job, number, is_branch)
            except OutOfQuota:
                raise
            except ServiceError as error:
                errors[plugin] = error
                continue
            if stages is not None:
                self._plugins[job] = [*plugins[position:], *errors]
                return stages
        self._plugins.setdefault(job, list(errors))
        for failure in errors.values():
            self._warnings.append(f"A build was read without its list of stages: {failure}")
        return []

    def _ask_graph_view(self, page: str, job: JobAddress, number: int, is_branch: bool) -> list[Stage] | None:
        url = f"{job.url}/{number}/{page}"
        tree = self._client.optional_json(f"{url}/tree")
        if tree is None:
            return None
        return list(_graph_view_stages(tree["data"]["stages"], url, (), OUTSIDE_BRANCHES))

    def _ask_blue_ocean(self, job: JobAddress, number: int, is_branch: bool) -> list[Stage] | None:
        names = [quote(name, safe="") for name in job.names]
        branch = f"/branches/{names.pop()}" if is_branch else ""
        project = "/pipelines/".join(names)
        url = f"{job.root}/blue/rest/organizations/jenkins/pipelines/{project}{branch}/runs/{number}/nodes/"
        nodes: dict[str, JsonObject] = {}
        for start in range(0, MAX_NODES, PAGE_SIZE):  # it always says that there is a next page
            page = self._client.optional_json(url, start=start, limit=PAGE_SIZE)
            if page is None:
                return None
            nodes.update((str(node["id"]), node) for node in page)
            if len(page) != PAGE_SIZE:
                break
        return _blue_ocean_stages(nodes, url)


def _graph_view_stages(
    nodes: Sequence[JsonObject], url: str, outer_ids: tuple[str, ...], outer_lane: Lane
) -> Iterator[Stage]:
    """Walks Graph View's tree of stages."""
    for node in nodes:
        ids = (*outer_ids, str(node["id"]))
        lane = (*outer_lane, str(node["name"])) if node.get("type") == "PARALLEL" else outer_lane
        children = node.get("children") or ()
        state = str(node.get("state", "")).lower()
        if state not in ("skipped", "not_built"):
            seconds = None if children else _seconds(node.get("totalDurationMillis"))  # which includes the children's
            log_url = f"{url}/log?nodeId={node['id']}"
            yield Stage(ids=ids, lane=lane, log_url=log_url, result=state or None, seconds=seconds)
        ids_inside_branches = ids if lane else ()
        yield from _graph_view_stages(children, url, ids_inside_branches, lane)


def _blue_ocean_stages(nodes: dict[str, JsonObject], url: str) -> list[Stage]:
    """Reads Blue Ocean's flat list. A stage after one branch alone is inside it; one that joins several is not.

    A branch's log and time include those of the stages inside it.
    """
    predecessor_counts = Counter(str(edge["id"]) for node in nodes.values() for edge in node.get("edges") or ())
    branch_counts = Counter(str(node.get("firstParent")) for node in nodes.values() if node.get("type") == "PARALLEL")
    stages: dict[str, Stage] = {}
    for node_id, node in nodes.items():
        parent_id = str(node.get("firstParent"))
        parent = stages.get(parent_id)
        ids: tuple[str, ...] = (node_id,)
        lane = OUTSIDE_BRANCHES
        is_in_its_branch_s_log = False
        if node.get("type") == "PARALLEL":
            lane = (str(node["displayName"]),)
        elif parent and parent.lane and predecessor_counts[node_id] == 1:
            ids = (parent.ids[0], node_id)
            lane = parent.lane
            # After a branch with none beside it, the stage may as well be the next one of the pipeline.
            branch = nodes[parent.ids[0]]
            is_in_its_branch_s_log = branch_counts[str(branch.get("firstParent"))] > 1
        stages[node_id] = Stage(
            ids=ids,
            lane=lane,
            log_url=None if is_in_its_branch_s_log else f"{url}{node_id}/log/",
            result=str(node["result"]).lower() if node.get("result") else None,
            seconds=None if is_in_its_branch_s_log else _seconds(node.get("durationInMillis")),
        )
    return [stage for node_id, stage in stages.items() if node_id not in branch_counts and stage.result != "not_built"]


def _seconds(milliseconds: object) -> float | None:
    return milliseconds / 1000 if isinstance(milliseconds, int | float) else None
