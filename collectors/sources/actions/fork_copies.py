"""Some projects test a fork's code by pushing it to a branch or a tag of their own, where it looks like theirs."""

import re
from dataclasses import replace

from collectors.records import Job
from collectors.sources.actions.api import GitHubApi
from collectors.sources.actions.pull_requests import head_repository_of, was_open
from collectors.sources.actions.replies import PullReply
from collectors.sources.actions.runs import USUAL_DEFAULT_BRANCHES, ActionsRun
from collectors.sources.http import ServiceError
from collectors.sources.selection import JobFilter, matches

_MERGE_QUEUE = "gh-readonly-queue/"  # GitHub pushes there only what a maintainer has chosen to merge
# Such as `pull-request/123`, `ci/gpu/123`, `pr-123` or `pull/123/head`.
_NAMED_FOR_A_PULL = re.compile(r"(?:.*/|(?:.*/)?(?:pr|pull|pull-request)[-_])(\d{1,9})(?:/(?:head|merge))?", re.I)


class ForkCopyFinder:
    """Takes a run for a fork's if its branch is named for a fork's pull request, or was pushed by a bot."""

    def __init__(self, api: GitHubApi, selection: JobFilter) -> None:
        self._api = api
        self._selection = selection
        self._pulls: dict[int, PullReply | None] = {}

    def with_trust(self, run: ActionsRun, default_branch: str | None) -> Job:
        """Gives the run's job, marked as a fork's if it may be one."""
        job = run.job
        event = run.facts.get("event")
        branch = run.facts.get("head_branch") or ""
        if job.fork or event not in ("push", "workflow_dispatch"):
            return job
        if self._is_trusted(branch, default_branch):
            return job
        if pull := self._pull_named_by(branch, run):
            own_repository = run.facts["repository"] or self._api.repository
            if (head_repository_of(pull) or "").lower() == own_repository.lower():
                return job
            return replace(job, fork=True, pr=int(pull["number"]), head=job.commit)
        if event == "push" and run.facts.get("by_a_bot"):  # which may copy anyone's code, under any name
            return replace(job, fork=True)
        return job

    def _is_trusted(self, branch: str, default_branch: str | None) -> bool:
        default_branches = (default_branch,) if default_branch else USUAL_DEFAULT_BRANCHES
        if branch in default_branches or branch.startswith(_MERGE_QUEUE):
            return True
        trusted_branches = self._selection.trusted_branches
        return bool(trusted_branches) and matches(trusted_branches, branch)

    def _pull_named_by(self, branch: str, run: ActionsRun) -> PullReply | None:
        named = _NAMED_FOR_A_PULL.fullmatch(branch)
        if not named:
            return None
        pull = self._pull(int(named[1]))
        if not pull:
            return None
        if pull["head"].get("sha") == run.job.commit or was_open(pull, run.created or run.job.time):
            return pull
        return None  # the number means something else, as in `release/12`

    def _pull(self, number: int) -> PullReply | None:
        if number not in self._pulls:
            try:
                self._pulls[number] = self._api.json(f"{self._api.path}/pulls/{number}")
            except ServiceError as error:
                if error.status not in (403, 404):
                    raise
                self._pulls[number] = None
        return self._pulls[number]
