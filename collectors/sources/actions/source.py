"""GitHub Actions as a source of runs. `listing` finds the runs, and `run_reader` reads each one."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from functools import cached_property

from collectors.sources.actions.api import GitHubApi
from collectors.sources.actions.fork_copies import ForkCopyFinder
from collectors.sources.actions.listing import RunListing
from collectors.sources.actions.pull_requests import PullRequestFinder
from collectors.sources.actions.replies import RunFacts, facts_of
from collectors.sources.actions.run_reader import RunReader
from collectors.sources.actions.runs import ActionsRun, describe_run, is_ours, is_pull_request, workflow_file
from collectors.sources.actions.workflows import WorkflowNames
from collectors.sources.http import Gone, HttpClient, ServiceError, expected_shape
from collectors.sources.selection import QUOTA_SHARE, JobFilter, matches
from collectors.sources.source import CiRun, Download

MAX_LOOKUPS = 20  # in one collection, of runs that the listing no longer has


class ActionsSource:
    """The `CiSource` for one repository's Actions runs."""

    def __init__(
        self, api: GitHubApi, selection: JobFilter, rerun_days: int = 30, quota_share: float = QUOTA_SHARE
    ) -> None:
        self.api = api
        self.client: HttpClient = api
        self.name = api.repository
        self.listing = RunListing(api, quota_share / 2)  # the other half is for reading logs
        self.warnings: list[str] = []
        self._selection = selection
        self._rerun_days = rerun_days
        self._quota_share = quota_share
        self._listed_since = datetime.now(UTC)
        self._listed_runs: set[str] = set()  # chosen or not
        self._lookups = 0
        self._workflow_names = WorkflowNames(api)
        self._pull_requests = PullRequestFinder(api, self.warnings)
        self._fork_copies = ForkCopyFinder(api, selection)

    @cached_property
    def default_branch(self) -> str | None:
        with expected_shape(self.api.path):
            repository = self.api.optional_json(self.api.path) or {}
            branch = repository.get("default_branch")
            return str(branch) if branch else None

    def runs(self, since: datetime) -> Iterator[ActionsRun]:
        now = datetime.now(UTC)
        # A rerun keeps its run's `created_at`, so it is found only by listing that far back.
        self._listed_since = min(since, now - timedelta(days=self._rerun_days))
        try:
            for facts in self.listing.runs(self._listed_since, now):
                run = self._describe(facts)
                self._listed_runs.add(run.job.run)
                if run.job.time >= since and self.wants(run):
                    yield run
        except Gone as error:
            raise Gone(f"{error}. Check the name {self.name}. If it is private: {self.api.advice}", 404) from error

    def run(self, run_id: int) -> ActionsRun:
        """Looks one run up, with no listing."""
        url = f"{self.api.path}/actions/runs/{run_id}"
        with expected_shape(url):
            return self._describe(facts_of(self.api.json(url)))

    def wants(self, run: ActionsRun) -> bool:
        """Whether a run has jobs that the settings choose."""
        facts = run.facts
        if is_ours(facts):
            return False
        if run.job.attempt == 1 and facts.get("conclusion") in ("skipped", "action_required"):  # nothing has run
            return False
        if not self._wants_workflow_of(facts):
            return False
        return self._selection.wants_branch(facts.get("head_branch"), is_pull_request(facts))

    def downloads(self, run: CiRun) -> list[Download]:
        assert isinstance(run, ActionsRun)
        with expected_shape(f"run {run.job.run}"):
            run = replace(run, job=self._pull_requests.with_number(run))
            run = replace(run, job=self._fork_copies.with_trust(run, self.default_branch))
            workflow = self._workflow_names.of(run.facts)
            return RunReader(self.api, self._selection, self.warnings, run, workflow).downloads()

    def has_listed(self, run: str) -> bool:
        return self.listing.complete and run.isdecimal()

    def confirms_gone(self, run: str) -> bool:
        """Looks the run up, since a list that is filtered by date is at times empty or out of date."""
        if run in self._listed_runs:
            return True  # it is there, but was skipped or is not chosen
        if self._lookups == MAX_LOOKUPS or not self.affords(1):
            return False
        self._lookups += 1
        try:
            found = self.run(int(run))
            was_too_old_to_list = found.created is not None and found.created < self._listed_since
            if was_too_old_to_list or not self.wants(found):
                return True
        except ServiceError as error:
            return isinstance(error, Gone)
        self.warnings.append("GitHub's list left out runs that are still there. The next collection asks again.")
        return False

    def affords(self, requests: int) -> bool:
        return requests <= self.api.spare_requests(self._quota_share)

    def _wants_workflow_of(self, facts: RunFacts) -> bool:
        patterns = self._selection.workflows
        if not patterns:
            return True  # and the names cost no request
        return matches(patterns, self._workflow_names.of(facts), workflow_file(facts), facts.get("path", ""))

    def _describe(self, facts: RunFacts) -> ActionsRun:
        with expected_shape(f"run {facts.get('id')}"):
            return describe_run(facts, self.name, self.default_branch)
