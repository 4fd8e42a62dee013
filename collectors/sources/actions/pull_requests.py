"""Finds the number of a run's pull request, where the run does not name it."""

from dataclasses import replace
from datetime import datetime

from collectors.records import Job
from collectors.sources.actions.api import GitHubApi
from collectors.sources.actions.replies import PullReply, RunFacts
from collectors.sources.actions.runs import ActionsRun, is_pull_request, parse_timestamp
from collectors.sources.github_rest import PAGE_SIZE
from collectors.sources.http import ServiceError


class PullRequestFinder:
    """A run names no pull request from a fork, nor one that has been closed since. This looks them up by branch."""

    def __init__(self, api: GitHubApi, warnings: list[str]) -> None:
        self._api = api
        self._warnings = warnings
        self._pulls_by_label: dict[str, list[PullReply]] = {}

    def with_number(self, run: ActionsRun) -> Job:
        """Gives the run's job, with its pull request's number if that can be found."""
        job = run.job
        if job.pr or not is_pull_request(run.facts) or not run.facts["head_repository"]:
            return job
        # One branch can have had several pull requests.
        pulls = [pull for pull in self._pulls_from(str(job.branch)) if _is_from_branch_of(pull, run.facts)]
        with_same_head = [pull for pull in pulls if pull["head"].get("sha") == job.head]
        candidates = with_same_head or pulls
        open_then = [pull for pull in candidates if was_open(pull, run.created or job.time)]
        if likeliest := open_then or with_same_head:
            return replace(job, pr=int(likeliest[0]["number"]))
        return job

    def _pulls_from(self, label: str) -> list[PullReply]:
        """Lists the pull requests from `owner:branch`."""
        if label not in self._pulls_by_label:
            try:
                pulls = self._api.json(f"{self._api.path}/pulls", state="all", head=label, per_page=PAGE_SIZE)
            except ServiceError as error:
                if error.status not in (403, 404):
                    raise
                pulls = []
                self._warnings.append("Forks' runs get no pull request number: let the token read pull requests.")
            self._pulls_by_label[label] = pulls
        return self._pulls_by_label[label]


def was_open(pull: PullReply, time: datetime) -> bool:
    opened = pull.get("created_at")
    if not opened or time < parse_timestamp(opened):
        return False
    closed = pull.get("closed_at")
    return not closed or time <= parse_timestamp(closed)


def head_repository_of(pull: PullReply) -> str | None:
    """Gives the repository that a pull request comes from. A deleted fork has no name."""
    repository = pull["head"].get("repo") or {}
    return repository.get("full_name")


def _is_from_branch_of(pull: PullReply, facts: RunFacts) -> bool:
    """Whether nothing in the pull request contradicts the branch and the repository of the run."""
    if "ref" in pull["head"] and pull["head"]["ref"] != facts.get("head_branch"):
        return False
    return head_repository_of(pull) in (None, facts["head_repository"])
