"""The parts of GitHub's replies that the collector reads.

Nothing checks a reply against these types, so code that reads one runs inside `expected_shape`.
"""

from typing import Any, NotRequired, TypedDict, cast

from collectors.sources.http import JsonObject


class RunFacts(TypedDict):
    """The few hundred bytes that we use, of the 15 KB that GitHub says about a run. The history stores these."""

    id: int
    name: NotRequired[str]  # the workflow's, unless that sets `run-name`
    path: NotRequired[str]  # of the workflow's file
    display_title: NotRequired[str]
    event: NotRequired[str]
    status: NotRequired[str]
    conclusion: NotRequired[str]
    run_attempt: NotRequired[int]
    html_url: NotRequired[str]
    head_branch: NotRequired[str]
    head_sha: NotRequired[str]
    created_at: str
    run_started_at: NotRequired[str]  # of the latest attempt
    # The rest are simpler than in the reply.
    repository: str | None
    head_repository: str | None  # None for a fork that has been deleted
    by_a_bot: bool
    pull_requests: list[int]


class JobReply(TypedDict):
    id: int
    run_id: int
    name: str
    status: NotRequired[str]
    conclusion: str | None
    started_at: str
    completed_at: NotRequired[str | None]
    html_url: NotRequired[str | None]
    runner_name: NotRequired[str | None]
    steps: NotRequired[list[Any]]


class ArtifactReply(TypedDict):
    id: int
    name: str
    size_in_bytes: NotRequired[int]
    expired: bool
    created_at: str | None
    workflow_run: JsonObject


class PullReply(TypedDict):
    number: int
    head: JsonObject  # its `ref`, `sha` and `repo`
    created_at: NotRequired[str]
    closed_at: NotRequired[str | None]


_COPIED_FIELDS = (
    "id",
    "name",
    "path",
    "display_title",
    "event",
    "status",
    "conclusion",
    "run_attempt",
    "html_url",
    "head_branch",
    "head_sha",
    "created_at",
    "run_started_at",
)


def facts_of(run: JsonObject) -> RunFacts:
    """Keeps what we use of GitHub's description of a run."""
    repository = run.get("repository") or {}
    head_repository = run.get("head_repository") or {}
    actor = run.get("actor") or {}
    pulls = run.get("pull_requests") or ()

    facts = {name: run[name] for name in _COPIED_FIELDS if run.get(name) is not None}
    facts["repository"] = repository.get("full_name")
    facts["head_repository"] = head_repository.get("full_name")
    facts["by_a_bot"] = actor.get("type") == "Bot"
    # The list also has pull requests into other repositories, from this one's branch.
    facts["pull_requests"] = [pull["number"] for pull in pulls if not _is_into_another(pull, repository)]
    return cast(RunFacts, facts)


def _is_into_another(pull: JsonObject, repository: JsonObject) -> bool:
    target = pull.get("base", {}).get("repo", {})
    if "id" not in target or "id" not in repository:
        return False
    return bool(target["id"] != repository["id"])
