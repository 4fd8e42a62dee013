"""The names of a repository's workflows.

A run's own `name` will not do. Where its workflow sets `run-name`, it is that, and may hold a pull request's title.
"""

from functools import cached_property

from collectors.sources.actions.api import GitHubApi
from collectors.sources.actions.replies import RunFacts
from collectors.sources.actions.runs import workflow_file, workflow_path
from collectors.sources.http import Gone, expected_shape


class WorkflowNames:
    """Lists the workflows once, when a name is first needed."""

    def __init__(self, api: GitHubApi) -> None:
        self._api = api

    def of(self, facts: RunFacts) -> str:
        if listed_name := self._by_path.get(workflow_path(facts)):
            return listed_name
        # The workflow has been deleted, or is another repository's. A `run-name` is also its run's title.
        name = facts.get("name")
        if name and name != facts.get("display_title"):
            return str(name)
        return workflow_file(facts)

    @cached_property
    def _by_path(self) -> dict[str, str]:
        url = f"{self._api.path}/actions/workflows"
        try:
            with expected_shape(url):
                return {workflow["path"]: str(workflow["name"]) for workflow in self._api.items(url, "workflows")}
        except Gone:
            return {}
