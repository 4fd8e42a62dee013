"""The result of `stress --changed`, which a pull request's own run of flakewarden-stress.yml uploads."""

import json
from contextlib import closing
from typing import Any

from bot.collect.sources import github_api
from bot.settings.load import Settings
from collectors.sources.actions.artifacts import read_small_file
from collectors.sources.actions.runs import workflow_file
from collectors.sources.http import Gone, expected_shape

WORKFLOW = "flakewarden-stress.yml"
ARTIFACT = "flakewarden-stress"
MAX_BYTES = 5 << 20


def stress_result(settings: Settings, head: str) -> dict[str, Any] | None:
    """The newest for this commit, with the run's address added as `url`. A fork can have written anything in it."""
    if not settings.github_repository:
        return None
    with closing(github_api(settings, settings.github_repository)) as api, expected_shape("the stress check's run"):
        try:
            runs = api.items(f"{api.path}/actions/runs", "workflow_runs", head_sha=head)
            ours = [run for run in runs if workflow_file(run) == WORKFLOW and run["head_sha"] == head]
            if not ours:
                return None
            run = max(ours, key=lambda run: run["id"])
            artifacts = api.items(f"{api.path}/actions/runs/{run['id']}/artifacts", "artifacts")
            ids = [artifact["id"] for artifact in artifacts if artifact["name"] == ARTIFACT]
        except Gone:
            return None
        content = read_small_file(api, max(ids), ".json", MAX_BYTES) if ids else None
    try:
        document = json.loads(content or "null")
    except (ValueError, RecursionError):
        return None
    return {**document, "url": run.get("html_url")} if isinstance(document, dict) else None
