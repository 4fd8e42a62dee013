"""Some projects test a fork's code by pushing it to a branch or a tag of their own, where it looks like theirs."""

import re
from dataclasses import replace
from datetime import datetime
from typing import Any

from collectors.records import Job
from collectors.sources.actions.api import GitHubApi
from collectors.sources.actions.runs import moment
from collectors.sources.http import ServiceError
from collectors.sources.selection import JobFilter, matches
from collectors.sources.source import CiRun

_MERGE_QUEUE = "gh-readonly-queue/"  # GitHub pushes there only what a maintainer has chosen to merge
_NAMED_FOR_A_PULL = re.compile(r"(?:.*/|(?:.*/)?(?:pr|pull|pull-request)[-_])(\d{1,9})(?:/(?:head|merge))?", re.I)


class Copies:
    def __init__(self, api: GitHubApi, selection: JobFilter) -> None:
        self._api, self._selection = api, selection
        self._pulls: dict[int, dict[str, Any] | None] = {}

    def with_trust(self, run: CiRun, default_branch: str | None) -> Job:
        """The run's job, as a fork's if its branch is named for a fork's pull request or was pushed by a bot."""
        job, branch = run.job, run.facts.get("head_branch") or ""
        own_branches = (default_branch,) if default_branch else ("main", "master")
        if run.facts.get("event") not in ("push", "workflow_dispatch") or job.fork or branch in own_branches:
            return job
        trusted = self._selection.trusted_branches
        if branch.startswith(_MERGE_QUEUE) or (trusted and matches(trusted, branch)):
            return job
        named = _NAMED_FOR_A_PULL.fullmatch(branch)
        pull = self._pull(int(named[1])) if named else None
        if named and pull and (pull["head"].get("sha") == job.commit or was_open(pull, run.created or job.time)):
            home = (pull["head"].get("repo") or {}).get("full_name", "")  # a deleted fork has none
            is_a_forks = home.lower() != (run.facts["repository"] or self._api.repository).lower()
            return replace(job, fork=True, pr=int(named[1]), head=job.commit) if is_a_forks else job
        return replace(job, fork=bool(run.facts.get("by_a_bot")) and run.facts["event"] == "push")

    def _pull(self, number: int) -> dict[str, Any] | None:
        if number not in self._pulls:
            try:
                self._pulls[number] = self._api.json(f"{self._api.path}/pulls/{number}")
            except ServiceError as error:
                if error.status not in (403, 404):
                    raise
                self._pulls[number] = None
        return self._pulls[number]


def was_open(pull: dict[str, Any], time: datetime) -> bool:
    opened, closed = pull.get("created_at"), pull.get("closed_at")
    return bool(opened and moment(opened) <= time and (not closed or time <= moment(closed)))
