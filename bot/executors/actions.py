"""A trial as a dispatched GitHub Actions workflow, sharded over a matrix."""

import json
from typing import Any

from bot.executors.shard_results import ended, lost, result_name
from bot.trials.request import MAX_RESULT, TrialProgress, TrialRequest
from collectors.sources.actions.api import GitHubApi
from collectors.sources.actions.artifacts import read_small_file
from collectors.sources.actions.runs import TRIAL_TITLE, moment, workflow_file
from collectors.sources.http import Gone, ServiceError, expected_shape


class ActionsExecutor:
    def __init__(self, api: GitHubApi, workflow: str) -> None:
        self._api, self._workflow = api, workflow
        self._runs = f"{api.path}/actions/runs"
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
            body = {"ref": self._api.json(self._api.path)["default_branch"], "inputs": inputs}
            try:
                reply = self._dispatch(url, body)
            except Gone as error:
                raise Gone(f"{error}. Merge .github/workflows/{self._workflow} into the default branch", 404) from error
            return str(int(self._api.decode(reply)["workflow_run_id"])) if reply.status_code == 200 else None

    def poll(self, request: TrialRequest, handle: str | None) -> TrialProgress:
        with expected_shape(f"trial {request.nonce}"):
            run = self._api.optional_json(f"{self._runs}/{int(handle)}") if handle else self._find(request)
            if not run:
                return TrialProgress(found=False)
            progress = TrialProgress(handle=str(run["id"]), url=run.get("html_url"))
            if run["status"] != "completed":
                return progress
            progress = progress.model_copy(update={"ci_seconds": self._seconds(run)})
            if run.get("conclusion") == "cancelled":
                return lost(progress, "it was cancelled")
            artifacts = sorted(self._api.items(f"{self._runs}/{run['id']}/artifacts", "artifacts"), key=_id)
            newest = {artifact["name"]: _id(artifact) for artifact in artifacts}
            return ended(request, progress, lambda shard: self._read(newest.get(result_name(shard))))

    def _dispatch(self, url: str, body: dict[str, Any]) -> Any:
        try:
            return self._api.post(url, json={**body, "return_run_details": True})
        except ServiceError as error:
            if error.status not in (400, 422):
                raise
        return self._api.post(url, json=body)  # Enterprise Server refuses that key, and so has started nothing

    def _find(self, request: TrialRequest) -> dict[str, Any] | None:
        """Anyone can give a pull request this title, but only those with write access can dispatch."""
        wanted = (f"{TRIAL_TITLE} {request.nonce}", "workflow_dispatch", self._workflow)
        runs = self._api.items(self._runs, "workflow_runs", event="workflow_dispatch")
        return next(
            (run for run in runs if (run.get("display_title"), run["event"], workflow_file(run)) == wanted), None
        )

    def _seconds(self, run: dict[str, Any]) -> float:
        jobs = self._api.items(f"{self._runs}/{run['id']}/jobs", "jobs", filter="all")
        spans = {(job["name"], job["started_at"], job["completed_at"]) for job in jobs if job.get("completed_at")}
        return sum(max((moment(end) - moment(start)).total_seconds(), 0) for _, start, end in spans)

    def _read(self, artifact_id: int | None) -> bytes | None:
        return None if artifact_id is None else read_small_file(self._api, artifact_id, ".json", MAX_RESULT)


def _id(item: dict[str, Any]) -> int:
    return int(item["id"])
