"""Runs a trial as a dispatched GitHub Actions workflow, sharded over a matrix."""

import json
from collections.abc import Iterator

import requests

from bot.executors.shard_results import as_lost, result_name, with_results
from bot.trials.request import MAX_RESULT, TrialProgress, TrialRequest
from collectors.sources.actions.api import GitHubApi
from collectors.sources.actions.artifacts import read_small_file
from collectors.sources.actions.runs import TRIAL_TITLE, parse_timestamp, workflow_file
from collectors.sources.http import Gone, JsonObject, ServiceError, expected_shape


class ActionsExecutor:
    """The `Executor` for Actions. A trial's handle is its run's id."""

    def __init__(self, api: GitHubApi, workflow: str) -> None:
        self._api = api
        self._workflow = workflow
        self._runs_url = f"{api.path}/actions/runs"
        api.advice = f"Trials need a token with the permission Actions: write on {api.repository}."

    def start(self, request: TrialRequest) -> str | None:
        inputs = {
            "nonce": request.nonce,
            "commit": request.commit,
            "platform": request.platform,
            "shards": json.dumps(list(range(1, request.shards + 1))),
            "request": request.to_json(),
        }
        url = f"{self._api.path}/actions/workflows/{self._workflow}/dispatches"
        with expected_shape(url):
            # A dispatch cannot name a commit. So the workflow is the default branch's, and checks out the commit.
            default_branch = self._api.json(self._api.path)["default_branch"]
            try:
                reply = self._dispatch(url, {"ref": default_branch, "inputs": inputs})
            except Gone as error:
                raise Gone(f"{error}. Merge .github/workflows/{self._workflow} into the default branch", 404) from error
            if reply.status_code != 200:  # it was started, but `poll` has to find its run
                return None
            return str(int(self._api.decode(reply)["workflow_run_id"]))

    def poll(self, request: TrialRequest, handle: str | None) -> TrialProgress:
        with expected_shape(f"trial {request.nonce}"):
            run = self._api.optional_json(f"{self._runs_url}/{int(handle)}") if handle else self._find_run(request)
            if not run:
                return TrialProgress(found=False)
            progress = TrialProgress(handle=str(run["id"]), url=run.get("html_url"))
            if run["status"] != "completed":
                return progress
            progress = progress.model_copy(update={"ci_seconds": self._machine_seconds(run["id"])})
            if run.get("conclusion") == "cancelled":
                return as_lost(progress, "it was cancelled")
            artifact_ids = self._newest_artifacts(run["id"])
            return with_results(progress, request, lambda shard: self._read_result(artifact_ids, shard))

    def _dispatch(self, url: str, body: JsonObject) -> requests.Response:
        try:
            return self._api.post(url, json={**body, "return_run_details": True})
        except ServiceError as error:
            if error.status not in (400, 422):
                raise
        return self._api.post(url, json=body)  # Enterprise Server refuses that key, and so has started nothing

    def _find_run(self, request: TrialRequest) -> JsonObject | None:
        """Finds a trial's run by its title, which holds the nonce."""
        title = f"{TRIAL_TITLE} {request.nonce}"
        runs: Iterator[JsonObject] = self._api.items(self._runs_url, "workflow_runs", event="workflow_dispatch")
        for run in runs:
            # Anyone can give a pull request this title, but only those with write access can dispatch.
            is_our_dispatch = run["event"] == "workflow_dispatch" and workflow_file(run) == self._workflow
            if is_our_dispatch and run.get("display_title") == title:
                return run
        return None

    def _machine_seconds(self, run_id: int) -> float:
        jobs = self._api.items(f"{self._runs_url}/{run_id}/jobs", "jobs", filter="all")
        # A set, since a partial rerun lists the jobs that it left alone again.
        spans = {(job["name"], job["started_at"], job["completed_at"]) for job in jobs if job.get("completed_at")}
        durations = [parse_timestamp(end) - parse_timestamp(start) for _, start, end in spans]
        return sum(max(duration.total_seconds(), 0) for duration in durations)

    def _newest_artifacts(self, run_id: int) -> dict[str, int]:
        """Gives the id of the newest artifact of each name. A rerun uploads under the same names."""
        newest: dict[str, int] = {}
        for artifact in self._api.items(f"{self._runs_url}/{run_id}/artifacts", "artifacts"):
            name = artifact["name"]
            newest[name] = max(int(artifact["id"]), newest.get(name, 0))
        return newest

    def _read_result(self, artifact_ids: dict[str, int], shard: int) -> bytes | None:
        artifact_id = artifact_ids.get(result_name(shard))
        if artifact_id is None:
            return None
        return read_small_file(self._api, artifact_id, ".json", MAX_RESULT)
